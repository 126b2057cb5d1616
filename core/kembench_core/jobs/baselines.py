"""The default baseline, for a job and for a selection of stored runs alike."""

from collections.abc import Sequence

from kembench_core.vocabulary.facts import Facts
from kembench_core.vocabulary.targets import target_named


def default_baseline(own: Facts, candidates: Sequence[Facts], target: str) -> int:
    """Give the index of the candidate that `own` is compared with. Of equals it is the first.

    That is a scheme's code by its authors, or on an FPGA, where there is none, our ML-KEM.
    """
    is_design = target_named(target).platform == "fpga"
    # `upstream-avx512` is itself compared with the plain `upstream`.
    wants_avx512 = own.avx512 and own.tuning != "upstream"

    def preference(index: int) -> tuple[bool, ...]:
        other = candidates[index]
        is_ml_kem = not other.own_code and (other.parameter_set or "").startswith("ml-kem-")
        standard = other.tuning == "upstream" or (is_design and is_ml_kem)
        return (
            other.notion == own.notion,
            not other.warning,
            standard and other.level == own.level,
            standard,
            standard and is_ml_kem,
            standard and other.avx512 == wants_avx512,
        )

    return max(range(len(candidates)), key=preference)
