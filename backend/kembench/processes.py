"""The server's child processes, in which no user's work holds up the API's other requests."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import Empty, LifoQueue
from typing import TypeVar

from kembench_core.errors import InputError

T = TypeVar("T")

SPAWN = multiprocessing.get_context("spawn")
_MOST_SECONDS = 120
_idle = LifoQueue[Connection]()


def follow_parent() -> None:
    """Make this process end with the API, however that ends."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    os.nice(10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def _answer_calls(pipe: Connection) -> None:
    """Any other error ends the process, which leaves its traceback in the API's log."""
    follow_parent()
    with suppress(EOFError):  # the API has ended
        while call := pipe.recv():
            signal.alarm(_MOST_SECONDS)  # it ends the process, even inside a regular expression
            try:
                pipe.send(call())
            except InputError as refusal:
                pipe.send(refusal)
            signal.alarm(0)


def _ask(pipe: Connection, call: Callable[[], T]) -> T:
    deadline = time.monotonic() + _MOST_SECONDS
    try:
        pipe.send(call)
        answer: T = pipe.recv()
    except EOFError:
        if time.monotonic() < deadline:
            raise
        raise InputError(f"This took over the limit of {_MOST_SECONDS} s.") from None
    _idle.put(pipe)
    if isinstance(answer, InputError):
        raise answer
    return answer


def run_apart(function: Callable[..., T], *arguments: object) -> T:
    """Call a function in a process of its own, which is kept for a later call."""
    with suppress(Empty):
        while pipe := _idle.get_nowait():
            with suppress(ConnectionError):  # the host has killed it while it was idle
                return _ask(pipe, partial(function, *arguments))
    pipe, its_end = SPAWN.Pipe()
    with its_end:
        SPAWN.Process(target=_answer_calls, args=[its_end], daemon=True).start()
    return _ask(pipe, partial(function, *arguments))
