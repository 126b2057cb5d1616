"""Small changes to a ciphertext, of which decapsulation must notice every one.

A change shows a fault of the comparison only if the ciphertext still decrypts to the real message,
so it should touch the low bits of a coefficient.
"""

from collections.abc import Iterator, Sequence
from random import Random

STRIDES = 64
FEWEST = 256

Alteration = tuple[int, ...]
"""The bits that are flipped."""


def describe(alteration: Alteration) -> str:
    if len(alteration) == 1:
        return f"with bit {alteration[0]} flipped, in byte {alteration[0] // 8},"
    return "with bytes {} and {} altered alike".format(*(bit // 8 for bit in alteration))


def altered(ct: bytes, alteration: Alteration) -> bytes:
    changed = bytearray(ct)
    for bit in alteration:
        changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def invalid_ciphertexts(ct: bytes) -> list[bytes]:
    """Give one of each kind that code may treat in its own way: nearly valid, or malformed."""
    ends = (altered(ct, (bit,)) for bit in (0, 8 * len(ct) - 8))
    return [*ends, bytes(len(ct)), b"\xff" * len(ct)]


def samples(length: int, count: int, chance: Random) -> list[Alteration]:
    """Flip the first bit, the last, and one in each stretch between them."""
    bits = 8 * length
    inner = ((i * bits + chance.randrange(bits)) // (count - 2) for i in range(count - 2))
    return [(bit,) for bit in dict.fromkeys((0, bits - 1, *inner))]


def every_byte_and_pairs(
    length: int, fields: Sequence[tuple[int, int]], chance: Random
) -> list[Alteration]:
    """Alter each byte, and pairs at each stride, which a comparison that sums would let cancel.

    `fields` has the count and the width of the coefficients, if they are known. Otherwise each byte
    is altered twice, as one of its halves starts low in a coefficient.
    """
    weights = [bit for count, width in fields for _ in range(count) for bit in range(width)]
    weights += [0] * (8 * length - len(weights))

    def singles() -> Iterator[int]:
        for start in range(0, 8 * length, 8):
            lowest = min(range(start, start + 8), key=weights.__getitem__)
            yield from (lowest,) if fields else (start, start + 4)

    def pairs(stride: int) -> list[Alteration]:
        starts = {8 * chance.randrange(length - stride) for _ in range(16 if fields else 3)}
        found: list[Alteration] = [(start, start + 8 * stride) for start in sorted(starts)]
        chance.shuffle(found)
        return sorted(found, key=lambda pair: max(weights[bit] for bit in pair))[: 3 - bool(fields)]

    found: set[Alteration] = {(bit,) for bit in singles()}
    found |= {(8 * byte + bit,) for byte in (0, length // 2, length - 1) for bit in range(8)}
    found.update(*map(pairs, range(1, min(STRIDES + 1, length))))
    while len(found) < min(FEWEST, 8 * length):
        found.add((chance.randrange(8 * length),))
    return chance.sample(sorted(found), len(found))  # so that a check that is cut short is spread
