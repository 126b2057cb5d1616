"""The splitting tree of x^n - x^(n/2) + 1 modulo the two primes."""

from dataclasses import dataclass
from functools import cached_property

R = 1 << 16
BLOCKS = 128
LAYERS = 7
ORDER = 3 * BLOCKS


def centred(value: int, modulus: int) -> int:
    return (value + modulus // 2) % modulus - modulus // 2


def _exponents() -> list[int]:
    """Node i of the tree is x^k - zeta^exponents[i]. Nodes 0 and 1 are not of that form."""
    exponents = [0, 0, ORDER // 6, 5 * ORDER // 6]
    for node in range(2, BLOCKS):
        exponents += [exponents[node] // 2, exponents[node] // 2 + ORDER // 2]
    return exponents


EXPONENTS = _exponents()


@dataclass(frozen=True)
class Prime:
    name: str
    p: int
    zeta: int

    def __post_init__(self) -> None:
        orders = [k for k in range(1, ORDER + 1) if pow(self.zeta, k, self.p) == 1]
        if orders != [ORDER]:
            raise ValueError(f"{self.zeta} does not have order {ORDER} modulo {self.p}")

    @cached_property
    def roots(self) -> list[int]:
        """Node i is x^k - roots[i]."""
        return [pow(self.zeta, exponent, self.p) for exponent in EXPONENTS]

    @property
    def gammas(self) -> list[int]:
        return self.roots[BLOCKS:]

    @property
    def root(self) -> int:
        return centred(self.roots[2], self.p)

    @property
    def barrett(self) -> int:
        return round((1 << 15) / self.p)

    def twiddle(self, node: int, inverse: bool = False) -> int:
        """What splits the node, or its inverse, in Montgomery form."""
        return self.montgomery(pow(self.roots[2 * node], -1 if inverse else 1, self.p))

    def montgomery(self, value: int) -> int:
        return centred(value * R, self.p)

    def twisted(self, value: int) -> int:
        return centred(value * pow(self.p, -1, R), R)


Q = Prime("prime_q", 3457, 55)
P = Prime("prime_1153", 1153, pow(5, 3, 1153))  # 5 generates the group of order 1152
