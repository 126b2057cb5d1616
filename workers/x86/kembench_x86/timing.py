"""Times candidates in alternation, so that the machine's drift reaches all of them alike."""

import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field

from kembench_core.kem import KemFault
from kembench_core.results import Samples
from kembench_worker.protocol import Block, Conversation

LAUNCHES = 40
BLOCKS = 8
KERNEL_BLOCKS = 2

Timer = Callable[[Conversation, int], Block]
"""Times one block in a running harness, on the inputs that a seed gives."""


@dataclass
class Candidate:
    launch: Callable[[], AbstractContextManager[Conversation]]
    timer: Timer
    samples: dict[str, Samples] = field(default_factory=dict)
    overhead: list[int] = field(default_factory=list)
    fault: str | None = None

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """A fault takes this candidate out. The others go on."""
        try:
            yield
        except KemFault as fault:
            self.fault = str(fault)

    def time_block(self, conversation: Conversation, launch: int, seed: int) -> None:
        block = self.timer(conversation, seed)
        self.overhead += block.overhead
        for operation, readings in block.operations.items():
            launches = self.samples.setdefault(operation, [[] for _ in range(LAUNCHES)])
            launches[launch].append(readings)


def time_together(
    candidates: list[Candidate], blocks: int, seed: int, progress: Callable[[float], None]
) -> None:
    """Fill in each candidate's samples, or its fault."""
    chance = random.Random(seed)
    for launch in range(LAUNCHES):
        progress(launch / LAUNCHES)
        with ExitStack() as processes:
            running = []
            for candidate in chance.sample(candidates, len(candidates)):
                if not candidate.fault:
                    with candidate.surviving():
                        running.append((candidate, processes.enter_context(candidate.launch())))
            for _ in range(blocks):
                input_seed = chance.getrandbits(64)
                for candidate, conversation in chance.sample(running, len(running)):
                    if not candidate.fault:
                        with candidate.surviving():
                            candidate.time_block(conversation, launch, input_seed)
