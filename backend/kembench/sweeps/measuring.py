"""Plans the job that measures an estimated set against ML-KEM."""

from pydantic import Field
from sqlalchemy.orm import Session

from kembench.store.queue import online_workers
from kembench.store.tables import SweepRow
from kembench.store.uploads import store_uploads
from kembench_core.custom.uploads import Upload, find_uploads
from kembench_core.errors import InputError
from kembench_core.estimates.code import CHECKS_MEET_FAILURES, VariantRefused, changed_code
from kembench_core.estimates.estimate import Estimate
from kembench_core.estimates.sets import Candidate
from kembench_core.jobs.plan import JobSpec
from kembench_core.schemes.catalog import Implementation
from kembench_core.schemes.known import known_catalog, known_sets
from kembench_core.vocabulary.manifest import Strict
from kembench_core.vocabulary.metrics import power
from kembench_core.vocabulary.model import Label, Model
from kembench_core.vocabulary.targets import DEFAULT_TARGET

_FASTEST_FIRST = ("upstream", "tuned", "portable")


class MeasureRequest(Strict):
    position: int = Field(0, ge=0, description="Of a set among the job's `estimates`.")
    target: Label = DEFAULT_TARGET


class MeasureOutlook(Model):
    code: str | None = Field(None, description="The fastest variant that takes the set.")
    baseline: str | None = None
    refusal: str | None = Field(None, description="Or else why the set cannot be measured.")


def _choices(db: Session, set_name: str, target: str) -> list[Implementation]:
    """List a set's code for a target, fastest first. AVX-512 is left out on both sides."""
    unavailable = {name for w in online_workers(db) if w.target == target for name in w.unavailable}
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
    bits = {
        name: one.parameters.security.classical_bits
        for name, one in known_sets().items()
        if one.family == "ml-kem" and one.parameters.security
    }
    return min(bits, key=lambda name: abs(bits[name] - found.classical_bits))


def _pairing(
    db: Session, sweep: SweepRow, asked: MeasureRequest
) -> tuple[str, list[Upload], list[str]]:
    """Pair the set's fastest code with that of the ML-KEM that is nearest in security.

    Portable code has the portable ML-KEM as its baseline, and the fastest one runs beside them.
    It gives the code's name, the files of a changed set, and the rivals with the baseline first.
    """
    estimates = sweep.result["estimates"] if sweep.result else []
    if asked.position >= len(estimates):
        raise InputError(f"Estimate {sweep.id} has no set at position {asked.position}.")
    found = Estimate.model_validate(estimates[asked.position])
    if found.failure_log2 is not None and found.failure_log2 > CHECKS_MEET_FAILURES:
        raise InputError(
            f"The failure rate of {found.name} is over {power(CHECKS_MEET_FAILURES)}, so a run "
            "would be likely to meet a failure. `kembench init --with` writes its code anyway."
        )
    candidate, uploads = Candidate.of(sweep.job.request["set"], found.parameters), []
    choices = _choices(db, found.standard or candidate.base, asked.target)
    for code in choices:
        try:
            if not found.standard:
                variant = code.name.partition("/")[2]
                files = changed_code(candidate, variant, found)
                uploads = find_uploads(files, f"{candidate.name} {variant}")
            break
        except VariantRefused:
            if code is choices[-1]:
                raise
    rivals = _choices(db, _nearest_ml_kem(found), asked.target)
    baseline = rivals[-1] if code.variant.tuning == "portable" else rivals[0]
    return code.name, uploads, list(dict.fromkeys((baseline.name, rivals[0].name)))


def outlook(db: Session, sweep: SweepRow, asked: MeasureRequest) -> MeasureOutlook:
    try:
        code, _, rivals = _pairing(db, sweep, asked)
    except InputError as refusal:
        return MeasureOutlook(refusal=str(refusal))
    return MeasureOutlook(code=code.partition("/")[2], baseline=rivals[0])


def plan(db: Session, sweep: SweepRow, asked: MeasureRequest) -> JobSpec:
    code, uploads, rivals = _pairing(db, sweep, asked)
    own = store_uploads(db, uploads)[0].reference if uploads else code
    return JobSpec(implementations=[own, *rivals], targets=[asked.target], baseline=rivals[0])
