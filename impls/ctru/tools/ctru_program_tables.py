"""CTRU-768 and CNTR-768, as programs for the KEM core.

A polynomial is six vectors, and in residue form position j of vector t is coefficient t of block j.
So one instruction makes the same step of a block's product or inverse in all 128 blocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import ring
from kem_assembler import SHA3_512, SHAKE256, SPONGE, WORD, Operation, Span, program_files
from vector_assembler import LENGTH, Arithmetic, Constants, Modulus, Vector

Poly = list[Vector]

N, DEGREE, Q2, CIPHERTEXT_BITS = 768, 6, 1024, 10
SEED, IDENTIFIER, MESSAGE, PACKED_F, PUBLIC_KEY, CIPHERTEXT = 32, 33, 48, 384, 1152, 960
LATENCY = 13
EARLY_BYTES = 320
"""Those of the public key that encapsulation takes while it hashes its seed."""


def _modulus(code: int, prime: ring.Prime) -> Modulus:
    """The root of the tree splits by z - 1/2, once half of the upper part is in the lower."""
    splits = [0, prime.roots[2] - pow(2, -1, prime.p), *prime.roots[4::2]]
    return Modulus(code, prime.p, (prime.p // LENGTH) ** 2, splits)


_SECOND_PRIME = ring.Prime("prime_2689", 2689, pow(19, 7, 2689))  # 19 generates the whole group
Q, P, POWER_OF_TWO = _modulus(3, ring.Q), _modulus(1, _SECOND_PRIME), Modulus(0, Q2, 1)
GAMMAS = {Q.p: ring.Q.gammas, P.p: _SECOND_PRIME.gammas}


@dataclass
class Program:
    eta: int
    is_cntr: bool
    constants: Constants
    op: Operation = field(init=False)

    def __post_init__(self) -> None:
        self.unit = Arithmetic(self.constants, Q, LATENCY)
        self.op = Operation(self.unit, vectors=DEGREE, memory_words=512)
        self.noise_bytes = N * self.eta // 4

    def keygen(self) -> Operation:
        op, multiply = self.op, self.unit.multiply
        packed_f, pk, z, seed, singular = op.reserve(PACKED_F, PUBLIC_KEY, SEED, SEED, N // 8)
        op.draw(seed)
        op.hash(SHAKE256, seed, length=2 * self.noise_bytes)
        half_f, g = self._noise(), self._noise()

        # With every value divided by the reducer's factor, products keep that form.
        form = Q.over(Q.factor)
        f = self._transformed(half_f, 2 * form)
        f[0] = multiply(form, u=f[0])
        with self.unit.deferred():
            g = self._transformed(g, ring.R)
        inverse, is_singular = self._inverse(f)
        op.store(is_singular, singular, 1, "Reduce", "RaiseRejected")
        op.retry_if_rejected()
        op.draw(z)
        op.store(self._packed_key(half_f), packed_f, 4, "Reduce")
        op.store(self._product(self._factors(inverse), g, outbox=True), pk, 12, "Reduce")
        op.send(pk)
        op.finish(packed_f + pk + z)
        return op

    def encaps(self) -> Operation:
        op = self.op
        pk, seed, ct, key, rho = op.reserve(PUBLIC_KEY, SEED, CIPHERTEXT, SEED, SEED)
        op.draw(seed)
        op.hash(SHAKE256, seed, length=MESSAGE)
        op.receive(pk[:EARLY_BYTES])
        identified = self._identified(pk, MESSAGE)
        op.copy(SPONGE, identified[IDENTIFIER:])
        r = self._coins(identified, key + rho)
        op.receive(pk[EARLY_BYTES:])
        self._encrypt(self._public_key(pk), identified, r, ct, "NoFlag")
        # The memory can be erased only behind the output, so that starts as early as it can.
        for part in (ct[:64], ct[64:192], ct[192:448]):
            op.send(part)
        op.finish(ct[448:] + key)
        return op

    def decaps(self) -> Operation:
        op = self.op
        packed_f, pk, z, ct = op.reserve(PACKED_F, PUBLIC_KEY, SEED, CIPHERTEXT)
        key, rho, other_key = op.reserve(SEED, SEED, SEED)
        op.receive(packed_f + pk + z + ct)
        f = op.load(packed_f, 4, "Unoffset")
        v = self._exact_product(op.load(ct, CIPHERTEXT_BITS, "Lift"), f)

        rejected = self._identified(pk, SEED + CIPHERTEXT)
        op.copy(z + ct, rejected[IDENTIFIER:])
        op.hash(SHA3_512, rejected, length=SEED)
        op.copy(SPONGE, other_key)
        identified, h = self._identified(pk, MESSAGE), self._public_key(pk)

        op.store(v, identified[IDENTIFIER:], 1, "Decode")
        r = self._coins(identified, key + rho)
        op.copy(key, other_key)
        self._encrypt(h, identified, r, ct, "RaiseRejected")
        op.copy(other_key, key, "OnlyIfRejected")
        op.finish(key)
        return op

    def _identified(self, pk: Span, length: int) -> Span:
        """Give the input of a hash that starts with ID(pk), with room for this many more bytes."""
        (span,) = self.op.reserve(IDENTIFIER + length)
        self.op.copy(pk, span[:IDENTIFIER])
        return span

    def _public_key(self, pk: Span) -> Poly:
        return self._factors(self.op.load(pk, 12, "Residue"))

    def _coins(self, identified: Span, digest: Span) -> Poly:
        """Hash the message into `digest`, and give the transform of the r that follows from it."""
        op, block = self.op, SHA3_512[0] * WORD
        op.hash(SHA3_512, identified[:block], identified[block:], length=2 * SEED)
        op.copy(SPONGE, digest)
        op.hash(SHAKE256, digest[SEED:], length=self.noise_bytes * (1 if self.is_cntr else 2))
        return self._transformed(self._noise(), Q2 * Q.over(ring.R * LENGTH * Q.factor))

    def _encrypt(self, h: Poly, identified: Span, r: Poly, ct: Span, flag: str) -> None:
        """XOR the message's ciphertext into `ct`."""
        op, multiply = self.op, self.unit.multiply
        # The message is one byte past the start of a word, and can only be loaded from a start.
        _, last_of_id, m, rest = op.reserve(WORD - 1, 1, MESSAGE, WORD - 1)
        op.copy(identified[IDENTIFIER - 1 :], last_of_id + m + rest)
        w = op.load(m, 1, "Encode")
        sigma = self._product(h, r)
        if self.is_cntr:  # the message is added after the rounding, as a top bit
            op.store(self._scaled(w, Q2 // 2, outbox=True), ct, CIPHERTEXT_BITS, "Reduce")
        self._invert_transform(sigma)
        if self.is_cntr:
            sigma = self._scaled(sigma, 1, outbox=True)
        else:
            sigma = [multiply(Q2, *pair) for pair in zip(self._noise(), sigma, strict=True)]
            sigma = [multiply(Q2 // 2, *pair, outbox=True) for pair in zip(w, sigma, strict=True)]
        op.store(sigma, ct, CIPHERTEXT_BITS, "Compress", flag)

    def _exact_product(self, lifted: Poly, f: Poly) -> Poly:
        """Give c f modulo 1024, from q c modulo 1024.

        With f = 2 f' + 1, the product x = lifted f is at most 512 (6 * 1152 + 1) in size. So if a
        is any coefficient that equals x modulo q, then x = a + q t with |t| <= 1024. The reducer's
        t modulo p is at most 1591 in size, as its constant is 875, so it is that very t.
        """
        unit, residues = self.unit, []
        for unit.modulus in (Q, P):
            factors = self._factors(self._transformed(f, 1))
            c = self._transformed(lifted, unit.modulus.over(LENGTH * unit.modulus.factor))
            residues.append(self._product(factors, c))
            self._invert_transform(residues[-1])
        a, over_q = residues[0], P.over(Q.p)
        pairs = zip(*residues, strict=True)
        t = [unit.multiply(over_q, *pair, subtract=True, of_difference=True) for pair in pairs]

        unit.modulus, over_q = POWER_OF_TWO, POWER_OF_TWO.over(Q.p)
        v = [unit.multiply(over_q, *pair, outbox=True) for pair in zip(a, t, strict=True)]
        unit.modulus = Q
        return v

    def _packed_key(self, half_f: Poly) -> Poly:
        """Give F = 2 eta + 1 - f, where f is twice `half_f`, and one more in the constant term."""
        multiply, offset = self.unit.multiply, 2 * self.eta + 1
        first = multiply([offset - (at == 0) for at in range(LENGTH)])
        pairs = zip(half_f, [first, *[multiply(offset)] * (DEGREE - 1)], strict=True)
        return [multiply(-2, *pair, outbox=True) for pair in pairs]

    def _inverse(self, f: Poly) -> tuple[Poly, Poly]:
        """Invert every block by its norms. Also give a polynomial that is 0 if that worked."""
        multiply, even, odd = self.unit.multiply, self._factors(f[::2]), self._factors(f[1::2])

        # With y = x^2, f(x) f(-x) = even^2 - y odd^2, which lies modulo y^3 - gamma.
        # Among the factors, even[2:] is the even part itself, and odd[1:4] is y times the odd part.
        n0, n1, n2 = self._product(odd, odd[1:4], self._product(even, even[2:]), subtract=True)

        # Its adjugate, and the number that the two multiply to
        w1, w2 = (multiply(GAMMAS[Q.p], one) for one in (n1, n2))
        first = [multiply(n0, n0), multiply(w2, n2), multiply(n1, n1)]
        adjugate = [
            multiply(*operands, subtract=True)
            for operands in zip((w1, n0, n0), (n2, n1, n2), first, strict=True)
        ]
        norm = multiply(w1, adjugate[2], multiply(w2, adjugate[1], multiply(n0, adjugate[0])))

        power = norm
        for bit in f"{Q.p - 2:b}"[1:]:
            power = multiply(power, power)
            power = multiply(power, norm) if bit == "1" else power
        one = multiply(-Q.factor, multiply(power, norm))
        is_singular = [multiply(1, u=one, outbox=True) for _ in range(DEGREE)]

        over_norm = [multiply(power, vector) for vector in adjugate]
        halves = self._product(even, over_norm), self._product(odd, over_norm, subtract=True)
        return [halves[t % 2][t // 2] for t in range(DEGREE)], is_singular

    def _factors(self, a: Sequence[Vector]) -> Poly:
        """Prepare a for `_product`: gamma times all its vectors but the first, and then its own."""
        wrapped = [self.unit.multiply(GAMMAS[self.unit.modulus.p], one) for one in a[1:]]
        return wrapped + [one if one.is_factor else self.unit.multiply(1, one) for one in a]

    def _product(
        self,
        factors: Sequence[Vector],
        b: Sequence[Vector],
        start: Sequence[Vector] = (),
        *,
        subtract: bool = False,
        outbox: bool = False,
    ) -> Poly:
        """Add a b, times the reducer's factor, to `start`, in blocks modulo x^len(b) - gamma."""
        multiply, size = self.unit.multiply, len(b)
        sums = dict(enumerate(start))
        for first in range(0, size, 3):  # enough sums to fill the pipeline, and few registers
            for j, t in product(range(size), range(first, first + 3)):
                factor, leaves = factors[size - 1 + t - j], outbox and j == size - 1
                sums[t] = multiply(factor, b[j], sums.get(t), subtract=subtract, outbox=leaves)
        return list(sums.values())

    def _noise(self) -> Poly:
        return self.op.load(SPONGE, 2 * self.eta, "Noise")

    def _scaled(self, poly: Poly, scale: int, *, outbox: bool = False) -> Poly:
        return [self.unit.multiply(scale, vector, outbox=outbox) for vector in poly]

    def _transformed(self, loaded: Poly, scale: int) -> Poly:
        return self.unit.forward(loaded, scale, add_upper=self.unit.modulus.over(2))

    def _invert_transform(self, poly: Poly) -> None:
        """Undo `_transformed`, but for a factor of 128."""
        self.unit.inverse(poly)
        self.unit.in_place("AddUpper", poly, [-self.unit.modulus.over(2)])


def files() -> dict[str, str]:
    found: dict[str, str] = {}
    for name, eta in (("ctru", 2), ("cntr", 3)):
        constants = Constants()
        writers = (Program.keygen, Program.encaps, Program.decaps)
        operations = [write(Program(eta, name == "cntr", constants)) for write in writers]
        found |= program_files(__file__, f"ctru/rtl/programs/{name}", operations)
    return found
