"""CTRU's building blocks, straight from their definitions. It shares no code with impls/."""

from dataclasses import dataclass
from functools import cache

import numpy as np

Q = 3457
R = 1 << 16
ZETAS = {Q: 55, 1153: 125}
E8_ROWS = np.array([list(map(int, r)) for r in ("10101010", "11110000", "00111100", "00001111")])


@dataclass(frozen=True)
class Parameters:
    n: int
    q2: int
    eta: int
    is_cntr: bool

    @classmethod
    def of(cls, implementation):
        defines = implementation.parameters.defines
        return cls(*(defines[f"CTRU_{name}"] for name in ("N", "Q2", "ETA", "IS_CNTR")))

    @property
    def ciphertext_bits(self):
        return self.q2.bit_length() - 1


def unpack(data, bits):
    digits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
    return digits.reshape(-1, bits) @ (1 << np.arange(bits))


def pack(values, bits):
    digits = np.asarray(values)[:, None] >> np.arange(bits) & 1
    return np.packbits(digits.astype(np.uint8), bitorder="little").tobytes()


def sample(noise, eta):
    weights = unpack(noise, 1).reshape(-1, 2, eta).sum(axis=2)
    return weights[:, 0] - weights[:, 1]


@cache
def gammas(p=Q):
    exponents = [64, 320]
    for _ in range(6):
        exponents = [half for e in exponents for half in (e // 2, e // 2 + 192)]
    return np.array([pow(ZETAS[p], e, p) for e in exponents])


@cache
def _powers(p):
    return np.array([[pow(int(gamma), k, p) for k in range(128)] for gamma in gammas(p)])


def residues(a, p=Q):
    return (_powers(p) @ np.reshape(a, (128, -1)) % p).ravel()


def _eliminate(rows, p):
    """Solve a stack of square systems, given as [matrix | right sides]. None if one is singular."""
    rows, each = rows % p, np.arange(len(rows))
    inverses = np.array([pow(x, p - 2, p) for x in range(p)])
    for i in range(rows.shape[1]):
        pivot = i + (rows[:, i:, i] != 0).argmax(axis=1)
        row = rows[each, pivot]
        if not row[:, i].all():
            return None
        rows[each, pivot] = rows[:, i]
        row = row * inverses[row[:, i], None] % p
        rows = (rows - rows[:, :, i, None] * row[:, None]) % p
        rows[:, i] = row
    return rows[:, :, rows.shape[1] :]


@cache
def _interpolation(p):
    return _eliminate(np.hstack([_powers(p), np.eye(128, dtype=int)])[None], p)[0]


def coefficients(a, p=Q):
    return (_interpolation(p) @ np.reshape(a, (128, -1)) % p).ravel()


def _matrices(a, p):
    """For each block, the matrix that multiplies by it."""
    blocks = np.reshape(a, (128, -1))
    i, j = np.indices((blocks.shape[1],) * 2)
    return blocks[:, i - j] * np.where(i < j, gammas(p)[:, None, None], 1) % p


def multiply(a, b, p=Q):
    return (_matrices(a, p) @ np.reshape(b, (128, -1, 1)) % p).ravel()


def invert(a):
    matrices = _matrices(a, Q)
    one = np.broadcast_to(np.eye(len(a) // 128, 1, dtype=int), (128, len(a) // 128, 1))
    solution = _eliminate(np.concatenate([matrices, one], axis=2), Q)
    return None if solution is None else solution.ravel()


def ring_product(a, b):
    """Over the integers, with x^n = x^(n/2) - 1."""
    n = len(a)
    product = np.append(np.convolve(a, b), 0)
    for top in (3 * n // 2, n):
        high = product[top : top + n // 2]
        product[top - n // 2 : top] += high
        product[top - n : top - n // 2] -= high
    return product[:n]


def encode(message):
    return (unpack(message, 1).reshape(-1, 4) @ E8_ROWS % 2).ravel()


def _decode_block(v, q2):
    def cost(j, b):
        return min((v[j] - b * q2 // 2) % q2, (b * q2 // 2 - v[j]) % q2) ** 2

    candidates = []
    for s in (0, 1):
        pairs = [[cost(2 * i, b ^ s) + cost(2 * i + 1, b) for b in (0, 1)] for i in range(4)]
        bits = [int(one < zero) for zero, one in pairs]
        if sum(bits) % 2:
            bits[min(range(4), key=lambda i: abs(pairs[i][1] - pairs[i][0]))] ^= 1
        nibble = s | bits[0] << 1 | (bits[0] ^ bits[1]) << 2 | bits[3] << 3
        candidates.append((sum(pair[b] for pair, b in zip(pairs, bits, strict=True)), s, nibble))
    return min(candidates)[2]


def decode(v, q2):
    return pack([_decode_block(block, q2) for block in np.reshape(v, (-1, 8)).tolist()], 4)


def round_ciphertext(sigma, e, codewords, parameters):
    def rounded(x):
        return (x % Q * parameters.q2 + 1728) // Q

    if parameters.is_cntr:
        return (rounded(sigma) + parameters.q2 // 2 * codewords) % parameters.q2
    return rounded(sigma + e + 1729 * codewords) % parameters.q2
