"""The states of a batch, and the job's status that follows from them.

queued --start--> running --finish, abort--> done
   ^-----requeue-----'
"""

import logging

from sqlalchemy.orm import Session

from kembench.access.tables import TokenRow
from kembench.db.base import now
from kembench.errors import Conflict, Forbidden
from kembench.jobs.logs import append_log
from kembench.jobs.metrics import JOBS_ENDED
from kembench.jobs.tables import BatchRow, JobRow
from kembench.results.store import end_run
from kembench_core.vocabulary.results import Outcome

_log = logging.getLogger(__name__)


def start_batch(batch: BatchRow, worker: str) -> None:
    batch.status, batch.worker, batch.stage = "running", worker, "Starting"
    batch.attempt += 1
    batch.lines_received, batch.position = 0, None
    for run in batch.assigned_runs:
        run.status = "running"
    batch.job.status = "running"
    batch.job.started_at = batch.job.started_at or now()


def requeue_batch(batch: BatchRow) -> None:
    batch.status, batch.sent_at, batch.progress = "queued", None, 0
    for run in batch.open_runs:
        run.status = "queued"
    if all(other.status == "queued" for other in batch.job.batches):
        batch.job.status = "queued"


def move_on(batch: BatchRow) -> None:
    """Finish a batch of which some runs have ended, or queue the others with fresh attempts."""
    batch.lost_attempts, batch.suspect = 0, None
    (requeue_batch if batch.open_runs else finish_batch)(batch)


def finish_batch(batch: BatchRow, outcome: Outcome = "failed") -> None:
    """Call this once each of the batch's runs has ended. `outcome` is that of a job with none."""
    batch.status = "done"
    job = batch.job
    if all(other.status == "done" for other in job.batches):
        outcomes = {run.status for run in job.runs} or {outcome}
        if "cancelled" in outcomes:
            job.status = "cancelled"
        else:
            job.status = "passed" if outcomes == {"passed"} else "failed"
        job.finished_at = now()
        JOBS_ENDED.labels(job.status).inc()
        _log.info("Job %s: %s.", job.id, job.status, extra={"job": job.id, "outcome": job.status})


def abort_batch(batch: BatchRow, outcome: Outcome, reason: str) -> None:
    for run in batch.open_runs:
        end_run(run, outcome, reason)
    finish_batch(batch, outcome)


def cancel_job(db: Session, job: JobRow, token: TokenRow) -> None:
    """End a locked job at once. A worker learns of it from its next heartbeat."""
    if token.role != "admin" and token.id != job.token_id:
        raise Forbidden("Only the token that submitted a job, or an admin, can cancel it.")
    if job.status == "cancelled":
        return
    if job.finished_at:
        raise Conflict(f"Job {job.id} has already {job.status}.")
    append_log(db, job, [f"Cancelled by {token.name}."])
    for batch in job.batches:
        if batch.status != "done":
            abort_batch(batch, "cancelled", "The job was cancelled.")
    db.flush()
