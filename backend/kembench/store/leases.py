"""A batch's life, and the status of its job. Only the attempt with the lease can change a batch.

queued --claim--> running --complete, give up, cancel--> done
   ^--release, reclaim--'
"""

import logging
from collections.abc import Mapping
from datetime import timedelta

from prometheus_client import Counter
from sqlalchemy import select
from sqlalchemy.orm import Session

from kembench.errors import Conflict, found
from kembench.settings import ServerSettings
from kembench.store.jobs import get_job, require_owner
from kembench.store.queue import lines
from kembench.store.results import record_results, record_verdict
from kembench.store.sql import take_turns, upsert
from kembench.store.tables import BatchRow, JobRow, LogLineRow, RunRow, TokenRow, TurnRow, now
from kembench_core.errors import InputError
from kembench_core.jobs.plan import RunRequest
from kembench_core.jobs.work import MAX_LINE_LENGTH, Assignment, Heartbeat, Lease, Report
from kembench_core.vocabulary.model import plain_text
from kembench_core.vocabulary.results import Outcome, RunResult

MAX_LINES = 10_000

_JOBS_ENDED = Counter("kembench_jobs_ended", "Since the API started.", ["status"])
_LEASES_LOST = Counter("kembench_leases_lost", "Batches taken from silent workers.", ["target"])
_log = logging.getLogger(__name__)


def _append_log(job: JobRow, *texts: str) -> None:
    for line in texts[: MAX_LINES - job.log_length]:
        job.log_length += 1
        if job.log_length == MAX_LINES:
            line = f"The log ends here: it has reached {MAX_LINES} lines."
        job.log.add(LogLineRow(number=job.log_length, text=plain_text(line[:MAX_LINE_LENGTH])))


def finish_batch(batch: BatchRow, outcome: Outcome | None = None) -> None:
    """Call this once its runs have ended. A batch with none fails, unless it has an `outcome`."""
    batch.status, job = "done", batch.job
    if all(other.status == "done" for other in job.batches):
        outcomes = {outcome, *(run.status for run in job.runs)} - {None}
        if "cancelled" in outcomes:
            job.status = "cancelled"
        else:
            job.status = "passed" if outcomes == {"passed"} else "failed"
        job.finished_at = now()
        _JOBS_ENDED.labels(job.status).inc()
        _log.info("Job %s: %s.", job.id, job.status, extra={"job": job.id, "outcome": job.status})


def cancel_job(job: JobRow, token: TokenRow) -> None:
    """End a locked job at once. A worker learns of it from its next heartbeat."""
    require_owner(job, token, "cancel")
    if job.status == "cancelled":
        return
    if job.finished_at:
        raise Conflict(f"Job {job.id} has already {job.status}.")
    _append_log(job, f"Cancelled by {token.name}.")
    for batch in (batch for batch in job.batches if batch.status != "done"):
        for run in batch.open_runs:
            if run.status in ("queued", "running"):
                run.status, run.error = "cancelled", "The job was cancelled."
            run.finished_at = now()
        finish_batch(batch, "cancelled")


