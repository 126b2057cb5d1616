"""Queues, finds and cancels requests for estimates."""

import hashlib
from datetime import timedelta
from functools import cache
from pathlib import Path

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from kembench.access.tables import TokenRow
from kembench.db.base import now
from kembench.errors import Conflict, NotFound, QueueFull
from kembench.jobs.lifecycle import cancel_job
from kembench.jobs.queries import get_job
from kembench.jobs.tables import LONG_ESTIMATES, QUICK_ESTIMATES, BatchRow, JobRow, LogLineRow
from kembench.report.estimates import sweep_table
from kembench.sweeps.schemas import EstimateJob
from kembench.sweeps.tables import SweepRow
from kembench_core import estimates
from kembench_core.estimates.sweep import Sweep

MOST_UNFINISHED = 8
"""For one token."""
KEPT_DAYS = 7
_MOST_QUICK_SETS = 100
_SUBMITTING = 0x73776565
_STAGES = {
    "queued": "Waiting for its turn",
    "passed": "Done",
    "failed": "It failed. The server's log says why.",
    "cancelled": "It was cancelled.",
}


@cache
def _estimator_digest() -> bytes:
    modules = sorted(Path(estimates.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(module.read_bytes() for module in modules)).digest()


def _remove_old(db: Session) -> None:
    ended = select(JobRow.id).join(SweepRow)
    old = db.scalars(ended.where(JobRow.finished_at < now() - timedelta(days=KEPT_DAYS))).all()
    for table in (SweepRow, LogLineRow, BatchRow):
        db.execute(delete(table).where(table.job_id.in_(old)))
    db.execute(delete(JobRow).where(JobRow.id.in_(old)))


def submit_sweep(db: Session, sweep: Sweep, token: TokenRow) -> SweepRow:
    """Queue a sweep, unless the token has the same one under way or done."""
    candidates, _ = sweep.candidates()
    digest = hashlib.sha256(_estimator_digest() + sweep.model_dump_json().encode()).hexdigest()
    db.execute(select(func.pg_advisory_xact_lock(_SUBMITTING)))
    _remove_old(db)
    own = select(SweepRow).join(JobRow).where(JobRow.token_id == token.id)
    useful = JobRow.status.not_in(("failed", "cancelled"))
    if earlier := db.scalar(own.where(SweepRow.digest == digest, useful)):
        return earlier
    if len(db.scalars(own.where(JobRow.finished_at.is_(None))).all()) >= MOST_UNFINISHED:
        raise QueueFull(f"This token has {MOST_UNFINISHED} estimates under way. Try again later.")
    is_long = candidates[0].values.is_sampled or len(candidates) > _MOST_QUICK_SETS
    job = JobRow(token=token, request=sweep.model_dump(), seed=0, is_estimate=True)
    job.batches = [BatchRow(target=LONG_ESTIMATES if is_long else QUICK_ESTIMATES, requests=[])]
    row = SweepRow(job=job, digest=digest)
    db.add(row)
    db.flush()
    return row


def find_sweep(db: Session, sweep_id: int) -> SweepRow:
    if not (row := db.get(SweepRow, sweep_id)):
        raise NotFound(f"There is no estimate {sweep_id}. Each is kept for {KEPT_DAYS} days.")
    return row


def cancel_sweep(db: Session, sweep_id: int, token: TokenRow) -> SweepRow:
    row = find_sweep(db, sweep_id)
    job = get_job(db, row.job_id, lock="write", or_estimate=True)
    if job.finished_at:
        raise Conflict(f"Estimate {sweep_id} has ended already.")
    cancel_job(db, job, token)
    return row


def describe_sweep(row: SweepRow) -> EstimateJob:
    job = row.job
    state = {"id": row.id, "request": job.request, "progress": job.progress}
    state["status"] = "done" if job.status == "passed" else job.status
    state["stage"] = _STAGES.get(job.status, job.stage)
    shown = EstimateJob.model_validate(state | (row.result or {"estimates": [], "left_out": []}))
    shown.table = sweep_table(shown.request.set, shown) if row.result else None
    return shown
