"""Stores an import whole, as a job that has ended. Of several, the newest counts."""

import hashlib

from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kembench.errors import Conflict
from kembench.store.jobs import get_job, require_owner
from kembench.store.results import record_results
from kembench.store.sql import take_turns
from kembench.store.tables import JobRow, RunRow, TokenRow, now
from kembench_core.jobs.plan import MAX_RUNS, JobSpec
from kembench_core.vocabulary.results import Model, Run

_IDENTITY = {"implementation", "target", "setup", "measurements"}


class Import(Model):
    job_id: int | None = Field(description="It has all of the runs. Null for a dry run.")
    added: int = Field(description="How many of them this token had not imported before.")
    runs: list[Run]


def _digest(run: Run) -> str:
    identity = run.model_dump_json(include=_IDENTITY, exclude_none=True)
    return hashlib.sha256(identity.encode()).hexdigest()


def set_project(job: JobRow, project: str | None) -> None:
    job.project, job.request = project, job.request | {"project": project}


def own_import(db: Session, job_id: int, token: TokenRow) -> JobRow:
    take_turns(db, "imports")
    if not (job := get_job(db, job_id, "write")).imported_from:
        raise Conflict(f"Job {job_id} is no import. What kembench has measured stays as it is.")
    require_owner(job, token, "change")
    return job


def _repeated(db: Session, runs: dict[str, Run], token: TokenRow) -> JobRow | None:
    """Find the token's import of just these runs, unless a later one has any of their names."""
    names = RunRow.implementation.in_({run.implementation for run in runs.values()})
    newest = select(func.max(RunRow.job_id)).filter_by(status="imported").where(names)
    job = db.scalar(select(JobRow).filter_by(id=newest.scalar_subquery(), token_id=token.id))
    held = job and db.scalars(select(RunRow.import_digest).filter_by(job_id=job.id))
    return job if held and set(held) == set(runs) else None


def store_import(db: Session, runs: list[Run], token: TokenRow, project: str | None) -> Import:
    take_turns(db, "imports")
    distinct = {_digest(run): run for run in runs}
    if (job := _repeated(db, distinct, token)) and job.project in (None, project):
        set_project(job, project)
        return Import(job_id=job.id, added=0, runs=runs)

    own = select(func.count(RunRow.import_digest.distinct())).join_from(RunRow, JobRow)
    known = db.scalars(own.where(JobRow.token == token, RunRow.import_digest.in_(distinct))).one()
    request = JobSpec(
        implementations=list(dict.fromkeys(run.implementation for run in runs))[:MAX_RUNS],
        targets=list(dict.fromkeys(run.target for run in runs))[:MAX_RUNS],
        project=project,
    )
    job = JobRow(token=token, request=request.model_dump(), seed=0, project=project)
    job.status, job.imported_from, job.finished_at = "passed", runs[0].setup["imported_from"], now()
    job.runs = [
        RunRow(position=at, implementation=run.implementation, target=run.target, import_digest=key)
        for at, (key, run) in enumerate(distinct.items())
    ]
    record_results(db, zip(job.runs, distinct.values(), strict=True))
    db.add(job)
    db.flush()
    return Import(job_id=job.id, added=len(distinct) - known, runs=runs)
