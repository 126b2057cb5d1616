"""The server's own workers, one for each queue of estimates.

Each is a process, so that it holds up no request. It takes turns and holds leases as any worker.
"""

import logging
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

from sqlalchemy import update
from sqlalchemy.orm import Session, sessionmaker

from kembench.errors import Conflict
from kembench.processes import follow_parent
from kembench.settings import ServerSettings
from kembench.store.engine import connect
from kembench.store.leases import LockedBatch, claim_next, finish_batch
from kembench.store.tables import JobRow, SweepRow
from kembench_core.estimates.sweep import Sweep, run_sweep
from kembench_core.jobs.work import HEARTBEAT_SECONDS, Assignment, Heartbeat

_IDLE_SECONDS = 300
_PAUSE_SECONDS = 0.2

_log = logging.getLogger(__name__)


def _compute(sessions: sessionmaker[Session], settings: ServerSettings, taken: Assignment) -> None:
    """Raises Conflict if the lease is lost, or the job is cancelled."""
    with sessions() as db:
        request = db.get_one(JobRow, taken.job_id).request
    state, wanted = Heartbeat(attempt=taken.attempt), True

    def progress(done: float, stage: str) -> None:
        if not wanted:
            raise Conflict("Nobody waits for this estimate.")
        state.progress, state.stage = float(done), stage

    with ThreadPoolExecutor(1) as thread:
        work = thread.submit(lambda: run_sweep(Sweep.model_validate(request), progress))
        try:
            while wanted and not wait([work], HEARTBEAT_SECONDS).done:
                with sessions.begin() as db:
                    wanted = LockedBatch(db, settings, taken.batch_id).beat(state)
        finally:
            wanted = False
    with sessions.begin() as db:
        held = LockedBatch(db, settings, taken.batch_id).held_by(taken)
        finish_batch(held, "failed" if work.exception() else "passed")
        if work.exception():
            _log.error("The estimate of job %d failed.", taken.job_id, exc_info=work.exception())
        else:
            row = update(SweepRow).filter_by(job_id=taken.job_id)
            db.execute(row.values(result=work.result().model_dump(mode="json")))


def serve_estimates(settings: ServerSettings, queue: str) -> None:
    """Work on a queue until it has long been empty."""
    follow_parent()
    sessions, last_work = sessionmaker(connect(str(settings.database_url), 1)), time.monotonic()
    while time.monotonic() < last_work + _IDLE_SECONDS:
        with sessions.begin() as db:
            taken = claim_next(db, settings, {queue: "server"})
        if taken:
            with suppress(Conflict):
                _compute(sessions, settings, taken)
            last_work = time.monotonic()
        else:
            time.sleep(_PAUSE_SECONDS)
