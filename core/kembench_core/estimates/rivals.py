"""Chooses the code that measures an estimated set against ML-KEM."""

from collections.abc import Collection

from kembench_core.custom.uploads import Upload, find_uploads
from kembench_core.errors import InputError
from kembench_core.estimates.code import CHECKS_MEET_FAILURES, VariantRefused, changed_code
from kembench_core.estimates.estimate import Estimate
from kembench_core.estimates.sets import Candidate
from kembench_core.schemes.catalog import Implementation
from kembench_core.schemes.known import known_catalog, known_sets
from kembench_core.vocabulary.metrics import power

_FASTEST_FIRST = ("upstream", "tuned", "portable")

Pairing = tuple[str, list[Upload], list[str]]
"""The name of the code, its files if the set is changed, and the rivals with the baseline first."""


def _choices(set_name: str, target: str, unavailable: Collection[str]) -> list[Implementation]:
    """List a set's code for a target, fastest first. AVX-512 is left out on both sides."""
    usable = [
        one
        for one in known_catalog().implementations.values()
        if one.set_name == set_name and target in one.targets and one.name not in unavailable
        if not (one.design or one.variant.needs_avx512)
    ]
    if not usable:
        raise InputError(f"{set_name} has no C code that runs on {target}.")
    return sorted(usable, key=lambda one: _FASTEST_FIRST.index(one.variant.tuning or "portable"))


def _nearest_ml_kem(found: Estimate) -> str:
    own = (one for one in known_sets().values() if one.family == "ml-kem")
    bits = {one.set_name: s.classical_bits for one in own if (s := one.parameters.security)}
    return min(bits, key=lambda name: abs(bits[name] - found.classical_bits))


def pairing(base: str, found: Estimate, target: str, unavailable: Collection[str]) -> Pairing:
    """Pair the set's fastest code with that of the ML-KEM that is nearest in security.

    Portable code has the portable ML-KEM as its baseline, and the fastest one runs beside them.
    """
    if found.failure_log2 is not None and found.failure_log2 > CHECKS_MEET_FAILURES:
        raise InputError(
            f"The failure rate of {found.name} is over {power(CHECKS_MEET_FAILURES)}, so a run "
            "would be likely to meet a failure. `kembench init --with` writes its code anyway."
        )
    candidate, uploads = Candidate.of(base, found.parameters), list[Upload]()
    choices = _choices(found.standard or base, target, unavailable)
    while not (found.standard or uploads):
        variant = choices[0].name.partition("/")[2]
        try:
            files = changed_code(candidate, variant, found)
            uploads = find_uploads(files, f"{found.name} {variant}")
        except VariantRefused:
            if not (choices := choices[1:]):
                raise
    rivals = _choices(_nearest_ml_kem(found), target, unavailable)
    baseline = rivals[-1] if choices[0].variant.tuning == "portable" else rivals[0]
    return choices[0].name, uploads, list(dict.fromkeys((baseline.name, rivals[0].name)))
