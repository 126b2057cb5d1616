"""What one block of timing does, for a KEM and for its kernels, fitted to what they cost."""

import math
import random
from collections import deque
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from kembench_core.vocabulary.subjects import BATCH, BATCHES, OPERATIONS, PREPARATIONS, single_call
from kembench_worker.findings import Findings
from kembench_worker.harness.kem_meter import Inputs, KemMeter, time_permutation
from kembench_worker.harness.kernel_harness import KernelHarness
from kembench_worker.harness.protocol import MAX_CALLS, Conversation, Series, SeriesRequest
from kembench_x86 import timing
from kembench_x86.timing import Candidate, Launch

KERNEL_READINGS = 8
READING_LENGTH = 40_000
"""Kernels repeat for about this many cycles, so that the counter adds well under 1%."""

_SINGLE_CALL_COST = 400  # at least, with its loading and its readings of the counter
_SLOWEST_COUNTER_HZ = 2e9  # so that a cost is rather overestimated
_NEEDS_NO_WARM_UP_SECONDS = 0.1
_EXCHANGE_WARM_UP_SECONDS = 0.001
_TRIALS = 3


def fit_schedule(
    seconds: Mapping[str, float], most_readings: int, most_blocks: int
) -> tuple[int, dict[str, int]]:
    """Give the blocks of a launch, and each operation's readings in a block, within the budget.

    A costly operation gets fewer readings, and then all get fewer blocks.
    Launches are given up last, because the intervals rest on their number.
    """
    launch = timing.BUDGET_SECONDS / timing.LAUNCHES
    least_block = 2 * sum(seconds.values())  # one call to warm up, and one to time
    blocks = max(1, min(most_blocks, int(launch / least_block)))
    share = max(launch / blocks - least_block, 0) / len(seconds)
    return blocks, {name: min(most_readings, 1 + int(share / s)) for name, s in seconds.items()}


class Permutation(NamedTuple):
    function: int
    calls: dict[str, int]
    """The median in each operation."""


class _Exchanges(NamedTuple):
    """One kind of exchange."""

    steps: tuple[str, ...]
    reported: Sequence[str]
    """Single calls stand in for optional ones that the code lacks."""
    blocks: Container[int]
    """Those of a launch in which it is timed."""
    operations: int
    """In each of those blocks."""


class KemTimer(Candidate):
    """Times whole exchanges. Each launch works on the keys that the one before has made."""

    def __init__(self, run: Findings, meter: KemMeter, optional: Sequence[str] = ()) -> None:
        """Time a few exchanges, to learn what they cost."""
        super().__init__(run, meter.launch)
        self.meter, self.optional = meter, optional
        self.permutations: dict[str, Permutation] = {}
        """Those that are timed alone too, by their names among the series."""
        trials = meter.inputs(_TRIALS)
        with meter.launch() as conversation:
            patience = 12 * _TRIALS * conversation.timeout
            series, _ = meter.time_exchanges(conversation, 0, trials, 0, patience)
        self.costs = {op: min(one.confirmed) / _SLOWEST_COUNTER_HZ for op, one in series.items()}
        """In seconds."""
        self.blocks, readings = fit_schedule({"": sum(self.costs.values())}, MAX_CALLS, self.blocks)
        self._stocks: list[tuple[_Exchanges, deque[Inputs]]] = []
        for kind in self._kinds(readings[""]):
            used = sum(len(stock) for _, stock in self._stocks)
            count = kind.operations * sum(block in kind.blocks for block in range(self.blocks))
            self._stocks.append((kind, deque(meter.inputs(used + count)[used:])))

    def _kinds(self, readings: int) -> Iterator[_Exchanges]:
        """Optional calls get one block of a launch, so that they add little to a job."""
        yield _Exchanges(OPERATIONS, OPERATIONS, range(self.blocks), readings)
        if batches := [name for name in BATCHES if name in self.optional]:
            steps = tuple(name if name in batches else single_call(name) for name in BATCHES)
            yield _Exchanges(steps, batches, [1 % self.blocks], BATCH * max(1, readings // 4))
        if prepared := [name for name in self.optional if name not in BATCHES]:
            steps = ("keygen",)
            for pair in PREPARATIONS.items():
                steps += pair if pair[0] in prepared else (single_call(pair[1]),)
            yield _Exchanges(steps, prepared, [2 % self.blocks], readings)

    def exercise(self, conversation: Conversation) -> None:
        """Make each call that is timed."""
        self.meter.exchange(conversation)
        for kind, stock in self._stocks[1:]:
            inputs, patience = list(stock)[:BATCH], 8 * BATCH * sum(self.costs.values())
            self.meter.time_exchanges(conversation, 0, inputs, 0, patience, kind.steps)

    def time_block(self, conversation: Conversation, block: int, seed: int) -> dict[str, Series]:
        timed: dict[str, Series] = {}
        for number, (kind, stock) in enumerate(self._stocks):
            if block in kind.blocks:
                inputs = [stock.popleft() for _ in range(kind.operations)]
                patience = 8 * len(inputs) * sum(self.costs.values())  # each may be timed again
                how = _EXCHANGE_WARM_UP_SECONDS, patience, kind.steps
                series, made = self.meter.time_exchanges(conversation, seed ^ number, inputs, *how)
                stock.extend(made)
                timed |= {name: series[name] for name in kind.reported}
        for name, permutation in self.permutations.items() if block == 0 else ():
            timed[name] = time_permutation(conversation, permutation.function)
        return timed


class KernelTimer(Candidate):
    """Kernels with no `inputs` get one that the harness makes."""

    def __init__(
        self, run: Findings, launch: Launch, inputs: Mapping[str, Sequence[bytes]], singly: bool
    ) -> None:
        """Time each kernel briefly, to learn how often a reading must repeat it."""
        super().__init__(run, launch)
        self._inputs, self._singly = inputs, singly
        repeats, seconds = {}, {}
        with launch() as conversation:
            harness = KernelHarness(conversation, run.request.implementation)
            for name in run.request.implementation.kernels:
                cost = self._series(harness, name, 0, SeriesRequest(2, warm_up_seconds=0)).least
                if cost < READING_LENGTH:
                    cost = self._series(harness, name, 0, SeriesRequest(KERNEL_READINGS, 16)).least
                repeats[name] = math.ceil(READING_LENGTH / max(cost, _SINGLE_CALL_COST * singly))
                seconds[name] = repeats[name] * cost / _SLOWEST_COUNTER_HZ
        self.blocks, readings = fit_schedule(seconds, KERNEL_READINGS, timing.KERNEL_BLOCKS)
        self._asked = {name: SeriesRequest(readings[name], repeats[name]) for name in seconds}
        for name in (name for name in seconds if seconds[name] > _NEEDS_NO_WARM_UP_SECONDS):
            self._asked[name].warm_up_seconds = 0

    def _series(self, harness: KernelHarness, name: str, seed: int, asked: SeriesRequest) -> Series:
        return harness.series(name, seed, asked, self._inputs.get(name, ()), self._singly)

    def time_block(self, conversation: Conversation, block: int, seed: int) -> dict[str, Series]:
        harness, asked = KernelHarness(conversation, self.run.request.implementation), self._asked
        order = random.Random(seed).sample(list(asked), len(asked))
        series = {name: self._series(harness, name, seed, asked[name]) for name in order}
        return {name: series[name] for name in asked}
