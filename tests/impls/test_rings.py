"""The ring library: as benchmark subjects, as a user's program sees it, and its checker."""

import math
import random
import re
import subprocess

import numpy as np
import pytest

from kembench_core.checking.ring_checks import check_ring
from kembench_core.checking.ring_model import NOISE_THRESHOLDS
from kembench_core.vocabulary.primes import ring_primes
from kembench_worker.harness.kernel_harness import KernelHarness
from kembench_x86 import host, timing
from kembench_x86.build import missing_tool
from support.builds import CATALOG, RINGS, STRICT, TESTS, TRAPS, build, launched, with_variant
from support.needs import needs_to_run
from support.vectors import REPO

CHECKED = f"-DKEMBENCH_DEBUG {STRICT}"
COMMANDS = ("gcc -O3", f"gcc -O1 {CHECKED}", f"clang -O2 {CHECKED} {TRAPS}", "clang -O3 -flto")
QUICK = {
    ("ring-256-14/sse", COMMANDS[1]),
    ("ring-512-30/avx2", COMMANDS[1]),
    ("ring-1024-62/scalar", COMMANDS[1]),
    ("ring-512-30/flint", COMMANDS[0]),
}


def matrix():
    for name in RINGS:
        for command in COMMANDS[:1] if name.endswith(("/ntl", "/flint")) else COMMANDS:
            slow = [] if (name, command) in QUICK else [pytest.mark.slow]
            yield pytest.param(name, command, marks=slow)


def checks_of(name, command=COMMANDS[0], spoil=lambda name, output: output):
    implementation = CATALOG.implementation(name)
    if missing := missing_tool(implementation):
        pytest.skip(missing)

    class Spoiled(KernelHarness):
        def run(self, name, data):
            return spoil(name, super().run(name, data))

    with launched(build(name, command, kernels=True)) as conversation:
        harness = Spoiled(conversation, implementation)
        return {check.name: check for check in check_ring(harness, implementation, seed=1)}


def test_the_primes_are_prime():
    primes = [str(p) for bits in (16, 32, 64) for p in ring_primes(bits)]
    factored = subprocess.check_output(["factor", *primes], text=True)
    assert factored.splitlines() == [f"{p}: {p}" for p in primes]


def test_the_primes_are_the_papers():
    assert (ring_primes(16)[0], ring_primes(32)[0]) == (15361, 1073479681)
    assert [ring_primes(64)[i] for i in (0, 1, 9, 99)] == [
        *(4611686018326724609, 4611686018309947393, 4611686017974403073, 4611686013715087361)
    ]


def test_the_noise_is_a_gaussian_of_width_8_35():
    weights = np.exp(-np.pi * np.arange(100) ** 2 / 8.35**2) * np.minimum(np.arange(1, 101), 2)
    assert tuple(np.rint(2**15 * weights.cumsum() / weights.sum())[:14]) == NOISE_THRESHOLDS


@pytest.mark.parametrize(("name", "command"), list(matrix()))
def test_a_ring_passes_its_checks(name, command):
    checks = checks_of(name, command)
    assert [checks[check].status for check in ("kat", "arithmetic")] == ["passed"] * 2, checks


@pytest.mark.parametrize("kernel", CATALOG.implementation("ring-256-14/avx2").kernels)
def test_one_wrong_bit_in_any_kernel_is_caught(kernel):
    def spoil(name, output):
        return output[:-8] + bytes([output[-8] ^ (name == kernel)]) + output[-7:]

    checks = checks_of("ring-256-14/avx2", spoil=spoil)
    assert checks["arithmetic"].detail == f"The kernel {kernel} differs from the model."
    assert (checks["kat"].status == "failed") == (kernel == "polymul")
    assert (checks["roundtrip"].status == "failed") == (kernel in ("ntt", "intt"))


def test_a_missing_library_names_its_package():
    headers = {"type_traits": "g++", "no/such.h": "libsuch-dev"}
    lacking = with_variant(CATALOG.implementation(RINGS[0]), system_headers=headers)
    assert missing_tool(lacking) == "The header <no/such.h> is needed: apt install libsuch-dev."


def test_a_job_times_rings_against_their_baseline(measure, monkeypatch):
    monkeypatch.setattr(timing, "LAUNCHES", 3)
    needs_to_run(*(names := ("ring-256-14/avx2", "ring-256-14/ntl")))
    ours, ntl = measure(*names)
    declared = CATALOG.implementation("ring-256-14/avx2").kernels
    assert [m.operation for m in ours.measurements if m.metric == "cycles"] == list(declared)
    assert [(c.operation, c.baseline) for c in ours.comparisons] == [
        ("polymul", ntl.implementation)
    ]
    assert "libntl.so" in ntl.setup["libraries"]


def compile_program(source, program, compiler, *flags):
    if "-mavx2" in flags and host.this_cpu().lacks(["avx2"]):
        pytest.skip("this CPU lacks avx2")
    options = ["-std=c++17", *CHECKED.split(), *flags, f"-I{REPO}/impls/ring/include"]
    subprocess.run([compiler, *options, source, "-o", program], check=True)


def negacyclic(a, b):
    return np.subtract(*np.append(np.convolve(a, b), 0).reshape(2, -1))


@pytest.mark.parametrize(
    "command",
    [
        "clang++ -O0 -mavx2",
        pytest.param("g++ -O2", marks=pytest.mark.slow),
        pytest.param("g++ -Os -msse4.1", marks=pytest.mark.slow),
    ],
)
def test_big_integers_and_fused_expressions(command, tmp_path):
    compile_program(TESTS / "ring_probe.cpp", tmp_path / "probe", *command.split())
    for seed in range(5):
        chance, given, expected = random.Random(seed), b"", b""
        for bits, count in ((16, 3), (32, 5), (64, 1), (64, 9)):
            q, size = math.prod(ring_primes(bits)[:count]), bits * count // 8
            edges = [0, 1, q - 1, q, 256**size - 1]
            numbers = [chance.choice([*edges, chance.getrandbits(8 * size)]) for _ in range(384)]
            a, b, c = np.array(numbers, dtype=object).reshape(3, -1)
            result = (a + negacyclic(b, c) - negacyclic(c, a - b)) % q
            given += b"".join(x.to_bytes(size, "little") for x in numbers)
            expected += b"".join(x.to_bytes(size, "little") for x in result)
        assert subprocess.check_output(tmp_path / "probe", input=given) == expected


def test_the_manuals_example_decrypts_its_message(tmp_path):
    (code,) = re.findall(r"```cpp\n(.*?)```", (REPO / "docs/schemes.md").read_text(), re.DOTALL)
    (tmp_path / "example.cpp").write_text(code)
    compile_program(tmp_path / "example.cpp", tmp_path / "example", "g++")
    assert subprocess.check_output(tmp_path / "example") == b"Attack at dawn\n"
