"""Removes old bulk data. Figures, setups, checks and the sources of any run always stay."""

from datetime import timedelta
from typing import Literal

from pydantic import Field
from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from kembench.store import tables
from kembench.store.tables import Base, JobRow, RunRow, SourceRow, UploadRow, now
from kembench_core.vocabulary.manifest import Strict
from kembench_core.vocabulary.results import Model


class CleanupRequest(Strict):
    older_than_days: int = Field(ge=1, le=36500)
    samples: bool = Field(False, description="Also the raw readings behind the figures.")
    dry_run: bool = False


class Cleanup(Model):
    removed: dict[Literal["log_lines", "artifacts", "unused_uploads", "workers", "samples"], int]


def clean_up(db: Session, request: CleanupRequest) -> Cleanup:
    cutoff = now() - timedelta(days=request.older_than_days)
    old_logs = (JobRow.finished_at < cutoff, JobRow.log_length > 0)
    unused = select(SourceRow.digest).where(SourceRow.unused_since < cutoff)
    old_runs = select(RunRow.id).where(RunRow.finished_at < cutoff)

    def remove(table: type[Base], condition: ColumnElement[bool]) -> int:
        if request.dry_run:
            return db.scalar(select(func.count()).select_from(table).where(condition)) or 0
        return db.connection().execute(delete(table).where(condition)).rowcount

    remove(UploadRow, UploadRow.source_digest.in_(unused.with_for_update()))
    jobs = select(JobRow.id).where(*old_logs)
    removed = {
        "log_lines": remove(tables.LogLineRow, tables.LogLineRow.job_id.in_(jobs)),
        "artifacts": remove(tables.FileRow, tables.FileRow.used_at < cutoff),
        "unused_uploads": remove(SourceRow, SourceRow.unused_since < cutoff),
        "workers": remove(tables.WorkerRow, tables.WorkerRow.last_seen_at < cutoff),
    }
    if request.samples:
        removed["samples"] = remove(tables.SamplesRow, tables.SamplesRow.run_id.in_(old_runs))
    if not request.dry_run:
        db.execute(update(JobRow).where(*old_logs).values(log_length=0))
    return Cleanup(removed=removed)
