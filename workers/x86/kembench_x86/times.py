"""An operation's times as figures: in quiet core cycles, or else as the counter gave them."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from kembench_core.statistics import stats
from kembench_core.vocabulary.results import Measurement, Probes, Statistic
from kembench_worker.readings import Readings
from kembench_x86.quiet import CORE_CYCLES, Calibration, Core, Flags, Floats, Probed, typical
from kembench_x86.timing import Candidate

METHOD_ERROR = 0.003
"""How far quiet cycles move between jobs, for causes that no launch of one job shows."""
MOST_SHARING = 2.0
"""The other thread of a core may halve the speed of one piece of code, and spare another."""

_CLEARLY = 0.03
"""A reading is fast or slow if it lies this far from the median."""
_CHANCE = 0.005
_FEWEST_FAST, _FEWEST_SLOW, _FEWEST_CORRECTED = 0.05, 0.25, 0.1
"""The part of the readings that a group needs. Many causes slow a few readings, and move no median.
A fast group is more telling, since it may be all that escaped a slow state."""
_RIVAL_ERROR = 0.01  # of the median of a group that may come from few launches
_UNSTEADY_LAUNCHES = 3
"""Unsteady readings get this many times the planned launches. What lasts so long will stay."""


class Times:
    """As the counter gave them. Either all times of a batch are `QuietTimes`, or none is."""

    def __init__(self, name: str, probed: Probed, calibration: Calibration) -> None:
        self.name, self.probed, self.calibration = name, probed, calibration
        self.samples = np.maximum(np.rint(probed.totals / probed.repeats), 1).astype(int)
        """The counter's advance for one call in each reading."""
        self.unit, self.quiet_readings = calibration.unit, np.array([])
        self._in_median, self._mean_count = self.samples, self.samples.size
        self.overhead = float(np.median(probed.overhead))

    @cached_property
    def mean(self) -> stats.Resampled:
        return stats.resample(list(self.probed.confirmed / self.probed.repeats), "mean")

    def add_to(self, run: Readings, statistic: Statistic) -> Measurement:
        if statistic == "median":
            readings = self._in_median.ravel().tolist()
            return run.add_readings(self.name, "cycles", readings, self.unit, "measured")
        figure = run.add(self.name, "mean_cycles", round(self.mean.value), self.unit, "measured")
        figure.sample_count = self._mean_count
        return figure

    def speedup(self, baseline: "Times", statistic: Statistic) -> stats.Interval:
        # The paired ratio drops the slowest quarter of the readings. A mean takes in all of them.
        shared = float(self.calibration.shared)
        if statistic == "mean":
            ratio = baseline.mean.over(self.mean).interval
        else:
            ratio = stats.paired_speedup(*stats.common_part(baseline.samples, self.samples))
            shared = shared > 0.25
        factor = 1 + (MOST_SHARING - 1) * shared
        return ratio.widened(METHOD_ERROR, ratio.low / factor, ratio.high * factor)

    def probes(self) -> Probes:
        one = self.probed
        arrays = {"clock": one.clock, "check": one.check, "width": one.width}
        arrays |= {"confirmed": one.confirmed, "cycles": self.quiet_readings}
        return Probes(repeats=one.repeats, **{n: a.astype(int).tolist() for n, a in arrays.items()})


