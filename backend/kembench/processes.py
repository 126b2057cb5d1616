"""The server's child processes, in which no user's work holds up the API's other requests."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

from kembench_core.errors import InputError

T = TypeVar("T")

SPAWN = multiprocessing.get_context("spawn")
_MOST_SECONDS = 120
_idle: list[ProcessPoolExecutor] = []


def follow_parent() -> None:
    """Make this process end with the API, however that ends."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    os.nice(10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def _within_limit(function: Callable[..., T], *arguments: object) -> T:
    signal.alarm(_MOST_SECONDS)  # it ends the process, even inside a regular expression
    try:
        return function(*arguments)
    finally:
        signal.alarm(0)


def run_apart(function: Callable[..., T], *arguments: object) -> T:
    """Call a function in a process of its own, which is kept for a later call."""
    try:
        process = _idle.pop()
    except IndexError:
        process = ProcessPoolExecutor(1, SPAWN, follow_parent)
    try:
        future = process.submit(_within_limit, function, *arguments)
        if not isinstance(future.exception(), BrokenExecutor):
            _idle.append(process)
        return future.result()
    except BrokenExecutor:
        raise InputError(
            f"Reading the file took over {_MOST_SECONDS} s, or more memory than there is."
        ) from None
