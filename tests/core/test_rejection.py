"""The check `rejection`, on models of the ways in which decapsulation has gone wrong."""

from contextlib import nullcontext
from functools import partial
from hashlib import sha3_256
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kembench_core.checking import alterations
from kembench_core.checking.drbg import Drbg
from kembench_core.checking.kem import ErrorCode, KemFault
from kembench_core.checking.rejection import RejectionCheck
from kembench_core.vocabulary.manifest import RejectionRule, Sizes
from support.builds import CATALOG

LENGTH = 160
_ANY = CATALOG.implementation("saber/ref")
_SIZES = Sizes(public_key=32, secret_key=64, ciphertext=LENGTH, shared_secret=32)
UNKNOWN = _ANY.model_copy(
    update={
        "parameters": _ANY.parameters.model_copy(update={"known_sizes": _SIZES, "kat": None}),
        "rejection": None,
    }
)
RULE = RejectionRule(hash="sha3_256", parts=[{"field": "sk", "start": 32}, {"field": "ct"}])


def digest(*parts):
    return sha3_256(b"".join(parts)).digest()


class Sound:
    """Like a lattice scheme, it decrypts most altered ciphertexts to the real message."""

    def keygen(self, random):
        sk = random(64)
        return digest(sk[:32]), sk

    def encaps(self, pk, random):
        m = random(32)
        return self.encrypt(pk, m), self.secret(m, self.encrypt(pk, m))

    def encrypt(self, pk, m):
        return m + digest(pk, m) * 4

    def secret(self, m, ct):
        return digest(m)

    def differs(self, one, other):
        return one != other

    def reject(self, z, m, ct):
        return digest(z, ct)

    def decaps(self, sk, ct):
        m = ct[:32]
        if self.differs(self.encrypt(digest(sk[:32]), m), ct):
            return self.reject(sk[32:], m, ct)
        return self.secret(m, ct)


def kem(**methods):
    return type("Kem", (Sound,), {name: staticmethod(f) for name, f in methods.items()})()


def verdict(code, rule=None, **options):
    known, spare = UNKNOWN.model_copy(update={"rejection": rule}), partial(nullcontext, code)
    return RejectionCheck(code, spare, known, Drbg(bytes(48)), **options).run()


def refuse(output):
    raise ErrorCode("crypto_kem_dec", -1, output)


def test_implicit_rejection_is_shown_by_the_stretch_of_the_key_that_it_uses():
    found = verdict(Sound())
    assert found.verdict == "passed"
    assert "depends on bytes 32 to 63 of the secret key" in found.detail


@pytest.mark.parametrize("byte", [32, 77, LENGTH - 1])
def test_a_comparison_that_skips_one_byte_fails(byte):
    skipping = kem(differs=lambda a, b: a[:byte] != b[:byte] or a[byte + 1 :] != b[byte + 1 :])
    with pytest.raises(KemFault, match=f"in byte {byte}, was accepted"):
        verdict(skipping)


@pytest.mark.parametrize("word", [1, 4, 32, 64])
def test_a_comparison_in_which_differences_cancel_fails(word):
    def differs(one, other):
        folded = 0
        for at in range(0, LENGTH, word):
            folded ^= int.from_bytes(one[at : at + word], "little")
            folded ^= int.from_bytes(other[at : at + word], "little")
        return folded

    with pytest.raises(KemFault, match="altered alike was accepted"):
        verdict(kem(differs=differs))


def test_code_that_never_rejects_behind_a_last_hash_is_partial():
    found = verdict(kem(secret=digest, reject=lambda z, m, ct: digest(m, ct)))
    assert found.verdict == "partial"
    assert found.detail.startswith("Implicit rejection is not shown")


def test_one_unrejected_byte_behind_a_last_hash_is_partial():
    found = verdict(kem(secret=digest, differs=lambda a, b: a[:-1] != b[:-1]))
    assert found.verdict == "partial"
    assert f"in byte {LENGTH - 1}" in found.detail


