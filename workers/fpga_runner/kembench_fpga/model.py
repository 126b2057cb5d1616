"""A multiplier's operations from their definitions, with no butterfly and no fast reduction."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

N, Q = 256, 3329

Poly = NDArray[np.int64]

# The NTT is the residue modulo each X^2 - gamma, of the even coefficients and of the odd ones.
_GAMMAS = np.array([pow(17, 2 * int(f"{i:07b}"[::-1], 2) + 1, Q) for i in range(N // 2)])


@cache
def _powers(sign: int) -> Poly:
    return np.array([[pow(int(gamma), sign * j, Q) for j in range(N // 2)] for gamma in _GAMMAS])


def ntt(a: Poly) -> Poly:
    return np.ravel(_powers(1) @ a.reshape(-1, 2) % Q)


def intt(a: Poly) -> Poly:
    return np.ravel(_powers(-1).T @ a.reshape(-1, 2) * pow(N // 2, -1, Q) % Q)


def pwm(a: Poly, b: Poly) -> Poly:
    (a0, a1), (b0, b1) = a.reshape(-1, 2).T, b.reshape(-1, 2).T
    return np.ravel(np.stack([a0 * b0 + a1 * b1 * _GAMMAS, a0 * b1 + a1 * b0], axis=1) % Q)


def polymul(a: Poly, b: Poly) -> Poly:
    """Schoolbook, modulo X^256 + 1."""
    product = np.append(np.convolve(a, b), 0).astype(np.int64)
    return (product[:N] - product[N:]) % Q


DEFINITIONS: dict[str, Callable[..., Poly]] = {f.__name__: f for f in (ntt, intt, pwm, polymul)}
OPERANDS = {"ntt": 1, "intt": 1, "pwm": 2, "polymul": 2}
