"""A worker: it tells the server that it is there, and takes batches until SIGTERM or Ctrl-C."""

import logging
import signal
import socket
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress

from celery import Celery, signals

from kembench_core.errors import Unsupported
from kembench_core.jobs import work
from kembench_core.schemes.catalog import Catalog
from kembench_worker.control import Cancelled
from kembench_worker.host.cache import sweep
from kembench_worker.runner import describe_runner, load_runner, what_is_lacking
from kembench_worker.service.client import Client, Refused, Unreachable
from kembench_worker.service.lease import ClaimedBatch
from kembench_worker.settings import RunnerSettings

_POLL_SECONDS = 0.5
# Or a worker that was cut off would wait for ever on a connection that Redis has dropped.
_KEEPALIVE = {socket.TCP_KEEPIDLE: 10, socket.TCP_KEEPINTVL: 5, socket.TCP_KEEPCNT: 3}

_log = logging.getLogger(__name__)


class _Worker:
    def __init__(self, names: Mapping[str, str], client: Client) -> None:
        self._claim = work.Claim(workers=names)
        self._client, self._settings = client, RunnerSettings()
        self._runners = {target: load_runner(target, self._settings) for target in names}
        self.leaving, self._stop, self._last_complaint = False, threading.Event(), ""
        self._presences, catalog = {}, Catalog.load()
        for target, runner in self._runners.items():
            if lack := what_is_lacking(runner):  # it would take jobs from workers that can do them
                raise Unsupported(f"This machine cannot serve {target}. {lack}")
            self._presences[names[target]] = describe_runner(runner, target, catalog)

    def announce(self) -> None:
        for name, presence in self._presences.items():
            self._client.request("PUT", f"/workers/{name}", presence)
        with suppress(OSError):  # a container's health check reads this file's time
            self._settings.cache_dir.mkdir(parents=True, exist_ok=True)
            (self._settings.cache_dir / "announced").touch()

    def stay_present(self) -> None:
        while True:
            time.sleep(work.PRESENCE_SECONDS)
            try:
                sweep(self._settings.cache_dir)
                self.announce()
            except (Refused, Unreachable, OSError) as error:
                _log.warning("%s", error)

    def shut_down(self, *_: object, **__: object) -> None:
        """Give the current batch back, and take no other. It serves as a signal's handler."""
        self.leaving = True
        self._stop.set()

    def take_batches(self) -> None:
        """Do the batches in turn while there are any. The server queues again what is dropped."""
        try:
            while self._take_batch():
                pass
            self._last_complaint = ""
        except (Refused, Unreachable) as error:
            if str(error) != self._last_complaint:
                _log.warning("%s", error)
            self._last_complaint = str(error)

    def _take_batch(self) -> bool:
        self._stop = threading.Event()  # first, so that no signal falls between two batches
        if self.leaving:
            return False
        if not (taken := self._client.request("POST", "/batches/claim", self._claim).json()):
            return False
        asked = work.Assignment.model_validate(taken)
        target = asked.runs[0].target
        batch = ClaimedBatch(self._client, asked, self._claim.workers[target], self._stop)
        try:
            batch.run(self._runners[target], self._settings)
        except Cancelled:
            if self.leaving:
                batch.release()
        return True


def _consume(url: str, targets: Iterable[str], worker: _Worker) -> None:
    """Leases make work reliable, so a message is acknowledged before its task starts."""
    work.forget_celery_settings()
    app = Celery("kembench", broker=url)
    app.conf.update(
        task_acks_late=False,
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={"socket_keepalive": True, "socket_keepalive_options": _KEEPALIVE},
    )

    @app.task(name=work.WAKE_TASK)
    def wake() -> None:
        worker.take_batches()

    signals.setup_logging.connect(lambda **_: None, weak=False)  # keep the caller's logging
    signals.worker_shutting_down.connect(worker.shut_down, weak=False)
    app.Worker(
        pool="solo",
        concurrency=1,
        queues=list(map(work.queue_name, targets)),
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def serve_targets(names: Mapping[str, str], client: Client, broker_url: str | None) -> None:
    """Serve each target under its own name. With no broker to wake it, it keeps asking the API."""
    worker = _Worker(names, client)
    worker.announce()
    threading.Thread(target=worker.stay_present, daemon=True).start()
    for target, name in names.items():
        _log.info("Worker %s serves %s for %s.", name, target, client.url)
    if broker_url:
        _consume(broker_url, names, worker)
        return
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, worker.shut_down)
    while not worker.leaving:
        worker.take_batches()
        time.sleep(_POLL_SECONDS)
