"""Starts harness processes."""

import shutil
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from kembench_core.vocabulary.manifest import Sizes
from kembench_worker.control import Control
from kembench_worker.harness.kem_harness import KemHarness
from kembench_worker.harness.protocol import Conversation
from kembench_worker.sandbox import MEMORY_BYTES, Sandbox
from kembench_worker.sandbox.process import converse
from kembench_x86 import host

_KEPT_COPIES = 200


@dataclass
class Launcher:
    workdir: Path
    cpu: int
    timeout: float
    control: Control
    counter: str = "auto"
    """The first launch settles this, so that all samples of a batch share one unit."""
    confined: bool = False
    """If one run of a batch needs the sandbox, all get it, so that they are timed alike."""
    processes: int = 0
    """How many a confined harness may start. It can always start threads."""
    installed: tuple[Path, ...] = ()
    """The folders of the libraries that the batch's programs load."""
    _used_folders: deque[Path] = field(default_factory=deque, init=False)

    @contextmanager
    def launch(self, executable: Path, cpu: int | None = None) -> Iterator[Conversation]:
        """Start a fresh copy of the program, which then lands on other physical pages.

        Their effect on the caches varies between launches, where the interval sees it, instead of
        biasing all of them alike. Used copies stay for a while, or the next would get their pages.
        """
        folder, place = Path(tempfile.mkdtemp(dir=self.workdir)), self.cpu if cpu is None else cpu
        command = [str(shutil.copy(executable, folder)), self.counter, str(place)]
        if core := host.hybrid_core(place):
            command.append(str(core.pmu_type))
        limits = self.processes, MEMORY_BYTES
        box = Sandbox(None, (folder,), *limits, counters=True, installed=self.installed)
        sandbox = box if self.confined else None
        with converse(command, cwd=folder, control=self.control, sandbox=sandbox) as channel:
            conversation = Conversation(channel, self.timeout)
            self.counter = conversation.counter
            yield conversation
        self._used_folders.append(folder)
        if len(self._used_folders) > _KEPT_COPIES:
            shutil.rmtree(self._used_folders.popleft())

    @contextmanager
    def kem(self, harness: Path, sizes: Sizes, cpu: int | None = None) -> Iterator[KemHarness]:
        with self.launch(harness, cpu) as conversation:
            yield KemHarness(conversation, sizes)
