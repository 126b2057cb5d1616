"""Finds the readings that were taken on a quiet core, and converts them to core cycles.

The choice depends on the probes alone, never on a reading, so code's own slow calls stay in.
docs/measurement.md explains the method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from kembench_core.vocabulary.results import Samples
from kembench_worker.harness.protocol import Series

# The lengths of the loops in platform/probes.c.
CLOCK_CYCLES = 6000
CHECK_CYCLES = 4000
WIDTH_OPERATIONS = 24_000

CLOCK_TOLERANCE = 0.015
WIDTH_TOLERANCE = 0.035
CHECK_TOLERANCE = 0.02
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


class Probed:
    """The series of one operation, as arrays that are indexed by launch, block and call."""

    def __init__(self, series: Sequence[Sequence[Series]], planned_launches: int) -> None:
        def column(name: str) -> Floats:
            return np.array(
                [[getattr(block, name) for block in launch] for launch in series], float
            )

        self.totals, self.confirmed = column("totals"), column("confirmed")
        self.clock, self.check, self.width = column("clock"), column("check"), column("width")
        self.overhead = column("overhead")
        self.repeats = series[0][0].repeats
        self.planned_launches = planned_launches

    @cached_property
    def samples(self) -> Samples:
        """The counter's advance for one call in each reading, rounded."""
        calls = np.maximum(np.rint(self.totals / self.repeats), 1)
        return cast(Samples, calls.astype(int).tolist())

    @cached_property
    def steady(self) -> Flags:
        """The probes whose clock agrees with the others of their block."""
        typical = np.median(self.clock, axis=-1, keepdims=True)
        return np.asarray(abs(self.clock - typical) < CLOCK_TOLERANCE * typical)

    @cached_property
    def ticks_per_cycle(self) -> Floats:
        """The clock of each block, from its steady probes.

        A block with none has no quiet reading.
        """
        count = self.steady.sum(axis=-1, keepdims=True)
        total = (self.clock * self.steady).sum(axis=-1, keepdims=True)
        return np.where(count > 0, total / np.maximum(count, 1) / CLOCK_CYCLES, 1)


@dataclass(frozen=True)
class QuietReadings:
    """An operation's readings in core cycles a call. Only those that are `kept` mean anything."""

    kept: Flags
    cycles: Floats
    confirmed: Floats
    overhead: float
    """The cycles that reading the counter takes, which have been subtracted."""
    step: float
    """The least difference between two readings that the counter can show."""


def by_launch(values: Floats, chosen: Flags) -> list[Floats]:
    return [launch[kept] for launch, kept in zip(values, chosen, strict=True)]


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


class Calibration:
    """Judges the probes of all operations that were timed together on one core."""

    def __init__(self, operations: Sequence[Probed], core: Core) -> None:
        self._operations, self._core = operations, core
        widths = np.concatenate([self._width_cycles(one)[one.steady] for one in operations])
        if core.width:  # or else a core that is always shared would pass for quiet
            widths = widths[widths * core.width * _LEAST_FILLED <= WIDTH_OPERATIONS]
        self._least = densest_low_group(widths)
        self._step = counter_step(np.concatenate([one.width.ravel() for one in operations]))

    def _scale(self, one: Probed) -> Floats:
        rate = one.ticks_per_cycle
        return np.ones_like(rate) if self._core.counts_cycles else rate

    def _width_cycles(self, one: Probed) -> Floats:
        return np.asarray((one.width - np.median(one.overhead)) / self._scale(one))

    def _quiet_probes(self, one: Probed) -> Flags:
        least = self._least or 0
        return one.steady & (abs(self._width_cycles(one) - least) < WIDTH_TOLERANCE * least)

    def _kept(self, one: Probed) -> Flags:
        quiet = self._quiet_probes(one)
        return quiet[..., :-1] & quiet[..., 1:]

    def _has_enough(self, one: Probed) -> bool:
        kept = self._kept(one)
        launches = np.count_nonzero(kept.any(axis=(1, 2)))
        planned = one.planned_launches * kept[0].size
        spread_out = launches >= max(2, one.planned_launches / 4)
        return bool(spread_out and kept.sum() >= LEAST_QUIET_SHARE * planned)

    @property
    def has_enough(self) -> bool:
        return all(map(self._has_enough, self._operations))

    @cached_property
    def shared(self) -> float:
        """The part of all probes that met the other thread, whatever the clock was doing."""
        limit = _CLEARLY_SHARED * (self._least or 0)
        met = [(self._width_cycles(one) > limit).ravel() for one in self._operations]
        return float(np.concatenate(met).mean())

    @cached_property
    def error(self) -> float:
        """The fraction by which the second loop's measured length differs from its known one."""
        lengths = [
            (one.check / self._scale(one))[self._quiet_probes(one)] for one in self._operations
        ]
        return _typical(np.concatenate(lengths)) / CHECK_CYCLES - 1

    @property
    def problem(self) -> str | None:
        """Why these readings give no quiet core cycles."""
        if not (self._core.counts_cycles or self._core.width):
            return "the latencies of this core are not known"
        if not self.has_enough:
            return "the core was too seldom quiet"
        if abs(self.error) > CHECK_TOLERANCE:
            return f"a loop of known length came out {self.error:+.1%} off"
        return None

    def convert(self, one: Probed) -> QuietReadings:
        """Give an operation's quiet readings in core cycles. There must be no `problem`."""
        scale = self._scale(one)
        overhead = _typical((one.overhead / scale)[self._quiet_probes(one)])
        # Spreading each reading over the counter's step keeps a median from snapping to one.
        spread = self._step * np.random.default_rng(0).uniform(-0.5, 0.5, one.totals.shape)

        def cycles(totals: Floats) -> Floats:
            return np.maximum((totals + spread) / scale - overhead, 1) / one.repeats

        step = self._step / float(np.median(scale)) / one.repeats
        return QuietReadings(
            self._kept(one), cycles(one.totals), cycles(one.confirmed), overhead, step
        )


def _typical(probes: Floats) -> float:
    """Give the mean without the outer twentieths, which hides interrupts and counter steps."""
    cut = len(probes) // 20
    return float(np.sort(probes)[cut : len(probes) - cut].mean())
