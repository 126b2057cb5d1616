"""What the two Cortex-M4 runners share: a run's times by input, and the ratios between runs."""

import math
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from kembench_core.checking.kem import OPERATIONS, Restarting
from kembench_core.jobs.plan import BatchRequest
from kembench_core.statistics import stats
from kembench_core.vocabulary.results import Provenance, Speedup, Statistic
from kembench_m4.build import GCC
from kembench_m4.kem import FirmwareKem
from kembench_m4.mailbox import Mailbox, Reading
from kembench_worker.build.spec import CORTEX_M4
from kembench_worker.control import Control
from kembench_worker.readings import Readings
from kembench_worker.runner import Requirement
from kembench_worker.subjects import DeviceRunner

CYCLES = "core_cycles"
CYCLE_METRICS = ("cycles", "cycles_l4r5zi")  # for each profile of the timing model
GATE_EXCHANGES = (63, 255, 1023)
"""A gate gets the first of these numbers of inputs that makes every mean precise."""
MOST_EXCHANGES = 1 << 14
"""For a gate that is still undecided."""
FEWEST_GATE_EXCHANGES = 5
GATE_BUDGET_CYCLES = 300_000_000
PRECISE_MEAN = 0.0025
"""The standard error over the mean."""


@dataclass
class M4Readings(Readings):
    exchanges: list[dict[str, tuple[int, ...]]] = field(default_factory=list)
    """The cycles of each operation in exchange 0, 1, 2 and so on. A gate may ask for more."""
    board: int = 0
    """Which of a reading's cycles count: those of the smallest modelled board that it fits."""
    timed_on: Restarting[Mailbox] | None = None

    def kem_on(self, mailbox: Mailbox) -> FirmwareKem:
        sizes = self.request.implementation.parameters.sizes
        return FirmwareKem(mailbox, sizes, strict=not self.request.measure_anyway)

    def time_exchange(self, kem: FirmwareKem) -> dict[str, Reading]:
        readings = kem.exchange(len(self.exchanges))
        self.exchanges.append({operation: one.cycles for operation, one in readings.items()})
        return readings

    def by_input(self, operation: str, board: int) -> list[int]:
        return [exchange[operation][board] for exchange in self.exchanges]

    def add_times(self, operation: str, readings: list[Reading], provenance: Provenance) -> None:
        """Add the cycles on each board that a kernel or the KEM fits, and what traces count."""
        add, traces = partial(self.add_readings, operation), [one.trace for one in readings]
        for board in range(self.board if operation in OPERATIONS else 0, len(readings[0].cycles)):
            cycles = [one.cycles[board] for one in readings]
            add(CYCLE_METRICS[board], cycles, CYCLES, provenance)
        counts = {
            "instructions": [trace.instructions for trace in traces],
            "unmodelled_instructions": [sum(n.unmodelled for n in trace.nodes) for trace in traces],
        }
        for metric in (metric for metric in counts if any(counts[metric])):
            add(metric, counts[metric], "instructions", "simulated")

    def add_mean(self, operation: str, provenance: Provenance) -> None:
        cycles = self.by_input(operation, self.board)
        mean = stats.resample(cycles, "mean")
        added = self.add(operation, "mean_cycles", round(mean.value), CYCLES, provenance)
        added.sample_count = len(cycles)
        if min(cycles) != max(cycles):
            added.low, added.high = math.floor(mean.interval.low), math.ceil(mean.interval.high)

    def extend_for_gate(self, kem: FirmwareKem) -> None:
        """Time further exchanges, as far as the budget allows."""
        spent = 0
        for count in GATE_EXCHANGES:
            for number in range(len(self.exchanges), count):
                if spent > GATE_BUDGET_CYCLES and number >= FEWEST_GATE_EXCHANGES:
                    return
                spent += sum(one.cycles[self.board] for one in self.time_exchange(kem).values())
            times = [self.by_input(operation, self.board) for operation in OPERATIONS]
            if all(np.std(t) <= PRECISE_MEAN * np.mean(t) * np.sqrt(len(t)) for t in times):
                return


class M4Runner(DeviceRunner[M4Readings]):
    def requirements(self) -> list[Requirement]:
        return [Requirement.tool(GCC, "every build", CORTEX_M4.remedy, essential=True)]

    def compilers(self) -> list[str]:
        return ["gcc"] if self.requirements()[0].found else []

    def begin(self, request: BatchRequest, workdir: Path, control: Control) -> list[M4Readings]:
        return list(map(M4Readings, request.runs))

    def time_together(
        self, runs: list[M4Readings], request: BatchRequest, control: Control
    ) -> None:
        self.sample_until_decided(runs, request, control, nullcontext(partial(double_inputs, runs)))

    def interval(
        self, run: M4Readings, operation: str, baseline: M4Readings, against: str
    ) -> dict[str, object]:
        """Compare on the larger board, unless both fit the smaller."""
        fields = dict(super().interval(run, operation, baseline, against) or {})
        if run.exchanges and operation in OPERATIONS:
            board = max(run.board, baseline.board)
            times = baseline.by_input(against, board), run.by_input(operation, board)
            fields["statistics"] = speedups(*times)
        return fields


def double_inputs(runs: Sequence[M4Readings], deadline: float) -> bool:
    """Give each run up to twice the inputs. The first sets the count, so that they stay paired."""
    count = 2 * max(len(run.exchanges) for run in runs)
    end = time.monotonic() + (deadline - time.monotonic()) / len(runs)
    for run in runs:
        if not run.timed_on:  # a single function has all its inputs already
            return False
        with run.timed_on, run.timed_on.running() as mailbox:
            kem = run.kem_on(mailbox)
            while len(run.exchanges) < count and time.monotonic() < end:
                run.time_exchange(kem)
        count, end = len(run.exchanges), deadline
    return count < MOST_EXCHANGES


def speedups(baseline: list[int], own: list[int]) -> dict[Statistic, Speedup]:
    """Give the ratios of the medians and of the means.

    One input gives no interval, and so no ratio.
    Equally many inputs are resampled alike, so an input that slows both sides cancels. That is
    worth dropping up to half of one side's inputs.
    """
    fewer, more = sorted(map(len, (baseline, own)))
    if 2 * fewer >= more:
        baseline, own = baseline[:fewer], own[:fewer]
    judged: tuple[Statistic, ...] = ("median", "mean") if fewer > 1 else ()
    return {
        name: stats.resample(baseline, name).over(stats.resample(own, name)).interval.as_speedup()
        for name in judged
    }
