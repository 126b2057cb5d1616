from typing import Annotated, get_args

from fastapi import APIRouter, Depends, Header, Query, Response
from pydantic import Field
from sqlalchemy import select

from kembench.api.auth import READER, READER_OR_PUBLIC, SeesToolOutput, Submitter, hide_tool_output
from kembench.api.deps import QUEUES_WORK, Db, RowId, ServerDep
from kembench.api.downloads import BundleReply, attachment, gives
from kembench.bundle.stored import bundle_of_job
from kembench.errors import Conflict, NotFound, NotSignedIn
from kembench.report.exports import REPORTS, JobFormat
from kembench.report.labels import labelled_job
from kembench.report.table import Table
from kembench.report.tables import job_tables, run_tables
from kembench.schemas import Job, JobSummary, LogPage
from kembench.store import jobs, leases, recipes
from kembench.store.sql import Page, distinct_values
from kembench.store.tables import JobRow, LogLineRow, TokenRow
from kembench_core.jobs.plan import JobSpec
from kembench_core.jobs.work import API_PREFIX
from kembench_core.vocabulary.results import Model

router = APIRouter(prefix="/jobs", tags=["jobs"])

_PAGE_LINES = 1000
_REPEATS = "Repeating a request with the same key and token returns the first job."
Key = Annotated[
    str | None, Header(alias="idempotency-key", pattern=r"^[ -~]{1,255}$", description=_REPEATS)
]


class JobFilters(Model):
    """The values that occur in jobs, for the filters of the same names."""

    implementation: list[str]
    submitted_by: list[str]


class JobTables(Model):
    labels: list[str] = Field(description="Each run's, in the order of the job's `runs`.")
    tables: list[Table]


def _visible_job(job_id: RowId, trusted: SeesToolOutput, db: Db) -> Job:
    job = jobs.describe_job(db, jobs.get_job(db, job_id, "read"))
    if not trusted:
        hide_tool_output(*job.runs)
    return job


VisibleJob = Annotated[Job, Depends(_visible_job)]


@router.post("", status_code=202, dependencies=[QUEUES_WORK])
def submit_job(
    spec: JobSpec, token: Submitter, db: Db, server: ServerDep, reply: Response, key: Key = None
) -> Job:
    """Queue a job. Poll it until its status is `passed`, `failed` or `cancelled`."""
    job = jobs.submit_job(db, server.catalog, spec, token, key, server.settings.max_queued)
    reply.headers["Location"] = f"{API_PREFIX}/jobs/{job.id}"
    return jobs.describe_job(db, job)


@router.get("", dependencies=[READER_OR_PUBLIC])
def list_jobs(query: Annotated[jobs.JobQuery, Query()], db: Db) -> Page[JobSummary]:
    """Newest first."""
    return jobs.find_jobs(db, query)


@router.get("/filters", dependencies=[READER_OR_PUBLIC])
def list_job_filters(db: Db) -> JobFilters:
    has_jobs = select(JobRow.id).filter_by(token_id=TokenRow.id, is_estimate=False).limit(1)
    names = db.scalars(select(TokenRow.name).where(has_jobs.scalar_subquery().is_not(None)))
    implementations = distinct_values(db, "runs", "implementation")
    return JobFilters(implementation=implementations, submitted_by=sorted(set(names)))


@router.get("/{job_id}")
def get_job(job: VisibleJob) -> Job:
    return job


@router.get("/{job_id}/tables")
def get_job_tables(job: VisibleJob, position: int | None = None) -> JobTables:
    """The charts and tables of the job so far, or with `position` those of one run."""
    runs = labelled_job(job.runs)
    if position is None:
        tables = job_tables(job.runs, job.gate, errors=False)
    elif 0 <= position < len(runs):
        tables = run_tables(runs[position])
    else:
        raise NotFound(f"Job {job.id} has no run {position}.")
    return JobTables(labels=[run.label for run in runs], tables=tables)


@router.post("/{job_id}/cancel")
def cancel_job(job_id: RowId, token: Submitter, db: Db) -> Job:
    """Runs that have already finished keep their results."""
    leases.cancel_job(job := jobs.get_job(db, job_id, "write"), token)
    return jobs.describe_job(db, job)


@router.get("/{job_id}/logs", dependencies=[READER])
def read_log(job_id: RowId, db: Db, after: Annotated[int, Query(ge=0, lt=1 << 30)] = 0) -> LogPage:
    job = jobs.get_job(db, job_id)
    lines = db.scalars(job.log.select().where(LogLineRow.number > after).limit(_PAGE_LINES)).all()
    last = lines[-1].number if lines else after
    complete = job.finished_at is not None and last >= job.log_length
    return LogPage(lines=lines, next_after=last, complete=complete)


@router.get("/{job_id}/recipe", dependencies=[READER])
def get_recipe(
    job_id: RowId, db: Db, server: ServerDep, position: int | None = None
) -> recipes.Recipe:
    """How to repeat the job, or with `position` one run and its baseline."""
    return recipes.recipe(db, server.catalog, jobs.get_job(db, job_id), position)


@router.get("/{job_id}/export", **gives(*get_args(JobFormat)))
def export_job(
    job: VisibleJob, trusted: SeesToolOutput, db: Db, format: JobFormat = "csv"
) -> Response:
    """The tables of a job that has ended. A `bundle` also has its samples and sources."""
    if job.finished_at is None:
        raise Conflict(f"Job {job.id} is still {job.status}, so it has no tables yet.")
    name = f"kembench-job-{job.id}"
    if format == "json":
        return attachment(job.model_dump_json(indent=2), format, name)
    if format != "bundle":
        return attachment(REPORTS[format](job.runs, job.gate), format, name)
    if not trusted:
        raise NotSignedIn("A bundle has the sources, so it needs a token with the role read.")
    return BundleReply(bundle_of_job(db, job), name)
