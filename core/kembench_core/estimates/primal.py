"""The block size at which BKZ finds a short secret, and its core-SVP cost."""

import math
from bisect import bisect_left

import numpy as np

CLASSICAL_EXPONENT, QUANTUM_EXPONENT = 0.292, 0.265
LEAST_BLOCK_SIZE = 50
"""The formula for the root Hermite factor does not hold below it."""


def block_size(n: int, q: float, secret: float, noise: float, equations: int | None = None) -> int:
    """Find the least block size at which the primal attack finds a secret of n coefficients.

    `secret` and `noise` are variances, and the secret is scaled to the noise. The attack uses any
    number of the `equations`, by default n. The result is at most the lattice's dimension.
    """
    samples = np.arange(1, (equations or n) + 1)
    dimensions = n + samples + 1  # the embedding adds one
    log_volumes = samples * math.log(q) + n * math.log(noise / secret) / 2

    def succeeds(beta: int) -> bool:
        base = (math.pi * beta) ** (1 / beta) * beta / (2 * math.pi * math.e)
        log_delta = math.log(base) / (2 * beta - 2)
        reach = (2 * beta - dimensions - 1) * log_delta + log_volumes / dimensions
        return bool(reach[dimensions >= beta].max() >= math.log(noise * beta) / 2)

    sizes = range(LEAST_BLOCK_SIZE, int(dimensions[-1]))
    return LEAST_BLOCK_SIZE + bisect_left(sizes, True, key=succeeds)
