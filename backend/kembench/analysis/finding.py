"""Picks the run that a name means. Each query reads a bounded stretch of one index, so its time
does not grow with the database.

A name means its newest run with the default toolchain, so that a trial at -O0 does not become the
baseline of everything else. Users' code changes from job to job, so only its newest job is searched
for such a run. Without one, a name means its newest run, and an import only if it has no other.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, select, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Session

from kembench.results.tables import HAS_FIGURES, RunRow
from kembench_core.schemes.catalog import CUSTOM
from kembench_core.vocabulary.results import Model, RunStatus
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
    run_id: int

    @property
    def is_custom(self) -> bool:
        return self.implementation.startswith(f"{CUSTOM}/")


def latest_runs(db: Session, built_in: Sequence[str]) -> list[Latest]:
    """Give the run that each name means on each target, the most recently measured first."""
    return [Latest(*row) for row in db.execute(_OF_ALL_NAMES, {"built_in": list(built_in)})]


def named_runs(
    db: Session,
    built_in: Sequence[str],
    target: str,
    names: Sequence[str],
    metric: str | None = None,
    operation: str | None = None,
) -> dict[str, int]:
    """Give the id of the run that each of these names means, if it has one on the target.

    With a `metric`, the runs that lack this figure are passed over, unless all do.
    """
    values = {"built_in": list(built_in), "target": target, "names": list(names)}
    found = db.execute(_OF_SOME_NAMES, {**values, "metric": metric, "operation": operation})
    return {name: run_id for _, name, run_id in found}


def recent_runs(db: Session, target: str, implementation: str) -> list[int]:
    """List the ids of an implementation's last runs that have figures, the newest first."""
    # As an equality, the name would let the planner walk the primary key instead.
    name = RunRow.implementation.between(implementation, implementation)
    rows = select(RunRow.id).where(text(HAS_FIGURES), RunRow.target == target, name)
    rows = rows.order_by(RunRow.implementation.desc(), RunRow.id.desc())
    return list(db.scalars(rows.limit(RECENT_RUNS)))


class Attempt(Model):
    implementation: str
    job_id: int
    status: RunStatus


def last_attempt(db: Session, targets: Sequence[str], implementation: str) -> Attempt | None:
    """Give an implementation's newest run on these targets, with figures or without."""
    name = RunRow.implementation.between(implementation, implementation)
    rows = select(RunRow.target, *(getattr(RunRow, field) for field in Attempt.model_fields))
    rows = rows.where(name).order_by(RunRow.implementation.desc(), RunRow.id.desc())
    found = (row for row in db.execute(rows.limit(RECENT_RUNS)) if row.target in targets)
    row = next((row for row in found if row.status != "imported"), None)
    return Attempt.model_validate(row, from_attributes=True) if row else None
