from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from kembench_core.checking import kat
from kembench_core.checking.kem_checks import run_checks
from support.builds import CATALOG, running_kem
from support.toy_catalog import ToyModel
from support.vectors import read_text

RECORDS = kat.generate(ToyModel())


def test_the_first_seed_is_nists():
    assert RECORDS[0].seed.hex().startswith("061550234d158c5ec95595fe04ef7a25")


def test_the_file_is_the_shared_one():
    with running_kem("ctru-512/ref") as kem:
        assert kat.render("ctru-512", kat.generate(kem)[:10]) == read_text("ctru-512.rsp")


@given(st.integers(0, 99), st.sampled_from(kat.OUTPUT_FIELDS))
def test_fingerprints_locate_a_difference(count, field):
    fingerprints, records = kat.render_fingerprints(RECORDS), list(RECORDS)
    assert kat.first_difference(records, fingerprints) is None
    records[99] = replace(records[99], ss=b"later")
    records[count] = replace(records[count], **{field: b"wrong"})
    assert kat.first_difference(records, fingerprints) == (count, field)


def test_the_mask_of_the_designers_program_is_caught_without_a_rule():
    """There, a mask of 1 leaves seven bits of each byte to the real secret."""
    fault = (
        "ctru/transform.h",
        "SHARED_SECRET_BYTES, rejected)",
        "SHARED_SECRET_BYTES, rejected & 1)",
    )
    unknown = CATALOG.implementation("ctru-768/ref").model_copy(update={"rejection": None})
    with running_kem("ctru-768/ref", "gcc -O1", fault) as kem:
        roundtrip, answers, rejection = run_checks(kem, unknown, seed=1)
    assert (roundtrip.status, answers.status, rejection.status) == ("passed", "passed", "failed")
    assert "of the 256 bits of a rejection secret follow the real secret" in rejection.detail
