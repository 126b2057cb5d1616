"""The database's tables."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

import sqlalchemy as sql
from sqlalchemy import JSON, BigInteger, ForeignKey, Index, UniqueConstraint, false, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, WriteOnlyMapped, mapped_column, relationship

from kembench.schemas import JobStatus, Role
from kembench_core.jobs.work import PRESENCE_SECONDS
from kembench_core.vocabulary.results import Provenance, RunStatus, Samples

# Unless a status is in its text, a prepared query cannot use a partial index.
HAS_FIGURES = "status IN ('passed', 'imported')"
IS_QUEUED, IS_RUNNING = text("batches.status = 'queued'"), text("batches.status = 'running'")

_FILTERED = ["job_id", "implementation", "target", "status", "figure_set"]
"""All that a filter reads of a run, so that one narrow index answers it."""


def now() -> datetime:
    return datetime.now(UTC)


PassKind = Literal["link", "session"]
Id = Annotated[int, mapped_column(BigInteger, sql.Identity(), primary_key=True)]
Key = Annotated[str, mapped_column(primary_key=True)]
CreatedAt = Annotated[datetime, mapped_column(default=now)]


class Base(DeclarativeBase):
    metadata = sql.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {
        str: sql.Text,
        Literal: sql.Text,
        datetime: sql.DateTime(timezone=True),
        dict[str, Any]: JSONB,
        list[Any]: JSONB,
    }


class TokenRow(Base):
    __tablename__ = "tokens"

    id: Mapped[Id]
    name: Mapped[str]
    role: Mapped[Role]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[CreatedAt]
    revoked_at: Mapped[datetime | None]
    last_used_at: Mapped[datetime | None]


class PassRow(Base):
    """Stands in for a token in a browser, until it expires or the token is revoked."""

    __tablename__ = "passes"

    digest: Mapped[Key]
    kind: Mapped[PassKind]
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"))
    expires_at: Mapped[datetime]


class SourceRow(Base):
    """A zip of the files that a run was built from, under their digest."""

    __tablename__ = "sources"

    digest: Mapped[Key]
    archive: Mapped[bytes]
    unused_since: Mapped[datetime | None]
    """When it was uploaded, until a job uses it."""


class UploadRow(Base):
    """One implementation among the files of a source row."""

    __tablename__ = "uploads"

    reference: Mapped[Key]
    implementation: Mapped[dict[str, Any]] = mapped_column(JSON)
    source_digest: Mapped[str] = mapped_column(ForeignKey("sources.digest"))


class FileRow(Base):
    """The content of an artifact, under its SHA-256."""

    __tablename__ = "files"

    digest: Mapped[Key]
    content: Mapped[bytes]
    used_at: Mapped[datetime] = mapped_column(server_default=sql.func.now())


class MeasurementRow(Base):
    __tablename__ = "measurements"

    id: Mapped[Id]
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    operation: Mapped[str | None]
    metric: Mapped[str]
    value: Mapped[float]
    unit: Mapped[str]
    provenance: Mapped[Provenance]
    q1: Mapped[float | None]
    q3: Mapped[float | None]
    sample_count: Mapped[int | None]
    minimum: Mapped[float | None]
    maximum: Mapped[float | None]
    low: Mapped[float | None]
    high: Mapped[float | None]


class SamplesRow(Base):
    __tablename__ = "samples"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    operation: Mapped[Key]
    readings: Mapped[Samples] = mapped_column(JSON)
    probes: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True), deferred=True)


class FigureKindRow(Base):
    """One kind of figure in a set of kinds. Few sets occur, so filters search these first."""

    __tablename__ = "figure_kinds"

    figure_set: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    metric: Mapped[Key]
    operation: Mapped[Key]
    """Empty for the whole build."""
    provenance: Mapped[Key]


class RunRow(Base):
    """Once `finished_at` is set, no result of a run is written again."""

    __tablename__ = "runs"
    __table_args__ = (
        UniqueConstraint("job_id", "position"),
        Index(None, "implementation", "id"),
        Index(None, "target", "implementation", "id", postgresql_where=text(HAS_FIGURES)),
        Index("ix_runs_filters", "id", postgresql_include=_FILTERED),
    )

    id: Mapped[Id]
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    position: Mapped[int]
    implementation: Mapped[str]
    target: Mapped[str]
    toolchain: Mapped[dict[str, Any] | None]
    import_digest: Mapped[str | None] = mapped_column(index=True)
    status: Mapped[RunStatus] = mapped_column(default="queued")
    error: Mapped[str | None]
    setup: Mapped[dict[str, Any]] = mapped_column(default=dict)
    facts: Mapped[dict[str, Any]]
    checks: Mapped[list[Any]] = mapped_column(default=list)
    comparisons: Mapped[list[Any]] = mapped_column(default=list)
    profile: Mapped[list[Any]] = mapped_column(default=list, server_default="[]")
    modules: Mapped[list[Any]] = mapped_column(JSON, default=list, server_default="[]")
    artifacts: Mapped[list[Any]] = mapped_column(default=list, server_default="[]")
    finished_at: Mapped[datetime | None]
    figure_set: Mapped[int | None] = mapped_column(BigInteger)
    """A hash of the kinds of its figures."""

    measurements: Mapped[list[MeasurementRow]] = relationship(order_by=MeasurementRow.id)
    samples: Mapped[list[SamplesRow]] = relationship()


class BatchRow(Base):
    """The runs of one job on one target: the unit that a worker claims."""

    __tablename__ = "batches"
    __table_args__ = (
        UniqueConstraint("job_id", "target"),
        Index(None, "status", postgresql_where=text("status <> 'done'")),
    )

    id: Mapped[Id]
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    target: Mapped[str]
    requests: Mapped[list[Any]] = mapped_column(JSON, deferred=True)  # JSONB would reorder kernels
    status: Mapped[Literal["queued", "running", "done"]] = mapped_column(default="queued")
    attempt: Mapped[int] = mapped_column(default=0)
    lost_attempts: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    lease_expires_at: Mapped[datetime | None]
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str] = mapped_column(default="")
    lines_received: Mapped[int] = mapped_column(default=0)
    position: Mapped[int | None]
    """The run that its worker is busy with, if only one."""
    suspect: Mapped[int | None]
    """The run that every lost attempt so far ended in."""
    one_by_one: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Workers keep dying and no run is the suspect, so each attempt gets one run."""

    job: Mapped["JobRow"] = relationship(back_populates="batches")

    @property
    def open_runs(self) -> list[RunRow]:
        return [run for run in self.job.runs if run.target == self.target and not run.finished_at]

    @property
    def assigned_runs(self) -> list[RunRow]:
        """Those that an attempt is to do."""
        return self.open_runs[: 1 if self.one_by_one else None]


