"""Our calls for many operations and for prepared keys."""

from contextlib import contextmanager, nullcontext

import pytest

from kembench_core.checking.calls import CT, PK, PREPARED_PK, PREPARED_SK, SK, SS, Caller, Manner
from kembench_core.checking.kem import Restarting
from kembench_core.checking.optional_calls import OptionalCalls
from kembench_core.vocabulary.results import Finding
from kembench_core.vocabulary.subjects import OPTIONAL_OPERATIONS
from support.builds import CATALOG, DEBUG, WITH_BATCHES, mostly_slow, running_kem


@contextmanager
def calling(name, command=DEBUG, fault=None):
    with running_kem(name, command, fault) as kem:
        sizes = CATALOG.implementation(name).parameters.sizes
        yield Caller(Restarting(lambda: nullcontext(kem)), sizes, OPTIONAL_OPERATIONS, seed=1)


def faults(caller):
    def locate(what, operation, _):
        return Finding(what=what, operation=operation, function=operation)

    return [finding.operation for finding in OptionalCalls(caller, locate).check().findings]


@pytest.mark.parametrize("name", mostly_slow(WITH_BATCHES))
def test_they_give_the_bytes_of_single_calls(name):
    with calling(name) as caller:
        assert faults(caller) == []


def test_a_batch_keeps_the_order_of_draws_when_seeds_are_thrown_away():
    """One real seed in 30,000 is. Here one in four is, in single calls too."""
    often = ("ctru/pke.c", "return invertible;", "return invertible & (noise[0] >= 64);")
    with calling("ctru-512/avx2", "gcc -Og", often) as caller:
        assert faults(caller) == []


@pytest.mark.parametrize("name", ["ml-kem-768/avx2", "ctru-768/avx2"])
def test_operations_without_random_bytes_fail_and_leave_zeros(name):
    with calling(name) as caller:
        keys = caller.call("keygen_batch", {}, Manner(count=11)).buffers
        whole = caller.call("encaps_batch", keys, Manner(count=11)).buffers

        cut = caller.call("encaps_batch", keys, Manner(count=11, failing_draw=4))
        no_keys = caller.call("keygen_batch", {}, Manner(count=11, failing_draw=1))

    assert (cut.code, no_keys.code) == (8, 11)
    for output in (CT, SS):
        kept = 3 * caller.length(output)
        assert cut.buffers[output] == whole[output][:kept].ljust(len(whole[output]), b"\0")
    assert not any(no_keys.buffers[PK] + no_keys.buffers[SK])


@pytest.mark.parametrize(
    ("key", "prepare", "use", "prepared"),
    [
        (PK, "prepare_pk", "encaps_prepared", PREPARED_PK),
        (SK, "prepare_sk", "decaps_prepared", PREPARED_SK),
    ],
)
def test_a_refused_key_cannot_be_used(key, prepare, use, prepared):
    with calling("ml-kem-768/avx2") as caller:
        exchange = caller.exchange()
        bad = exchange | {key: b"\xff" * len(exchange[key])}
        refusal, attempt = (caller.call(name, bad, Manner()) for name in (prepare, use))

    assert (refusal.code, attempt.code) == (-1, -1)
    assert not any(refusal.buffers[prepared])
    assert set(attempt.buffers[SS]) == {Manner().fill}
