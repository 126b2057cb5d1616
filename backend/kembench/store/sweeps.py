"""Queues requests for estimates as jobs, and finds them again."""

import hashlib
from datetime import timedelta
from functools import cache
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from kembench.errors import QueueFull, found
from kembench.store.jobs import delete_jobs
from kembench.store.queue import LONG_ESTIMATES, QUICK_ESTIMATES
from kembench.store.sql import take_turns
from kembench.store.tables import BatchRow, JobRow, SweepRow, TokenRow, now
from kembench_core import estimates
from kembench_core.estimates.sweep import Sweep

MOST_UNFINISHED = 8  # for one token
KEPT_DAYS = 7
_MOST_QUICK_SETS = 100


@cache
def _estimator_digest() -> bytes:
    modules = sorted(Path(estimates.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(module.read_bytes() for module in modules)).digest()


def submit_sweep(db: Session, sweep: Sweep, token: TokenRow) -> SweepRow:
    """Queue a sweep, unless the token has the same one under way or done. Remove old ones."""
    candidates, _ = sweep.candidates()
    digest = hashlib.sha256(_estimator_digest() + sweep.model_dump_json().encode()).hexdigest()
    take_turns(db, "estimates")
    is_old = JobRow.finished_at < now() - timedelta(days=KEPT_DAYS)
    delete_jobs(db, db.scalars(select(JobRow.id).join(SweepRow).where(is_old)).all())
    own = select(SweepRow).join(JobRow).where(JobRow.token_id == token.id)
    useful = JobRow.status.not_in(("failed", "cancelled"))
    if earlier := db.scalar(own.where(SweepRow.digest == digest, useful)):
        return earlier
    if len(db.scalars(own.where(JobRow.finished_at.is_(None))).all()) >= MOST_UNFINISHED:
        raise QueueFull(f"This token has {MOST_UNFINISHED} estimates under way. Try again later.")
    is_long = candidates[0].values.is_sampled or len(candidates) > _MOST_QUICK_SETS
    job = JobRow(token=token, request=sweep.model_dump(), seed=0, is_estimate=True)
    job.batches = [BatchRow(target=LONG_ESTIMATES if is_long else QUICK_ESTIMATES, requests=[])]
    db.add(row := SweepRow(job=job, digest=digest))
    db.flush()
    return row


def find_sweep(db: Session, sweep_id: int) -> SweepRow:
    absent = f"There is no estimate {sweep_id}. Each is kept for {KEPT_DAYS} days."
    return found(db.get(SweepRow, sweep_id), absent)
