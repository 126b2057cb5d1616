"""The speed of one result against another, with the best interval that their origin allows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json
from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session

from kembench.analysis.results import platform
from kembench.results.tables import SamplesRow
from kembench_core.checking.kem import OPERATIONS
from kembench_core.statistics import stats
from kembench_core.vocabulary.results import Measurement, Ratio, Run


def _samples(db: Session, run: Run) -> dict[str, NDArray[np.float64]]:
    """Read a run's samples once in a session, since one baseline serves many ratios."""
    known: dict[str, dict[str, NDArray[np.float64]]] = db.info.setdefault("samples", {})
    if run.key not in known:
        rows = select(SamplesRow.operation, cast(SamplesRow.readings, Text))
        timed = OPERATIONS if run.exchange_time() else [m.operation for m in run.measurements]
        found = db.execute(rows.filter_by(run_id=run.id).where(SamplesRow.operation.in_(timed)))
        known[run.key] = {name: np.array(from_json(text), dtype=float) for name, text in found}
    return known[run.key]


def _stored(operation: str, own: Run, baseline: Run) -> Ratio | None:
    for stored in own.comparisons:
        subject = (stored.operation, stored.baseline_operation, stored.baseline_position)
        if subject == (operation, operation, baseline.position):
            return Ratio.model_validate(stored)
    return None


def _paired(db: Session, operation: str, own: Run, baseline: Run) -> stats.Interval | None:
    """Pair the samples of two runs that took turns, whichever the job called its baseline."""
    theirs, ours = (_samples(db, run).get(operation) for run in (baseline, own))
    if theirs is None or ours is None or min(len(theirs), len(ours)) < 2:
        return None
    return stats.paired_speedup(*stats.common_part(theirs, ours))


def _interval(figure: Measurement) -> stats.Interval:
    return stats.Interval(figure.value, figure.low or figure.value, figure.high or figure.value)


def speedup(own: Run, baseline: Run, operations: Sequence[str]) -> float | None:
    """Divide the baseline's time for these operations by the run's own.

    Both must have a time for the same work, in one unit and on one platform.
    """
    if platform(own.target) != platform(baseline.target):
        return None  # an x86 core's cycles are not a Cortex-M4's
    same_set = own.facts.parameter_set == baseline.facts.parameter_set
    if not same_set and any(map(own.facts.is_kernel, operations)):
        return None  # kernels of one name do the same work only within a set
    with_generator = own.includes_generator or baseline.includes_generator
    our_time = their_time = 0.0
    for operation in operations:
        ours, theirs = own.figure("cycles", operation), baseline.figure("cycles", operation)
        if not (ours and theirs and ours.unit == theirs.unit and min(ours.value, theirs.value) > 0):
            return None
        our_time += ours.value + with_generator * own.generator_cycles(operation)
        their_time += theirs.value + with_generator * baseline.generator_cycles(operation)
    return their_time / our_time


def ratio(db: Session, operation: str, own: Run, baseline: Run) -> Ratio | None:
    """Give an operation's speed-up with its interval. A job's own comparison comes first."""
    ours, theirs = own.figure("cycles", operation), baseline.figure("cycles", operation)
    if not (ours and theirs and (plain := speedup(own, baseline, [operation]))):
        return None
    together = own.shares_a_batch_with(baseline)
    if together and (stored := _stored(operation, own, baseline)):
        return stored
    if together and (inverse := _stored(operation, baseline, own)) and inverse.low and inverse.high:
        ends = {"speedup": 1 / inverse.speedup, "low": 1 / inverse.high, "high": 1 / inverse.low}
        return inverse.model_copy(update=ends)
    if own.facts.compares_across_jobs(baseline.facts):
        found: stats.Interval | None = _interval(theirs).over(_interval(ours))
    else:
        found = _paired(db, operation, own, baseline) if together else None
    if found is None:
        return Ratio(operation=operation, speedup=plain)
    fields = found.as_speedup().model_dump()
    return Ratio(operation=operation, **fields, interval="confidence", confidence=stats.CONFIDENCE)
