"""What the server and its workers say to each other."""

import os
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import Field

from kembench_core.jobs.plan import MAX_RUNS, RunRequest
from kembench_core.vocabulary.fpga import is_vhdl
from kembench_core.vocabulary.manifest import Design
from kembench_core.vocabulary.results import Label, Model, RunResult, Text

API_PREFIX = "/api/v1"
RUN_BATCH_TASK = "kembench.run_batch"
"""The only Celery task. Its one argument is the id of a batch."""

HEARTBEAT_SECONDS = 0.5
PRESENCE_SECONDS = 10
MAX_LINES_PER_HEARTBEAT = 50
MAX_LINE_LENGTH = 2000
MAX_UPLOAD_BYTES = 64 << 20  # a batch's results with their raw samples, or one artifact

PROTOCOL = 3
"""The version that this code speaks. A worker that states none speaks version 1."""
_ADDED_IN = dict.fromkeys(("ticks", "expect", "soak", "measure_anyway", "profile", "quick"), 2)
"""The version that added each field of a `RunRequest`. A worker refuses any that it lacks."""
_NEW_IN_AN_IMPLEMENTATION = {
    "variant": {"calls", "headers", "size_macros", "build", "library", "judges_tuning"},
    "custom": {"parts", "guessed_build", "found_permutations", "notes"},
}
"""Version 2 added these. Version 1 can do without spare parts, and with a guessed tuning."""

ProtocolVersion = Annotated[int, Field(ge=1, lt=1 << 30)]
WorkerName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._@-]{0,127}$")]


def queue_name(target: str) -> str:
    return f"kembench.{target}"


def forget_celery_settings() -> None:
    """Celery lets variables such as CELERY_BROKER_URL win over the address that it is given."""
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]


def protocol_needed(runs: Iterable[RunRequest]) -> int:
    """Give the oldest version in which nothing of these requests is lost."""
    return max(map(_version_of, runs), default=1)


def _version_of(run: RunRequest) -> int:
    variant, custom = run.implementation.variant, run.implementation.custom
    is_built_anew = variant.build or variant.calls or variant.finds_its_sizes
    design = run.implementation.design
    has_parts = custom and not all(part.spare for part in custom.parts)
    used = run.model_dump(exclude_defaults=True, include=set(_ADDED_IN))
    is_newer = is_built_anew or has_parts or (design and _is_newer_design(design))
    return max([2 if is_newer else 1, *map(_ADDED_IN.__getitem__, used)])


def _is_newer_design(design: Design) -> bool:
    return bool(design.sets or design.marks_busy or any(map(is_vhdl, design.sources)))


class Presence(Model):
    """What a worker can do. It repeats this for as long as it is online."""

    target: Label
    compilers: list[Text]
    unavailable: dict[Text, Text] = Field(
        description="The implementations that this worker cannot run, each with the reason."
    )
    protocol: ProtocolVersion = 1


class Welcome(Model):
    broker_url: str


class Offer(Model):
    batch_id: int
    target: str


class Claim(Model):
    worker: WorkerName
    protocol: ProtocolVersion = 1


class Lease(Model):
    attempt: int = Field(description="Counts the claims of a batch. Only the last one holds it.")


class Assignment(Lease):
    job_id: int
    seed: int
    runs: list[RunRequest]
    gated: bool = Field(False, description="The job has a gate.")

    def json_for(self, protocol: int) -> str:
        """Write it without the fields that a worker of this version does not know."""
        newer: dict[str, Any] = {name: True for name, v in _ADDED_IN.items() if v > protocol}
        if protocol < 3:  # it can do without, and then keeps the usual baseline
            newer["avx512_baseline_position"] = True
        if protocol < 2:
            newer["implementation"] = _NEW_IN_AN_IMPLEMENTATION
        return self.model_dump_json(exclude={"runs": {"__all__": newer}})


class Heartbeat(Lease):
    progress: float = Field(ge=0, le=1)
    stage: Text
    first_line: int = Field(
        ge=0,
        lt=1 << 30,
        description="How many lines this attempt sent before. It makes a retry safe.",
    )
    lines: list[Text] = Field(max_length=MAX_LINES_PER_HEARTBEAT)
    position: int | None = Field(
        None, ge=0, lt=MAX_RUNS, description="The run that the worker is busy with, if only one."
    )


class HeartbeatReply(Model):
    cancel: bool


class Report(Lease):
    results: list[RunResult] = Field(max_length=MAX_RUNS)
