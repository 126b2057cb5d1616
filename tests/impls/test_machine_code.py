"""What the compilers make of our C: right, free of warnings, and constant-time."""

import re
import shutil
import subprocess
from functools import partial
from itertools import product

import pytest

from kembench_core.checking import kat
from kembench_core.vocabulary.facts import AVX512
from kembench_worker.build.disassembly import disassemble
from kembench_worker.build.elf import function_names
from kembench_worker.harness.kem_harness import size_defines
from kembench_worker.harness.kem_meter import KemMeter
from support.builds import (
    CATALOG,
    ON_X86,
    STRICT,
    TESTS,
    WITH_BATCHES,
    build,
    launched,
    needs_cpu,
    running_kem,
)

OURS = [name for name in ON_X86 if not name.endswith("/upstream")]
LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os", "-O3 -flto", "-O3 -march=native")
# A set's name stands for all its variants. CI builds these.
QUICK = {
    "ctru-768": "gcc -O3",
    "ctru-512/ref": "clang -O3",
    "ctru-1024/avx2": "clang -O2",
    "cntr-1024/ref": "gcc -Os",
    "cntr-768/avx512": "clang -Os",
    "ctru-768-sha2": "clang -O2",
    "ml-kem-512": "clang -Os",
    "kyber768": "gcc -O3",
    "lightsaber": "clang -Os",
    "saber": "gcc -O3",
    "firesaber": "gcc -O2",
    "ml-kem-1024": "gcc -O2",
    "ntruhrss701": "gcc -O3",
    "akcn-mlwe-768": "gcc -O3",
    "nfllwe-256": "gcc -O3",
    "nfllwe-512/avx2": "clang -O2",
}


def matrix():
    for name, compiler, level in product(OURS, ("gcc", "clang"), LEVELS):
        command = f"{compiler} {level}"
        quick = command in (QUICK.get(name), QUICK.get(name.partition("/")[0]))
        # CI makes the builds of gcc -O3 anyway, in test_wiping.py.
        later = [pytest.mark.slow, pytest.mark.ci] if command == "gcc -O3" else []
        yield pytest.param(name, command, marks=later if quick else [pytest.mark.slow])


def checked(command):
    return f"{command} {STRICT}"


def divisions(built):
    functions = disassemble(built.kem_object, function_names(built.kem_object))
    found = [one.mnemonic for _, instructions in functions for one in instructions]
    assert len(found) > 1000
    return [name for name in found if re.match(r"v?i?div", name)]


def uses_avx512(built):
    return built.harness.with_name(AVX512).exists()


def memcheck(name, built, folder):
    if not shutil.which("valgrind"):
        pytest.skip("valgrind is not installed")
    sizes = size_defines(CATALOG.implementation(name).parameters.sizes)
    program = folder / "exchange"
    link = ["gcc", *STRICT.split(), *sizes, TESTS / "exchange.c", built.kem_object, "-o", program]
    subprocess.run(link, check=True)
    options = ["--quiet", "--error-exitcode=1", "--partial-loads-ok=no"]
    return subprocess.run(["valgrind", *options, program], capture_output=True, text=True)


@pytest.mark.parametrize(("name", "command"), list(matrix()))
def test_a_release_build(name, command, tmp_path):
    implementation = CATALOG.implementation(name)
    built = build(name, checked(command), runnable=False)
    # At -O0, gcc divides to align each entry point's alloca(), and clang halves loop counters.
    entry_points = 10 if name in WITH_BATCHES else 3
    allowed = entry_points * (command == "gcc -O0")
    if implementation.variant.tuning == "upstream":
        # It has no alloca(). At -Os, its shake256() may divide a public length by the rate.
        assert len(divisions(built)) <= (command == "gcc -Os") or command == "clang -O0"
    else:
        assert len(divisions(built)) == allowed or command == "clang -O0"
    if "native" not in command or not name.endswith("/ref"):
        assert uses_avx512(built) == name.endswith("avx512")

    needs_cpu(implementation)
    with running_kem(name, checked(command)) as kem:
        answers = implementation.parameters.kat
        assert kat.digest(answers.title, kat.generate(kem)) == answers.sha256
    runnable = partial(launched, build(name, checked(command)))
    peaks = KemMeter(runnable, implementation.parameters.sizes, seed=1).memory()
    assert max(peaks["heap"].values()) == 0
    assert max(peaks["stack"].values()) < 32 * 1024 or "-O0" in command

    if not uses_avx512(built) and "native" not in command:  # Valgrind lacks newer extensions
        result = memcheck(name, built, tmp_path)
        assert (result.returncode, result.stderr) == (0, "")


def test_avx2_stays_avx2_when_the_flags_allow_more():
    assert not uses_avx512(build("ctru-768/avx2", "gcc -O2 -march=skylake-avx512", runnable=False))


def test_a_planted_division_is_found():
    fault = ("ctru/rounding.c", "c & vec_set(Q2 - 1)", "c % q.p")
    assert divisions(build("ctru-512/ref", "gcc -Os", fault=fault))


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        (("ctru/transform.h", "  ct_copy_if(", "  if (rejected) ct_copy_if("), "Conditional jump"),
        pytest.param(
            ("ctru/e8.c", "* rows[bit]", "* rows[(bit + nibbles) & 3]"),
            "Use of uninitialised",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            ("ctru/simd/fields.h", "in_tail = true", "in_tail = false"),
            "Invalid write",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_memcheck_finds_a_planted_branch_index_or_overrun(fault, complaint, tmp_path):
    built = build("ctru-512/avx2", "gcc -Og", fault=fault)
    assert complaint in memcheck("ctru-512/avx2", built, tmp_path).stderr
