"""The primes of the rings. Each is two bits shorter than its word."""

from functools import cache
from itertools import count, islice

ORDER_BITS = {16: 10, 32: 16, 64: 21}
"""By word size: every prime is 1 modulo this power of two."""


@cache
def ring_primes(word_bits: int) -> tuple[int, ...]:
    """Give the largest primes of a word size, in falling order. There are at most 100."""
    top, step = 1 << (word_bits - 2), 1 << ORDER_BITS[word_bits]
    candidates = range(top - step + 1, top // 2, -step)
    # Fermat's test is enough for these few, each of which a test factors.
    return tuple(islice((p for p in candidates if pow(2, p - 1, p) == pow(3, p - 1, p) == 1), 100))


def root_of_unity(p: int, order: int) -> int:
    """Find a root of unity. `order` is a power of two that divides p - 1."""
    non_square = next(x for x in count(2) if pow(x, (p - 1) // 2, p) == p - 1)
    return pow(non_square, (p - 1) // order, p)
