"""Finds the stretch of an unknown scheme's secret key from which it derives rejection secrets."""

from collections.abc import Iterator
from contextlib import suppress

from kembench_core.checking.alterations import altered
from kembench_core.checking.kem import Kem, KemDied, Restarting, decapsulation

_STEP = 16
_MOST_PLACES = 160
_MOST_DEATHS = 2
_LONGEST = 256


def rejection_stretches(
    spare: Restarting[Kem], sk: bytes, valid: bytes, invalid: list[bytes]
) -> Iterator[range]:
    """Give bytes that change the secret of an invalid ciphertext, and not of a valid one.

    Damaged keys break no promise if they crash the code, so they go to a spare instance.
    """
    deaths = 0

    def secret(ct: bytes, key: bytes) -> bytes | None:
        nonlocal deaths
        if deaths < _MOST_DEATHS:
            with suppress(KemDied), spare.running() as kem:
                return decapsulation(kem, key, ct)[1]
            deaths += 1
        return None

    real, rejected = secret(valid, sk), {ct: secret(ct, sk) for ct in invalid}

    def belongs(byte: int) -> bool:
        if not 0 <= byte < len(sk):
            return False
        key = altered(sk, tuple(range(8 * byte, 8 * byte + 8)))
        changes = (secret(ct, key) not in (usual, None) for ct, usual in rejected.items())
        return secret(valid, key) == real and any(changes)

    inwards = range(_STEP // 2, min(len(sk) // 2 + _STEP, _STEP * _MOST_PLACES), _STEP)
    from_both_ends, found = (at for depth in inwards for at in (len(sk) - depth, depth)), set[int]()
    for start in (at for at in from_both_ends if at not in found and belongs(at)):
        end = start + 1
        while end - start < _LONGEST and belongs(end):
            end += 1
        while end - start < _LONGEST and belongs(start - 1):
            start -= 1
        if end - start >= _STEP:
            found.update(range(start, end))
            yield range(start, end)
