"""The algorithms of FIPS 203, as programs for the KEM core.

A polynomial is two vectors: its even and its odd coefficients. The sponge sets the pace, so the
hashes are ordered to keep it busy, and to leave little arithmetic after the last of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kem_assembler import (
    SHA3_256,
    SHA3_512,
    SHAKE128,
    SHAKE256,
    SPONGE,
    WORD,
    Operation,
    Span,
    program_files,
)
from vector_assembler import LENGTH, Arithmetic, Constants, Modulus, Vector

Poly = list[Vector]
Factor = tuple[Poly, Vector]
"""A polynomial that `_dot` can multiply by, with its odd half times gamma."""

SEED, POLY = 32, 384
_EXPONENTS = [int(f"{node:07b}"[::-1], 2) for node in range(LENGTH)]
Q = Modulus(code=0, p=3329, factor=169, splits=[pow(17, power, 3329) for power in _EXPONENTS])
GAMMAS = [pow(17, 2 * power + 1, Q.p) for power in _EXPONENTS]
LATENCY = 11


@dataclass(frozen=True)
class Level:
    k: int
    eta1: int
    du: int
    dv: int


LEVELS = (Level(2, 3, 10, 4), Level(3, 2, 10, 4), Level(4, 2, 11, 5))
ETA2 = 2


@dataclass
class Program:
    level: Level
    constants: Constants
    op: Operation = field(init=False)

    def __post_init__(self) -> None:
        self.unit = Arithmetic(self.constants, Q, LATENCY)
        self.op = Operation(self.unit, vectors=2, memory_words=1024 if self.level.k == 4 else 512)
        self.vector_bytes = self.level.k * POLY
        self.ciphertext_bytes = 32 * (self.level.k * self.level.du + self.level.dv)

    def keygen(self) -> Operation:
        op, level = self.op, self.level
        s_out, t_out, rho, sigma, d, z = op.reserve(*[self.vector_bytes] * 2, *[SEED] * 4)
        op.draw(d + z)
        op.hash(SHA3_512, d, suffix=bytes([level.k]), length=2 * SEED)
        op.copy(SPONGE, rho + sigma)

        noise = [self._noise(sigma, nonce, level.eta1) for nonce in range(level.k)]
        s = []
        for poly, target in zip(self._transformed(noise, 1), s_out.split(level.k), strict=True):
            op.store(self._scaled(poly, 1, outbox=True), target, 12, "Reduce")
            s.append(self._factor(poly, Q.over(Q.factor)))
        for i, target in enumerate(t_out.split(level.k)):
            error = self.unit.forward(self._noise(sigma, level.k + i, level.eta1), 1)
            row = self._row(rho, i, transposed=False)
            op.store(self._dot(row, s, error, outbox=True), target, 12, "Reduce")

        op.hash(SHA3_256, t_out[:-POLY], t_out[-POLY:] + rho, length=SEED)
        for part in (t_out[:-POLY], t_out[-POLY:] + rho, s_out + t_out + rho):
            op.send(part)
        op.send(SPONGE, SEED)
        op.finish(z)
        return op

    def encaps(self) -> Operation:
        op = self.op
        ek, m, h = op.reserve(self.vector_bytes + SEED, SEED, SEED)
        ct, key, r = op.reserve(self.ciphertext_bytes, SEED, SEED)
        op.receive(ek)
        op.draw(m)
        op.hash(SHA3_256, *_arriving(ek), length=SEED)
        t, message = self._vector(ek[:-SEED], "Checked"), op.load(m, 1, "Plain")
        op.copy(SPONGE, h)
        op.hash(SHA3_512, m + h, length=2 * SEED)
        op.copy(SPONGE, key + r)
        self._encrypt(t, ek[-SEED:], message, r, ct, "NoFlag")
        early = 32 * self.level.du * (self.level.k - 1)
        op.send(ct[:early])
        op.finish(ct[early:] + key)
        return op

    def decaps(self) -> Operation:
        op, level = self.op, self.level
        sizes = (self.vector_bytes, self.vector_bytes + SEED, SEED, SEED, self.ciphertext_bytes)
        dk, ek, h, z, ct = op.reserve(*sizes)
        m, key, r, other_key = op.reserve(*[SEED] * 4)
        op.receive(dk + ek + h + z + ct)
        op.hash(SHAKE256, *_arriving(z + ct), length=SEED)

        s = [self._factor(poly, 1) for poly in self._vector(dk, "Residue")]
        u_parts, v_part = self._ciphertext_parts(ct)
        u = [op.load(part, level.du, "Lift") for part in u_parts]
        product = self._dot(self._transformed(u, Q.over(-LENGTH * Q.factor << level.du)), s)
        v = self._scaled(op.load(v_part, level.dv, "Lift"), -2 * Q.over(1 << level.dv))
        self.unit.inverse(product)
        w = [self.unit.multiply(-2, *pair, outbox=True) for pair in zip(product, v, strict=True)]
        t = self._vector(ek[:-SEED], "Residue")
        op.copy(SPONGE, other_key)
        first_row = self._row(ek[-SEED:], 0)
        op.store(w, m, 1, "Compress")

        op.hash(SHA3_512, m, h, length=2 * SEED)
        op.copy(SPONGE, key + r)
        op.copy(key, other_key)
        self._encrypt(t, ek[-SEED:], op.load(m, 1, "Plain"), r, ct, "RaiseRejected", first_row)
        op.hash(SHA3_256, ek, length=SEED)
        op.copy(other_key, key, "OnlyIfRejected")
        op.copy(SPONGE, h, "RaiseRefused")
        op.finish(key)
        return op

    def _vector(self, packed: Span, convert: str) -> list[Poly]:
        return [self.op.load(part, 12, convert) for part in packed.split(self.level.k)]

    def _ciphertext_parts(self, ct: Span) -> tuple[list[Span], Span]:
        return ct[: -32 * self.level.dv].split(self.level.k), ct[-32 * self.level.dv :]

    def _encrypt(
        self,
        t: list[Poly],
        rho: Span,
        message: Poly,
        r: Span,
        ct: Span,
        flag: str,
        first_row: Sequence[Poly] = (),
    ) -> None:
        """XOR the ciphertext into `ct`. The matrix's first row may have been sampled already."""
        op, level, multiply = self.op, self.level, self.unit.multiply
        u_parts, v_part = self._ciphertext_parts(ct)
        v = self._scaled(message, 1 << level.dv - 1)
        noise = [self._noise(r, nonce, level.eta1) for nonce in range(level.k)]
        scale = Q.over(LENGTH * Q.factor) << level.du
        y = [self._factor(poly, scale) for poly in self._transformed(noise, 1)]

        pairs = zip(self._noise(r, 2 * level.k, ETA2), v, strict=True)
        v = [multiply(1 << level.dv, *pair) for pair in pairs]
        v_product = self._dot(t, y)
        for i, part in enumerate(u_parts):
            # The error is hashed behind the inverse NTT. With k = 2 the butterflies would then set
            # the pace, and the time would not follow the matrix as that of key generation does.
            error = self._noise(r, level.k + i, ETA2) if level.k == 2 else None
            product = self._dot(first_row if first_row and not i else self._row(rho, i), y)
            self.unit.inverse(product if i else product + v_product)
            if not i:
                pairs, scale = zip(v_product, v, strict=True), Q.over(1 << level.du - level.dv)
                v = [multiply(scale, *pair, outbox=True) for pair in pairs]
                op.store(v, v_part, level.dv, "Compress", flag)
            pairs = zip(error or self._noise(r, level.k + i, ETA2), product, strict=True)
            u = [multiply(1 << level.du, *pair, outbox=True) for pair in pairs]
            op.store(u, part, level.du, "Compress", flag)

    def _noise(self, seed: Span, nonce: int, eta: int) -> Poly:
        self.op.hash(SHAKE256, seed, suffix=bytes([nonce]), length=64 * eta)
        return self.op.load(SPONGE, 2 * eta, "Noise")

    def _row(self, rho: Span, i: int, *, transposed: bool = True) -> list[Poly]:
        row = []
        for j in range(self.level.k):
            self.op.hash(SHAKE128, rho, suffix=bytes([i, j] if transposed else [j, i]))
            row.append(self.op.load(SPONGE, 12, "Uniform"))
        return row

    def _scaled(self, poly: Poly, scale: int, *, outbox: bool = False) -> Poly:
        return [self.unit.multiply(scale, half, outbox=outbox) for half in poly]

    def _transformed(self, loaded: list[Poly], scale: int) -> list[Poly]:
        """Transform the first alone, since it arrives first. The rest fill each other's pauses."""
        first = self.unit.forward(loaded[0], scale)
        rest = self.unit.forward([half for poly in loaded[1:] for half in poly], scale)
        return [first, *(rest[at : at + 2] for at in range(0, len(rest), 2))]

    def _factor(self, poly: Poly, scale: int) -> Factor:
        wrapped = [scale * gamma for gamma in GAMMAS]
        return self._scaled(poly, scale), self.unit.multiply(wrapped, poly[1])

    def _dot(
        self,
        row: Sequence[Poly],
        factors: Sequence[Factor],
        start: Sequence[Vector | None] = (None, None),
        *,
        outbox: bool = False,
    ) -> Poly:
        """Add the pairwise products, each times the reducer's factor, to `start`."""
        multiply, (even, odd) = self.unit.multiply, start
        for (a0, a1), ((b0, b1), wrapped) in zip(row, factors, strict=True):
            leaves = outbox and a0 is row[-1][0]
            even, odd = multiply(b0, a0, even), multiply(b1, a0, odd)
            even = multiply(wrapped, a1, even, outbox=leaves)
            odd = multiply(b0, a1, odd, outbox=leaves)
        assert even and odd
        return [even, odd]


def _arriving(span: Span) -> tuple[Span, ...]:
    """Cut a hash's input, so that the hash can start on it while the rest is being received."""
    block = SHA3_256[0] * WORD
    return span[:block], span[block : 3 * block], span[3 * block :]


def files() -> dict[str, str]:
    found: dict[str, str] = {}
    for level in LEVELS:
        constants = Constants()
        writers = (Program.keygen, Program.encaps, Program.decaps)
        operations = [write(Program(level, constants)) for write in writers]
        found |= program_files(__file__, f"ml-kem/rtl/programs/k{level.k}", operations)
    return found
