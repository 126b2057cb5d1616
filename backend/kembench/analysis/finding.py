"""Picks the run that a name means. Each query reads a bounded stretch of one index, so its time
does not grow with the database.

A name means its newest run with the default toolchain, so that a trial at -O0 does not become the
baseline of everything else. Users' code changes from job to job, so only its newest job is searched
for such a run. Without one, a name means its newest run, and an import only if it has no other.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Select, bindparam, select, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Session

from kembench.store.tables import HAS_FIGURES, RunRow
from kembench_core.vocabulary.results import Run, RunStatus
from kembench_core.vocabulary.toolchain import Toolchain

RECENT_RUNS = 200
"""How far back each implementation's runs are searched."""

_RECENT = f"""(
    SELECT id, job_id, status, toolchain FROM runs WHERE {HAS_FIGURES} AND target = newest.target
    AND implementation BETWEEN newest.implementation AND newest.implementation
    ORDER BY implementation DESC, id DESC LIMIT {RECENT_RUNS}) recent"""
_HAS_THE_FIGURE = """EXISTS (SELECT FROM measurements WHERE run_id = recent.id
    AND metric = :metric AND operation IS NOT DISTINCT FROM :operation)"""
_MEANT = f"""
    SELECT target, implementation, coalesce(
        (SELECT id FROM {_RECENT} WHERE {{wanted}} AND toolchain = :toolchain
         AND (newest.implementation = ANY(:built_in) OR job_id = newest.job_id) LIMIT 1),
        (SELECT id FROM {_RECENT} WHERE {{wanted}} AND status = 'passed' LIMIT 1),
        id)
    FROM newest ORDER BY id DESC
"""
_NEWEST = f"SELECT target, implementation, id, job_id FROM runs WHERE {HAS_FIGURES}"
_FIRST = "ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT 1"
_DEFAULT_TOOLCHAIN = bindparam("toolchain", Toolchain().model_dump(), JSONB)

# PostgreSQL has no skip scan, so the recursion hops from one name to the next.
_OF_ALL_NAMES = text(f"""
    WITH RECURSIVE newest AS (
        ({_NEWEST} {_FIRST})
        UNION ALL
        SELECT hop.* FROM newest, LATERAL (
            {_NEWEST} AND (target, implementation) < (newest.target, newest.implementation)
            {_FIRST}) hop)
    {_MEANT.format(wanted="true")}
""").bindparams(_DEFAULT_TOOLCHAIN)
_OF_SOME_NAMES = text(f"""
    WITH newest AS (
        SELECT run.* FROM unnest(CAST(:names AS text[])) name, LATERAL (
            {_NEWEST} AND target = :target AND implementation BETWEEN name AND name {_FIRST}) run)
    {_MEANT.format(wanted=f"(CAST(:metric AS text) IS NULL OR {_HAS_THE_FIGURE})")}
""").bindparams(_DEFAULT_TOOLCHAIN)


class Latest(NamedTuple):
    target: str
    implementation: str
    id: int


def latest_runs(db: Session, built_in: Iterable[str]) -> list[Latest]:
    """Give the run that each name means on each target, the most recently measured first."""
    return [Latest(*row) for row in db.execute(_OF_ALL_NAMES, {"built_in": list(built_in)})]


def named_runs(
    db: Session, built_in: Iterable[str], target: str, names: list[str], *figure: str | None
) -> dict[str, int]:
    """Give the id of the run that each of these names means, if it has one on the target.

    Runs that lack the `figure`, given as a metric and an operation, are passed over unless all do.
    """
    metric, operation = figure or (None, None)
    values = {"built_in": list(built_in), "target": target, "names": names}
    found = db.execute(_OF_SOME_NAMES, {**values, "metric": metric, "operation": operation})
    return {name: run_id for _, name, run_id in found}


def _newest_first(implementation: str) -> Select[int, str, int, RunStatus]:
    rows = select(RunRow.id, RunRow.target, RunRow.job_id, RunRow.status)
    # As an equality, the name would let the planner walk the primary key instead.
    rows = rows.where(RunRow.implementation.between(implementation, implementation))
    return rows.order_by(RunRow.implementation.desc(), RunRow.id.desc()).limit(RECENT_RUNS)


def earlier_runs(db: Session, run: Run) -> list[int]:
    """List the ids of an implementation's runs before this one that have figures, newest first."""
    rows = _newest_first(run.implementation).where(text(HAS_FIGURES), RunRow.target == run.target)
    return [earlier for earlier in db.scalars(rows) if earlier < (run.id or 0)]


def last_attempt(db: Session, targets: Sequence[str], name: str) -> tuple[int, RunStatus] | None:
    """Give the job and the status of a name's newest run on these targets, with figures or not."""
    own = (row for row in db.execute(_newest_first(name)) if row.target in targets)
    return next(((row.job_id, row.status) for row in own if row.status != "imported"), None)
