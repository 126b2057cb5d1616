"""Takes batches from silent workers, and wakes the workers for which batches wait.

A message only wakes a worker, which then asks for batches until there are none. So a lost message
is made up for in the next pass, and one too many is harmless.
"""

import logging
import threading
import time
from multiprocessing import active_children

from celery import Celery
from redis import Redis
from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session, sessionmaker

from kembench.api.estimator import serve_estimates
from kembench.processes import SPAWN
from kembench.settings import ServerSettings
from kembench.store.leases import LockedBatch
from kembench.store.queue import ESTIMATE_QUEUES
from kembench.store.tables import IS_QUEUED, IS_RUNNING, BatchRow, now
from kembench_core.jobs.work import HEARTBEAT_SECONDS, WAKE_TASK, forget_celery_settings, queue_name

_INTERVAL_SECONDS = 1
_REST_SECONDS = 0.2  # so that one pass serves many submissions of a burst
_GRACE_SECONDS = 4 * HEARTBEAT_SECONDS
_MOST_WOKEN = 16  # workers of one target, in one pass
_TIMEOUTS = {"socket_timeout": 2, "socket_connect_timeout": 2}

_log = logging.getLogger(__name__)


class Reconciler(threading.Thread):
    def __init__(self, sessions: sessionmaker[Session], settings: ServerSettings) -> None:
        super().__init__(daemon=True)
        self._sessions, self._settings = sessions, settings
        self.redis = Redis.from_url(str(settings.redis_url), retry=None, **_TIMEOUTS)
        forget_celery_settings()
        self._celery = Celery(broker=str(settings.redis_url), set_as_current=False)
        self._celery.conf.broker_transport_options = {**_TIMEOUTS, "max_retries": 1}
        self.woken = threading.Event()

    def run(self) -> None:
        # While the API or the database was away, no worker could renew a lease.
        patient_until, last_failure = time.monotonic() + _GRACE_SECONDS, None
        while True:
            self.woken.clear()
            try:
                if time.monotonic() > patient_until:
                    self._reclaim_expired()
                self._wake_workers()
                last_failure = None
            except Exception as error:  # PostgreSQL or Redis is down, and may come back
                if isinstance(error, SQLAlchemyError):
                    patient_until = time.monotonic() + _GRACE_SECONDS
                if type(error) is not last_failure:
                    _log.warning("Cannot queue work, and will keep trying: %s", error)
                last_failure = type(error)
            time.sleep(_REST_SECONDS)
            self.woken.wait(_INTERVAL_SECONDS)

    def _reclaim_expired(self) -> None:
        expired = select(BatchRow.id).where(IS_RUNNING, BatchRow.lease_expires_at < now())
        with self._sessions() as db:
            for batch_id in db.scalars(expired).all():
                LockedBatch(db, self._settings, batch_id).reclaim()
                db.commit()

    def _wake_workers(self) -> None:
        rows = select(BatchRow.target, func.count()).where(IS_QUEUED).group_by(BatchRow.target)
        with self._sessions() as db:
            waiting = dict(db.execute(rows).all())
        started = {child.name for child in active_children()}
        for target in (waiting.keys() & ESTIMATE_QUEUES) - started:
            arguments = (self._settings, target)
            SPAWN.Process(target=serve_estimates, name=target, args=arguments, daemon=True).start()
        for target in waiting.keys() - ESTIMATE_QUEUES:
            if not self.redis.exists(queue := queue_name(target)):  # a queue is a list of Redis
                for _ in range(min(waiting[target], _MOST_WOKEN)):
                    self._celery.send_task(WAKE_TASK, queue=queue, retry=False)
