"""Readings and probes of a made-up core, on which each operation's true cycles are known.

Its figures are those of an Ice Lake virtual machine."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from kembench_core.checking.kem import OPERATIONS
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_core.vocabulary.results import Check
from kembench_worker.control import Control
from kembench_worker.harness.protocol import Series
from kembench_worker.settings import RunnerSettings
from kembench_x86 import quiet
from kembench_x86.runner import X86Runner
from kembench_x86.summary import X86Readings, settle
from kembench_x86.times import need_more_readings
from kembench_x86.timing import Candidate, Turns
from support.builds import CATALOG

WIDTH = 5
QUIET_WIDTH = 5085
CLOCK_ERROR = 5085 / 4900
SLOW_STATE = 19_300 / 12_100
OVERHEAD = 70
NAMES = ("ml-kem-768/upstream", "ctru-768/avx2")

EFFECTS = {
    "Errors of the clock below the quiet value": {"shared": 0.42, "clock_errors": 0.02},
    "A slow state in 58% of the blocks": {"slow_blocks": 0.58},
    "A slow state in 10% of the blocks": {"slow_blocks": 0.1},
    "A slow state in the first 10 places of a block": {"slow_places": 10},
    "A slow state in 60% of the calls": {"slow_calls": 0.6},
    "Errors of the clock, and a slow state": {"clock_errors": 0.02, "slow_blocks": 0.65},
    "A core that is never quiet": {"shared": 1},
}
"""What can mislead the statistics, as options of `MadeUpCore`."""


@cache
def _requests():
    return plan_job(JobSpec(implementations=NAMES), CATALOG).runs


class MadeUpKem(Candidate):
    """`cycles` is a number, or the times from which each call draws one."""

    blocks, optional, permutations = 2, (), ()

    def __init__(self, core, request, cycles, penalty, can_be_slow):
        run = X86Readings(request, checks=[Check(name="kat", status="passed")], kem=self)
        run.setup["counter"] = "perf_event" if core.counts_cycles else "rdtsc"
        super().__init__(run, lambda: nullcontext(core.random.normal(1, 0.003)))
        self.core, self.cycles, self.penalty, self.can_be_slow = core, cycles, penalty, can_be_slow

    def time_block(self, layout, *_):
        core = self.core
        drawn = {op: core.random.choice(np.ravel(self.cycles), 16) * layout for op in OPERATIONS}
        is_slow = self.can_be_slow and self.launches <= core.slow_launches
        return core.block(drawn, self.penalty, is_slow)


@dataclass
class MadeUpCore:
    seed: int = 0
    shared: float = 0.5
    """The share of the time in which the other thread is busy."""
    multiplication: int = 3
    counts_cycles: bool = False
    width: int | None = WIDTH
    launches: int = 20
    clock_errors: float = 0
    """The share of the blocks whose clock probes read too long."""
    slow_blocks: float = 0
    slow_places: int = 0
    slow_calls: float = 0
    """These three put the second run's encapsulation into a slow state that no probe sees."""
    slow_launches: float = np.inf
    """The slow state ends after so many."""
    patience: float = 0

    def __post_init__(self):
        self.random = np.random.default_rng(self.seed)

    def _slow_state(self):
        """The factors of a block's calls: when they are timed, and when they are timed again."""
        random = self.random
        lasting = (random.random() < self.slow_blocks) | (np.arange(16) < self.slow_places)
        first, again = random.random((2, 16)) < self.slow_calls
        return (np.where(lasting | one, SLOW_STATE, 1) for one in (first, first & again))

    def block(self, cycles, penalty, can_be_slow):
        """`cycles` has those of 16 calls, which take `penalty` times as long on a shared core."""
        random = self.random
        rate = 1 if self.counts_cycles else random.uniform(0.8, 0.95)
        busy = np.repeat(random.random(5) < self.shared, 4)[:17]
        slowed = np.where(busy[:-1] | busy[1:], penalty, 1)

        def counter(values):
            return np.rint(rate * values * random.normal(1, 0.002, len(values))).astype(int)

        error = CLOCK_ERROR if random.random() < self.clock_errors else 1
        clock = counter(np.full(17, 2000 * self.multiplication * error))
        clock[random.random(17) < 0.01] *= 2
        probes = (counter(np.full(17, OVERHEAD)), clock, counter(np.full(17, quiet.CHECK_CYCLES)))
        probes += (counter(np.where(busy, 1.7, 1) * QUIET_WIDTH + OVERHEAD),)

        def series(operation):
            states = self._slow_state() if can_be_slow and operation == "encaps" else (1, 1)
            first, confirmed = (counter(cycles[operation] * slowed * s + OVERHEAD) for s in states)
            interrupts = 500_000 * (random.random(16) < 0.02)
            columns = (first + interrupts, confirmed, *probes)
            return Series(*(column.tolist() for column in columns), repeats=1)

        return {operation: series(operation) for operation in OPERATIONS}

    def results(self, baseline=40_000, own=10_000):
        """Of a job of two. The other thread costs the baseline 60%, and the other run 20%."""
        core = quiet.Core(self.counts_cycles, self.width)
        first, second = _requests()
        kems = [
            MadeUpKem(self, first, baseline, 1.6, False),
            MadeUpKem(self, second, own, 1.2, True),
        ]
        more = partial(need_more_readings, kems, core)
        Turns(kems, self.seed, Control()).plan(self.launches, more, self.patience)
        entries = {kem.run.request.position: kem.run for kem in kems}
        settle(list(entries.values()), core, Control())
        runner = X86Runner(RunnerSettings())
        return [runner.result_of(entry, entries, Control()) for entry in entries.values()]


def holds_the_truth(run, cycles=10_000, speedup=4):
    """Say whether every interval of the second run's encapsulation holds the true figure."""
    figures = [m for m in run.measurements if m.low and m.operation == "encaps"]
    (compared,) = (one for one in run.comparisons if one.operation == "encaps")
    ratios = (compared, *compared.statistics.values())
    return all(m.low <= cycles <= m.high for m in figures) and all(
        ratio.low <= speedup <= ratio.high for ratio in ratios
    )
