"""A worker: it tells the server that it is there, and takes batches until it is stopped."""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlencode

from kembench_core.errors import Unsupported
from kembench_core.jobs.work import PRESENCE_SECONDS, PROTOCOL, Offer, Welcome, check_protocol
from kembench_core.schemes.catalog import Catalog
from kembench_worker.host.cache import sweep
from kembench_worker.runner import describe_runner, load_runner, what_is_lacking
from kembench_worker.service import waiting
from kembench_worker.service.client import Client, Refused, Unreachable
from kembench_worker.service.executor import Executor
from kembench_worker.settings import RunnerSettings

ANNOUNCED_FILE = "announced"
"""A file in the cache folder, whose time is when the server last heard from a worker here."""

_log = logging.getLogger(__name__)


class _Worker:
    def __init__(self, names: Mapping[str, str], client: Client) -> None:
        self._client, self._settings = client, RunnerSettings()
        self._executors, self._presences = {}, {}
        self._leaving, self._last_complaint = False, ""
        for target, name in names.items():
            runner = load_runner(target, self._settings)
            if lack := what_is_lacking(runner):  # it would take jobs from workers that can do them
                raise Unsupported(f"This machine cannot serve {target}. {lack}")
            self._presences[name] = describe_runner(runner, target, Catalog.load())
            self._executors[target] = Executor(name, client, runner, self._settings)

    def announce(self) -> Welcome:
        for name, presence in self._presences.items():
            reply = self._client.request("PUT", f"/workers/{name}", presence)
        with suppress(OSError):
            self._settings.cache_dir.mkdir(parents=True, exist_ok=True)
            (self._settings.cache_dir / ANNOUNCED_FILE).touch()
        return Welcome.model_validate_json(reply.content)

    def stay_present(self) -> None:
        while True:
            time.sleep(PRESENCE_SECONDS)
            try:
                sweep(self._settings.cache_dir)
                self.announce()
            except (Refused, Unreachable, OSError) as error:
                _log.warning("%s", error)

    def work(self) -> bool:
        """Do the oldest queued batch, if there is one. So an interrupted job goes first."""
        query = {"target": list(self._executors), "protocol": PROTOCOL}
        path = f"/batches/next?{urlencode(query, doseq=True)}"
        try:
            reply = self._client.request("GET", path)
        except (Refused, Unreachable) as error:
            if str(error) != self._last_complaint:
                _log.warning("%s", error)
            self._last_complaint = str(error)
            return False
        self._last_complaint = ""
        if self._leaving or reply.json() is None:
            return False
        offer = Offer.model_validate_json(reply.content)
        return self._executors[offer.target].execute(offer.batch_id)

    def shut_down(self) -> None:
        self._leaving = True
        for executor in self._executors.values():
            executor.shut_down()


def serve_targets(names: Mapping[str, str], client: Client, broker_url: str | None) -> None:
    """Serve each target under its own name, one batch at a time, until SIGTERM or Ctrl-C.

    Without `broker_url`, use the one that the server names.
    """
    worker = _Worker(names, client)
    welcome = worker.announce()
    check_protocol(PROTOCOL, welcome.protocol)
    named = welcome.broker_url
    threading.Thread(target=worker.stay_present, daemon=True).start()
    for target, name in names.items():
        _log.info("Worker %s serves %s for %s.", name, target, client.url)
    if broker_url or waiting.reaches_broker(named, client.url):
        waiting.consume(broker_url or named, list(names), worker.work, worker.shut_down)
    else:
        _log.info("The server's Redis is out of reach, so this worker asks the API for work.")
        waiting.poll(worker.work, worker.shut_down)
