"""Subjects, targets, metrics and facts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kembench_core.custom.uploads import find_uploads
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.checks import CHECKS
from kembench_core.vocabulary.facts import Facts
from kembench_core.vocabulary.targets import metric_named, target_named
from support.builds import CATALOG


def facts_of(setup, target="x86", name="custom/kem"):
    return Facts.of_others(name, target, setup)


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
    assert upload.implementation.facts(with_kernels=False).sizes is None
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


FIELDS = st.sampled_from(["claimed_level", "tuning", "scheme", "security"])


@given(st.dictionaries(FIELDS, st.text()))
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
