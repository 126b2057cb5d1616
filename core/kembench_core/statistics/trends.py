"""Finds steps and slow drift in a figure over commits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pydantic import Field

from kembench_core.vocabulary.results import Model

FEWEST_NOISY_POINTS = 5

_Floats = NDArray[np.float64]
_Pair = tuple[int, int]
_LARGEST_CHANGE = 700  # as a logarithm. In percent, a larger one would not fit in a float.
_ZERO = -2.0 * _LARGEST_CHANGE  # the level of an exact 0, which is below that of any other float
_Z_95 = 1.96
_Z_DRIFT = 3.5  # a drift is sought among all pairs of points, so it needs more than one step does


class Shift(Model):
    kind: Literal["step", "drift"] = Field(
        description="In a drift, no single commit is surely over the threshold."
    )
    start: int = Field(description="The index of the last point before it.")
    end: int
    percent: float | None = Field(None, description="Null for growth from zero.")
    low: float | None = None
    high: float | None = None


@dataclass
class Trend:
    levels: _Floats
    """Logarithms, with NaN where a point has none."""
    errors: _Floats
    """The standard error of the difference of any two levels."""
    breaks: list[int]
    """Points that do not compare with those before them."""
    step_z: float = _Z_95
    drift_z: float = _Z_DRIFT
    notes: list[str | None] = field(default_factory=list)

    def percentages(self) -> list[tuple[float, float, float] | None]:
        """Give each point against the first, with a 95% interval."""
        first = int(np.argmax(~np.isnan(self.levels)))
        margins = _Z_95 * self.errors[first]
        changes = self.levels - self.levels[first] + np.outer([0, -1, 1], margins)
        rows = 100 * np.exp(np.minimum(changes, _LARGEST_CHANGE))
        return [None if np.isnan(a) else (float(a), float(b), float(c)) for a, b, c in rows.T]


def _logarithms(values: Sequence[float]) -> _Floats:
    return np.log(np.where(np.greater(values, 0), values, np.nan))


def _stretches(levels: _Floats, breaks: Sequence[int]) -> Iterator[NDArray[np.intp]]:
    for start, end in pairwise([0, *breaks, len(levels)]):
        yield start + np.flatnonzero(~np.isnan(levels[start:end]))


def exact(values: Sequence[float], breaks: list[int]) -> Trend:
    levels = np.where(np.equal(values, 0), _ZERO, _logarithms(values))
    return Trend(levels, np.zeros((len(values), len(values))), breaks)


def with_intervals(
    values: Sequence[float], intervals: Sequence[tuple[float, float]], breaks: list[int]
) -> Trend:
    """Separate timings, of which each has its own 95% interval."""
    low, high = np.log(intervals).T
    errors = (high - low) / (2 * _Z_95)
    between = np.hypot(errors[:, None], errors) * (1 - np.eye(len(values)))
    return Trend(_logarithms(values), between, breaks)


def noisy(values: Sequence[float], breaks: list[int], threshold: float) -> Trend:
    """Separate timings. Their noise is learnt from the differences of neighbours, which neither
    a few steps nor a steady drift can widen. A running median removes outliers."""
    trend = Trend(_logarithms(values), np.zeros((len(values), len(values))), breaks)
    trend.step_z = trend.drift_z = np.sqrt(2 * np.log(max(len(values), 2))) + 2
    for points in _stretches(trend.levels, breaks):
        levels, count = trend.levels[points], len(points)
        if count < FEWEST_NOISY_POINTS:
            trend.levels[points] = np.nan
            continue
        jumps = np.diff(levels)
        # 1.4826 turns a median deviation into a standard one. From few points it is often low.
        error = 1.4826 * np.median(abs(jumps - np.median(jumps))) * (1 + 12 / count)
        if trend.step_z * error < np.log1p(threshold / 100):
            windows = sliding_window_view(np.pad(levels, 1, "edge"), 3)
        else:
            windows = sliding_window_view(np.pad(levels, 2, "reflect"), 5)
            error *= 2 / 3
        trend.levels[points] = np.median(windows, axis=1)
        trend.errors[np.ix_(points, points)] = error
    return trend


@dataclass(frozen=True)
class Link:
    """A commit's build, and its time over that of the base that its job timed it with."""

    code: str
    base: str = ""
    base_is_own: bool = False
    ratio: tuple[float, float, float] | None = None
    """With the ends of its 95% interval."""


