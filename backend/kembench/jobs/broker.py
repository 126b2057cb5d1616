"""The sending end of the Celery queues."""

from celery import Celery
from redis import Redis

from kembench_core.jobs.work import RUN_BATCH_TASK, forget_celery_settings, queue_name

_TIMEOUTS = {"socket_timeout": 2, "socket_connect_timeout": 2}


class Broker:
    def __init__(self, url: str) -> None:
        self._redis = Redis.from_url(url, retry=None, **_TIMEOUTS)
        forget_celery_settings()
        self._celery = Celery(broker=url, set_as_current=False)
        self._celery.conf.broker_transport_options = {**_TIMEOUTS, "max_retries": 1}

    def send(self, target: str, batch_id: int) -> None:
        self._celery.send_task(RUN_BATCH_TASK, (batch_id,), queue=queue_name(target), retry=False)

    def is_empty(self, target: str) -> bool:
        """Celery keeps a queue in the Redis list of the same name."""
        return not self._redis.exists(queue_name(target))

    def clear(self, target: str) -> None:
        self._redis.delete(queue_name(target))

    def ping(self) -> None:
        self._redis.ping()

    def close(self) -> None:
        self._redis.close()
        self._celery.close()
