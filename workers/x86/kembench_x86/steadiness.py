"""Finds groups of quiet readings that disagree for a cause other than their inputs.

A core has slow states that the probes do not see. Every reading has a random input, so inputs make
no block and no place in a block stand out, and an input takes the same time when it is repeated.
"""

from dataclasses import dataclass

import numpy as np

from kembench_x86.quiet import Flags, QuietReadings

_CLEARLY = 0.03
"""A reading is fast or slow if it lies this far from the median."""
_CHANCE = 0.005
_FEWEST_FAST, _FEWEST_SLOW, _FEWEST_CORRECTED = 0.05, 0.25, 0.1
"""The part of the readings that a group needs. Many causes slow a few readings, and move no median.
A fast group is more telling, since it may be all that escaped a slow state."""


@dataclass(frozen=True)
class Steadiness:
    rivals: list[Flags]
    """The groups that disagree with the median. There are none if the readings are steady."""
    not_slow: Flags
    """The readings without those of the slow blocks and places, however few these are."""

    @classmethod
    def of(cls, quiet: QuietReadings) -> "Steadiness":
        kept, cycles = quiet.kept, quiet.cycles
        median = np.median(cycles[kept])
        margin = _CLEARLY * median + 2 * quiet.step
        fast, slow = cycles < median - margin, cycles > median + margin
        groups = [(kept & (cycles - quiet.confirmed > margin), _FEWEST_CORRECTED)]
        not_slow = kept
        for axes in ((2,), (0, 1)):  # by block, and by place
            slow_ones = _gathered(slow, kept, axes)
            groups += [(_gathered(fast, kept, axes), _FEWEST_FAST), (slow_ones, _FEWEST_SLOW)]
            not_slow = not_slow & ~slow_ones
        rivals = [group for group, fewest in groups if group.sum() >= fewest * kept.sum()]
        return cls(rivals, not_slow if not_slow.any() else kept)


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
