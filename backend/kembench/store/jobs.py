"""Queues jobs, and finds them again."""

from collections.abc import Sequence
from typing import Literal, TypeVar

from pydantic import Field
from sqlalchemy import delete, select
from sqlalchemy.orm import Session, joinedload, selectinload

from kembench.errors import Forbidden, NotFound, QueueFull
from kembench.schemas import Job, JobStatus, JobSummary
from kembench.store import tables
from kembench.store.queue import lines, waiting_of
from kembench.store.results import ImplementationFilter, runs_of
from kembench.store.sql import Page, PageQuery, take_turns
from kembench.store.tables import BatchRow, JobRow, MeasurementRow, RunRow, TokenRow
from kembench.store.uploads import store_sources, with_uploads
from kembench_core.errors import InputError
from kembench_core.jobs.plan import JobSpec, Tag, plan_job
from kembench_core.schemes.catalog import Catalog
from kembench_core.vocabulary.results import Label

View = TypeVar("View", bound=JobSummary)
Lock = Literal["read", "write"] | None


class JobQuery(PageQuery):
    status: JobStatus | None = None
    implementation: ImplementationFilter = None
    target: Label | None = None
    project: Tag | None = None
    branch: Tag | None = None
    commit: Tag | None = None
    submitted_by: Tag | None = Field(None, description="The name of a token.")


def submit_job(
    db: Session,
    catalog: Catalog,
    spec: JobSpec,
    token: TokenRow,
    key: str | None = None,
    max_queued: int | None = None,
) -> JobRow:
    """Store the job with a snapshot of its sources. The reconciler sends it to the workers."""
    if key is not None:
        take_turns(db, f"{token.id} {key}")  # so that the second of two requests finds the first
        if earlier := db.scalar(select(JobRow.id).filter_by(token=token, idempotency_key=key)):
            if JobSpec.model_validate((job := get_job(db, earlier, "read")).request) == spec:
                return job
            raise InputError(
                f"This Idempotency-Key belongs to job {earlier}, which is a different request."
            )
    for line in lines(db, [target for target in spec.targets if target.isprintable()]):
        if max_queued and line.token_id == token.id and line.length >= max_queued:
            raise QueueFull(
                f"This token's queue for {line.target} has reached its limit of {max_queued:,}. "
                "Try again later."
            )
    plan = plan_job(spec, with_uploads(db, catalog, spec.implementations))
    store_sources(db, plan.sources.values())

    job = JobRow(token=token, idempotency_key=key, request=spec.model_dump(), seed=plan.seed)
    job.project, job.branch, job.commit = spec.project, spec.branch, spec.commit
    for target, runs in plan.by_target().items():
        requests = [run.model_dump(mode="json") for run in runs]
        job.batches.append(BatchRow(target=target, requests=requests))
    for run in plan.runs:
        known = run.model_dump(include={"position", "target", "toolchain"})
        name, facts = run.implementation.name, run.facts.model_dump()
        job.runs.append(RunRow(**known, implementation=name, facts=facts, measurements=[]))
    db.add(job)
    db.flush()
    return job


def get_job(db: Session, job_id: int, lock: Lock = None, or_estimate: bool = False) -> JobRow:
    """A lock for reading keeps a result from arriving between the queries for a job's parts."""
    locking = {"read": lock == "read"} if lock else None
    job = db.get(JobRow, job_id, with_for_update=locking, populate_existing=bool(lock))
    if job is None or (job.is_estimate and not or_estimate):
        raise NotFound(f"There is no job {job_id}.")
    return job


def require_owner(job: JobRow, token: TokenRow, verb: str) -> None:
    if token.role != "admin" and token.id != job.token_id:
        raise Forbidden(f"Only the token that submitted a job, or an admin, can {verb} it.")


def delete_jobs(db: Session, ids: Sequence[int]) -> None:
    runs = select(RunRow.id).where(RunRow.job_id.in_(ids))
    db.execute(delete(MeasurementRow).where(MeasurementRow.run_id.in_(runs)))
    for table in (RunRow, BatchRow, tables.LogLineRow, tables.SweepRow):
        db.execute(delete(table).where(table.job_id.in_(ids)))
    db.execute(delete(JobRow).where(JobRow.id.in_(ids)))


def _views(db: Session, view: type[View], jobs: Sequence[JobRow]) -> list[View]:
    waiting = waiting_of(db, jobs)
    return [view.model_validate(j).model_copy(update={"waiting": waiting[j.id]}) for j in jobs]


def describe_job(db: Session, job: JobRow) -> Job:
    """Read the whole of a job, which is new or locked."""
    return _views(db, Job, [job])[0]


def find_jobs(db: Session, query: JobQuery) -> Page[JobSummary]:
    exact = query.given("status", "project", "branch", "commit")
    rows = select(JobRow.id).filter_by(**exact, is_estimate=False)
    if query.submitted_by:
        tokens = db.scalars(select(TokenRow.id).filter_by(name=query.submitted_by)).all()
        rows = rows.where(JobRow.token_id.in_(tokens))
    if of_run := runs_of(query.implementation, query.target):
        # IS TRUE makes it one pass over the runs, where a search for each job could take seconds.
        rows = rows.where(JobRow.id.in_(select(RunRow.job_id).where(*of_run)).is_(True))
    ids, cursor = query.ids(db, rows, JobRow.id)
    whole = select(JobRow).options(joinedload(JobRow.token), selectinload(JobRow.batches))
    whole = whole.where(JobRow.id.in_(ids)).filter_by(**exact)  # a status may have changed since
    jobs = db.scalars(whole.order_by(JobRow.id.desc())).all()
    return Page(items=_views(db, JobSummary, jobs), next_cursor=cursor)


def latest_verdict(db: Session, project: str, branch: str | None) -> str:
    """Give the verdict of the project's last ended job: its gate's, or else its status."""
    rows = select(JobRow).filter_by(project=project, imported_from=None)
    rows = rows.filter_by(branch=branch) if branch else rows
    # A job that a worker could not run says nothing about the code.
    judged = JobRow.runs.any(status="failed") | ~JobRow.runs.any(status="unsupported")
    ended = rows.where(JobRow.status.in_(("passed", "failed")), judged)
    if (row := db.scalar(ended.order_by(JobRow.id.desc()).limit(1))) is None:
        return "no runs"
    gate = describe_job(db, row).gate
    return gate.verdict if gate else row.status
