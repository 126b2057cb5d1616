"""The hashes of each operation of AKCN-MLWE, for the workspace of simd/kem.c."""

from collections.abc import Sequence
from dataclasses import dataclass

from schedule import SEED, SHA3_256, SHA3_512, Hash, entries, noises, schedules_file

ENTRY_BYTES, NOISE_BYTES = 4 * 168, 128


@dataclass(frozen=True)
class Set:
    k: int
    kept_bits: int
    hint_bits: int

    @property
    def vector_bytes(self) -> int:
        return 32 * self.k * self.kept_bits

    def key_hash(self) -> Hash:
        return Hash(SHA3_256, "pk", self.vector_bytes + SEED, f"input[{SEED}]", SEED)

    def ciphertext_hash(self) -> Hash:
        return Hash(SHA3_256, "ct", self.vector_bytes + 32 * self.hint_bits, f"last[{SEED}]", SEED)

    def rows(self, digest: Hash, *, encrypts: bool) -> dict[int, Sequence[Hash]]:
        """By the offset of each part of the key or the ciphertext, the hashes that it adds."""
        k, rho = self.k, f"pk[{self.vector_bytes}]" if encrypts else "digest"
        matrix = entries(
            rho, k, ENTRY_BYTES, transposed=encrypts, after=[] if encrypts else [digest]
        )
        noise = noises("noise", digest, [NOISE_BYTES] * (2 * k + encrypts))
        rows = [[*matrix[k * i : k * (i + 1)], error] for i, error in enumerate(noise[k:])]
        rows[0] += noise[:k]
        return {32 * self.kept_bits * i: row for i, row in enumerate(rows)}

    def keygen(self) -> list[Hash]:
        digest = Hash(SHA3_512, "input", SEED, "digest", 2 * SEED)
        return [digest, *self.key_hash().of_parts(self.rows(digest, encrypts=False))]

    def encaps(self) -> list[Hash]:
        message, key_hash = Hash(SHA3_256, "last", SEED, "input", SEED), self.key_hash()
        key_hash.needs = {key_hash.length: [message]}  # whose step writes past its 32 bytes
        digest = Hash(SHA3_512, "input", 2 * SEED, "digest", 2 * SEED, needs={0: [key_hash]})
        ciphertext = self.ciphertext_hash().of_parts(self.rows(digest, encrypts=True))
        secret = Hash(SHA3_256, "last", 2 * SEED, "digest", SEED, needs={0: ciphertext})
        return [key_hash, message, digest, *ciphertext, secret]

    def decaps(self) -> list[Hash]:
        digest = Hash(SHA3_512, "input", 2 * SEED, "digest", 2 * SEED)
        rest = [one for row in self.rows(digest, encrypts=True).values() for one in row]
        before = [self.ciphertext_hash(), digest, *sorted(rest, key=lambda one: -one.steps)]
        return Hash(SHA3_256, "last", 2 * SEED, "digest", SEED).of_parts({0: before})


BUILT_IN = Set(3, 10, 3)


def files(one: Set = BUILT_IN) -> dict[str, str]:
    operations = {"keygen": one.keygen(), "encaps": one.encaps(), "decaps": one.decaps()}
    return {"akcn-mlwe/simd/schedules.h": schedules_file(__file__, [(vars(one), operations)])}
