"""The messages of the REST API that its clients read or write too. They need no database."""

from datetime import datetime
from typing import Literal

from pydantic import Field, computed_field, field_validator

from kembench_core.custom.uploads import Upload
from kembench_core.functions.joining import is_single
from kembench_core.jobs.plan import JobSpec
from kembench_core.statistics.gate import Gate
from kembench_core.vocabulary.manifest import Strict
from kembench_core.vocabulary.results import Model, Run, Text

Role = Literal["read", "submit", "worker", "admin"]
JobStatus = Literal["queued", "running", "passed", "failed", "cancelled"]

_WORKERS = {
    "absent": "No worker that can take it is online.",
    "busy": "Its workers are busy.",
    "idle": "A worker is online, with no job of this target.",
}


class TokenCreate(Strict):
    name: str = Field(max_length=100, pattern=r"^[^\x00-\x1f\x7f]*$")
    role: Role

    @field_validator("name")
    @classmethod
    def _is_visible(cls, name: str) -> str:
        if not any(map(str.isalnum, name)):
            raise ValueError("It needs a letter or a digit, since jobs are listed under it.")
        return name.strip()


class Token(Model):
    id: int
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None
    last_used_at: datetime | None = Field(None, description="To within a minute.")


class NewToken(Token):
    token: str = Field(description="The secret. It is shown only this once.")


class UploadEntry(Model):
    """An implementation that was found in a user's files."""

    reference: str = Field(description="Put this among a job's `implementations`.")
    choice: str = Field(description="Its folder, or its name in the manifest.")
    description: str
    targets: list[str]
    kernels: list[str] = Field([], description="A job can name one alone, as REFERENCE:KERNEL.")
    skipped: list[str] = Field(
        [], description="The folders that were left out, and why. Only the first entry has them."
    )

    @classmethod
    def of(cls, upload: Upload) -> "UploadEntry":
        return cls(
            reference=upload.reference,
            choice=upload.choice,
            description=upload.implementation.variant.description,
            targets=list(upload.implementation.targets),
            kernels=[] if is_single(code := upload.implementation) else list(code.kernels),
            skipped=list(upload.skipped),
        )


class Waiting(Model):
    """Where a job stands in the queue of one target."""

    target: str
    place: int = Field(description="From 1. Tokens take turns, so another's job can get ahead.")
    queued: int
    workers: Literal["absent", "busy", "idle"]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        place = f"Place {self.place:,} of {self.queued:,} in the queue for {self.target}."
        return f"{place} {_WORKERS[self.workers]}"


class JobSummary(Model):
    id: int
    status: JobStatus = Field(description="A job passes only if every run passes.")
    request: JobSpec
    seed: int = Field(description="Submit it again to repeat the inputs and the timing order.")
    submitted_by: str = Field(description="The name of the token.")
    token_id: int = Field(description="Only that token and admins can cancel the job.")
    progress: float = Field(description="From 0 to 1.")
    stage: str = Field(description="What is happening now. Empty once the job has ended.")
    waiting: list[Waiting] = Field([], description="For each target that has not taken it yet.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    imported_from: str | None = Field(None, description="The format, if it is an import.")


class Job(JobSummary):
    runs: list[Run]

    @computed_field(description="Once a job with `fail_above` has ended. `status` ignores it.")  # type: ignore[prop-decorator]
    @property
    def gate(self) -> Gate | None:
        return self.request.gate_on(self.runs) if self.finished_at else None


class LogLine(Model):
    number: int
    at: datetime
    text: Text


class LogPage(Model):
    lines: list[LogLine]
    next_after: int = Field(description="Send this as `after` to get the lines that follow.")
    complete: bool = Field(description="The job has ended, and no line follows.")
