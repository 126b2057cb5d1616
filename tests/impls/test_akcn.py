"""AKCN-MLWE's kernels against the specification's formulas."""

import numpy as np
import pytest

from kembench_core.checking import kat
from kembench_core.checking.kernels import check_kernels, output_digest
from support.builds import CATALOG, running_kem, running_kernels
from support.ctru_model import pack, sample, unpack

Q, N = 7681, 256
POINTS = [pow(62, 2 * int(f"{i:08b}"[::-1], 2) + 1, Q) for i in range(N)]
FORWARD = np.array([[pow(x, j, Q) for j in range(N)] for x in POINTS])
INVERSE = np.array([[pow(x, -j, Q) for x in POINTS] for j in range(N)]) * pow(N, -1, Q) % Q
VARIANTS = ["akcn-mlwe-768/ref", "akcn-mlwe-768/avx2", "akcn-mlwe-768/avx512"]


def compress(x, bits):
    return ((x % Q << bits) + 3840) // Q % (1 << bits)


class Model:
    def input_bytes(self, name):
        return 4 * N

    def run(self, name, data):
        a, b = unpack(data, 16).reshape(2, N) % Q
        noisy, tail = a + sample(data[2 * N : 2 * N + 128], 2), data[3 * N :]
        packed = {
            "compress": lambda: pack(compress(noisy, 10), 10),
            "con": lambda: pack(compress(noisy + 3841 * unpack(tail[:32], 1), 3), 3),
            "rec": lambda: pack(compress((unpack(tail[:96], 3) * Q + 4) // 8 - a, 1), 1),
        }
        if name in packed:
            output = packed[name]()
            return output + data[len(output) : 2 * N]
        words = unpack(data, 16) % 8192
        values = {
            "ntt": lambda: FORWARD @ a,
            "intt": lambda: INVERSE @ a << 16,  # it undoes a product's Montgomery factor
            "multiply": lambda: a * b * pow(2, -16, Q),
            "polymul": lambda: np.subtract(*np.append(np.convolve(a, b), 0).reshape(2, N)),
            "sample": lambda: sample(data[:128], 2),
            "reject": lambda: np.append(words[words < Q], np.zeros(N, int))[:N],
            "expand": lambda: (unpack(data[:320], 10) * Q + 1024) // 1024,
        }
        return pack(values[name]() % Q, 16)


def test_the_recorded_digests_are_the_models():
    assert list(FORWARD[:4, 1]) == [62, 7619, 5322, 2359]
    recorded = dict(CATALOG.implementation(VARIANTS[0]).kernel_digests)
    assert recorded.pop("keccak") == CATALOG.implementation("ctru-512/ref").kernel_digests["keccak"]
    assert recorded == {name: output_digest(Model(), name) for name in recorded}


@pytest.fixture(scope="module", params=VARIANTS)
def subject(request):
    with running_kernels(request.param) as harness:
        yield harness, CATALOG.implementation(request.param)


def test_each_kernel_gives_its_answers(subject):
    check = check_kernels(*subject)
    assert check.status == "passed", check.detail


@pytest.mark.parametrize("kernel", ["compress", "con", "rec"])
def test_rounding_is_exact_for_every_residue(subject, kernel):
    for first in range(0, Q, N):
        values = pack(np.arange(first, first + N), 16)
        tails = [pack(np.full(N, hint), 3) for hint in range(8 if kernel != "compress" else 1)]
        for tail in tails:
            data = (values + bytes(N) + tail).ljust(4 * N, b"\0")
            assert subject[0].run(kernel, data) == Model().run(kernel, data)


def test_transforms_keep_their_bounds_on_extreme_operands(subject):
    harness, implementation = subject
    random = np.random.default_rng(1)
    signs = [np.arange(2 * N) >> bit & 1 for bit in range(9)]
    signs += [random.integers(0, 2, 2 * N) for _ in range(20)]
    for name, kernel in implementation.kernels.items():
        if (model := kernel.computes or name) in ("ntt", "intt", "multiply", "polymul"):
            for data in (pack(Q // 2 + sign, 16) for sign in signs):
                assert harness.run(name, data) == Model().run(model, data)


def test_an_entry_that_needs_more_blocks_is_sampled_again():
    """With two blocks in place of four, every entry does."""
    fault = ("akcn-mlwe/poly.h", "(4 * 168)", "(2 * 168)")
    answers = CATALOG.implementation(VARIANTS[1]).parameters.kat
    with running_kem(VARIANTS[1], "gcc -Og", fault) as kem:
        assert kat.digest(answers.title, kat.generate(kem)) == answers.sha256
