"""Finds the stretch of an unknown scheme's secret key from which it derives rejection secrets."""

from collections.abc import Callable
from contextlib import suppress

from kembench_core.checking.alterations import altered
from kembench_core.checking.kem import Exchange, KemDied, Restarting, Start, decapsulation

_STEP = 16
_MOST_PLACES = 160
_MOST_DEATHS = 2
_LONGEST = 256


def find_rejection_key(
    start: Start, made: Exchange, invalid: list[bytes], weakness: Callable[[range], object]
) -> range | None:
    """Give bytes that change the secret of an invalid ciphertext, and not of a valid one.

    A stretch with a `weakness` is given only if there is no other. Damaged keys break no promise
    if they crash the code, so they go to a spare instance.
    """
    spare, sk, deaths = Restarting(start), made.sk, 0

    def secret(ct: bytes, key: bytes) -> bytes | None:
        nonlocal deaths
        if deaths < _MOST_DEATHS:
            with suppress(KemDied), spare.running() as kem:
                return decapsulation(kem, key, ct)[1]
            deaths += 1
        return None

    def belongs(byte: int) -> bool:
        if not 0 <= byte < len(sk):
            return False
        key = altered(sk, tuple(range(8 * byte, 8 * byte + 8)))
        changes = (secret(ct, key) not in (usual, None) for ct, usual in rejected.items())
        return secret(made.ct, key) == real and any(changes)

    inwards = range(_STEP // 2, min(len(sk) // 2 + _STEP, _STEP * _MOST_PLACES), _STEP)
    places, found = (at for depth in inwards for at in (len(sk) - depth, depth)), list[range]()
    with spare:
        real, rejected = secret(made.ct, sk), {ct: secret(ct, sk) for ct in invalid}
        for first in (at for at in places if not any(at in one for one in found) and belongs(at)):
            end = first + 1
            while end - first < _LONGEST and belongs(end):
                end += 1
            while end - first < _LONGEST and belongs(first - 1):
                first -= 1
            if end - first >= _STEP:
                found.append(range(first, end))
                if not weakness(found[-1]):
                    break
    return found[-1] if found else None
