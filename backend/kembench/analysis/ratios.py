"""The speed of one result against another, with the best interval that their origin allows."""

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json
from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session

from kembench.analysis.times import TIMES, speedup, times_of
from kembench.store.tables import SamplesRow
from kembench_core.statistics import stats
from kembench_core.vocabulary.results import Measurement, Ratio, Run
from kembench_core.vocabulary.subjects import OPERATIONS


def _samples(db: Session, run: Run) -> dict[str, NDArray[np.float64]]:
    """Read a run's samples once in a session, since one baseline serves many ratios."""
    known: dict[str, dict[str, NDArray[np.float64]]] = db.info.setdefault("samples", {})
    if run.key not in known:
        rows = select(SamplesRow.operation, cast(SamplesRow.readings, Text))
        timed = OPERATIONS if run.exchange_time() else [m.operation for m in run.measurements]
        found = db.execute(rows.filter_by(run_id=run.id).where(SamplesRow.operation.in_(timed)))
        known[run.key] = {name: np.array(from_json(text), dtype=float) for name, text in found}
    return known[run.key]


def _stored(time: Measurement, own: Run, baseline: Run) -> Ratio | None:
    wanted = (time.metric, time.operation, time.operation, baseline.position)
    for c in own.comparisons:
        if (c.metric, c.operation, c.baseline_operation, c.baseline_position) == wanted:
            return Ratio.model_validate(c)
    return None


def _paired(db: Session, operation: str, own: Run, baseline: Run) -> stats.Interval | None:
    """Pair the samples of two runs that took turns, whichever the job called its baseline."""
    theirs, ours = (_samples(db, run).get(operation) for run in (baseline, own))
    if theirs is None or ours is None or min(len(theirs), len(ours)) < 2:
        return None
    return stats.paired_speedup(*stats.common_part(theirs, ours))


def _interval(figure: Measurement) -> stats.Interval:
    return stats.Interval(figure.value, figure.low or figure.value, figure.high or figure.value)


def ratio(db: Session, operation: str, own: Run, baseline: Run) -> Ratio | None:
    """Give an operation's speed-up with its interval. A job's own comparison comes first."""
    ours, theirs = times_of(own, baseline, operation)
    if not (ours and theirs and (plain := speedup(own, baseline, [operation]))):
        return None
    together, found = own.shares_a_batch_with(baseline), None
    if together and (stored := _stored(ours, own, baseline)):
        return stored
    if together and (inverse := _stored(ours, baseline, own)) and inverse.low and inverse.high:
        ends = {"speedup": 1 / inverse.speedup, "low": 1 / inverse.high, "high": 1 / inverse.low}
        return inverse.model_copy(update=ends)
    if own.facts.compares_across_jobs(baseline.facts):
        found = _interval(theirs).over(_interval(ours))
    elif together and ours.provenance == "measured":
        found = _paired(db, operation, own, baseline)
    if found is None:
        return Ratio(operation=operation, speedup=plain)
    fields = found.as_speedup().model_dump()
    return Ratio(operation=operation, **fields, interval="confidence", confidence=stats.CONFIDENCE)


def ratios(db: Session, own: Run, baseline: Run) -> list[Ratio]:
    """Give those of a KEM's exchange, or else those of all that a run has timed."""
    timed = {m.operation: m for m in own.measurements if m.metric in TIMES and m.operation}
    operations = [operation for operation in timed if operation in OPERATIONS] or list(timed)
    return [found for operation in operations if (found := ratio(db, operation, own, baseline))]
