"""The three checks that every run passes before it is timed. They judge outputs only."""

from collections.abc import Callable
from contextlib import nullcontext

from kembench_core.checking import kat
from kembench_core.checking.drbg import Drbg
from kembench_core.checking.kem import Kem, Start, in_turn
from kembench_core.checking.rejection import KEYS, Budget, RejectionCheck
from kembench_core.checking.roundtrip import check_roundtrip
from kembench_core.custom.recognition import Recognition
from kembench_core.schemes.catalog import Implementation
from kembench_core.vocabulary.checks import skipped
from kembench_core.vocabulary.results import Check

ROUND_TRIPS = 100
QUICK_COUNTS = 3
"""The round trips and the known answers of a quick look."""


def run_checks(
    kem: Kem,
    implementation: Implementation,
    seed: int,
    *,
    round_trips: int = ROUND_TRIPS,
    rejection_keys: int = KEYS,
    recognition: Recognition | None = None,
    on_answers: Callable[[list[kat.Record]], None] = lambda records: None,
    spare: Start | None = None,
    budget: Budget | None = None,
    quick: bool = False,
    on_start: Callable[[str], None] = lambda name: None,
) -> list[Check]:
    """Make the three checks.

    Fewer rejection keys suit only a scheme with a rejection rule: they cannot show a leak.
    A user's own code needs a `recognition`, which finds out what it is.
    `spare` starts another instance of the code, for first calls and for those that may crash it.
    A platform on which calls can be slow has a `budget`.
    A `quick` look makes few calls, and its verdicts are partial.
    """
    if quick:
        round_trips, rejection_keys = QUICK_COUNTS, 1
    random = Drbg(f"kembench checks {seed}")

    def known_answers() -> str | Check:
        records = kat.generate(kem, QUICK_COUNTS if quick else kat.COUNTS)
        on_answers(records)
        if recognition:
            return recognition.check(kem, records)
        expected = implementation.parameters.kat
        assert expected
        detail = kat.check_digest(expected, records, implementation.kat_fingerprints)
        kat.check_decapsulation(kem, records)
        return detail or skipped("kat", "Its digest needs all counts.")

    def rejects() -> str | Check:
        known = recognition.implementation if recognition else implementation
        if known.parameters.notion == "IND-CPA":
            return skipped("rejection", "The scheme is only IND-CPA: it accepts every ciphertext.")
        start = spare or (lambda: nullcontext(kem))
        return RejectionCheck(kem, start, known, random, rejection_keys, budget, quick).run()

    checks: dict[str, Callable[[], str | Check]] = {
        "roundtrip": lambda: check_roundtrip(kem, random, round_trips, spare),
        "kat": known_answers,
        "rejection": rejects,
    }
    results = list(in_turn(checks, on_start))
    for result in results if quick else ():
        result.partial = result.status == "passed"
    return results
