"""How a runner reports to whoever started it, learns that it should stop, and gives way."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the emulator loads this module, and must start quickly
    from kembench_core.vocabulary.results import RunResult

_ATTENDING_SECONDS = 0.1


class Cancelled(Exception):
    """The work is no longer wanted."""


@dataclass
class Activity:
    """The locks and the child processes of one piece of work, which may have several threads."""

    duties: list[Callable[[], None]] = field(default_factory=list)
    """What each lock that it holds needs at a checkpoint. That can be a pause."""
    process_groups: set[int] = field(default_factory=set)
    paused_seconds: float = 0
    _due: float = 0
    _guard: threading.RLock = field(default_factory=threading.RLock)

    def attend(self) -> None:
        with self._guard:  # so a pause holds up every thread
            if time.monotonic() > self._due:
                self._due = time.monotonic() + _ATTENDING_SECONDS
                for duty in list(self.duties):
                    duty()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the child processes meanwhile, and count the time, which no timeout includes."""
        began, groups, before = time.monotonic(), list(self.process_groups), self.paused_seconds
        _signal(groups, signal.SIGSTOP)
        try:
            yield
        finally:
            _signal(groups, signal.SIGCONT)
            self.paused_seconds = before + time.monotonic() - began


def _signal(groups: list[int], number: signal.Signals) -> None:
    for group in groups:
        with suppress(ProcessLookupError):
            os.killpg(group, number)


@dataclass(frozen=True)
class Control:
    log: Callable[[str], None] = lambda line: None
    progress: Callable[[float, str], None] = lambda fraction, stage: None
    stop: threading.Event = field(default_factory=threading.Event)
    owner: str = field(default_factory=lambda: f"process {os.getpid()}")
    """Names this work to others that wait for it."""
    waiting: Callable[[str | None], None] = lambda reason: None
    """Is told what the work waits for, and None when it goes on."""
    working_on: Callable[[int | None], None] = lambda position: None
    """Is told which run has the worker to itself, so that a crash can be traced to it."""
    verdict: Callable[["RunResult"], None] = lambda result: None
    """Is told of a run that cannot pass any more, while its batch goes on."""
    activity: Activity = field(default_factory=Activity)
    opened: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    """The files that builds of a user's code have opened, by its name and its sources' digest."""

    def checkpoint(self) -> None:
        """Show that the work is making progress. It may pause here, or be cancelled."""
        if self.stop.is_set():
            raise Cancelled
        if self.activity.duties:
            self.activity.attend()

    @contextmanager
    def threads(self, count: int | None = None) -> Iterator[ThreadPoolExecutor]:
        """Give a pool and wait for its work. Ctrl-C ends that work at its next checkpoint."""
        with ThreadPoolExecutor(count) as pool:
            try:
                yield pool
                pool.shutdown()
            except KeyboardInterrupt:
                self.stop.set()
                raise

    def part(self, start: float, end: float, label: str = "") -> "Control":
        """Give a control for a step whose progress from 0 to 1 fills this stretch of the bar."""

        def progress(fraction: float, stage: str) -> None:
            self.progress(start + (end - start) * min(fraction, 1), label + stage)

        return replace(self, progress=progress)
