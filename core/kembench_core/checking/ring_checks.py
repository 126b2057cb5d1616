"""The checks that a ring passes before its operations are timed. They judge outputs only."""

import hashlib
import random
from collections.abc import Iterator
from functools import partial

import numpy as np

from kembench_core.checking.kem import KemFault, in_turn
from kembench_core.checking.kernels import Kernels
from kembench_core.checking.ring_model import Poly, RingModel
from kembench_core.schemes.catalog import Implementation
from kembench_core.vocabulary.checks import skipped
from kembench_core.vocabulary.primes import root_of_unity
from kembench_core.vocabulary.results import Check

_SEED_BYTES = 32

_Case = tuple[str, list[Poly | bytes], list[Poly | bytes]]
"""A kernel, its operands, and the results that it must give."""


class _RingChecker:
    def __init__(self, kernels: Kernels, implementation: Implementation, seed: int) -> None:
        assert implementation.parameters.ring
        self._kernels = kernels
        self._declared = implementation.kernels.keys()
        self._digest = implementation.parameters.kat and implementation.parameters.kat.sha256
        self._ring = implementation.parameters.ring
        self._model = RingModel(self._ring)
        self._seed = seed

    def roundtrip(self) -> str | Check:
        if not self._declared >= {"ntt", "intt"}:
            return skipped("roundtrip", "It has no transforms.")
        a = self._model.encode(self._model.from_label(f"round trip {self._seed}"))
        if self._run("intt", [self._run("ntt", [a])]) != a:
            raise KemFault("intt does not undo ntt.")
        return "intt undoes ntt on a fresh polynomial."

    def kat(self) -> str:
        if not self._digest:
            raise KemFault("A ring needs the digest of its product, as `kat`.")
        product = self._run("polymul", [self._model.from_label(label) for label in "ab"])
        if (digest := hashlib.sha256(product).hexdigest()) != self._digest:
            raise KemFault(f"The product's SHA-256 is {digest}, not {self._digest}.")
        return f"The product of the known polynomials has the SHA-256 {digest}."

    def arithmetic(self) -> str:
        judged = set()
        for name, operands, results in self._cases():
            if name in self._declared:
                judged.add(name)
                if self._run(name, operands) != self._join(results):
                    raise KemFault(f"The kernel {name} differs from the model.")
        if unknown := self._declared - judged:
            raise KemFault(f"The model has no operation {min(unknown)}.")
        return f"{', '.join(self._declared)}: as the model, on random and extreme operands."

    def _join(self, parts: list[Poly | bytes]) -> bytes:
        return b"".join(p if isinstance(p, bytes) else self._model.encode(p) for p in parts)

    def _run(self, name: str, operands: list[Poly | bytes]) -> bytes:
        data = self._join(operands)
        if self._kernels.input_bytes(name) != len(data):
            raise KemFault(f"The kernel {name} does not take {len(data)} bytes.")
        return self._kernels.run(name, data)

    def _twiddles(self) -> Poly:
        """Find the twiddle factors that the code uses.

        Any root of the right order will do. The transform of X starts with the code's own.
        """
        degree, primes = self._ring.degree, self._ring.moduli
        if "ntt" in self._declared:
            x = self._model.reduce(np.eye(1, degree, 1, dtype=int))
            roots = list(self._model.decode(self._run("ntt", [x]))[:, 0])
        else:
            roots = [root_of_unity(p, 2 * degree) for p in primes]
        if any(pow(r, degree, p) != p - 1 for r, p in zip(roots, primes, strict=True)):
            raise KemFault(f"The kernel ntt does not use a root of order {2 * degree}.")
        return self._model.twiddles(roots)

    def _cases(self) -> Iterator[_Case]:
        model, chance = self._model, random.Random(self._seed)
        p, degree, ntt = model.p, self._ring.degree, partial(model.ntt, twiddles=self._twiddles())
        a, b, c = (model.from_label(f"{label} {self._seed}") for label in "abc")
        highest = model.reduce(np.full(degree, -1))
        edges = np.hstack([p * 0, p * 0 + 1, p // 2, p // 2 + 1, p - 2, p - 1])
        mixed = [edges[:, chance.choices(range(6), k=degree)] for _ in range(3)]

        for x, y, z in ((a, b, c), (highest, highest, highest), mixed):
            x_hat = ntt(x)
            yield "add", [x, y], [(x + y) % p]
            yield "subtract", [x, y], [(x - y) % p]
            yield "multiply", [x, y], [x * y % p]
            yield "multiply_shoup", [x, y], [x * y % p]
            yield "multiply_add", [x, y, z], [(x + y * z) % p]
            yield "shoup", [x], [x * (1 << self._ring.word_bits) // p]
            yield "ntt", [x], [x_hat]
            yield "intt", [x_hat], [x]
            yield "decrypt", [y, z, (x_hat + y * z) % p], [model.parities(x)]
        # The transform is one to one, so it can judge results that the model does not compute.
        if "intt" in self._declared:
            yield "ntt", [self._run("intt", [highest])], [highest]
        product = model.decode(self._run("polymul", [a, mixed[0]]))
        if (product >= p).any() or (ntt(product) != ntt(a) * ntt(mixed[0]) % p).any():
            raise KemFault("The kernel polymul differs from the model.")
        yield "polymul", [highest, highest], [model.reduce(2 * np.arange(1, degree + 1) - degree)]

        seed, message = chance.randbytes(_SEED_BYTES), chance.randbytes(degree // 8)
        u, e1, e2 = (model.noise(seed, nonce) for nonce in range(3))
        yield "uniform", [seed], [model.uniform(seed)]
        yield "noise", [seed], [u]
        if "encrypt" in self._declared:
            u, e1, e2 = map(ntt, (u, 2 * e1, 2 * e2 + model.bits(message)))
            yield "encrypt", [a, b, seed, message], [(a * u + e1) % p, (b * u + e2) % p]


def check_ring(kernels: Kernels, implementation: Implementation, seed: int) -> list[Check]:
    one = _RingChecker(kernels, implementation, seed)
    checks = in_turn({"roundtrip": one.roundtrip, "kat": one.kat, "arithmetic": one.arithmetic})
    return [*checks, skipped("rejection", "A ring is not a KEM.")]
