"""The pages of a job and of one of its runs."""

from pydantic import Field

from kembench.errors import NotFound
from kembench.report.labels import labelled_job
from kembench.report.table import Table
from kembench.report.tables import job_tables, run_tables
from kembench.schemas import Job
from kembench_core.vocabulary.results import Model


class JobTables(Model):
    labels: list[str] = Field(description="Each run's, in the order of the job's `runs`.")
    tables: list[Table]


def present_job(job: Job, position: int | None) -> JobTables:
    runs = labelled_job(job.runs)
    if position is None:
        tables = job_tables(job.runs, job.gate)
    elif 0 <= position < len(runs):
        tables = run_tables(runs[position])
    else:
        raise NotFound(f"Job {job.id} has no run {position}.")
    return JobTables(labels=[run.label for run in runs], tables=tables)
