"""Subjects, targets, metrics and facts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kembench_core.custom.uploads import find_uploads
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.checks import CHECKS
from kembench_core.vocabulary.results import Run
from kembench_core.vocabulary.targets import metric_named, target_named
from support.builds import CATALOG


def facts_of(setup, target="x86", name="custom/kem"):
    run = Run(
        position=0, implementation=name, target=target, toolchain={}, status="passed", setup=setup
    )
    return run.facts


@pytest.mark.parametrize(
    ("name", "kind", "operation", "has_sizes"),
    [
        ("ctru-768/avx2", "kem", "keygen", True),
        ("ring-256-14/ntl", "ring", "polymul", False),
        ("kyber-polymul/k2red-2", "fpga", "ntt", False),
    ],
)
def test_a_subject_has_only_what_is_its_own(name, kind, operation, has_sizes):
    implementation = CATALOG.implementation(name)
    subject, facts = implementation.subject, implementation.facts(with_kernels=False)
    assert (subject.kind, subject.operations[0]) == (kind, operation)
    assert set(subject.checks) <= CHECKS.keys()
    assert (bool(facts.sizes), bool(facts.notion), bool(facts.level)) == (has_sizes,) * 3


def test_a_folder_has_no_sizes_before_it_is_compiled():
    (upload,) = find_uploads(SourceTree({"api.h": b"", "kem.c": b""}), "kem")
    assert upload.implementation.subject.sizes is None
    assert upload.implementation.targets == ("x86", "m4-emu", "m4-board")


def test_a_ring_keeps_the_sizes_that_its_manifest_used_to_state():
    sizes = CATALOG.implementation("ring-16384-620/avx2").parameters.sizes
    assert list(sizes.model_dump().values()) == [2621440, 1310720, 2621440, 2048]


def test_a_kernel_is_what_the_code_declares_as_one():
    facts = CATALOG.implementation("ctru-768/avx2").facts(with_kernels=True)
    assert [facts.is_kernel(name) for name in ("ntt", "keygen", "handshake")] == [
        True,
        False,
        False,
    ]
    assert [facts_of({}, target).is_kernel("ntt") for target in ("x86", "fpga-sim")] == [
        True,
        False,
    ]


def test_the_facts_of_an_older_run_come_from_its_setup():
    setup = {"scheme": "nfllwe-256", "sizes": "pk 1, sk 2, ct 3, ss 4", "claimed_level": "3"}
    facts = facts_of(setup | {"security": "IND-CPA only, weak", "variant_flags": "-mavx512f"})
    assert (facts.parameter_set, facts.level, facts.notion) == ("nfllwe-256", 3, "IND-CPA")
    assert (facts.sizes.ciphertext, facts.own_code, facts.avx512) == (3, True, True)


FIELDS = st.sampled_from(["sizes", "claimed_level", "tuning", "timing", "scheme", "security"])


@given(st.dictionaries(FIELDS, st.text() | st.just("pk 0, sk 0, ct 0, ss 0")))
def test_any_setup_gives_facts(setup):
    assert 0 <= facts_of(setup).level <= 5


def test_what_nobody_registered_gets_defaults():
    vivado, arm = target_named("fpga-vivado"), target_named("aarch64")
    assert (vivado.platform, vivado.subjects, arm.subjects) == ("fpga", ("fpga",), ("kem",))
    assert (metric_named("peak_power").label, metric_named("peak_power").better) == (
        "Peak power",
        None,
    )
    assert (metric_named("fmax").better, metric_named("stack").exact) == ("higher", True)
