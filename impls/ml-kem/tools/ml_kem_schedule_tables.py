"""The hashes of each operation of ML-KEM, for simd/workspace.h."""

from collections.abc import Sequence
from dataclasses import dataclass

from schedule import SEED, SHA3_256, SHA3_512, SHAKE256, Hash, entries, noises, schedules_file

ROW = 384
ENTRY_BYTES = 3 * 168


@dataclass(frozen=True)
class Set:
    k: int
    eta1: int
    eta2: int
    du: int
    dv: int

    def digest(self, length: int, tail: bytes = b"", after: Sequence[Hash] = ()) -> Hash:
        return Hash(SHA3_512, "op.input", length, "op.digest", 2 * SEED, tail, {0: after})

    def key_hash(self, source: str = "op.long_input", target: str = f"op.input[{SEED}]") -> Hash:
        return Hash(SHA3_256, source, self.k * ROW + SEED, target, SEED)

    def matrix_of(self, ek: str) -> list[Hash]:
        return entries(f"{ek}[{self.k * ROW}]", self.k, ENTRY_BYTES, transposed=True)

    def encryption(self, after: Sequence[Hash] = ()) -> list[Hash]:
        digest = self.digest(2 * SEED, after=after)
        lengths = [64 * self.eta1] * self.k + [64 * self.eta2] * (self.k + 1)
        return [digest, *noises("op.noise", digest, lengths)]

    def keygen(self) -> list[Hash]:
        k, digest = self.k, self.digest(SEED, bytes([self.k]))
        noise = noises("op.noise", digest, [64 * self.eta1] * 2 * k)
        matrix = entries("op.digest", k, ENTRY_BYTES, transposed=False, after=[digest])
        rows = [[*matrix[k * i : k * (i + 1)], noise[k + i]] for i in range(k)]
        rows[0] += noise[:k]
        return [digest, *self.key_hash().of_parts({ROW * i: row for i, row in enumerate(rows)})]

    def operations(self) -> dict[str, list[Hash]]:
        """Of the hashes that can start, the earlier in its list goes first."""
        length = SEED + 32 * (self.k * self.du + self.dv)
        rejection = Hash(SHAKE256, "op.long_input", length, "op.rejection", SEED)
        key_hash, matrix = self.key_hash(), self.matrix_of("op.long_input")
        digest, *noise = self.encryption()
        late_digest, *late_noise = self.encryption(after=[key_hash])
        checked = [self.key_hash("ek", "key_hash"), rejection, *self.matrix_of("ek")]
        return {
            "keygen": self.keygen(),
            "encaps": [key_hash, late_digest, *matrix, *late_noise],
            "decaps": [digest, *checked, *noise],
            "prepare": [key_hash, *matrix],
            "encaps_prepared": [digest, *noise],
            "decaps_prepared": [rejection, digest, *noise],
        }


STANDARD = (Set(2, 3, 2, 10, 4), Set(3, 2, 2, 10, 4), Set(4, 2, 2, 11, 5))


def files(sets: Sequence[Set] = STANDARD) -> dict[str, str]:
    text = schedules_file(__file__, [(vars(one), one.operations()) for one in sets])
    return {"ml-kem/simd/schedules.h": text}
