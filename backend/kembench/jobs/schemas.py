from datetime import datetime
from typing import Literal

from pydantic import Field

from kembench.paging import PageQuery
from kembench.results.schemas import ImplementationFilter, StoredRun
from kembench_core.plan import JobSpec
from kembench_core.results import Label, Model

JobStatus = Literal["queued", "running", "passed", "failed", "cancelled"]


class JobSummary(Model):
    id: int
    status: JobStatus = Field(description="A job passes only if every run passes.")
    request: JobSpec
    seed: int = Field(description="Submit it again to repeat the inputs and the timing order.")
    submitted_by: str = Field(description="The name of the token.")
    progress: float = Field(description="From 0 to 1.")
    stage: str = Field(description="What is happening now. Empty once the job has ended.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Job(JobSummary):
    runs: list[StoredRun]


class JobQuery(PageQuery):
    status: JobStatus | None = None
    implementation: ImplementationFilter = None
    target: Label | None = None


class LogLine(Model):
    number: int
    at: datetime
    text: str


class LogPage(Model):
    lines: list[LogLine]
    next_after: int = Field(description="Send this as `after` to get the lines that follow.")
    complete: bool = Field(description="The job has ended, and no line follows.")
