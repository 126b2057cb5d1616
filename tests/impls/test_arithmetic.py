"""Every back end's arithmetic against the model, on random inputs and at the stated bounds.

These are debug builds, which assert each bound and trap on overflow.
"""

import re
from contextlib import contextmanager

import numpy as np
import pytest

from kembench_core.kem import KemDied
from support import ctru_model as model
from support.builds import CATALOG, CTRU, running_kernels
from support.ctru_model import Q, R
from support.vectors import REPO, read_records

BOUNDS = {
    name: int(value)
    for name, value in re.findall(r"BOUND_(\w+) (\d+)", (REPO / "impls/ctru/bounds.h").read_text())
}
PRIMES = (Q, 1153)


class Probe:
    """The Python end of probe.c."""

    def __init__(self, name, harness):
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
        declared = CATALOG.implementation(f"{self.set_name}/ref").kernels
        return [kernel, *(name for name, k in declared.items() if k.computes == kernel)]


@contextmanager
def probing(name, fault=None):
    with running_kernels(name, "probe.c", fault=fault) as harness:
        yield Probe(name, harness)


@pytest.fixture(scope="module", params=CTRU)
def probe(request):
    with probing(request.param) as opened:
        yield opened


def same(a, b):
    np.testing.assert_array_equal(a, b)


def test_ntt(probe):
    for p in PRIMES:
        for kernel, bound in (("ntt_small", "SMALL"), ("ntt_wide", "WIDE")):
            for a in probe.inputs(BOUNDS[bound]):
                same(probe(kernel, a, p=p) % p, model.residues(a, p))


def test_inverse_ntt(probe):
    for p in PRIMES:
        for a in probe.inputs(BOUNDS["PRODUCT"]):
            same(probe("intt", a, p=p) % p, model.coefficients(a, p) * R % p)


def test_block_products(probe):
    cases = [("multiply", 1153), *((kernel, Q) for kernel in probe.variants_of("multiply"))]
    for a, b in probe.pairs(BOUNDS["FIELD"], BOUNDS["NTT"]):
        for kernel, p in cases:
            same(probe(kernel, a, b, p=p) * R % p, model.multiply(a, b, p))


def test_inversion(probe):
    for a in probe.inputs(BOUNDS["NTT"]) + probe.inputs(Q // 2):
        expected = model.invert(a)
        for kernel in probe.variants_of("invert"):
            inverse = probe(kernel, a)
            assert probe.flag == (expected is not None), kernel
            if probe.flag:
                same(inverse % Q, expected * R * R % Q)


def test_one_singular_block_is_found_wherever_it_is(probe):
    a = probe.random.integers(1, Q, probe.n)
    assert model.invert(a) is not None
    for block in range(128):
        spoiled = a.reshape(128, -1).copy()
        spoiled[block] = Q * probe.random.integers(-5, 6, probe.n // 128)
        for kernel in probe.variants_of("invert"):
            probe(kernel, spoiled.ravel())
            assert probe.flag == 0, (kernel, block)


def test_rounding_of_every_value(probe):
    parameters, bound = probe.parameters, BOUNDS["INTT"]
    values = np.resize(np.arange(-bound, bound + 1), (2 * bound // probe.n + 1, probe.n))
    for scaled in values:
        sigma = scaled * pow(parameters.q2, -1, Q)
        for e in range(-parameters.eta, parameters.eta + 1):
            first = probe.random.integers(0, 2, probe.n)
            for codewords in (first, 1 - first):
                expected = model.round_ciphertext(sigma, e, codewords, parameters)
                same(probe("round", scaled, e, codewords), expected)


def test_exact_product(probe):
    q2, eta, n = probe.parameters.q2, probe.parameters.eta, probe.n
    cases = [(c % q2, f) for c, f in probe.pairs(q2 // 4 - 1, eta)]
    # Coefficient n/2 has the most terms. These signs add all of them up.
    for side in (eta, -eta):
        c = np.full(n, q2 // 4)  # centred, this is -q2/4
        assert abs(model.ring_product(c, np.full(n, side))).max() > q2 // 4 * eta * (3 * n // 2 - 9)
        cases.append((c, np.full(n, side)))
    for c, half_f in cases:
        same(probe("exact", c, half_f) % q2, (c + 2 * model.ring_product(c, half_f)) % q2)


def test_decoding_with_many_ties(probe):
    q2 = probe.parameters.q2
    for step in (1, 1, q2 // 16, q2 // 8, q2 // 8, q2 // 4):
        v = probe.random.integers(-(1 << 15), 1 << 15, probe.n) // step * step
        probe("decode", v)
        assert probe.codewords[: probe.n // 16] == model.decode(v, q2)


def test_encoding(probe):
    message = probe.random.bytes(probe.n // 16)
    probe.with_bytes("encode", message)
    assert probe.codewords == model.pack(model.encode(message), 1)


def test_any_residue_packs_to_its_reduced_field(probe):
    for a in np.resize(np.arange(-(1 << 15), 1 << 15), ((1 << 16) // probe.n + 1, probe.n)):
        probe("pack_public", a)
        assert probe.b[: 3 * probe.n // 2] == model.pack(a % Q, 12)


def test_e8_vectors(probe):
    records = [r for r in read_records("ctru.e8.rsp") if int(r["q2"]) == probe.parameters.q2]
    assert records
    for record in records:
        probe("decode", np.resize(list(map(int, record["v"].split())), probe.n))
        assert set(probe.codewords[: probe.n // 16]) == {0x11 * int(record["nibble"])}


def test_singular_vectors(probe):
    records = [r for r in read_records("ctru.singular.rsp") if r["set"] == probe.set_name]
    assert records
    for record in records:
        noise = bytes.fromhex(record["noise"])
        probe.with_bytes("keygen", noise)
        assert probe.flag == 0
        probe.with_bytes("keygen", noise[::-1])
        assert probe.flag == 1


@pytest.mark.parametrize("name", ["ctru-1024/ref", "ctru-1024/avx2"])
def test_a_missing_reduction_is_caught(name):
    fault = ("ctru/butterfly.h", "layer == 7 || layer == 4", "layer == 7")
    with probing(name, fault) as faulty, pytest.raises((KemDied, AssertionError)):
        test_inverse_ntt(faulty)


def test_an_input_past_its_bound_is_caught():
    with probing("ctru-768/avx2") as probe, pytest.raises(KemDied, match="poly_ntt_small: coeff"):
        probe("ntt_small", BOUNDS["SMALL"] + 1)
