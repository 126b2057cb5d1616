"""The ways in which a block of CTRU's error can leave the cell of its E8 codeword.

A face is a block of 8 coefficients with a direction, whose entries are four signs and four zeros.
Decoding goes wrong when the error's product with the direction passes q. E8 has 16 more shortest
vectors, but they are multiples of q and so lead to the same codeword.
"""

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kembench_core.estimates.laws import Floats, Integers

_GENERATOR = np.array([[int(bit) for bit in f"{row:08b}"] for row in (0xAA, 0xF0, 0x3C, 0x0F)])
_CODEWORDS = np.array(list(product((0, 1), repeat=4))) @ _GENERATOR % 2
_SUPPORTS = [np.flatnonzero(word) for word in _CODEWORDS if word.sum() == 4]

PLACES = np.repeat(_SUPPORTS, 16, axis=0)
SIGNS = np.array(list(product((1, -1), repeat=4)) * len(_SUPPORTS), np.float32)
DIRECTIONS = np.zeros((len(PLACES), 8), np.float32)
np.put_along_axis(DIRECTIONS, PLACES, SIGNS, axis=1)


def _shifted_sum(rows: Floats, starts: Integers, factors: Floats, length: int) -> Floats:
    """Add up windows of each row, which begin at its `starts` and are weighed by its `factors`."""
    windows, each = sliding_window_view(rows, length, axis=1), np.arange(len(rows))
    total = np.zeros((len(rows), length), np.float32)
    for start, factor in zip(starts.T, factors.T, strict=True):
        window = windows[each, start]
        window *= factor[:, None]
        total += window
    return total


def gradients(a: Floats, blocks: Integers, directions: Integers) -> Floats:
    """For each row, give the u for which the product of a and b has the projection <u, b>.

    Modulo x^n - x^(n/2) + 1, coefficient k of a product gathers the powers k, k + n and k + 3n/2
    with the signs +, -, - if k is below n/2, and otherwise the powers k and k + n/2.
    """
    rows, n = a.shape
    backwards = np.zeros((rows, n + 14), np.float32)
    backwards[:, 7:-7] = a[:, ::-1]
    # Entry 2n - 8 - i is the sum of sign * a[i + place], for i from -7 on.
    filtered = np.zeros((rows, 3 * n), np.float32)
    filtered[:, n - 7 : 2 * n] = _shifted_sum(
        backwards, 7 - PLACES[directions], SIGNS[directions], n + 7
    )
    is_low = (8 * blocks < n // 2)[:, None]
    powers = 8 * blocks[:, None] + np.where(is_low, [0, n, 3 * n // 2], [0, n // 2, 0])
    signs = np.where(is_low, [1, -1, -1], [1, 1, 0]).astype(np.float32)
    return _shifted_sum(filtered, 2 * n - 8 - powers, signs, n)


def ring_product(a: Floats, b: Floats) -> Floats:
    """Multiply row by row, modulo x^n - x^(n/2) + 1."""
    n = a.shape[1]
    whole = np.fft.irfft(np.fft.rfft(a, 2 * n) * np.fft.rfft(b, 2 * n))
    first, second, third, fourth = np.split(whole, 4, axis=1)
    return np.hstack([first - third - fourth, second + third]).astype(np.float32)


def faces_passed(errors: Floats, limit: float) -> Integers:
    """Count, for each row, the faces on which the error's projection passes `limit`."""
    blocks = errors.reshape(len(errors), -1, 8)
    rows, long = np.nonzero(4 * (blocks**2).sum(2) > limit**2)
    passed = (np.einsum("bi,di->bd", blocks[rows, long], DIRECTIONS) > limit).sum(1)
    return np.bincount(rows, passed, len(errors)).astype(np.int64)
