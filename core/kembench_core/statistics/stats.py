"""Summaries of samples and ratios between them, with confidence intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kembench_core.vocabulary.results import Speedup, Statistic

CONFIDENCE = 0.95
_TRIM = 0.2
_RESAMPLES = 600


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float

    def widened(self, error: float, *rivals: float) -> "Interval":
        """Add an independent relative error to both sides, and take in other estimates with it."""
        below, above = np.hypot(self._margins, np.log1p(error))
        wide = _around(self.estimate, below, above)
        low = min([wide.low, *(rival / (1 + error) for rival in rivals)])
        high = max([wide.high, *(rival * (1 + error) for rival in rivals)])
        return Interval(self.estimate, low, high)

    def over(self, other: "Interval") -> "Interval":
        """Give the ratio of two independent estimates."""
        below, above = np.hypot(self._margins, other._margins[::-1])
        return _around(self.estimate / other.estimate, below, above)

    def as_speedup(self) -> Speedup:
        return Speedup(speedup=self.estimate, low=self.low, high=self.high)

    @property
    def _margins(self) -> NDArray[np.float64]:
        return np.log([self.estimate / self.low, self.high / self.estimate])


def _around(estimate: float, below: float, above: float) -> Interval:
    """Put an interval around an estimate. The margins are logarithms."""
    return Interval(*(float(estimate * np.exp(shift)) for shift in (0, -below, above)))


def quartiles(samples: ArrayLike) -> tuple[int, int, int]:
    """Give the lower quartile, median and upper quartile. Each is one of the samples."""
    q1, median, q3 = np.quantile(np.asarray(samples), [0.25, 0.5, 0.75], method="inverted_cdf")
    return int(q1), int(median), int(q3)


def _middle_mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Mean of the middle half along the last axis.

    Like a median it ignores interrupts, but it does not snap to the counter's steps.
    """
    count = values.shape[-1]
    return np.asarray(np.sort(values)[..., count // 4 : count - count // 4].mean(axis=-1))


def paired_speedup(baseline: ArrayLike, candidate: ArrayLike) -> Interval:
    """Give the baseline's time over the candidate's, from samples by launch, block and call.

    Blocks with the same index ran next to each other, so their ratio cancels the machine's drift.
    Blocks of one launch share a memory layout and are not independent: each launch gives one
    value. The interval is Tukey and McLaughlin's, for the 20% trimmed mean of those values.
    """
    from scipy.special import stdtrit  # slow to import, and most commands never come here

    base, other = np.asarray(baseline, dtype=float), np.asarray(candidate, dtype=float)
    if base.shape != other.shape or base.ndim != 3 or len(base) < 2:
        raise ValueError("paired samples need the same shape, with at least two launches")
    launches = np.sort(_middle_mean(np.log(_middle_mean(base) / _middle_mean(other))))

    count = len(launches)
    cut = int(_TRIM * count)
    kept = launches[cut : count - cut]
    winsorised = np.clip(launches, kept[0], kept[-1])
    error = winsorised.std(ddof=1) * np.sqrt(count) / len(kept)
    margin = stdtrit(len(kept) - 1, (1 + CONFIDENCE) / 2) * error
    return Interval(*(float(np.exp(kept.mean() + shift)) for shift in (0, -margin, margin)))


def common_part(one: ArrayLike, other: ArrayLike) -> tuple[NDArray[np.float64], ...]:
    """Cut two runs' samples to the launches, blocks and calls that both have."""
    arrays = [np.asarray(samples, dtype=float) for samples in (one, other)]
    shared = tuple(map(slice, np.minimum(*(array.shape for array in arrays))))
    return tuple(array[shared] for array in arrays)


@dataclass(frozen=True)
class Resampled:
    """A statistic of positive readings, and its values when their groups are drawn again."""

    value: float
    draws: NDArray[np.float64]
    groups: int

    def over(self, other: "Resampled") -> "Resampled":
        """Give the ratio. Equally many groups are drawn alike, so what two sides share cancels."""
        groups = min(self.groups, other.groups)
        return Resampled(self.value / other.value, self.draws / other.draws, groups)

    @property
    def interval(self) -> Interval:
        """The percentile interval, stretched as Student's t is when there are few groups."""
        from scipy.special import ndtri, stdtrit

        if self.groups < 2:
            raise ValueError("an interval needs readings in at least two groups")
        level, freedom = (1 + CONFIDENCE) / 2, self.groups - 1
        stretch = stdtrit(freedom, level) / ndtri(level) * np.sqrt(self.groups / freedom)
        low, high = np.nanquantile(np.log(self.draws / self.value), [1 - level, level])
        return _around(self.value, stretch * max(-low, 0), stretch * max(high, 0))


def resample(groups: Sequence[ArrayLike], statistic: Statistic) -> Resampled:
    """Take the median or the mean of all readings, with a bootstrap over their groups.

    A group holds readings that are not independent, such as those of one launch. It may be empty.
    """
    parts = [np.ravel(group).astype(float) for group in groups]
    count, sizes = len(parts), np.array([len(part) for part in parts])
    drawn = np.random.default_rng(count).multinomial(count, [1 / count] * count, _RESAMPLES)
    weights = np.vstack([np.ones(count), drawn]).astype(np.int32)
    totals = np.where(weights @ sizes > 0, weights @ sizes, np.nan)
    if statistic == "mean":
        values = weights @ np.array([part.sum() for part in parts]) / totals
    else:
        readings = np.concatenate(parts)
        order = np.argsort(readings)
        below = np.cumsum(weights[:, np.repeat(np.arange(count), sizes)[order]], 1, np.int32)
        middle = readings[order][(below < totals[:, None] / 2).sum(axis=1)]
        values = np.where(np.isnan(totals), np.nan, middle)
    return Resampled(float(values[0]), values[1:], int(np.count_nonzero(sizes)))
