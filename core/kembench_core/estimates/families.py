"""Each family's parameters, and the sizes, lattice problems and errors that follow from them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from kembench_core.errors import InputError, unknown_name
from kembench_core.estimates.failure import Failure, Progress, convolved
from kembench_core.estimates.laws import Coins, Integers, Law, Sum
from kembench_core.estimates.primal import block_size
from kembench_core.estimates.tilted import Product, sampled
from kembench_core.vocabulary.manifest import Sizes, Strict

N = 256
"""The degree of a module scheme's polynomials."""
SEED_BYTES = 32
_INDEPENDENT = (
    "The values that are rounded count as uniform and independent.",
    "The message's 256 bits count as failing independently.",
)


def _parameter(meaning: str, least: int, most: int) -> Any:
    return Field(description=meaning, json_schema_extra={"least": least, "most": most})


def _require(condition: bool, cause: str) -> None:
    if not condition:
        raise InputError(cause)


class Scheme(Strict, ABC):
    """One set of a family. Its fields are the parameters that a designer can change.

    Its secret key is its secret, the public key, a module scheme's hash of that, and a seed.
    """

    prefix: ClassVar[str]
    """A parameter's macro in the C code is this, and its name in capitals."""
    is_sampled: ClassVar[bool] = False
    """Its failure rate comes from random samples, and takes seconds."""
    most_sets: ClassVar[int] = 1000
    """In one sweep."""
    is_module: ClassVar[bool] = True
    assumptions: ClassVar[tuple[str, ...]]

    @classmethod
    def parameters(cls) -> dict[str, dict[str, Any]]:
        """Give each one's `description`, and its `least` and `most` values."""
        return dict(cls.model_json_schema()["properties"])

    @classmethod
    def from_defines(cls, defines: Mapping[str, int | str]) -> Self:
        names = {name: cls.prefix + name.upper() for name in cls.model_fields}
        stated = {name: int(defines[macro]) for name, macro in names.items() if macro in defines}
        return cls(**cls._implied(**stated) | stated)

    @staticmethod
    def _implied(*_: Any, **stated: Any) -> dict[str, int]:
        """Give the values that the family's params.h takes for macros that are not defined."""
        return {}

    @property
    def defines(self) -> dict[str, int]:
        return {self.prefix + name.upper(): value for name, value in self}

    def changed(self, changes: Mapping[str, int]) -> Self:
        """Give the set with other values. Refuse values that make no scheme, with the cause."""
        parameters = self.parameters()
        for name, value in changes.items():
            if name not in parameters:
                raise unknown_name("parameter", name, parameters)
            least, most = parameters[name]["least"], parameters[name]["most"]
            _require(least <= value <= most, f"{name} must be from {least} to {most}.")
        made = self.model_copy(update=changes)
        made._check()
        return made

    @property
    def sizes(self) -> Sizes:
        n, *widths = self._widths()
        secret, key, ciphertext = (n // 8 * bits for bits in widths)
        seed = SEED_BYTES if self.is_module else 0
        return Sizes(
            public_key=key + seed,
            secret_key=secret + key + 2 * seed + SEED_BYTES,
            ciphertext=ciphertext,
            shared_secret=SEED_BYTES,
        )

    @property
    def public_in_secret_key(self) -> tuple[int, int]:
        n, secret, _, _ = self._widths()
        return n // 8 * secret, self.sizes.secret_key - SEED_BYTES

    @abstractmethod
    def _check(self) -> None: ...

    @abstractmethod
    def _widths(self) -> tuple[int, int, int, int]:
        """Give a degree, and the bits of the secret, the key and the ciphertext for each place."""

    @abstractmethod
    def block_sizes(self) -> tuple[int, int]:
        """Give those that break the key, and a ciphertext."""

    @abstractmethod
    def failure(self, seed: int, progress: Progress) -> Failure: ...


def _check_modulus(q: int, order: int, **widths: int) -> None:
    is_prime = all(q % divisor for divisor in range(2, math.isqrt(q) + 1))
    _require(is_prime, f"q = {q} is not prime.")
    _require(q % order == 1, f"q = {q} has no NTT: it must be 1 modulo {order}, as 7681 is.")
    most = q.bit_length()
    for name, bits in widths.items():
        _require(bits <= most, f"{name} = {bits} keeps more bits than the {most} that q = {q} has.")


def _rounding(q: int, bits: int, offset: int = 0, *, nearest: bool = True) -> Integers:
    """Give what each residue gains when `offset` is added and the sum is cut to `bits` and back."""
    x = np.arange(q)
    if bits >= q.bit_length():  # all of q's bits lose nothing
        return np.full(q, offset)
    compressed: Integers = (((x + offset) % q << bits) + q // 2) // q
    return ((compressed * q + (1 << (bits - 1 if nearest else bits))) >> bits) - x


def _hinted(noise: Sum, q: int, bits: int) -> Failure:
    received = [_rounding(q, bits, offset) for offset in (0, (q + 1) // 2)]
    return convolved(noise, q, range(q // 4 + 1, 3 * q // 4 + 1), received)


class MlKem(Scheme):
    prefix = "MLKEM_"
    assumptions = (*_INDEPENDENT, "The ciphertext's rounding counts as noise against an attack.")

    k: int = _parameter("The rank of the module", 1, 8)
    q: int = _parameter("The modulus, a prime that is 1 modulo 256", 257, 65537)
    eta1: int = _parameter("The width of the secrets and of the key's noise", 1, 16)
    eta2: int = _parameter("The width of the ciphertext's noise", 1, 16)
    du: int = _parameter("The bits kept of each coefficient of u", 1, 17)
    dv: int = _parameter("The bits kept of each coefficient of v", 1, 17)

    @staticmethod
    def _implied(k: int) -> dict[str, int]:
        return {"q": 3329, "eta1": 2 + (k == 2), "eta2": 2, "du": 10 + (k == 4), "dv": 4 + (k == 4)}

    def _check(self) -> None:
        _check_modulus(self.q, N, du=self.du, dv=self.dv)

    def _widths(self) -> tuple[int, int, int, int]:
        whole = self.k * self.q.bit_length()
        return N, whole, whole, self.k * self.du + self.dv

    def block_sizes(self) -> tuple[int, int]:
        size, secret = self.k * N, self.eta1 / 2
        noise = self.eta2 / 2 + Law.of(_rounding(self.q, self.du)).variance
        return block_size(size, self.q, secret, secret), block_size(size, self.q, secret, noise)

    def failure(self, seed: int, progress: Progress) -> Failure:
        secret, noise, size = Law.binomial(self.eta1), Law.binomial(self.eta2), self.k * N
        in_u = noise + Law.of(_rounding(self.q, self.du))
        terms = [(secret * secret, size), (secret * in_u, size), (noise, 1)]
        return _hinted(terms, self.q, self.dv)


class Akcn(Scheme):
    prefix = "AKCN_"
    assumptions = (
        *_INDEPENDENT,
        "As in the paper, rounding is not counted as noise against an attack, which errs low.",
    )

    k: int = _parameter("The rank of the module", 1, 8)
    q: int = _parameter("The modulus, a prime that is 1 modulo 512", 7681, 65537)
    eta: int = _parameter("The width of the secrets and of all noise", 1, 16)
    dt: int = _parameter("The bits kept of the public key; by default as many as of u", 1, 17)
    du: int = _parameter("The bits kept of each coefficient of u", 1, 17)
    dv: int = _parameter("The bits of each hint", 1, 17)
    nearest: int = _parameter("1 expands as the paper does, and 0 as the reference program", 0, 1)

    @staticmethod
    def _implied() -> dict[str, int]:
        return {"k": 3, "q": 7681, "eta": 2, "dt": 10, "du": 10, "dv": 3, "nearest": 0}

    def changed(self, changes: Mapping[str, int]) -> Self:
        return super().changed({**changes, "dt": changes.get("dt", changes.get("du", self.dt))})

    def _check(self) -> None:
        _check_modulus(self.q, 2 * N, du=self.du, dt=self.dt, dv=self.dv)

    def _widths(self) -> tuple[int, int, int, int]:
        return N, self.k * self.q.bit_length(), self.k * self.dt, self.k * self.du + self.dv

    def block_sizes(self) -> tuple[int, int]:
        return 2 * (block_size(self.k * N, self.q, self.eta / 2, self.eta / 2),)

    def failure(self, seed: int, progress: Progress) -> Failure:
        noise = Law.binomial(self.eta)
        roundings = (_rounding(self.q, d, nearest=bool(self.nearest)) for d in (self.dt, self.du))
        terms = [(noise * (noise + Law.of(rounding)), self.k * N) for rounding in roundings]
        return _hinted([*terms, (noise, 1)], self.q, self.dv)


class Saber(Scheme):
    prefix = "SABER_"
    assumptions = (*_INDEPENDENT, "Rounding counts as uniform noise against an attack.")

    l: int = _parameter("The rank of the module", 1, 8)  # noqa: E741
    mu: int = _parameter("The coins of a secret coefficient, an even number", 2, 32)
    eq: int = _parameter("The bits of the modulus q", 4, 16)
    ep: int = _parameter("The bits kept of the public key and of u", 3, 15)
    et: int = _parameter("The bits kept of each coefficient of v", 1, 14)

    @staticmethod
    def _implied(l: int) -> dict[str, int]:  # noqa: E741
        return {"mu": 14 - 2 * l, "eq": 13, "ep": 10, "et": 6 if l == 4 else l + 1}

    def _check(self) -> None:
        _require(self.mu % 2 == 0, f"mu = {self.mu} is odd, so the secret would not be centred.")
        _require(self.ep < self.eq, "ep must be below eq, since rounding is Saber's only noise.")
        _require(self.et < self.ep, "et must be below ep, since v is cut from ep bits.")
        _require(self.eq - self.ep <= 8, "eq can be at most 8 above ep.")

    def _widths(self) -> tuple[int, int, int, int]:
        return N, self.l * self.eq, self.l * self.ep, self.l * self.ep + self.et

    @property
    def _noise(self) -> Law:
        half = 1 << self.eq - self.ep - 1
        return Law.of(np.arange(-half, half))

    def block_sizes(self) -> tuple[int, int]:
        return 2 * (block_size(self.l * N, 1 << self.eq, self.mu / 4, self._noise.variance),)

    def failure(self, seed: int, progress: Progress) -> Failure:
        p, cut, step = 1 << self.ep, 1 << self.ep - self.et, 1 << self.eq - self.ep
        zero = np.arange(cut) + p // 4 - cut // 2
        noise = [(Law.binomial(self.mu // 2) * self._noise, 2 * self.l * N)]
        return convolved(noise, p, range(p // 2, p), [zero, zero + p // 2], step)


class Ctru(Scheme):
    prefix, is_sampled, most_sets, is_module = "CTRU_", True, 32, False
    assumptions = (
        "The values that are rounded count as uniform and independent, and so do the codewords' "
        "bits.",
        "A block fails when its error passes one of the 224 faces that border another codeword.",
        "The attack on a ciphertext counts rounding as noise, and finds the codewords too.",
    )
    q: ClassVar[int] = 3457

    n: int = _parameter("The degree of the ring, such as 512, 576 or 768", 256, 2048)
    eta: int = _parameter("The width of the secrets and of all noise", 1, 16)
    q2: int = _parameter("The ciphertext's modulus, a power of two", 16, 2048)

    def _check(self) -> None:
        _require(self.n % 16 == 0, f"n = {self.n} is no multiple of 16, which a byte of m needs.")
        reducible = f"n = {self.n} has a prime factor above 3, so x^n - x^(n/2) + 1 is reducible."
        _require(6**11 % self.n == 0, reducible)
        _require(self.q2.bit_count() == 1, f"q2 = {self.q2} is not a power of two.")

    def _widths(self) -> tuple[int, int, int, int]:
        secret = max(4, (4 * self.eta + 1).bit_length())
        return self.n, secret, self.q.bit_length(), self.q2.bit_length() - 1

    @property
    def _noise(self) -> Coins:
        """e', which is e, the rounding error, and the half by which 1729 exceeds q/2."""
        half_a_bit = Coins(((0.5, 1),), mean=0.25)
        return Coins.binomial(self.eta) + Coins.uniform(self.q / self.q2) + half_a_bit

    def block_sizes(self) -> tuple[int, int]:
        key = block_size(self.n, self.q, self.eta / 2, self.eta / 2)
        # The unknown codewords, with half a bit for each coefficient, make the lattice denser.
        return key, block_size(self.n, self.q / math.sqrt(2), self.eta / 2, self._noise.variance)

    def failure(self, seed: int, progress: Progress) -> Failure:
        small = Coins.binomial(self.eta)
        products = [Product(small, small), Product(Coins.binomial(self.eta, 2), self._noise, 1)]
        return sampled(self.n, self.q, products, seed, progress)


class Cntr(Ctru):
    @property
    def _noise(self) -> Coins:
        return Coins.uniform(self.q / self.q2)


FAMILIES: dict[str, type[Scheme]] = {
    "ML-KEM": MlKem,
    "Kyber": MlKem,
    "AKCN-MLWE": Akcn,
    "Saber": Saber,
    "CTRU": Ctru,
    "CNTR": Cntr,
}
"""By the `scheme` of a set's manifest."""
