"""Distributions of noise: as a table, for the far tail of a long sum, or as coins to draw."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

_ROUNDING_COINS = 4
_DEVIATIONS = 12
"""How much of a tilted sum the FFT holds on each side. What wraps around is below its rounding."""


@dataclass(frozen=True)
class Law:
    """The values that have a positive probability, in rising order, with those probabilities."""

    values: Integers
    weights: Doubles

    @classmethod
    def of(cls, values: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Merge equal values. Without `weights`, each entry is as likely as any other."""
        distinct, index = np.unique(np.ravel(values), return_inverse=True)
        totals = np.bincount(index, None if weights is None else np.ravel(weights))
        return cls(distinct, totals / totals.sum())

    @classmethod
    def binomial(cls, eta: int) -> Self:
        ways = [float(math.comb(2 * eta, ones)) for ones in range(2 * eta + 1)]
        return cls.of(np.arange(-eta, eta + 1), ways)

    def __add__(self, other: "Law") -> "Law":
        sums = np.add.outer(self.values, other.values)
        return Law.of(sums, np.outer(self.weights, other.weights))

    def __mul__(self, other: "Law") -> "Law":
        return Law.of(np.outer(self.values, other.values), np.outer(self.weights, other.weights))

    @property
    def mean(self) -> float:
        return float(self.weights @ self.values)

    @property
    def variance(self) -> float:
        return float(self.weights @ (self.values - self.mean) ** 2)

    def tilted(self, tilt: float) -> tuple["Law", float]:
        """Weigh each value x by e^(tilt x). Also give the logarithm of the weights' total."""
        top = tilt * float(self.values[-1])
        weights = self.weights * np.exp(tilt * self.values - top)
        return Law(self.values, weights / weights.sum()), top + math.log(weights.sum())


Sum = Sequence[tuple[Law, int]]
"""Independent terms: each law, with the number of terms that have it."""


def _tilt_for(terms: Sum, mean: float) -> float:
    """Find a tilt that moves the sum's mean close to `mean`, or 0 if it is past it already.

    Any tilt gives the same tail, so a rough bisection will do. SciPy's would take longer to import.
    """

    def is_enough(tilt: float) -> bool:
        return sum(count * law.tilted(tilt)[0].mean for law, count in terms) >= mean

    high = 1 / math.sqrt(sum(count * law.variance for law, count in terms))
    while not is_enough(high):
        high *= 2
    tilts = np.linspace(0, high, 1024).tolist()
    return float(tilts[bisect_left(tilts, True, key=is_enough)])


def tail_log2(terms: Sum, least: int, step: int = 1) -> float | None:
    """Give log2 of the probability that the sum is at least `least`, or None if it cannot be.

    The laws are tilted until `least` is a typical value, so the FFT's rounding does not hide it.
    With a `step`, the sum is known to be a multiple of it, and each residue is otherwise as likely.
    """
    least += -least % step
    highest = sum(count * int(law.values[-1]) for law, count in terms)
    if least > highest:
        return None
    tilt = _tilt_for(terms, min(least, highest - 0.5))
    tilted = [(*law.tilted(tilt), count) for law, count in terms]
    mean = round(sum(count * law.mean for law, _, count in tilted))
    deviation = math.sqrt(sum(count * law.variance for law, _, count in tilted))
    widest = max(int(law.values[-1] - law.values[0]) for law, _ in terms)
    size = 1 << int(2 * _DEVIATIONS * deviation + 4 * widest + step).bit_length()

    spectrum = np.ones(size // 2 + 1, complex)
    for law, _, count in tilted:
        spectrum *= np.fft.rfft(np.bincount(law.values % size, law.weights, size)) ** count
    first = max(least, (mean - size // 2) // step * step + step)
    values = np.arange(first, min(mean + size // 2, highest + 1), step)
    shares = np.fft.irfft(spectrum, size)[values % size] * np.exp(-tilt * (values - least))
    log_scale = sum(count * log_total for _, log_total, count in tilted) - tilt * least
    return (math.log(step * shares.sum()) + log_scale) / math.log(2)


@dataclass(frozen=True)
class Coins:
    """A mean, plus some fair coins of each size, which stay independent when the law is tilted.

    A coin adds or subtracts half of its size.
    """

    coins: tuple[tuple[float, int], ...]
    mean: float = 0

    @classmethod
    def binomial(cls, eta: int, scale: int = 1) -> Self:
        return cls(((scale, 2 * eta),))

    @classmethod
    def uniform(cls, width: float) -> Self:
        """Stand in for a uniform law by 16 equally spaced values that have the same variance."""
        stretched = width / math.sqrt(1 - 4.0**-_ROUNDING_COINS)
        return cls(tuple((stretched / (2 << i), 1) for i in range(_ROUNDING_COINS)))

    def __add__(self, other: "Coins") -> "Coins":
        return Coins(self.coins + other.coins, self.mean + other.mean)

    @property
    def variance(self) -> float:
        return sum(count * size**2 for size, count in self.coins) / 4

    def cumulant(self, tilts: Doubles) -> Doubles:
        """Give log E[e^(tilt x)] for each tilt."""
        total = self.mean * tilts
        for size, count in self.coins:
            total += count * (np.logaddexp(size / 2 * tilts, -size / 2 * tilts) - math.log(2))
        return total

    def draw(self, tilts: Floats, random: np.random.Generator) -> Floats:
        """Draw a value for each tilt, from the law that is weighed by e^(tilt x).

        The number of tilts is a multiple of 4, since a random word tosses four coins.
        """
        values = np.full_like(tilts, self.mean - sum(size * n for size, n in self.coins) / 2)
        for size, count in self.coins:
            limits = np.rint(np.tanh(size / 2 * tilts) * 32767).astype(np.int16)
            words = random.bit_generator.random_raw(count * tilts.size // 4)
            tosses = words.view(np.int16).reshape(count, *tilts.shape)
            values += np.float32(size) * (tosses < limits).sum(0, dtype=np.int8)
        return values
