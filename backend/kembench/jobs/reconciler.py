"""Makes the queues agree with the database. It is the only sender of messages."""

import logging
import threading
import time
from datetime import timedelta

from sqlalchemy import select, update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session, sessionmaker

from kembench.db.base import now
from kembench.jobs.broker import Broker
from kembench.jobs.leases import Leases
from kembench.jobs.tables import ESTIMATE_QUEUES, IS_QUEUED, BatchRow
from kembench.results.figure_sets import note_figure_sets
from kembench.settings import ServerSettings
from kembench_core.jobs.work import HEARTBEAT_SECONDS

INTERVAL_SECONDS = 1
LOST_AFTER = timedelta(seconds=5)
_REST_SECONDS = 0.2  # so that one pass serves many submissions of a burst
_GRACE_SECONDS = 4 * HEARTBEAT_SECONDS

_log = logging.getLogger(__name__)


class Reconciler:
    def __init__(
        self, sessions: sessionmaker[Session], broker: Broker, settings: ServerSettings
    ) -> None:
        self._sessions = sessions
        self._broker = broker
        self._settings = settings
        self._woken = threading.Event()
        self._stopping = False
        self._waiting: set[str] = set()
        self._thread = threading.Thread(target=self._loop, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping = True
        self.wake()
        self._thread.join()

    def _loop(self) -> None:
        # While the API or the database was away, no worker could renew a lease.
        patient_until = time.monotonic() + _GRACE_SECONDS
        last_failure = None
        while not self._stopping:
            self._woken.clear()
            try:
                if time.monotonic() > patient_until:
                    self._reclaim_expired()
                self._send_queued()
                with self._sessions.begin() as db:
                    if note_figure_sets(db) > 100:
                        self.wake()  # an upgraded database has many more
                last_failure = None
            except Exception as error:  # PostgreSQL or Redis is down, and may come back
                if isinstance(error, SQLAlchemyError):
                    patient_until = time.monotonic() + _GRACE_SECONDS
                if type(error) is not last_failure:
                    _log.warning("Cannot queue work, and will keep trying: %s", error)
                last_failure = type(error)
            time.sleep(_REST_SECONDS)
            self._woken.wait(INTERVAL_SECONDS)

    def _reclaim_expired(self) -> None:
        with self._sessions() as db:
            leases = Leases(db, self._settings)
            for batch_id in leases.expired():
                leases.reclaim(batch_id)
                db.commit()

    def _send_queued(self) -> None:
        """Send what is new, and what was sent but is neither in its queue nor claimed.

        A message too many is harmless, since only one claim succeeds.
        """
        with self._sessions() as db:
            waiting = set(db.scalars(select(BatchRow.target).where(IS_QUEUED).distinct()))
            waiting -= set(ESTIMATE_QUEUES)  # the server's own processes ask the database
            for target in self._waiting - waiting:
                self._broker.clear(target)  # of cancelled jobs, or of workers that ask the API
            self._waiting = waiting
            drained = BatchRow.target.in_(list(filter(self._broker.is_empty, waiting)))
            fresh = BatchRow.target.in_(waiting) & BatchRow.sent_at.is_(None)
            due = fresh | (drained & (BatchRow.sent_at < now() - LOST_AFTER))
            unsent = select(BatchRow.id, BatchRow.target).where(IS_QUEUED, due)
            if sent := dict(db.execute(unsent).tuples().all()):
                for batch_id, target in sorted(sent.items()):
                    self._broker.send(target, batch_id)
                # A locked batch is being claimed or cancelled.
                free = (
                    select(BatchRow.id)
                    .where(BatchRow.id.in_(sent))
                    .with_for_update(skip_locked=True)
                )
                db.execute(update(BatchRow).where(BatchRow.id.in_(free)).values(sent_at=now()))
                db.commit()
