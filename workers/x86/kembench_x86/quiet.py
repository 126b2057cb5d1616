"""Finds the readings that were taken on a quiet core, and the clock that the core had then.

The choice depends on the probes alone, never on a reading, so code's own slow calls stay in.
docs/measurement.md explains the method."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kembench_x86.timing import Candidate

CORE_CYCLES, TICKS = "core_cycles", "tsc_ticks"

# The lengths of the loops in platform/probes.c.
CLOCK_CYCLES, CHECK_CYCLES, WIDTH_OPERATIONS = 6000, 4000, 24_000

CLOCK_TOLERANCE, CHECK_TOLERANCE, WIDTH_TOLERANCE = 0.015, 0.02, 0.035
LEAST_QUIET_SHARE = 0.05
_GROUP_WIDTH = 0.05
_CLEARLY_SHARED = 1.2
_LEAST_FILLED = 0.8  # of the core's width; with the other thread busy, the loop fills 0.5 to 0.73

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Core:
    counts_cycles: bool
    """Otherwise the counter gives time-stamp ticks."""
    width: int | None
    """The operations that it starts in a cycle. None if its latencies are not known."""
    plain_ticks: bool = False

    @property
    def obstacle(self) -> str | None:
        """Why no readings would give quiet core cycles."""
        if self.plain_ticks:
            return "the job asked for them"
        is_known = self.counts_cycles or self.width
        return None if is_known else "the latencies of this core are not known"


class Probed:
    """The series of one operation, as arrays that are indexed by launch, block and call."""

    quiet: Flags
    """The probes that found the other thread idle, once a `Calibration` has judged them."""

    def __init__(self, candidate: Candidate, operation: str, core: Core) -> None:
        launches = list(candidate.series[operation].values())

        def column(name: str) -> Floats:
            return np.array([[getattr(block, name) for block in one] for one in launches], float)

        self.totals, self.confirmed = column("totals"), column("confirmed")
        self.clock, self.check, self.width = column("clock"), column("check"), column("width")
        self.overhead, self.repeats = column("overhead"), launches[0][0].repeats
        self.planned_launches = candidate.planned_launches

        usual = np.median(self.clock, axis=-1, keepdims=True)
        self.steady: Flags = abs(self.clock - usual) < CLOCK_TOLERANCE * usual
        """The probes whose clock agrees with the others of their block."""
        count = self.steady.sum(axis=-1, keepdims=True)
        clock = (self.clock * self.steady).sum(axis=-1, keepdims=True) / np.maximum(count, 1)
        self.scale = np.where(core.counts_cycles | (count == 0), 1, clock / CLOCK_CYCLES)
        """The counter's advance in a core cycle, for each block that has a steady probe."""
        self.width_cycles = (self.width - np.median(self.overhead)) / self.scale

    @property
    def kept(self) -> Flags:
        """The readings between two quiet probes."""
        return self.quiet[..., :-1] & self.quiet[..., 1:]

    @property
    def has_enough(self) -> bool:
        kept, planned = self.kept, self.planned_launches
        is_spread = np.count_nonzero(kept.any(axis=(1, 2))) >= max(2, planned / 4)
        return bool(is_spread and kept.sum() >= LEAST_QUIET_SHARE * planned * kept[0].size)


class Calibration:
    """Judges the probes of all operations that were timed together on one core."""

    def __init__(self, candidates: Iterable[Candidate], core: Core) -> None:
        self.probed = {(c, name): Probed(c, name, core) for c in candidates for name in c.series}
        every = self.probed.values()
        widths = _joined(one.width_cycles[one.steady] for one in every)
        if core.width:  # or else a core that is always shared would pass for quiet
            widths = widths[widths * core.width * _LEAST_FILLED <= WIDTH_OPERATIONS]
        least = densest_low_group(widths) or 0
        for one in every:
            one.quiet = one.steady & (abs(one.width_cycles - least) < WIDTH_TOLERANCE * least)
        self.step = counter_step(_joined(one.width for one in every))
        self.shared = np.mean(_joined(one.width_cycles for one in every) > _CLEARLY_SHARED * least)
        """The part of all probes that met the other thread, whatever the clock was doing."""
        self.unit = CORE_CYCLES if core.counts_cycles else TICKS
        """That of the counter."""
        self.has_enough = all(one.has_enough for one in every)
        self.error = 0.0
        """The fraction by which the second loop's measured length differs from its known one."""
        self.problem = core.obstacle or ("" if self.has_enough else "the core was too seldom quiet")
        """Why these readings give no quiet core cycles."""
        if not self.problem:
            lengths = _joined((one.check / one.scale)[one.quiet] for one in every)
            self.error = typical(lengths) / CHECK_CYCLES - 1
            if abs(self.error) > CHECK_TOLERANCE:
                self.problem = f"a loop of known length came out {self.error:+.1%} off"


def _joined(arrays: Iterable[Floats]) -> Floats:
    return np.concatenate(list(arrays), axis=None)


def densest_low_group(values: Floats) -> float | None:
    """Give the median of the values near the third percentile.

    Errors of the clock make a small group a few percent below the true one, which outweighs it.
    """
    if len(values) < 4:
        return None
    low = np.quantile(values, 0.03, method="higher")
    return float(np.median(values[abs(values - low) <= _GROUP_WIDTH * abs(low)]))


def counter_step(readings: Floats) -> float:
    """Find how far the counter moves at a time: about 25 ticks on Zen, and 1 or 2 on Intel."""
    gaps = np.diff(np.unique(readings))
    steps = gaps[gaps > 1]  # a step that is no whole number shows as two neighbouring values
    return float(steps.min()) if len(steps) and steps.min() < 100 else 0


def typical(probes: Floats) -> float:
    """Give the mean without the outer twentieths, which hides interrupts and counter steps."""
    cut = len(probes) // 20
    return float(np.sort(probes)[cut : len(probes) - cut].mean())
