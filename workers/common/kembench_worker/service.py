"""The Celery worker of one target."""

import logging
import threading
import time

from celery import Celery, signals

from kembench_core.catalog import Catalog
from kembench_core.errors import Unsupported
from kembench_core.work import PRESENCE_SECONDS, RUN_BATCH_TASK, Welcome, queue_name
from kembench_worker.client import Client, Refused, Unreachable
from kembench_worker.executor import Executor
from kembench_worker.runner import describe_runner, load_runner, what_is_lacking
from kembench_worker.settings import RunnerSettings

_log = logging.getLogger(__name__)


def serve(target: str, name: str, client: Client, broker_url: str | None) -> None:
    """Work until SIGTERM or Ctrl-C. Without `broker_url`, use the one that the server names."""
    settings = RunnerSettings()
    runner = load_runner(target, settings)
    if lack := what_is_lacking(runner):  # it would take jobs from workers that can do them
        raise Unsupported(f"This machine cannot serve {target}. {lack}")
    presence = describe_runner(runner, target, Catalog.load())

    def announce() -> Welcome:
        reply = client.request("PUT", f"/workers/{name}", presence)
        return Welcome.model_validate_json(reply.content)

    def stay_present() -> None:
        while True:
            time.sleep(PRESENCE_SECONDS)
            try:
                announce()
            except (Refused, Unreachable) as error:
                _log.warning("%s", error)

    welcome = announce()
    threading.Thread(target=stay_present, daemon=True).start()
    _log.info("Worker %s serves %s for %s.", name, target, client.url)
    _consume(broker_url or welcome.broker_url, target, Executor(name, client, runner, settings))


def _consume(broker_url: str, target: str, executor: Executor) -> None:
    app = Celery("kembench", broker=broker_url)
    # Leases make work reliable, so a message is acknowledged before its task starts.
    app.conf.update(
        task_acks_late=False,
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
    )

    @app.task(name=RUN_BATCH_TASK)
    def run_batch(batch_id: int) -> None:
        executor.execute(batch_id)

    signals.setup_logging.connect(lambda **_: None, weak=False)  # keep the caller's logging
    signals.worker_shutting_down.connect(lambda **_: executor.shut_down(), weak=False)
    app.Worker(
        pool="solo",
        concurrency=1,
        queues=[queue_name(target)],
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
