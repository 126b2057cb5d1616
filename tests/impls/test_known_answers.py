"""Every built-in KEM, through the product's own checks and against the shared vectors."""

import pytest

from kembench_core.checking import kat
from kembench_core.checking.drbg import Drbg
from kembench_core.checking.edge_cases import check_edge_cases
from kembench_core.checking.kem_checks import run_checks
from support import ctru_model as model
from support.builds import (
    CATALOG,
    CTRU,
    CTRU_ON_M4,
    DEBUG,
    ON_X86,
    STRICT,
    TUNED_M4,
    mostly_slow,
    running_kem,
)
from support.vectors import read_records, read_text

WITHOUT_SHARED_VECTORS = ("kyber512", "kyber1024")
FINGERPRINTS = {}


@pytest.fixture(scope="module", params=mostly_slow(ON_X86 + TUNED_M4))
def subject(request):
    implementation = CATALOG.implementation(request.param)
    command = "gcc -O3" if implementation.variant.tuning == "upstream" else DEBUG
    with running_kem(request.param, command) as kem:
        yield kem, implementation


def test_all_checks_pass(subject):
    kem, implementation = subject
    # The known answers are 100 more exchanges, and test_further_checks.py makes the whole checks.
    checks = run_checks(kem, implementation, seed=1, round_trips=4, rejection_keys=1)
    rejects = implementation.parameters.notion == "IND-CCA2"
    assert [(c.name, c.status) for c in checks] == [
        ("roundtrip", "passed"),
        ("kat", "passed"),
        ("rejection", "passed" if rejects else "skipped"),
    ], checks
    assert ("equal the scheme's rejection secret" if rejects else "only IND-CPA") in checks[
        2
    ].detail


def test_the_fingerprints_are_current(subject):
    """The check `kat` holds all variants of a set to the same answers, so one makes them here."""
    kem, implementation = subject
    if implementation.set_name not in FINGERPRINTS:
        FINGERPRINTS[implementation.set_name] = kat.render_fingerprints(kat.generate(kem))
    assert FINGERPRINTS[implementation.set_name] == implementation.kat_fingerprints


def test_the_edge_cases_give_the_recorded_outputs(subject):
    found = check_edge_cases(*subject)
    assert found.status == "passed", found.detail


@pytest.mark.parametrize("name", [n for n in ON_X86 if not n.startswith(WITHOUT_SHARED_VECTORS)])
def test_the_catalog_has_the_shared_digest(name):
    implementation = CATALOG.implementation(name)
    listing = read_text("ctru.sha256") + read_text("others.sha256")
    digests = {
        row[1].removesuffix(".rsp"): row[0]
        for row in map(str.split, listing.splitlines())
        if len(row) == 2
    }
    assert implementation.parameters.kat.sha256 == digests[implementation.set_name]


def test_rejection_vectors(subject):
    kem, implementation = subject
    if implementation.parameters.notion == "IND-CPA":
        pytest.skip("the scheme rejects nothing")
    if implementation.set_name in WITHOUT_SHARED_VECTORS:
        pytest.skip("there are no vectors of rejection for this set")
    records = read_records(f"{implementation.set_name}.reject.rsp")
    assert records
    for record in records:
        sk, ct, ss = (bytes.fromhex(record[field]) for field in ("sk", "ct", "ss"))
        assert kem.decaps(sk, ct) == ss


@pytest.mark.parametrize("name", mostly_slow(n for n in CTRU + CTRU_ON_M4 if "-768/" in n))
def test_a_key_that_needs_a_retry(name):
    (record,) = read_records(f"{name.partition('/')[0]}.retry.rsp")
    generator, calls = Drbg(bytes.fromhex(record["seed"])), []

    def random(length):
        calls.append(length)
        return generator(length)

    with running_kem(name) as kem:
        pk, sk = kem.keygen(random)
        assert calls == [32, 32, 32]
        outputs = (pk, sk, *kem.encaps(pk, random))
    assert [o.hex().upper() for o in outputs] == [record[field] for field in kat.OUTPUT_FIELDS]


@pytest.mark.parametrize("name", mostly_slow(CTRU + CTRU_ON_M4))
def test_unreduced_key_fields_and_malformed_secret_keys(name):
    random = Drbg(bytes(48))
    with running_kem(name) as kem:
        pk, sk = kem.keygen(random)
        fields = model.unpack(pk, 12)
        fields[22:] += model.Q * (fields[22:] < 4096 - model.Q)  # the first 33 bytes are hashed
        assert model.pack(fields, 12) != pk
        ct, ss = kem.encaps(pk, Drbg(bytes(48)))
        assert kem.encaps(model.pack(fields, 12), Drbg(bytes(48))) == (ct, ss)

        # No secret key, however malformed, takes a value past its bound.
        rule = CATALOG.implementation(name).rejection
        length = len(sk) - len(pk) - 32
        for packed in (bytes(length), b"\xff" * length, random(length)):
            malformed = packed + sk[length:]
            assert kem.decaps(malformed, ct) == rule.secret(pk, malformed, ct, 32)


def test_ntru_may_turn_a_flipped_bit_into_another_valid_ciphertext():
    implementation = CATALOG.implementation("ntruhrss701/ref")
    rule = implementation.rejection.model_copy(update={"may_be_valid": 0})
    strict = implementation.model_copy(update={"rejection": rule})
    with running_kem(implementation.name, f"gcc -O3 {STRICT}") as kem:
        verdicts = [run_checks(kem, i, seed=194634204)[2].status for i in (implementation, strict)]
    assert verdicts == ["passed", "failed"]
