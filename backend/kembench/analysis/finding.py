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

_TOOLCHAIN_TEXT = RunRow.toolchain["compiler"].astext + " " + RunRow.toolchain["flags"].astext

_RECENT = f"""(
    SELECT id, job_id, status, toolchain FROM runs WHERE {HAS_FIGURES} AND target = newest.target
    AND implementation BETWEEN newest.implementation AND newest.implementation
    ORDER BY implementation DESC, id DESC LIMIT {RECENT_RUNS}) recent"""
_MEANT = f"""
    SELECT target, implementation, coalesce(
        (SELECT id FROM {_RECENT} WHERE toolchain = :toolchain
         AND (newest.implementation = ANY(:built_in) OR job_id = newest.job_id) LIMIT 1),
        (SELECT id FROM {_RECENT} WHERE status = 'passed' LIMIT 1),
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
    {_MEANT}
""").bindparams(_DEFAULT_TOOLCHAIN)
_OF_SOME_NAMES = text(f"""
    WITH newest AS (
        SELECT run.* FROM unnest(CAST(:names AS text[])) name, LATERAL (
            {_NEWEST} AND target = :target AND implementation BETWEEN name AND name {_FIRST}) run)
    {_MEANT}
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
    db: Session, built_in: Sequence[str], target: str, names: Sequence[str]
) -> dict[str, int]:
    """Give the id of the run that each of these names means, if it has one on the target."""
    values = {"built_in": list(built_in), "target": target, "names": list(names)}
    return {name: run_id for _, name, run_id in db.execute(_OF_SOME_NAMES, values)}


class Recent(NamedTuple):
    run_id: int
    job_id: int
    toolchain: str | None
    """Its compiler and flags, or None for an import."""


def recent_runs(db: Session, target: str, implementation: str) -> list[Recent]:
    """List an implementation's last runs that have figures, the newest first."""
    rows = select(RunRow.id, RunRow.job_id, _TOOLCHAIN_TEXT).where(text(HAS_FIGURES))
    # As an equality, the name would let the planner walk the primary key instead.
    name = RunRow.implementation.between(implementation, implementation)
    rows = rows.where(RunRow.target == target, name)
    rows = rows.order_by(RunRow.implementation.desc(), RunRow.id.desc()).limit(RECENT_RUNS)
    return [Recent(*row) for row in db.connection().execute(rows).all()]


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


def timed_together(candidates: Sequence[Sequence[Recent]]) -> list[int] | None:
    """Pick one run from each list, of the newest job that has them all under one toolchain."""
    by_batch = [{(run.job_id, run.toolchain): run.run_id for run in runs} for runs in candidates]
    shared = [batch for batch in by_batch[0] if all(batch in other for other in by_batch)]
    if not shared:
        return None
    newest = max(shared, key=lambda batch: (batch[0], -by_batch[0][batch]))
    return [runs[newest] for runs in by_batch]
