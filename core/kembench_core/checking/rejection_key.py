"""Finds the stretch of an unknown scheme's secret key from which it derives rejection secrets."""

from collections.abc import Iterator
from dataclasses import dataclass

from kembench_core.checking.alterations import altered
from kembench_core.checking.kem import Kem, KemDied, Restarting, decapsulation

_STEP = 16
_MOST_PLACES = 160
_MOST_DEATHS = 2
_LONGEST = 256


@dataclass
class KeySearch:
    """Damaged keys break no promise if they crash the code, so they go to a spare instance."""

    spare: Restarting[Kem]
    sk: bytes
    valid: bytes
    invalid: list[bytes]
    deaths: int = 0

    def secret(self, ct: bytes, key_byte: int | None = None) -> bytes | None:
        bits = () if key_byte is None else range(8 * key_byte, 8 * key_byte + 8)
        sk = altered(self.sk, tuple(bits))
        if self.deaths < _MOST_DEATHS:
            try:
                with self.spare.running() as kem:
                    return decapsulation(kem, sk, ct)[1]
            except KemDied:
                self.deaths += 1
        return None

    def stretches(self) -> Iterator[range]:
        """Give bytes that change the secret of an invalid ciphertext, and not of a valid one."""
        real = self.secret(self.valid)
        rejected = {ct: self.secret(ct) for ct in self.invalid}

        def belongs(byte: int) -> bool:
            return (
                0 <= byte < len(self.sk)
                and self.secret(self.valid, byte) == real
                and any(self.secret(ct, byte) not in (s, None) for ct, s in rejected.items())
            )

        found: set[int] = set()
        for start in (at for at in self._places() if at not in found and belongs(at)):
            end = start + 1
            while end - start < _LONGEST and belongs(end):
                end += 1
            while end - start < _LONGEST and belongs(start - 1):
                start -= 1
            if end - start >= _STEP:
                found.update(range(start, end))
                yield range(start, end)

    def _places(self) -> Iterator[int]:
        """Go from both ends of the key towards its middle."""
        for at in range(_STEP // 2, min(len(self.sk) // 2 + _STEP, _STEP * _MOST_PLACES), _STEP):
            yield from (len(self.sk) - at, at)