def chained(links: Sequence[Link]) -> Trend:
    """Multiplies paired ratios along the builds that they share, which cancels each machine's pace.

    A build is placed by the ratios on its path from the root. Two points then differ by the ratios
    that only one of them has, and so do their errors.
    """
    count = len(links)
    ratios, variances, paths = np.zeros(count), np.zeros(count), np.zeros((count, count))
    placed: dict[str, _Floats] = {}
    trend = Trend(np.full(count, np.nan), paths, [], notes=[None] * count)
    previous = np.zeros(count)
    for index, link in enumerate(links):
        if link.code in placed or (link.ratio is None and not placed):
            path = placed.get(link.code, previous)
        elif link.ratio is None:
            trend.notes[index] = "Its job had no base."
            continue
        else:
            ratio, low, high = np.log(link.ratio)
            own = np.eye(1, count, index)[0] * (link.code != link.base)
            ratios[index], variances[index] = ratio, ((high - low) / (2 * _Z_95)) ** 2
            if link.base not in placed and placed and link.base_is_own:
                trend.notes[index] = (
                    "Its base is not in this history, and counts as the point before."
                )
                placed[link.base] = previous
            elif link.base not in placed:
                if placed:
                    trend.notes[index] = "It has another baseline, so the series starts again."
                    trend.breaks.append(index)
                placed[link.base] = previous - own
            path = placed[link.base] + own
        paths[index] = placed[link.code] = previous = path
        trend.levels[index] = path @ ratios
    shared = (paths * variances) @ paths.T
    own_variance = np.diag(shared)
    trend.errors = np.sqrt(np.maximum(own_variance[:, None] + own_variance - 2 * shared, 0))
    return trend


def _shift(trend: Trend, kind: Literal["step", "drift"], start: int, end: int) -> Shift:
    if trend.levels[start] == _ZERO:
        return Shift(kind=kind, start=start, end=end)
    change = trend.levels[end] - trend.levels[start]
    margin = (trend.step_z if kind == "step" else trend.drift_z) * trend.errors[start, end]
    changes = np.minimum([change, change - margin, change + margin], _LARGEST_CHANGE)
    percent, low, high = 100 * np.expm1(changes)
    return Shift(kind=kind, start=start, end=end, percent=percent, low=low, high=high)


def _best_pair(scores: _Floats, first: int, stop: int) -> _Pair:
    start, end = divmod(int(scores[first:stop, first:stop].argmax()), stop - first)
    return first + start, first + end


def _narrowed(pair: _Pair, changes: _Floats, allowed: NDArray[np.bool_]) -> _Pair:
    """Drop the commits at a change's ends that move at less than half of its pace."""
    start = end = -1
    while pair != (start, end):  # each cut raises the pace
        start, end = pair
        inside = np.s_[start : end + 1, start : end + 1]
        half = np.linspace(0, 0.5, end - start + 1)
        gains = changes[inside] / changes[pair] - (half - half[:, None])
        best = _best_pair(np.where(allowed[inside], gains, -np.inf), 0, len(gains))
        pair = start + best[0], start + best[1]
    return pair


def _drifts(trend: Trend, points: NDArray[np.intp], limit: float) -> Iterator[Shift]:
    """Give the surest change between any two points, and then those before and after it.

    A small one may be sure only between two lucky points far apart. Those give its size, and it is
    placed at the steepest commits between them whose change is over the limit too.
    """
    changes = trend.levels[points] - trend.levels[points, None]
    spans = np.arange(len(points)) - np.arange(len(points))[:, None]
    sure = abs(changes) - trend.drift_z * trend.errors[np.ix_(points, points)]
    scores = np.where(spans > 0, sure - 1e-12 * spans, -np.inf)  # of equals, the shortest
    pending = [(0, len(points))]
    while pending:
        first, stop = pending.pop()
        if stop - first < 2 or scores[pair := _best_pair(scores, first, stop)] <= limit:
            continue
        start, end = _narrowed(pair, changes, scores > limit)
        shift = _shift(trend, "drift", int(points[start]), int(points[end]))
        place = _narrowed((start, end), changes, (spans > 0) & (abs(changes) > limit))
        shift.start, shift.end = (int(points[at]) for at in place)
        yield shift
        pending += [(first, start + 1), (end, stop)]


def find_shifts(trend: Trend, threshold: float) -> list[Shift]:
    """Find the changes that are surely over `threshold` percent, in either direction, in order."""
    limit, shifts = float(np.log1p(threshold / 100)) + 1e-9, []
    for points in _stretches(trend.levels, trend.breaks):
        if len(points) < 2:
            continue
        before, after = points[:-1], points[1:]
        sure = abs(np.diff(trend.levels[points])) - trend.step_z * trend.errors[before, after]
        steps = np.flatnonzero(sure > limit)
        shifts += [_shift(trend, "step", int(before[at]), int(after[at])) for at in steps]
        for between in np.split(points, steps + 1):
            if np.ptp(trend.levels[between]) > limit:  # most figures never move
                shifts += _drifts(trend, between, limit)
    return sorted(shifts, key=lambda shift: shift.start)