class LockedBatch:
    """A batch whose job this transaction has locked. A run whose verdict is known keeps it."""

    def __init__(self, db: Session, settings: ServerSettings, batch_id: int) -> None:
        job_id = db.scalar(select(BatchRow.job_id).filter_by(id=batch_id))
        job_id = found(job_id, f"There is no batch {batch_id}.")
        self._db, self._settings = db, settings
        self.job = get_job(db, job_id, "write", or_estimate=True)
        self.row = next(batch for batch in self.job.batches if batch.id == batch_id)

    def claim(self, worker: str) -> Assignment:
        batch, job = self.row, self.job
        batch.status, batch.worker, batch.attempt = "running", worker, batch.attempt + 1
        batch.stage, batch.lines_received, batch.position = "Starting", 0, None
        job.status, job.started_at = "running", job.started_at or now()
        for run in batch.assigned_runs:
            run.status = "running" if run.status == "queued" else run.status
        turn = {"target": batch.target, "token_id": job.token_id}
        upsert(self._db, TurnRow, turn, served_at=now())
        self._extend()
        _append_log(job, f"Worker {worker} took the {batch.target} runs.")

        asked, alone = {run.position for run in batch.assigned_runs}, {"baseline_position": None}
        runs = [RunRequest.model_validate(r) for r in batch.requests if r["position"] in asked]
        return Assignment(
            attempt=batch.attempt,
            batch_id=batch.id,
            job_id=job.id,
            seed=job.seed,
            runs=[r if r.baseline_position in asked else r.model_copy(update=alone) for r in runs],
            fail_above=job.request.get("fail_above"),
        )

    def beat(self, heartbeat: Heartbeat) -> bool:
        """Renew the lease, and say whether the work is still wanted."""
        if self.job.status == "cancelled":
            return False
        batch = self.held_by(heartbeat)
        self._extend()
        batch.progress, batch.stage = heartbeat.progress, heartbeat.stage
        batch.position = heartbeat.position
        fresh = heartbeat.lines[max(batch.lines_received - heartbeat.first_line, 0) :]
        batch.lines_received += len(fresh)
        _append_log(self.job, *fresh)
        return True

    def complete(self, report: Report) -> None:
        asked = {run.position: run for run in self.held_by(report).assigned_runs}
        given = {result.position: result for result in report.results}
        is_whole = report.early or len(report.results) == len(given) == len(asked)
        if not (is_whole and all(_answers(one, asked.get(at)) for at, one in given.items())):
            raise InputError(f"These are not the results of the runs of batch {self.row.id}.")
        if report.early:
            for result in (one for one in report.results if one.status != "passed"):
                record_verdict(asked[result.position], result)
        else:
            for result in report.results:
                result.facts.alone |= self.row.one_by_one
            record_results(self._db, ((asked[at], result) for at, result in given.items()))
            self._move_on()

    def release(self, lease: Lease) -> None:
        """Queue it again, at no cost in attempts, since its worker stops in good order."""
        _append_log(self.job, f"Worker {self.held_by(lease).worker} stopped. Queued again.")
        self._requeue()

    def reclaim(self) -> None:
        """Take it from a worker that has gone silent."""
        batch, job = self.row, self.job
        if batch.status != "running" or (batch.lease_expires_at or now()) > now():
            return  # the worker answered while we waited for the lock
        batch.lost_attempts += 1
        _LEASES_LOST.labels(batch.target).inc()
        facts = {"job": job.id, "batch": batch.id, "worker": batch.worker}
        _log.warning("Worker %s lost the lease of job %s.", batch.worker, job.id, extra=facts)
        silence = f"Worker {batch.worker} stopped answering."
        is_first = batch.lost_attempts == 1
        batch.suspect = batch.position if is_first or batch.position == batch.suspect else None
        if batch.lost_attempts < self._settings.max_attempts:
            _append_log(job, f"{silence} Queued again.")
            self._requeue()
            return
        # One run may be what kills the workers, so give up on that one alone.
        runs = batch.assigned_runs
        if culprit := next(
            (r for r in runs if r.position == batch.suspect or len(runs) == 1), None
        ):
            culprit.status, culprit.finished_at = "unsupported", now()
            culprit.error = f"{silence} Gave up after {batch.lost_attempts} attempts."
            _append_log(job, f"{culprit.implementation}: {culprit.error}")
        else:
            _append_log(job, f"{silence} Each run now goes alone, with no baseline.")
            batch.one_by_one = True
        self._move_on()

    def held_by(self, lease: Lease) -> BatchRow:
        batch = self.row
        if batch.status != "running" or batch.attempt != lease.attempt:
            raise Conflict(f"Attempt {lease.attempt} does not hold the lease of batch {batch.id}.")
        return batch

    def _extend(self) -> None:
        self.row.lease_expires_at = now() + timedelta(seconds=self._settings.lease_seconds)

    def _requeue(self) -> None:
        self.row.status, self.row.progress = "queued", 0
        for run in self.row.open_runs:
            run.status = "queued" if run.status == "running" else run.status
        if all(batch.status == "queued" for batch in self.job.batches):
            self.job.status = "queued"

    def _move_on(self) -> None:
        """Some runs have ended. Queue the others with fresh attempts, if there are any."""
        self.row.lost_attempts, self.row.suspect = 0, None
        if self.row.open_runs:
            self._requeue()
        else:
            finish_batch(self.row)


def claim_next(
    db: Session, settings: ServerSettings, workers: Mapping[str, str]
) -> Assignment | None:
    """Lease the next batch in turn to a worker, which has a name for each of its targets."""
    take_turns(db, "claims")
    for line in lines(db, workers):
        if (batch := LockedBatch(db, settings, line.first)).row.status == "queued":  # not cancelled
            return batch.claim(workers[line.target])
    return None


def _answers(result: RunResult, run: RunRow | None) -> bool:
    given = result.implementation, result.target, result.toolchain.model_dump()
    return run is not None and given == (run.implementation, run.target, run.toolchain)
