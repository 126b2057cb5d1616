"""Times candidates in alternation, so that the machine's drift reaches all of them alike."""

import random
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack

from kembench_worker.control import Control
from kembench_worker.findings import Findings
from kembench_worker.harness.protocol import Conversation, Series

LAUNCHES, QUICK_LAUNCHES, FEWEST_LAUNCHES, MOST_LAUNCHES = 40, 6, 4, 640
BLOCKS, KERNEL_BLOCKS = 4, 2
BUDGET_SECONDS = 20.0
"""A candidate that has been timed for this long gets no more of the planned launches."""
_LAUNCHES_BETWEEN_LOOKS = 4

Launch = Callable[[], AbstractContextManager[Conversation]]


class Candidate(ABC):
    """One of a run's programs. An error of any kind ends that run, while the others go on."""

    blocks = BLOCKS
    """The turns that it takes in a launch. Slow code takes fewer."""

    def __init__(self, run: Findings, launch: Launch) -> None:
        self.run, self.launch = run, launch
        self.series: dict[str, dict[int, list[Series]]] = {}
        """By operation, launch and block."""
        self.launches = self.planned_launches = 0
        """The planned ones were not added in order to wait for a quiet core."""
        self.seconds = 0.0

    @abstractmethod
    def time_block(self, conversation: Conversation, block: int, seed: int) -> dict[str, Series]:
        """Time the block with this number in its launch."""

    def take_turn(self, conversation: Conversation, block: int, seed: int) -> None:
        began = time.monotonic()
        for operation, series in self.time_block(conversation, block, seed).items():
            self.series.setdefault(operation, defaultdict(list))[self.launches].append(series)
        self.seconds += time.monotonic() - began


class Turns:
    def __init__(self, candidates: Sequence[Candidate], seed: int, control: Control) -> None:
        self._candidates, self._chance, self._control = candidates, random.Random(seed), control
        self._began: float | None = None

    def plan(self, launches: int, wants_more: Callable[[], bool], extra_seconds: float) -> None:
        """Make the planned launches, and go on while `wants_more` says so and time is left."""
        for launch in range(launches):
            self._control.progress(launch / launches, "")
            is_early = launch < FEWEST_LAUNCHES
            self._launch([c for c in self._candidates if is_early or c.seconds < BUDGET_SECONDS])
        for candidate in self._candidates:
            candidate.planned_launches = candidate.launches
        deadline = time.monotonic() + extra_seconds
        while time.monotonic() < deadline and wants_more():
            self._launch_until(deadline, _LAUNCHES_BETWEEN_LOOKS)

    def double(self, deadline: float) -> bool:
        """Double the launches, as far as the deadline allows.

        Past `MOST_LAUNCHES` it starts afresh, which bounds the readings and leaves a bad spell
        behind. It gives False if there is no time for that.
        """
        now, count = time.monotonic(), max(candidate.launches for candidate in self._candidates)
        self._began = self._began or now
        if count >= MOST_LAUNCHES:
            if deadline - now < now - self._began:
                return False
            self._began, count = now, MOST_LAUNCHES // 4 - FEWEST_LAUNCHES
            for candidate in self._candidates:
                candidate.series, candidate.launches = {}, 0
            self._launch_until(float("inf"), FEWEST_LAUNCHES)
        self._launch_until(deadline, count)
        return True

    def _launch_until(self, deadline: float, count: int) -> None:
        for _ in range(count):
            if time.monotonic() < deadline:
                self._launch(self._candidates)

    def _launch(self, candidates: Sequence[Candidate]) -> None:
        chance, running = self._chance, []
        with ExitStack() as processes:
            for candidate in chance.sample(candidates, len(candidates)):
                if candidate.run.status == "passed":
                    with candidate.run.ending_on_error(self._control):
                        running.append((candidate, processes.enter_context(candidate.launch())))
                        candidate.launches += 1
            for block in range(max((candidate.blocks for candidate in candidates), default=0)):
                seed = chance.getrandbits(64)
                for candidate, conversation in chance.sample(running, len(running)):
                    if candidate.run.status == "passed" and block < candidate.blocks:
                        with candidate.run.ending_on_error(self._control):
                            candidate.take_turn(conversation, block, seed)
