"""Times candidates in alternation, so that the machine's drift reaches all of them alike."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field

from kembench_worker.control import Cancelled
from kembench_worker.harness.protocol import Conversation, Series

LAUNCHES = 40
BLOCKS = 4
KERNEL_BLOCKS = 2
BUDGET_SECONDS = 20.0
"""A candidate that has been timed for this long gets no more of the planned launches."""
FEWEST_LAUNCHES = 4
MOST_LAUNCHES = 640
QUICK_LAUNCHES = 6
QUICK_PATIENCE_SECONDS = 0.5
_LAUNCHES_BETWEEN_LOOKS = 4

Timer = Callable[[Conversation, int, int], dict[str, Series]]
"""Takes a running harness, a block's number in its launch and a seed, and times that block."""


@dataclass
class Candidate:
    launch: Callable[[], AbstractContextManager[Conversation]]
    timer: Timer
    most_blocks: int | None = None
    """For code too slow to take a turn in every round of a launch."""
    series: dict[str, list[list[Series]]] = field(default_factory=dict)
    """By operation, launch and block."""
    launches: int = 0
    planned_launches: int = 0
    """Those that were not added in order to wait for a quiet core."""
    seconds: float = 0
    error: Exception | None = None
    """What has taken it out."""

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """Let an error of any kind take this candidate out, while the others go on."""
        try:
            yield
        except Cancelled:
            raise
        except Exception as error:
            self.error = error

    def time_block(self, conversation: Conversation, launch: int, block: int, seed: int) -> None:
        began = time.monotonic()
        timed = self.timer(conversation, block, seed)
        self.seconds += time.monotonic() - began
        self.launches = launch + 1
        for operation, series in timed.items():
            launches = self.series.setdefault(operation, [])
            launches += ([] for _ in range(self.launches - len(launches)))
            launches[launch].append(series)

    @property
    def has_time_left(self) -> bool:
        return self.launches < FEWEST_LAUNCHES or self.seconds < BUDGET_SECONDS


def time_together(
    candidates: list[Candidate],
    blocks: int,
    seed: int,
    progress: Callable[[float], None],
    wants_more: Callable[[], bool] = lambda: False,
    extra_seconds: float = 0,
    launches: int | None = None,
) -> None:
    """Fill in each candidate's series, or its error.

    After the planned launches, all go on while `wants_more` says so, for about `extra_seconds`.
    """
    chance, launches = random.Random(seed), launches or LAUNCHES
    for launch in range(launches):
        progress(launch / launches)
        _launch_together([one for one in candidates if one.has_time_left], blocks, chance)
    for candidate in candidates:
        candidate.planned_launches = candidate.launches

    deadline = time.monotonic() + extra_seconds
    while time.monotonic() < deadline and wants_more():
        for _ in range(_LAUNCHES_BETWEEN_LOOKS):
            if time.monotonic() < deadline:
                _launch_together(candidates, blocks, chance)


def further_launches(
    candidates: list[Candidate], blocks: int, seed: int
) -> Callable[[float], bool]:
    """Give a function that doubles the launches, as far as a deadline allows.

    Past `MOST_LAUNCHES` it starts afresh, which bounds the readings and leaves a bad spell behind.
    It gives False if there is no time for that.
    """
    chance, began = random.Random(f"further {seed}"), time.monotonic()

    def launch(deadline: float) -> bool:
        nonlocal began
        count = max(candidate.launches for candidate in candidates)
        if count >= MOST_LAUNCHES:
            if deadline - time.monotonic() < time.monotonic() - began:
                return False
            began, count = time.monotonic(), MOST_LAUNCHES // 4
            for candidate in candidates:
                candidate.series, candidate.launches = {}, 0
        for _ in range(count):
            if time.monotonic() < deadline or candidates[0].launches < FEWEST_LAUNCHES:
                _launch_together(candidates, blocks, chance)
        return True

    return launch


def _launch_together(candidates: list[Candidate], blocks: int, chance: random.Random) -> None:
    with ExitStack() as processes:
        running = []
        for candidate in chance.sample(candidates, len(candidates)):
            if not candidate.error:
                with candidate.surviving():
                    conversation = processes.enter_context(candidate.launch())
                    running.append((candidate, conversation, candidate.launches))
        for block in range(blocks):
            input_seed = chance.getrandbits(64)
            for candidate, conversation, launch in chance.sample(running, len(running)):
                if not candidate.error and block < (candidate.most_blocks or blocks):
                    with candidate.surviving():
                        candidate.time_block(conversation, launch, block, input_seed)
