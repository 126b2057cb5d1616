"""Times candidates in alternation, so that the machine's drift reaches all of them alike."""

import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field

from kembench_core.kem import OPERATIONS, KemFault
from kembench_core.results import Samples
from kembench_worker.protocol import MAX_CALLS, Harness

LAUNCHES = 40
BLOCKS = 8


@dataclass
class Candidate:
    launch: Callable[[], AbstractContextManager[Harness]]
    samples: dict[str, Samples] = field(default_factory=lambda: {op: [] for op in OPERATIONS})
    overhead: list[int] = field(default_factory=list)
    fault: str | None = None

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """A fault takes this candidate out. The others go on."""
        try:
            yield
        except KemFault as fault:
            self.fault = str(fault)


def time_together(
    candidates: list[Candidate], seed: int, progress: Callable[[float], None]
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
                        for samples in candidate.samples.values():
                            samples.append([])
            for _ in range(BLOCKS):
                _time_round(chance.sample(running, len(running)), chance.getrandbits(64))


def _time_round(running: list[tuple[Candidate, Harness]], input_seed: int) -> None:
    for candidate, harness in running:
        if not candidate.fault:
            with candidate.surviving():
                block = harness.time_block(input_seed, MAX_CALLS)
                candidate.overhead += block.overhead
                for operation, readings in block.operations.items():
                    candidate.samples[operation][-1].append(readings)
