"""NIST's generator for known-answer tests: AES-256 CTR_DRBG with no derivation function."""

import hashlib

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

SEED_BYTES = 48


class Drbg:
    """Call it with a length. It rekeys after each call, so call boundaries change the output."""

    def __init__(self, seed: bytes | str) -> None:
        """It takes 48 bytes, or a label whose hash gives them."""
        seed = hashlib.sha384(seed.encode()).digest() if isinstance(seed, str) else seed
        self._state = bytes(SEED_BYTES)  # the key, then the big-endian counter
        self._state = bytes(a ^ b for a, b in zip(self._stream(SEED_BYTES), seed, strict=True))

    def __call__(self, length: int) -> bytes:
        whole_blocks = -(-length // 16) * 16
        stream = self._stream(whole_blocks + SEED_BYTES)
        self._state = stream[whole_blocks:]
        return stream[:length]

    def _stream(self, length: int) -> bytes:
        first = (int.from_bytes(self._state[32:], "big") + 1) % (1 << 128)
        cipher = Cipher(algorithms.AES(self._state[:32]), modes.CTR(first.to_bytes(16, "big")))
        return cipher.encryptor().update(bytes(length))
