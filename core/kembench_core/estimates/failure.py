"""A failure rate, and its value for a scheme that decodes each bit from one coefficient."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kembench_core.estimates.laws import Integers, Law, Sum, tail_log2

Progress = Callable[[float], None]
"""Is told which fraction of the work is done. It may raise an exception to stop the work."""

MARGINS = np.arange(1, 19) / 16
"""The points of a tail's plot, as multiples of the decoder's threshold."""
_MESSAGE_BITS = 256


class Failure(NamedTuple):
    log2: float | None
    """Of the probability that an exchange fails. None if it cannot."""
    threshold: float
    """The size of error at which decoding goes wrong, in steps of the modulus q."""
    tail: dict[float, float]
    """Other thresholds, each with log2 of the union bound on the failure rate that it gives."""
    standard_error: float | None = None
    """Of `log2`, if it comes from random samples."""


def convolved(noise: Sum, q: int, ones: range, received: list[Integers], step: int = 1) -> Failure:
    """Convolve a symmetric noise with the hint's rounding, and take the tail beyond both ends.

    The decoder reads the residues `ones` modulo q as a 1. `received` has, for the bits 0 and 1,
    the equally likely residues that it gets without any noise. `step` of the noise's units make
    one of the decoder's, and the noise is a multiple of it.
    """
    threshold = step * q / 4
    if sum(count * law.variance for law, count in noise) > threshold**2:
        # Nearly every message fails at every margin, and so wide a law would need a huge FFT.
        return Failure(0, threshold, dict.fromkeys((threshold * MARGINS).tolist(), 0))

    # How far a residue lies beyond either end of its bit's range. That is 0 or less, unless the
    # hint is so short that it alone spoils the bit.
    excess, ends = [], ((ones.stop - q, ones.start - 1), (ones[0], ones[-1]))
    for residues, (low, high) in zip(received, ends, strict=True):
        start = (low + high - q) // 2
        near = (residues - start) % q + start
        excess += [step * (near - high), step * (low - near)]
    terms, per_bit = [*noise, (Law.of(excess), 1)], {}
    for shift in (step * round((margin - 1) * threshold / step) for margin in MARGINS):
        if (one_end := tail_log2(terms, shift + 1, step)) is not None:
            per_bit[shift] = min(one_end + 1, -1)
    tail = {threshold + at: min(one + math.log2(_MESSAGE_BITS), 0) for at, one in per_bit.items()}
    return Failure(_any_bit(per_bit[0]) if 0 in per_bit else None, threshold, tail)


def _any_bit(log2: float) -> float:
    if log2 < -60:
        return log2 + math.log2(_MESSAGE_BITS)
    return math.log2(-math.expm1(_MESSAGE_BITS * math.log1p(-(2**log2))))
