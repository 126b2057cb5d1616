"""When one of our KEMs returns, its stack and the vector registers tell nothing of its inputs."""

import subprocess
from contextlib import nullcontext

import pytest
from unicorn import arm_const

from kembench_core.checking.calls import PREPARED_PK, PREPARED_SK, Caller, Manner
from kembench_core.checking.kem import OPERATIONS, Restarting
from kembench_core.vocabulary.subjects import OPTIONAL_OPERATIONS
from kembench_m4.build import GCC
from kembench_worker.harness.kem_harness import size_defines
from support.builds import CATALOG, KEMS, STRICT, TESTS, WITH_BATCHES, build, needs_cpu, running_kem

LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os", "-O3 -flto")
QUICK = ("ml-kem-768/avx2", "ml-kem-768/m4-stack", "akcn-mlwe-768/ref", "ctru-768/m4")
OPTIONAL_CALLS = [(one, {}) for one in OPTIONAL_OPERATIONS]
OPTIONAL_CALLS += [
    ("encaps_prepared", {"odd": PREPARED_PK}),
    ("decaps_prepared", {"odd": PREPARED_SK}),
]
NO_VECTOR_WIPE = ("common/wipe.h", "  wipe_vectors();\n", "")


def matrix(*compilers):
    """CI takes each release build."""
    for name, kem in KEMS.items():
        for compiler in compilers:
            target = "m4-emu" if compiler == GCC else "x86"
            if kem.variant.tuning == "upstream" or target not in kem.variant.targets:
                continue
            for level in LEVELS:
                is_release = level == "-O3" and compiler != "clang"
                marks = [pytest.mark.slow, *[pytest.mark.ci] * is_release]
                marks = [] if is_release and name in QUICK else marks
                yield pytest.param(name, f"{compiler} {level} {STRICT}", marks=marks)


def leftovers(name, command, fault=None):
    """The operations that leave another stack, or other FPU registers, for other inputs."""
    implementation = CATALOG.implementation(name)
    needs_cpu(implementation)
    with running_kem(name, command, fault) as kem:
        caller = Caller(Restarting(lambda: nullcontext(kem)), implementation.parameters.sizes)

        def after(operation, seed, **manner):
            stack = caller.call(operation, caller.exchange(seed), Manner(seed, **manner)).stack
            if not command.startswith(GCC):
                return stack
            core = kem.mailbox.core._uc
            return stack, [core.reg_read(arm_const.UC_ARM_REG_S0 + n) for n in range(32)]

        calls = [(one, {}) for one in OPERATIONS]
        calls += OPTIONAL_CALLS if name in WITH_BATCHES else []
        return [one for one, how in calls if after(one, 1, **how) != after(one, 2, **how)]


def differing_registers(name, command, folder, fault=None):
    implementation = CATALOG.implementation(name)
    needs_cpu(implementation)
    options = [*STRICT.split(), *size_defines(implementation.parameters.sizes), "-Wl,-z,now"]
    options += ["-DSTATE=0xE6"] if name.endswith("/avx512") else []
    files = [TESTS / "registers.c", build(name, command, fault=fault).kem_object]
    subprocess.run(["gcc", *options, *files, "-o", folder / "registers"], check=True)
    return subprocess.run([folder / "registers"]).returncode


@pytest.mark.parametrize(("name", "command"), list(matrix("gcc", "clang", GCC)))
def test_nothing_is_left(name, command, tmp_path):
    assert leftovers(name, command) == []
    assert command.startswith(GCC) or differing_registers(name, command, tmp_path) == 0


def test_a_wipe_that_is_too_short_is_found():
    fault = ("ctru/m4/stack.h", "ENCRYPTION_NOISE_BYTES + 608", "ENCRYPTION_NOISE_BYTES + 408")
    assert leftovers("ctru-512/m4", f"{GCC} -O1", fault) == ["encaps"]


def test_vector_registers_that_are_not_wiped_are_found(tmp_path):
    assert differing_registers("ml-kem-512/avx2", "gcc -O1", tmp_path, NO_VECTOR_WIPE) == 7
