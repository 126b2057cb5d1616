"""Stores imported runs as a job that has ended. A run that is there already is left out."""

import hashlib

from pydantic import Field
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from kembench.access.tables import TokenRow
from kembench.db.base import now
from kembench.errors import Conflict, Forbidden
from kembench.jobs.queries import get_job
from kembench.jobs.tables import JobRow
from kembench.results.tables import MeasurementRow, RunRow
from kembench_core.jobs.plan import MAX_RUNS, JobSpec, Tag
from kembench_core.vocabulary.manifest import Strict
from kembench_core.vocabulary.results import Model, Run

_IMPORT_LOCK = 0x696D706F7274
_IDENTITY = {"implementation", "target", "setup", "measurements"}


class Import(Model):
    job_id: int | None = Field(
        description="With the runs that were added, or else the earlier ones."
    )
    added: int
    runs: list[Run] = Field(description="All that the file holds.")
    elsewhere: dict[int, str] = Field(
        {}, description="The jobs that hold some of the runs under another project, with its name."
    )


class ImportPlace(Strict):
    project: Tag | None


def _digest(run: Run) -> str:
    return hashlib.sha256(
        run.model_dump_json(include=_IDENTITY, exclude_none=True).encode()
    ).hexdigest()


def _set_project(job: JobRow, project: str | None) -> None:
    job.project, job.request = project, job.request | {"project": project}


def _join_project(db: Session, job_ids: set[int], project: str) -> dict[int, str]:
    """Put earlier imports that have no project into this one, and give those that have another."""
    jobs = db.scalars(select(JobRow).where(JobRow.id.in_(job_ids))).all()
    for job in jobs:
        _set_project(job, job.project or project)
    return {job.id: job.project for job in jobs if job.project and job.project != project}


def _own_import(db: Session, job_id: int, token: TokenRow) -> JobRow:
    db.execute(select(func.pg_advisory_xact_lock(_IMPORT_LOCK)))
    job = get_job(db, job_id, lock="write")
    if not job.imported_from:
        raise Conflict(f"Job {job_id} is no import. What kembench has measured stays as it is.")
    if token.role != "admin" and token.id != job.token_id:
        raise Forbidden(f"Only an admin, or the token that imported job {job_id}, can change it.")
    return job


def move_import(db: Session, job_id: int, token: TokenRow, project: str | None) -> None:
    _set_project(_own_import(db, job_id, token), project)


def withdraw_import(db: Session, job_id: int, token: TokenRow) -> None:
    """Remove an import with its runs. Its file can then be imported again."""
    _own_import(db, job_id, token)
    runs = select(RunRow.id).filter_by(job_id=job_id)
    db.execute(delete(MeasurementRow).where(MeasurementRow.run_id.in_(runs)))
    db.execute(delete(RunRow).filter_by(job_id=job_id))
    db.execute(delete(JobRow).filter_by(id=job_id))


def store_import(db: Session, runs: list[Run], token: TokenRow, project: str | None) -> Import:
    db.execute(select(func.pg_advisory_xact_lock(_IMPORT_LOCK)))
    by_digest = {_digest(run): run for run in runs}
    rows = db.execute(
        select(RunRow.import_digest, RunRow.job_id).where(RunRow.import_digest.in_(by_digest))
    )
    earlier = {digest: job_id for digest, job_id in rows}  # noqa: C416
    fresh = {digest: run for digest, run in by_digest.items() if digest not in earlier}
    elsewhere = _join_project(db, set(earlier.values()), project) if project else {}
    if not fresh:
        return Import(job_id=max(earlier.values()), added=0, runs=runs, elsewhere=elsewhere)

    request = JobSpec(
        implementations=list(dict.fromkeys(run.implementation for run in fresh.values()))[
            :MAX_RUNS
        ],
        targets=list(dict.fromkeys(run.target for run in fresh.values()))[:MAX_RUNS],
        project=project,
    )
    job = JobRow(token=token, request=request.model_dump(), seed=0, project=project)
    job.status, job.imported_from, job.finished_at = "passed", runs[0].setup["imported_from"], now()
    job.runs = [
        RunRow(
            **run.model_dump(include={"implementation", "target", "status", "setup", "facts"}),
            position=position,
            import_digest=digest,
            finished_at=job.finished_at,
            measurements=[MeasurementRow(**m.model_dump()) for m in run.measurements],
        )
        for position, (digest, run) in enumerate(fresh.items())
    ]
    db.add(job)
    db.flush()
    return Import(job_id=job.id, added=len(fresh), runs=runs, elsewhere=elsewhere)
