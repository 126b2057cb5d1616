"""The tuned ML-KEM back ends at the bounds that they state, against FIPS 203's formulas."""

import hashlib

import numpy as np
import pytest

from kembench_core.checking import kat
from kembench_m4.build import GCC
from support.builds import CATALOG, running_kem, running_kernels
from support.ctru_model import pack, unpack

Q, N, K, DU = 3329, 256, 4, 11
GAMMAS = np.array([pow(17, 2 * int(f"{i:07b}"[::-1], 2) + 1, Q) for i in range(N // 2)])
POWERS = np.array([[pow(int(gamma), j, Q) for j in range(N // 2)] for gamma in GAMMAS])
SIGNS = [1 - 2 * (np.arange(N) >> bit & 1) for bit in range(9)]
SIGNS += [*np.random.default_rng(1).choice([-1, 1], (30, N)), -SIGNS[8]]
BACK_ENDS = {  # the bounds before an inverse NTT and after an NTT, and the inverse's factor
    "avx2": (2950, 16600, 1),
    "avx512": (2950, 16600, 1),
    "m4": (Q // 2, Q + 7 * (Q // 2), -(1 << 32) % Q),
}


def ntt(a):
    return (POWERS @ (a % Q).reshape(-1, 2) % Q).ravel()


def product(a, b):
    (a0, a1), (b0, b1) = (a % Q).reshape(-1, 2).T, (b % Q).reshape(-1, 2).T
    return np.stack([a0 * b0 + a1 * b1 * GAMMAS, a0 * b1 + a1 * b0], axis=1).ravel() % Q


def check_transforms(variant, fault=None, **options):
    reduced, transformed, factor = BACK_ENDS[variant]
    name = f"ml-kem-1024/{variant}"
    with running_kernels(name, "ml_kem_probe.c", fault=fault, **options) as harness:

        def run(name, a, b=0 * SIGNS[0]):
            return harness.run(name, np.concatenate([a, b]).astype("<i2").tobytes())

        def values(*arguments):
            return np.frombuffer(run(*arguments), "<i2").astype(np.int64) % Q

        for signs in SIGNS:
            assert (values("forward", (Q - 1) * signs) == ntt(-signs)).all()
            assert (ntt(values("backward", reduced * signs)) == reduced * signs * factor % Q).all()
            left, right = np.full(N, 4095), transformed * signs
            assert (ntt(values("multiply", left, right)) == K * product(left, right) % Q).all()
        for first in range(-3 * Q // 4 + 1, 3 * Q // 4, N):
            a = np.minimum(first + np.arange(N), 3 * Q // 4)
            expected = (((a + 2 * SIGNS[0]) % Q << DU) + Q // 2) // Q % (1 << DU)
            assert (unpack(run("compress_u", a, 2 * SIGNS[0])[: 32 * DU], DU) == expected).all()


@pytest.mark.parametrize("variant", BACK_ENDS)
def test_transforms_products_and_compression(variant):
    check_transforms(variant)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "command", "fault"),
    [
        ("avx2", "gcc -O1", ("ml-kem/simd/ntt.c", "return layer == 4 ||", "return")),
        ("m4", f"{GCC} -O1", ("ml-kem/m4/ntt.S", "PASS r2, r3", "PASS r3")),
    ],
)
def test_a_missing_reduction_is_found(variant, command, fault):
    with pytest.raises(AssertionError):
        check_transforms(variant, fault, command=command)


NO_VBMI = ("common/avx512/vector_bytes.h", "  return __builtin_cpu", "  return 0 && __builtin_cpu")


@pytest.mark.parametrize("name", ["ml-kem-512/avx512", "ml-kem-1024/avx512"])
def test_a_processor_without_vbmi_gives_the_known_answers(name):
    answers = CATALOG.implementation(name).parameters.kat
    with running_kem(name, "gcc -Og", NO_VBMI) as kem:
        assert kat.digest(answers.title, kat.generate(kem)) == answers.sha256


@pytest.mark.parametrize("variant", ["avx2", "avx512"])
def test_an_entry_takes_as_many_blocks_as_it_needs(variant):
    """Three blocks that offer few values, or none, leave the rest to the state that ends them."""
    random = np.random.default_rng(2)
    with running_kernels(f"ml-kem-1024/{variant}", "ml_kem_probe.c") as harness:
        for refused in (0, 10, 30, 60, 150, 224):
            values = random.integers(0, 4096, 224)
            values[random.choice(224, refused, replace=False)] = Q
            xof = hashlib.shake_128(bytes([refused]) * 34).digest(168 * 6)
            state = bytes([refused]) * 34 + b"\x1f" + bytes(132) + b"\x80" + bytes(32)
            stream = unpack(pack(values, 12) + state[:168] + xof, 12)

            found = harness.run("uniform", (pack(values, 12) + state).ljust(4 * N, b"\0"))

            assert list(np.frombuffer(found, "<i2")) == list(stream[stream < Q][:N])