def test_a_mask_that_moves_only_some_bits_behind_a_last_hash_is_no_full_pass():
    def reject(z, m, ct):
        mask = 0xFF if ct[40] % 2 else 0x01
        return digest(bytes(a ^ mask & (a ^ b) for a, b in zip(m, z, strict=True)), ct)

    with pytest.raises(KemFault, match="only partly rejected"):
        verdict(kem(secret=digest, reject=reject))


@pytest.mark.parametrize(
    ("reject", "words"),
    [
        (lambda z, m, ct: refuse(bytes(32)), "It rejects explicitly"),
        (lambda z, m, ct: refuse(digest(z, ct)), "also tells the caller"),
        (lambda z, m, ct: refuse(digest(z, ct[:-16])), "Some of them share a secret"),
        (lambda z, m, ct: refuse(digest(z)), "Some of them share a secret"),
    ],
)
def test_an_error_code_passes_as_what_it_is(reject, words):
    found = verdict(kem(reject=reject))
    assert (found.verdict, found.unusual) == ("passed", True)
    assert words in found.detail


@pytest.mark.parametrize(
    ("reject", "words"),
    [
        (lambda z, m, ct: refuse(digest(m)), "got the code -1, but it gave the real secret"),
        (lambda z, m, ct: digest(z, ct[:-16]), "Two different invalid ciphertexts gave the same"),
        (lambda z, m, ct: digest(z), "Two different invalid ciphertexts gave the same secret"),
    ],
)
def test_a_rejection_that_gives_something_away_fails(reject, words):
    with pytest.raises(KemFault, match=words):
        verdict(kem(reject=reject))


@pytest.mark.parametrize("mask", [0x01, 0x7F, 0xFE])
def test_every_bit_of_the_rejection_key_is_tried(mask):
    def reject(z, m, ct):
        return digest(bytes(a ^ mask & (a ^ b) for a, b in zip(m, z, strict=True)), ct)

    with pytest.raises(KemFault, match=f"only on {32 * mask.bit_count()} of those 256 bits"):
        verdict(kem(secret=digest, reject=reject))


@pytest.mark.parametrize("rule", [None, RULE])
@pytest.mark.parametrize(
    ("rejection_key", "words"),
    [
        (lambda pk, z: pk, "0 secret bytes. The others come from the public key"),
        (lambda pk, z: digest(pk), "come from the public key"),
        (lambda pk, z: bytes(32), "are the same in every key"),
        (lambda pk, z: z[:8] + bytes(24), "has 8 secret bytes"),
    ],
)
def test_a_rejection_key_that_others_know_fails(rejection_key, words, rule):
    def keygen(random):
        pk, sk = Sound().keygen(random)
        return pk, sk[:32] + rejection_key(pk, sk[32:])

    assert verdict(Sound(), rule).verdict == "passed"
    with pytest.raises(KemFault, match=words):
        verdict(kem(keygen=keygen), rule)


def test_slow_code_gets_a_partial_verdict():
    assert verdict(Sound(), budget=lambda wanted, sk, ct: wanted).verdict == "passed"
    found = verdict(Sound(), budget=lambda wanted, sk, ct: wanted - 20)
    assert found.verdict == "partial"
    assert found.detail.startswith("The code is slow, so 10 alterations were left out.")
    assert "Every byte" not in found.detail


@given(st.integers(2, 300), st.sampled_from([0, 4, 10, 13]), st.integers())
def test_every_byte_and_every_stride_is_altered(length, width, seed):
    fields = [(8 * length // width, width)] if width else []
    planned = alterations.every_byte_and_pairs(length, fields, Random(seed))
    assert {one[0] // 8 for one in planned if len(one) == 1} == set(range(length))
    strides = {(one[1] - one[0]) // 8 for one in planned if len(one) == 2}
    assert strides == set(range(1, min(65, length)))
