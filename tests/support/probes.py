"""CTRU's arithmetic functions, called one at a time with raw coefficients."""

import re
from contextlib import contextmanager

import numpy as np

from support import ctru_model as model
from support.builds import CATALOG, running_kernels
from support.ctru_model import Q, R
from support.vectors import REPO


def _read_bounds(header):
    text = (REPO / "impls/ctru" / header).read_text()
    return {name: int(value) for name, value in re.findall(r"BOUND_(\w+) (\d+)", text)}


class Probe:
    """The Python end of probe.c."""

    source = "probe.c"
    bounds = _read_bounds("bounds.h") | {"PACKABLE": (1 << 15) - 1}
    radix = R
    """A product is divided by this, and the inverse NTT multiplies by it."""

    def __init__(self, name, harness):
        self.name = name
        self.set_name = name.partition("/")[0]
        self.parameters = model.Parameters.of(CATALOG.implementation(name))
        self.n = self.parameters.n
        self._harness = harness
        self.random = np.random.default_rng(self.n)

    def __call__(self, kernel, a, b=0, codewords=0, p=Q):
        """Returns a. Leaves b, the codewords and the flag in attributes."""
        n = self.n
        data = b"".join(np.broadcast_to(x, n).astype("<i2").tobytes() for x in (a, b))
        data += model.pack(np.broadcast_to(codewords, n), 1) + bytes([p != Q, 0])
        output = self._harness.run(kernel, data)
        self.b, self.codewords, self.flag = output[2 * n : 4 * n], output[4 * n : -2], output[-2]
        return np.frombuffer(output[: 2 * n], "<i2").astype(int)

    def with_bytes(self, kernel, data):
        return self(kernel, *np.frombuffer(data.ljust(4 * self.n, b"\0"), "<i2").reshape(2, -1))

    def inputs(self, bound):
        """Both extremes, every pattern of signs that a layer lines up with, and random ones."""
        index = np.arange(self.n)
        runs = (1, 2, *(self.n >> layer for layer in range(1, 8)))
        signs = [np.ones(self.n, int), *(1 - 2 * (index // run % 2) for run in runs)]
        signs += [self.random.choice([-1, 1], self.n) for _ in range(8)]
        spread = [self.random.integers(-bound, bound + 1, self.n) for _ in range(8)]
        return [side * bound * sign for sign in signs for side in (1, -1)] + spread

    def pairs(self, first, second):
        a, b = self.inputs(first), self.inputs(second)
        return [*zip(a, b, strict=True), *zip(a, b[1:] + b[:1], strict=True)]

    def variants_of(self, kernel):
        declared = CATALOG.implementation(self.name).kernels
        return [kernel, *(name for name, k in declared.items() if k.computes == kernel)]

    def round(self, a, e, message):
        """Gives the ciphertext's coefficients, and the sigma that `a` stands for."""
        return self("round", a, e, model.encode(message)), a * pow(self.parameters.q2, -1, Q)


class M4Probe(Probe):
    source = "m4_probe.c"
    bounds = _read_bounds("m4/m4_bounds.h")
    bounds |= {"SMALL": 1, "FIELD": bounds["NTT"]}
    bounds |= dict.fromkeys(("PRODUCT", "PACKABLE"), bounds["REDUCED"])
    radix = -(1 << 32)

    def round(self, a, e, message):
        return self("round", a, e, np.resize(model.unpack(message, 1), self.n)), a


@contextmanager
def probing(name, fault=None):
    kind = M4Probe if name.endswith("/m4") else Probe
    with running_kernels(name, kind.source, fault=fault) as harness:
        yield kind(name, harness)
