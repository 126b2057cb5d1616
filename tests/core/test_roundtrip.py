"""The check `roundtrip`, on models of faults that one order of calls in one process hides."""

from contextlib import nullcontext
from hashlib import sha3_256

import pytest

from kembench_core.checking.drbg import Drbg
from kembench_core.checking.kem import KemFault
from kembench_core.checking.roundtrip import check_roundtrip


def digest(*parts):
    return sha3_256(b"".join(parts)).digest()


def xor(a, b):
    return bytes(x ^ y for x, y in zip(a, b, strict=True))


class Sound:
    salt = b"set up"

    def keygen(self, random):
        sk = random(32)
        return digest(sk), sk

    def message(self, pk, random):
        return random(32)

    def encaps(self, pk, random):
        m = self.message(pk, random)
        return xor(m, pk), digest(m, self.salt)

    def decaps(self, sk, ct):
        return digest(xor(ct, digest(sk)), self.salt)


class SetUpByKeygen(Sound):
    salt = b""

    def keygen(self, random):
        self.salt = Sound.salt
        return super().keygen(random)


class NotSetUpByDecaps(SetUpByKeygen):
    def encaps(self, pk, random):
        self.salt = Sound.salt
        return super().encaps(pk, random)


class CoinsOverwritten(Sound):
    def message(self, pk, random):
        random(32)
        return digest(pk)


class KeyIgnored(Sound):
    def encaps(self, pk, random):
        return (ct := random(32)), digest(ct)

    def decaps(self, sk, ct):
        return digest(ct)


class SizeOfAPointer(Sound):
    def message(self, pk, random):
        return digest(random(32)[:8])


class DrawsMasks(Sound):
    def message(self, pk, random):
        return random(64)[:32]


def verdict(model):
    return check_roundtrip(model(), Drbg(bytes(48)), 20, lambda: nullcontext(model()))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (SetUpByKeygen, "Encapsulation is wrong as the first call"),
        (NotSetUpByDecaps, "Decapsulation is wrong as the first call"),
        (CoinsOverwritten, "Two encapsulations to one public key gave the same shared secret"),
        (KeyIgnored, "Another secret key gives the shared secret too"),
    ],
)
def test_a_fault_that_real_programs_meet_fails(model, words):
    with pytest.raises(KemFault, match=words):
        verdict(model)


@pytest.mark.parametrize(
    ("model", "expected", "note"),
    [
        (Sound, "passed", None),
        (SizeOfAPointer, "partial", "Only 8 of encapsulation's 32 random bytes reach"),
        (DrawsMasks, "passed", "Only 32 of encapsulation's 64 random bytes reach"),
    ],
)
def test_random_bytes_that_reach_no_output_are_counted(model, expected, note):
    found = verdict(model)
    assert found.verdict == expected
    assert note in found.detail if note else "Only" not in found.detail
