"""The check `edge-cases`: inputs that random tests rarely reach, with our own code's outputs.

scripts/find_edge_cases.py searches for them, and writes a file for each known set.
"""

import hashlib
import io
from collections import Counter
from functools import cache
from typing import Literal

import numpy as np

from kembench_core.checking.kem import OPERATIONS, Kem, KemFault, RandomBytes, decapsulation
from kembench_core.schemes.catalog import Implementation, edge_case_path, known_set_of, known_sets
from kembench_core.vocabulary.checks import skipped
from kembench_core.vocabulary.manifest import Strict
from kembench_core.vocabulary.results import Check

NAME = "edge-cases"
_RANDOM_BYTES = 1 << 14


class Edit(Strict):
    """Sets `count` little-endian fields of a buffer to `values`, which repeat."""

    buffer: Literal["pk", "sk", "ct"]
    byte: int = 0
    bits: int
    count: int
    values: tuple[int, ...]
    add_modulo: int = 0
    """If it is not 0, the values are added to the fields."""

    def applied(self, data: bytes) -> bytes:
        digits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
        fields = digits[8 * self.byte :][: self.bits * self.count].reshape(-1, self.bits)
        values, places = np.resize(self.values, self.count), np.arange(self.bits)
        if self.add_modulo:
            values = (values + fields @ (1 << places)) % self.add_modulo
        fields[:] = values[:, None] >> places & 1
        return np.packbits(digits, bitorder="little").tobytes()


class Case(Strict):
    """An exchange whose keys and ciphertext are edited between the calls."""

    kind: str
    about: str
    key_bytes: str = ""
    """The first random bytes of key generation, in hex. SHAKE256 of them follows."""
    message_bytes: str = ""
    edits: tuple[Edit, ...] = ()
    digests: tuple[str, ...] = ()
    """Those of each operation's outputs."""

    def edited(self, buffer: str, data: bytes) -> bytes:
        for edit in self.edits:
            data = edit.applied(data) if edit.buffer == buffer else data
        return data

    @property
    def with_a_seed(self) -> tuple[str, ...]:
        """The operations whose outputs stay the same if the secret key is a seed.

        No edit reaches the key that decapsulation expands from it.
        """
        edited = {edit.buffer for edit in self.edits}
        return () if "sk" in edited else ("encaps",) if "pk" in edited else ("encaps", "decaps")

    def outputs(self, kem: Kem) -> list[tuple[bytes, ...]]:
        made_pk, made_sk = kem.keygen(random_from(self.key_bytes, b"key"))
        pk = self.edited("pk", made_pk)
        hashes = (hashlib.sha3_256(key).digest() for key in (made_pk, pk))
        sk = self.edited("sk", made_sk.replace(made_pk, pk).replace(next(hashes), next(hashes)))
        ct, sent = kem.encaps(pk, random_from(self.message_bytes, b"message"))
        _, received = decapsulation(kem, sk, self.edited("ct", ct))
        return [(made_pk, made_sk), (ct, sent), (received,)]

    def digests_of(self, kem: Kem) -> tuple[str, ...]:
        return tuple(hashlib.sha256(b"".join(one)).hexdigest()[:16] for one in self.outputs(kem))


class EdgeCases(Strict):
    ciphertext_fields: tuple[tuple[int, int], ...]
    """How many coefficients of how many bits follow one another in a ciphertext."""
    cases: tuple[Case, ...]


def random_from(start: str, purpose: bytes) -> RandomBytes:
    first = bytes.fromhex(start)
    return io.BytesIO(first + hashlib.shake_256(purpose + first).digest(_RANDOM_BYTES)).read


@cache
def edge_cases_of(set_name: str) -> EdgeCases:
    return EdgeCases.model_validate_json(edge_case_path(known_sets()[set_name]).read_bytes())


def check_edge_cases(kem: Kem, implementation: Implementation) -> Check:
    if not (known := known_set_of(implementation)):
        return skipped(NAME, "kembench has no code of its own for this scheme to compare with.")
    is_seed, faults = bool(implementation.seed_of), []
    cases = [one for one in edge_cases_of(known.set_name).cases if one.with_a_seed or not is_seed]
    for case in cases:
        try:
            pairs = zip(OPERATIONS, case.digests_of(kem), case.digests, strict=True)
        except KemFault as fault:
            return Check(name=NAME, status="failed", detail=f"For {case.about}, {fault}")
        judged = case.with_a_seed if is_seed else OPERATIONS
        if wrong := next((name for name, own, ours in pairs if own != ours and name in judged), ""):
            faults.append(f"{wrong} for {case.about}")
    if faults:
        detail = f"{len(faults)} of {len(cases)} cases differ from {known.name}: "
        return Check(name=NAME, status="failed", detail=f"{detail}{'; '.join(faults[:6])}.")
    kinds = ", ".join(f"{n} {kind}" for kind, n in Counter(case.kind for case in cases).items())
    detail = f"All {len(cases)} cases give the outputs of {known.name} ({kinds})."
    return Check(name=NAME, status="passed", detail=detail)
