"""The failure rate of CTRU and CNTR, by sequential Monte Carlo under a rising tilt.

The error is g r + f e'. A particle is a face of the decoder's cell with the polynomials g and f,
and X is the error's projection on that face. The population follows the law that is weighed by
e^(t X), over all faces together, while t rises until X passes the threshold. Given g and f, the
coefficients of r and e' are independent, and the reverse, so Gibbs sampling moves a particle.
"""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from kembench_core.estimates.e8_faces import DIRECTIONS, faces_passed, gradients, ring_product
from kembench_core.estimates.failure import MARGINS, Failure, Progress
from kembench_core.estimates.laws import Coins, Doubles, Floats

POPULATIONS = 4
PARTICLES = 128
_STEP = 0.2
"""How far one rise of the tilt moves X, in standard deviations."""
_WINDOW = 7
"""A sample with t (X - q) above this has so little weight that its faces are not counted."""


@dataclass(frozen=True)
class Product:
    """One term of the error: a key's polynomial, with `constant` added, times a noise."""

    key: Coins
    noise: Coins
    constant: int = 0


class _Population:
    def __init__(self, n: int, products: list[Product], random: np.random.Generator) -> None:
        self._products, self._random, self._n = products, random, n
        self.tilt, self.log_total = 0.0, math.log(n // 8 * len(DIRECTIONS))
        """`log_total` is the logarithm of the sum of E[e^(t X)] over all faces."""
        self._blocks = random.integers(n // 8, size=PARTICLES)
        self._directions = random.integers(len(DIRECTIONS), size=PARTICLES)
        self._noises = [np.zeros((PARTICLES, n), np.float32) for _ in products]
        self._draw_keys()

    def _draw_keys(self) -> None:
        self._keys = []
        for product, noise in zip(self._products, self._noises, strict=True):
            slopes = gradients(noise, self._blocks, self._directions)
            self._keys.append(product.key.draw(self.tilt * slopes, self._random))
            self._keys[-1][:, 0] += product.constant
        self._slopes = [gradients(key, self._blocks, self._directions) for key in self._keys]

    def _log_weights(self, slopes: list[Floats], tilt: float) -> Doubles:
        """Give log E[e^(t X)] for each particle, over the noises. The slopes are whole numbers."""
        total = np.zeros(PARTICLES)
        for product, slope in zip(self._products, slopes, strict=True):
            low = int(slope.min())
            values = np.arange(low, int(slope.max()) + 1, dtype=np.float64)
            table = product.noise.cumulant(tilt * values)
            total += table.take((slope - low).astype(np.intp)).sum(1)
        return total

    def _change_faces(self, log_weights: Doubles) -> None:
        """Make a Metropolis step: half of the particles try another block, and half a direction."""
        random = self._random
        by_block = random.random(PARTICLES) < 0.5
        blocks = np.where(by_block, random.integers(self._n // 8, size=PARTICLES), self._blocks)
        others = random.integers(len(DIRECTIONS), size=PARTICLES)
        directions = np.where(by_block, self._directions, others)
        slopes = [gradients(key, blocks, directions) for key in self._keys]
        gains = self._log_weights(slopes, self.tilt) - log_weights
        moved = gains > -random.exponential(size=PARTICLES)
        self._blocks[moved], self._directions[moved] = blocks[moved], directions[moved]
        for old, new in zip(self._slopes, slopes, strict=True):
            old[moved] = new[moved]

    def advance(self, rise: float) -> Doubles:
        """Move every particle, raise the tilt, resample, and give a sample of X from each."""
        self._draw_keys()
        before = self._log_weights(self._slopes, self.tilt)
        self.tilt += rise
        after = self._log_weights(self._slopes, self.tilt)
        gains = after - before
        totals = np.cumsum(np.exp(gains - gains.max()))
        self.log_total += gains.max() + math.log(totals[-1] / PARTICLES)
        marks = (np.arange(PARTICLES) + self._random.random()) / PARTICLES
        kept = np.searchsorted(totals / totals[-1], marks)
        self._blocks, self._directions = self._blocks[kept], self._directions[kept]
        self._keys = [key[kept] for key in self._keys]
        self._slopes = [slope[kept] for slope in self._slopes]
        self._change_faces(after[kept])

        projections = np.zeros(PARTICLES)
        for at, (product, slope) in enumerate(zip(self._products, self._slopes, strict=True)):
            self._noises[at] = product.noise.draw(self.tilt * slope, self._random)
            projections += (self._noises[at] * slope).sum(1)
        return projections

    def errors(self, chosen: NDArray[np.bool_]) -> Floats:
        pairs = zip(self._keys, self._noises, strict=True)
        return reduce(np.add, (ring_product(key[chosen], noise[chosen]) for key, noise in pairs))


def _anneal(population: _Population, q: int, progress: Progress) -> Doubles:
    """Give the natural logarithms of the union bound at each margin, and then of the rate."""
    steps, samples, overlaps = [], [], []
    rise, reached, end = 0.0, 0.0, q * MARGINS[-1]
    while reached < end:
        projections = population.advance(rise)
        passed = np.ones(PARTICLES)
        near = (projections > q) & (population.tilt * (projections - q) < _WINDOW)
        if near.any():
            passed[near] = np.maximum(faces_passed(population.errors(near), q), 1)
        steps.append((population.tilt, population.log_total))
        samples.append(projections)
        overlaps.append(passed)
        rise, reached = _STEP / float(projections.std()), max(reached, np.median(projections))
        progress(min(reached / end, 1))

    # All samples together come from the mixture of the steps' laws, whose density undoes the tilt.
    x, log_density = np.concatenate(samples), np.array(-np.inf)
    for tilt, log_total in steps:
        log_density = np.logaddexp(log_density, tilt * x - log_total)
    log_weights = -log_density - math.log(PARTICLES)
    bounds = [np.logaddexp.reduce(log_weights[x > q * margin]) for margin in MARGINS]
    # An error that passes several faces is one failure (Karp and Luby).
    shares = log_weights - np.log(np.concatenate(overlaps))
    return np.array([*bounds, np.logaddexp.reduce(shares[x > q])])


def sampled(n: int, q: int, products: list[Product], seed: int, progress: Progress) -> Failure:
    """Average several independent populations, whose spread gives the standard error."""

    def population(index: int) -> Doubles:
        particles = _Population(n, products, np.random.default_rng([seed, index]))
        return _anneal(particles, q, lambda done: progress((index + done) / POPULATIONS))

    found = np.array([population(index) for index in range(POPULATIONS)]) / math.log(2)
    *bounds, rate = np.minimum(np.logaddexp2.reduce(found) - math.log2(POPULATIONS), 0).tolist()
    error = float(found[:, -1].std(ddof=1)) / math.sqrt(POPULATIONS)
    # A direction has the length 2, so along a unit vector the threshold is q/2.
    return Failure(rate, q / 2, dict(zip((q / 2 * MARGINS).tolist(), bounds, strict=True)), error)
