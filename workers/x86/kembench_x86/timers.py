"""What one block of timing does, for a KEM and for its kernels, fitted to what they cost."""

import math
import random
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from kembench_worker.harness.kem_meter import KemMeter, time_permutation
from kembench_worker.harness.kernel_harness import KernelHarness
from kembench_worker.harness.protocol import MAX_CALLS, Conversation, Series, SeriesRequest
from kembench_x86 import timing
from kembench_x86.permutations import Permutation
from kembench_x86.timing import Timer

EXCHANGE_WARM_UP_SECONDS = 0.001
KERNEL_READINGS = 8
READING_LENGTH = 40_000
"""Kernels repeat for about this many cycles, so that the counter adds well under 1%."""

_SLOWEST_COUNTER_HZ = 2e9  # so that a cost is rather overestimated
_NEEDS_NO_WARM_UP_SECONDS = 0.1
_TRIAL = SeriesRequest(readings=1, warm_up_seconds=0)
_TRIALS = 3


@dataclass(frozen=True)
class Schedule:
    """How many blocks a launch has, and what each block asks of each operation."""

    blocks: int
    series: dict[str, SeriesRequest]
    seconds: dict[str, float]
    """About what one reading takes."""

    @property
    def block_seconds(self) -> float:
        return sum(self.seconds[name] * (asked.readings + 1) for name, asked in self.series.items())


def fit_schedule(seconds: Mapping[str, float], most_readings: int, most_blocks: int) -> Schedule:
    """Give a costly operation fewer readings, and then all fewer blocks, to keep to the budget.

    Launches are given up last, because the intervals rest on their number.
    """
    launch = timing.BUDGET_SECONDS / timing.LAUNCHES
    least_block = 2 * sum(seconds.values())  # one call to warm up, and one to time
    blocks = max(1, min(most_blocks, int(launch / least_block)))
    share = max(launch / blocks - least_block, 0) / len(seconds)
    series = {}
    for name, cost in seconds.items():
        asked = SeriesRequest(min(most_readings, 1 + int(share / cost)))
        is_long = cost > _NEEDS_NO_WARM_UP_SECONDS
        series[name] = replace(asked, warm_up_seconds=0) if is_long else asked
    return Schedule(blocks, series, dict(seconds))


class KemTimer:
    """A `Timer` of whole exchanges. Each launch works on keys that the one before has made."""

    def __init__(self, meter: KemMeter, permutations: list[Permutation], timeout: float) -> None:
        """Time a few exchanges, to learn what they cost. `timeout` is that of one call."""
        self.meter, self._permutations = meter, permutations
        trials = meter.inputs(_TRIALS)
        with meter.launch() as conversation:
            series, _ = meter.time_exchanges(conversation, 0, trials, 0, 12 * _TRIALS * timeout)
        self.seconds = {op: min(one.confirmed) / _SLOWEST_COUNTER_HZ for op, one in series.items()}
        self.schedule = fit_schedule(
            {"exchange": sum(self.seconds.values())}, MAX_CALLS, timing.BLOCKS
        )
        self._readings = self.schedule.series["exchange"].readings
        self._stock = deque(meter.inputs(self.schedule.blocks * self._readings))

    def __call__(self, conversation: Conversation, block: int, seed: int) -> dict[str, Series]:
        inputs = [self._stock.popleft() for _ in range(self._readings)]
        patience = 4 * self.schedule.block_seconds  # each exchange may be timed 4 times
        series, made = self.meter.time_exchanges(
            conversation, seed, inputs, EXCHANGE_WARM_UP_SECONDS, patience
        )
        self._stock += made
        for permutation in self._permutations if block == 0 else ():
            series[permutation.key] = time_permutation(conversation, permutation.function)
        return series


def kernel_schedule(harness: KernelHarness, names: Iterable[str]) -> Schedule:
    """Time each kernel briefly, to learn how often a reading must repeat it."""
    repeats, seconds = {}, {}
    for name in names:
        cost = min(harness.series(name, 0, replace(_TRIAL, readings=2)).readings)
        if cost < READING_LENGTH:
            cost = min(harness.series(name, 0, SeriesRequest(KERNEL_READINGS, 16)).readings)
        repeats[name] = math.ceil(READING_LENGTH / cost)
        seconds[name] = repeats[name] * cost / _SLOWEST_COUNTER_HZ
    fitted = fit_schedule(seconds, KERNEL_READINGS, timing.KERNEL_BLOCKS)
    series = {name: replace(asked, repeats=repeats[name]) for name, asked in fitted.series.items()}
    return replace(fitted, series=series)


def kernel_timer(schedule: Schedule, limit: int) -> Timer:
    def time_block(conversation: Conversation, _: int, seed: int) -> dict[str, Series]:
        harness, asked = KernelHarness(conversation, limit), schedule.series
        series = {
            name: harness.series(name, seed, asked[name])
            for name in random.Random(seed).sample(list(asked), len(asked))
        }
        return {name: series[name] for name in asked}

    return time_block
