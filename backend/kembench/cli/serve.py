"""Commands that run until they are stopped."""

import logging
import shlex
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

from kembench.cli.options import DATA, option
from kembench.logs import start_logging
from kembench.sdk.display import say
from kembench.settings import ServerSettings, default_data_dir
from kembench.stack.network import LOOPBACK, listen
from kembench_core.errors import InputError
from kembench_core.jobs.plan import DEFAULT_TARGET
from kembench_core.schemes.catalog import Catalog
from kembench_worker.runner import installed_targets, load_runner, what_is_lacking
from kembench_worker.service.client import Client, ClientSettings
from kembench_worker.settings import RunnerSettings

_PORT = option("0 takes a free one.", default=8000, min=0, max=65535)
_HOST = option("The address that the API listens on.", default=LOOPBACK)


def _stop_once(number: int, frame: object) -> None:
    """Begin to stop. A second signal must not cut the orderly stop short."""
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.SIG_IGN)
    raise KeyboardInterrupt


def _targets_to_serve(wanted: list[str] | None) -> list[str]:
    targets = []
    for target in sorted(set(wanted or set(installed_targets()) & set(Catalog.load().targets))):
        if not (lack := what_is_lacking(load_runner(target, RunnerSettings()))):
            targets.append(target)
        elif wanted:
            raise InputError(f"No worker for {target} can run here. {lack}")
        else:
            say(f"No worker for {target} here. {lack}", "dim")
    return targets


def up(
    data: Path | None = DATA,
    port: int = _PORT,
    host: str = _HOST,
    starter: bool = option("Queue a job if the database has none.", default=True),
    target: list[str] | None = option(
        "A target to start a worker for.", shown="all that work here"
    ),
) -> None:
    """Start PostgreSQL, Redis, the API, the web UI and the workers. Ctrl-C stops them all."""
    from kembench.stack.up import run_stack

    logging.basicConfig(format="%(message)s")
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, _stop_once)
    folder = data or default_data_dir()
    say(f"Starting kembench in {folder} ...")
    with (
        suppress(KeyboardInterrupt),
        run_stack(folder, host, port, _targets_to_serve(target), starter=starter) as stack,
    ):
        token_file = shlex.quote(str(stack.admin_token_file))
        starter_line = f"\n  A first comparison is running as job {stack.starter_job}."
        print(
            f"kembench is ready. Ctrl-C stops it.\n\n"
            f"  Sign in:   {stack.sign_in_link}\n"
            f"  API docs:  {stack.url}/docs\n"
            f"  Scripts:   export KEMBENCH_URL={stack.url} KEMBENCH_TOKEN=$(cat {token_file})\n"
            f"{starter_line if stack.starter_job else ''}",
            flush=True,
        )
        while True:
            time.sleep(0.5)
            stack.supervisor.revive()
    say("Stopped.")


def serve(port: int = _PORT, host: str = _HOST) -> None:
    """Run only the API and the web UI, on KEMBENCH_DATABASE_URL and KEMBENCH_REDIS_URL."""
    from kembench.api.app import run_server

    settings = ServerSettings()
    settings.required("database_url")
    settings.required("redis_url")
    with suppress(KeyboardInterrupt), listen(host, port) as listener:
        run_server(listener, settings)


def worker(
    target: list[str] | None = option(
        "A target to serve. Several take turns.", shown=DEFAULT_TARGET
    ),
    name: str | None = option("With several targets, it replaces HOST.", shown="TARGET@HOST"),
) -> None:
    """Work for the server in KEMBENCH_URL, with the worker token in KEMBENCH_TOKEN."""
    from kembench_worker.service.worker import serve_targets

    settings = ServerSettings()
    start_logging(settings.log_format)
    targets = target or [DEFAULT_TARGET]
    names = {one: f"{one}@{name or socket.gethostname()}" for one in targets}
    if name and len(names) == 1:
        names = {targets[0]: name}
    broker = str(settings.redis_url) if settings.redis_url else None
    serve_targets(names, Client(ClientSettings()), broker)
