"""Computes the queued sweeps outside the API's process, so that none holds up a request.

One process takes the quick sweeps and one the long ones. It holds a lock of PostgreSQL's on the
sweep at hand, so if it dies, whichever server is next asked about that sweep starts it again.
"""

import logging
import multiprocessing
import threading
import time
from multiprocessing.process import BaseProcess

from sqlalchemy import Connection, func, select, update

from kembench.db.engine import connect
from kembench.processes import follow_parent
from kembench.sweeps.tables import UNFINISHED, SweepRow
from kembench_core.estimates.sweep import Sweep, run_sweep

MOST_ATTEMPTS = 3
_IDLE_SECONDS = 300
_PAUSE_SECONDS = 0.2
_LOCKS = 0x7377 << 40

_log = logging.getLogger(__name__)


class _Ended(Exception):
    """The sweep was cancelled, or another process has finished it."""


def _compute(db: Connection, sweep_id: int) -> None:
    due = 0.0

    def store(**values: object) -> tuple[object, int]:
        row = update(SweepRow).filter_by(id=sweep_id).where(SweepRow.status.in_(UNFINISHED))
        stored = db.execute(row.values(values).returning(SweepRow.request, SweepRow.attempts))
        if not (found := stored.first()):
            raise _Ended
        return found.request, found.attempts

    def progress(done: float, stage: str) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + _PAUSE_SECONDS
            store(progress=float(done), stage=stage)

    request, attempts = store(status="running", attempts=SweepRow.attempts + 1)
    if attempts > MOST_ATTEMPTS:
        store(status="failed", stage=f"It failed {MOST_ATTEMPTS} times. The server's log says why.")
    else:
        result = run_sweep(Sweep.model_validate(request), progress)
        store(status="done", progress=1, stage="Done", result=result.model_dump(mode="json"))


def _take_next(db: Connection, is_long: bool) -> bool:
    waiting = select(SweepRow.id).filter_by(is_long=is_long).where(SweepRow.status.in_(UNFINISHED))
    for sweep_id in db.scalars(waiting.order_by(SweepRow.id)).all():
        if db.scalar(select(func.pg_try_advisory_lock(_LOCKS + sweep_id))):
            try:
                _compute(db, sweep_id)
            except _Ended:
                pass
            except Exception:
                _log.exception("Estimate %d failed.", sweep_id)
            db.execute(select(func.pg_advisory_unlock_all()))
            return True
    return False


def _serve(database_url: str, is_long: bool) -> None:
    follow_parent()
    with connect(database_url, 1).connect().execution_options(isolation_level="AUTOCOMMIT") as db:
        last_work = time.monotonic()
        while time.monotonic() < last_work + _IDLE_SECONDS:
            if _take_next(db, is_long):
                last_work = time.monotonic()
            else:
                time.sleep(_PAUSE_SECONDS)


class Estimators:
    """Starts a process when a sweep needs one. It ends by itself once it has long been idle."""

    def __init__(self) -> None:
        self._processes: dict[bool, BaseProcess] = {}
        self._lock = threading.Lock()

    def attend_to(self, row: SweepRow, database_url: str) -> None:
        with self._lock:
            process = self._processes.get(row.is_long)
            if row.status in UNFINISHED and not (process and process.is_alive()):
                spawn = multiprocessing.get_context("spawn").Process
                process = spawn(target=_serve, args=(database_url, row.is_long), daemon=True)
                process.start()
                self._processes[row.is_long] = process