class LogLineRow(Base):
    """Lines are numbered from 1 with no gaps, so a reader can resume anywhere."""

    __tablename__ = "log_lines"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[CreatedAt]
    text: Mapped[str]


class JobRow(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        UniqueConstraint("token_id", "idempotency_key"),
        Index(None, "status", "id"),
        Index(None, "project", "branch", "id"),
        Index(None, "branch", "id"),
        Index(None, "commit"),
    )

    id: Mapped[Id]
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"))
    idempotency_key: Mapped[str | None]
    request: Mapped[dict[str, Any]]
    seed: Mapped[int] = mapped_column(BigInteger)
    status: Mapped[JobStatus] = mapped_column(default="queued")
    project: Mapped[str | None]
    branch: Mapped[str | None]
    commit: Mapped[str | None]
    imported_from: Mapped[str | None]
    is_estimate: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Then its request is a sweep, it has no runs, and the routes of estimates show it."""
    log_length: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[CreatedAt]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    token: Mapped[TokenRow] = relationship()
    batches: Mapped[list[BatchRow]] = relationship(back_populates="job", order_by=BatchRow.id)
    runs: Mapped[list[RunRow]] = relationship(order_by=RunRow.position)
    log: WriteOnlyMapped[LogLineRow] = relationship(order_by=LogLineRow.number)

    @property
    def submitted_by(self) -> str:
        return self.token.name

    @property
    def progress(self) -> float:
        shares = [1 if batch.status == "done" else batch.progress for batch in self.batches]
        return sum(shares) / len(shares) if shares else 1

    @property
    def stage(self) -> str:
        running = [batch.stage for batch in self.batches if batch.status == "running"]
        queued = [batch.target for batch in self.batches if batch.status == "queued"]
        if running or not queued:
            return "; ".join(running)
        return f"Waiting for a worker for {', '.join(queued)}"


class SweepRow(Base):
    """The result of a job that asks for estimates."""

    __tablename__ = "sweeps"

    id: Mapped[Id]
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), unique=True)
    digest: Mapped[str] = mapped_column(index=True)
    """Of the request, and of the code that answers it."""
    result: Mapped[dict[str, Any] | None] = mapped_column(JSON)  # it keeps the keys in order

    job: Mapped[JobRow] = relationship(lazy="joined")  # so its status is never newer than `result`


class TurnRow(Base):
    """When a worker of a target last took a batch of a token's."""

    __tablename__ = "turns"

    target: Mapped[Key]
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"), primary_key=True)
    served_at: Mapped[datetime]


class WorkerRow(Base):
    __tablename__ = "workers"

    name: Mapped[Key]
    target: Mapped[str]
    compilers: Mapped[list[Any]]
    unavailable: Mapped[dict[str, Any]]
    protocol: Mapped[int] = mapped_column(server_default="1")
    last_seen_at: Mapped[datetime]

    @property
    def online(self) -> bool:
        return now() - self.last_seen_at < timedelta(seconds=3 * PRESENCE_SECONDS)
