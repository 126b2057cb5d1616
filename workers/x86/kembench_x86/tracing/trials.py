"""The calls whose traces are compared."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from kembench_core.checking.alterations import altered
from kembench_core.checking.calls import (
    CT,
    FUNCTIONS,
    INPUTS,
    OUTPUTS,
    PK,
    SK,
    SS,
    Buffers,
    Caller,
    Manner,
)
from kembench_core.checking.kem import Restarting
from kembench_core.checking.public_parts import with_public_part
from kembench_core.vocabulary.subjects import PREPARATIONS, single_call
from kembench_worker.build.spec import BuildSpec
from kembench_worker.harness.kem_harness import KemHarness
from kembench_worker.harness.protocol import Conversation
from kembench_x86.tracing.tracer import Call

_SECRETS = 24
_MOST_KEY_BYTES = 4 << 20
"""Large keys are slow to make, so there are fewer."""
_LANES, _BATCHES = 13, 6
"""A batch of this many fills eight lanes, four lanes and one."""


@dataclass(frozen=True)
class Trials:
    """Calls of one function with the same public data and other secrets."""

    operation: str
    """The one that findings are reported for. Only key generation may retry."""
    calls: Sequence[Call]
    public_variation: Sequence[Call] = ()
    """Calls with the same secrets and other public data. Where these differ, `calls` may too."""
    same_key: Sequence[Call] | None = None
    """If `calls` differ in their keys, calls with one key. A check of the key cannot tell them."""


def kem_trials(
    conversation: Conversation, spec: BuildSpec, seed: int, optional: Sequence[str] = ()
) -> list[Trials]:
    parameters = spec.implementation.parameters
    kem = KemHarness(conversation, parameters.sizes)
    caller = Caller(Restarting(lambda: nullcontext(kem)), parameters.sizes, optional)
    count = max(4, min(_SECRETS, _MOST_KEY_BYTES // parameters.sizes.public_key))
    seeds = range(_SECRETS * seed + 1, _SECRETS * seed + 1 + count)
    first = caller.exchange(seed)
    valid = [caller.call("encaps", first, Manner(1 + n % 99991)).buffers[CT] for n in seeds]
    # The last exchange is a stranger's, in case the code keeps something of the last key.
    *made, _ = first, *(caller.exchange(seed + 1 + number) for number in range(count))
    pk, sk, ct, ss = (bytes(caller.lengths[name]) for name in (PK, SK, CT, SS))
    invalid = [altered(first[CT], (8 * byte,)) for byte in (0, len(ct) // 3, len(ct) // 2)]

    def encaps(key: Buffers, seed: int) -> Call:
        return Call(FUNCTIONS["encaps"], (ct, ss, key[PK]), seed, (0,))

    def decaps(ciphertext: bytes, key: Buffers = first, seed: int = 1) -> Call:
        mixed = with_public_part(key[SK], first[SK], parameters.public_in_secret_key)
        return Call(FUNCTIONS["decaps"], (ss, ciphertext, mixed), seed, (), key[PK])

    keygens = [Call(FUNCTIONS["keygen"], (pk, sk), n, (0,)) for n in seeds]
    strangers = [decaps(first[CT], key, n) for key, n in zip(made, seeds, strict=True)]
    exchanges = [*map(decaps, valid)]
    singles = [
        Trials("keygen", keygens, [encaps(key, 1) for key in made]),
        Trials("encaps", [encaps(first, n) for n in seeds]),
        # Only the first key finds the ciphertext valid, so both sides of rejection are seen.
        Trials("decaps", strangers, same_key=exchanges),
        # Whether a ciphertext is valid is a secret too.
        Trials("decaps", [*map(decaps, (first[CT], *invalid))], exchanges),
    ]
    return singles + [one for single in singles for one in _optional_trials(caller, single)]


def _batched(operation: str, calls: Sequence[Call]) -> list[Call]:
    """Make batches of single calls. The first repeats their first, and the others rotate them."""
    batches = []
    for number, call in enumerate(calls[:_BATCHES]):
        lanes = [calls[number and (number + lane) % len(calls)] for lane in range(_LANES)]
        columns = zip(*(lane.arguments for lane in lanes), strict=True)
        arrays = (b"".join(map(bytes, column)) for column in columns)
        derivable = b"".join(lane.derivable for lane in lanes)
        arguments: tuple[bytes | int, ...] = (*arrays, _LANES)
        batches.append(
            Call(FUNCTIONS[operation], arguments, call.seed, call.public_outputs, derivable)
        )
    return batches


def _optional_trials(caller: Caller, single: Trials) -> Iterator[Trials]:
    """Give the same trials to each optional call that stands for this single one."""
    operation = single.operation
    if (batch := f"{operation}_batch") in caller.optional:
        other = "encaps_batch" if operation == "keygen" else batch  # as in the single trials
        public = single.public_variation
        yield Trials(
            batch,
            _batched(batch, single.calls),
            _batched(other, public) if other in caller.optional else public,
            single.same_key and _batched(batch, single.same_key),
        )
    for preparing, using in PREPARATIONS.items():
        if using in caller.optional and single_call(using) == operation:
            yield from _prepared_trials(caller, single, preparing, using)


def _prepared_trials(
    caller: Caller, single: Trials, preparing: str, using: str
) -> Iterator[Trials]:
    (key,), (prepared,) = INPUTS[preparing], OUTPUTS[preparing]

    def use(call: Call) -> Call:
        reply = caller.call(preparing, {key: bytes(call.arguments[-1])}, Manner())
        arguments = (*call.arguments[:-1], reply.buffers[prepared])
        return replace(call, function=FUNCTIONS[using], arguments=arguments)

    def prepare(call: Call) -> Call:
        arguments = (bytes(caller.length(prepared)), call.arguments[-1])
        return replace(call, function=FUNCTIONS[preparing], arguments=arguments)

    same_key = single.same_key and [*map(use, single.same_key)]
    yield Trials(using, [*map(use, single.calls)], [*map(use, single.public_variation)], same_key)
    if same_key:  # then the keys are the secrets
        yield Trials(preparing, [*map(prepare, single.calls)], same_key=())
