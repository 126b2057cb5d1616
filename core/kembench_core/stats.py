"""Summaries of raw samples, and paired ratios with confidence intervals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

CONFIDENCE = 0.95
_TRIM = 0.2


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float


def quartiles(samples: ArrayLike) -> tuple[int, int, int]:
    """The lower quartile, median and upper quartile. Each is one of the samples."""
    q1, median, q3 = np.quantile(np.asarray(samples), [0.25, 0.5, 0.75], method="inverted_cdf")
    return int(q1), int(median), int(q3)


def _middle_mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Mean of the middle half along the last axis.

    Like a median it ignores interrupts, but it does not snap to the counter's steps.
    """
    count = values.shape[-1]
    return np.asarray(np.sort(values)[..., count // 4 : count - count // 4].mean(axis=-1))


def paired_speedup(baseline: ArrayLike, candidate: ArrayLike) -> Interval:
    """The baseline's time over the candidate's, from samples indexed by launch, block and call.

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
