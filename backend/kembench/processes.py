"""The server's child processes, in which no user's file holds up the API's other requests."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

from kembench_core.errors import InputError

PARSING_SECONDS = 120

T = TypeVar("T")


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
    signal.alarm(PARSING_SECONDS)  # it ends the process, even inside a regular expression
    try:
        return function(*arguments)
    finally:
        signal.alarm(0)


class Parsers:
    """Starts a process when a file needs one, and keeps it for the next file."""

    def __init__(self) -> None:
        self._idle: list[ProcessPoolExecutor] = []

    def run(self, function: Callable[..., T], *arguments: object) -> T:
        try:
            parser = self._idle.pop()
        except IndexError:
            parser = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), follow_parent)
        try:
            future = parser.submit(_within_limit, function, *arguments)
            if not isinstance(future.exception(), BrokenExecutor):
                self._idle.append(parser)
            return future.result()
        except BrokenExecutor:
            raise InputError(
                f"Reading the file took over {PARSING_SECONDS} s, or more memory than there is."
            ) from None
