"""What the server and its workers say to each other."""

import os
from typing import Annotated

from pydantic import Field

from kembench_core.errors import InputError
from kembench_core.jobs.plan import MAX_RUNS, RunRequest
from kembench_core.vocabulary.results import Label, Model, RunResult, Text

API_PREFIX = "/api/v1"
WAKE_TASK = "kembench.wake"
"""The only Celery task. It makes a worker ask the API for batches."""

HEARTBEAT_SECONDS = 0.5
PRESENCE_SECONDS = 10
MAX_LINES_PER_HEARTBEAT = 50
MAX_LINE_LENGTH = 2000
MAX_UPLOAD_BYTES = 64 << 20  # a batch's results with their raw samples, or one artifact

PROTOCOL = 4
"""A server and its workers must speak the same version. Raise it when a message changes."""

ProtocolVersion = Annotated[int, Field(ge=1, lt=1 << 30)]
WorkerName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._@-]{0,127}$")]


def queue_name(target: str) -> str:
    return f"kembench.{target}"


def forget_celery_settings() -> None:
    """Celery lets variables such as CELERY_BROKER_URL win over the address that it is given."""
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]


def check_protocol(worker: int) -> None:
    if worker != PROTOCOL:
        raise InputError(
            f"This worker speaks version {worker} of the protocol, and the server version "
            f"{PROTOCOL}. Install the same release of kembench on both."
        )


class Presence(Model):
    """What a worker can do. It repeats this for as long as it is online."""

    target: Label
    compilers: list[Text]
    unavailable: dict[Text, Text] = Field(
        description="The implementations that this worker cannot run, each with the reason."
    )
    protocol: ProtocolVersion = 1


class Claim(Model):
    workers: dict[Label, WorkerName] = Field(max_length=64, description="Its name for each target.")
    protocol: ProtocolVersion = PROTOCOL


class Lease(Model):
    attempt: int = Field(description="Counts the claims of a batch. Only the last one holds it.")


class Assignment(Lease):
    batch_id: int
    job_id: int
    seed: int
    runs: list[RunRequest]
    fail_above: float | None = Field(None, description="The threshold of the job's gate.")


class Heartbeat(Lease):
    progress: float = Field(0, ge=0, le=1)
    stage: Text = "Starting"
    first_line: int = Field(
        0, ge=0, lt=1 << 30, description="How many lines were sent before. It makes a retry safe."
    )
    lines: list[Text] = Field([], max_length=MAX_LINES_PER_HEARTBEAT)
    position: int | None = Field(
        None, ge=0, lt=MAX_RUNS, description="The run that the worker is busy with, if only one."
    )


class HeartbeatReply(Model):
    cancel: bool


class Report(Lease):
    results: list[RunResult] = Field(max_length=MAX_RUNS)
    early: bool = Field(False, description="Only the verdicts of runs that cannot pass any more.")