class QuietTimes(Times):
    """In core cycles a call. Only the readings that are `kept` mean anything.

    A core has slow states that the probes do not see. Every reading has a random input, so inputs
    make no block and no place in a block stand out, and an input takes the same time when it is
    repeated. A group of readings that does stand out is a rival of the median.
    """

    def __init__(self, name: str, probed: Probed, calibration: Calibration) -> None:
        super().__init__(name, probed, calibration)
        self.unit, self.kept = CORE_CYCLES, (kept := probed.kept)
        self.overhead = typical((probed.overhead / probed.scale)[probed.quiet])
        # Spreading each reading over the counter's step keeps a median from snapping to one.
        spread = calibration.step * np.random.default_rng(0).uniform(-0.5, 0.5, kept.shape)
        self.cycles, self.confirmed = cycles, confirmed = [
            np.maximum((totals + spread) / probed.scale - self.overhead, 1) / probed.repeats
            for totals in (probed.totals, probed.confirmed)
        ]
        self.quiet_readings = np.maximum(np.rint(cycles), 1) * kept

        median = np.median(cycles[kept])
        margin = _CLEARLY * median + 2 * calibration.step / np.median(probed.scale) / probed.repeats
        groups, not_slow = [(kept & (cycles - confirmed > margin), _FEWEST_CORRECTED)], kept
        for axes in ((2,), (0, 1)):  # by block, and by place
            fast = _gathered(cycles < median - margin, kept, axes)
            slow = _gathered(cycles > median + margin, kept, axes)
            groups += [(fast, _FEWEST_FAST), (slow, _FEWEST_SLOW)]
            not_slow = not_slow & ~slow
        self.rivals = [group for group, fewest in groups if group.sum() >= fewest * kept.sum()]
        self.not_slow = not_slow if not_slow.any() else kept
        """The readings without those of the slow blocks and places, however few these are."""
        self._in_median, self._mean_count = np.rint(cycles[kept]), int(self.not_slow.sum())

    @cached_property
    def median(self) -> stats.Resampled:
        return stats.resample(_by_launch(self.cycles, self.kept), "median")

    @cached_property
    def mean(self) -> stats.Resampled:
        """It keeps slow inputs, and leaves out what was slow for another cause."""
        return stats.resample(_by_launch(self.confirmed, self.not_slow), "mean")

    def _estimate(self, statistic: Statistic) -> tuple[stats.Resampled, float, float]:
        """Give it, with the least and the most that it is in groups of the readings."""
        estimate = self.mean if statistic == "mean" else self.median
        found = [estimate.value]
        found += [float(np.median(self.cycles[self.not_slow]))] * (statistic == "median")
        for rival in (float(np.median(self.confirmed[group])) for group in self.rivals):
            found += [rival * (1 - _RIVAL_ERROR), rival * (1 + _RIVAL_ERROR)]
        return estimate, min(found), max(found)

    def add_to(self, run: Readings, statistic: Statistic) -> Measurement:
        figure = super().add_to(run, statistic)
        estimate, *extremes = self._estimate(statistic)
        error = max(METHOD_ERROR, abs(self.calibration.error))
        interval = estimate.interval.widened(error, *extremes)
        figure.low, figure.high = max(1, math.floor(interval.low)), math.ceil(interval.high)
        return figure

    def speedup(self, baseline: Times, statistic: Statistic) -> stats.Interval:
        assert isinstance(baseline, QuietTimes)
        theirs, their_least, their_most = baseline._estimate(statistic)
        ours, least, most = self._estimate(statistic)
        ratio = theirs.over(ours).interval
        return ratio.widened(METHOD_ERROR, their_least / most, their_most / least)


def _by_launch(values: Floats, chosen: Flags) -> list[Floats]:
    return [launch[kept] for launch, kept in zip(values, chosen, strict=True)]


def _gathered(marked: Flags, kept: Flags, axes: tuple[int, ...]) -> Flags:
    """Choose the groups that are mostly marked, where chance would not have left them so."""
    from scipy.special import bdtrc, chdtrc

    hits, sizes = ((kept & one).sum(axis=axes, keepdims=True) for one in (marked, kept))
    share, freedom = hits.sum() / sizes.sum(), np.count_nonzero(sizes) - 1
    if not (hits.any() and freedom):
        return np.zeros_like(kept)
    unlikely = bdtrc(hits - 1, sizes, share) < _CHANCE
    # Small groups prove nothing alone. Together they do, if they explain most of the variance.
    squares = ((hits - share * sizes) ** 2 / np.maximum(sizes, 1)).sum() / (share * (1 - share))
    if 2 * squares > sizes.sum() + freedom and chdtrc(freedom, squares) < _CHANCE:
        unlikely = True
    return np.asarray(kept & (2 * hits > sizes) & unlikely)


def need_more_readings(candidates: Iterable[Candidate], core: Core) -> bool:
    """Say whether too few readings are quiet so far, or the quiet ones disagree."""
    sound = [one for one in candidates if one.series and one.run.status == "passed"]
    if core.obstacle or not sound:
        return False
    if (calibration := Calibration(sound, core)).problem:
        return not calibration.has_enough
    return any(
        QuietTimes(name, one, calibration).rivals
        for (_, name), one in calibration.probed.items()
        if len(one.totals) < _UNSTEADY_LAUNCHES * one.planned_launches
    )
