"""Our own code under the checks of `--checks all`."""

import pytest

from kembench_core.vocabulary.toolchain import Toolchain
from kembench_worker.control import Control
from kembench_worker.settings import RunnerSettings
from kembench_x86.build import Builder
from kembench_x86.constant_time import check_constant_time
from kembench_x86.memory import check_memory
from support.builds import CATALOG, KEMS, TUNED_M4, needs_cpu

pytestmark = pytest.mark.slow

OURS = [
    name
    for name, kem in KEMS.items()
    if "x86" in kem.variant.targets and kem.variant.tuning != "upstream"
]
SIBLINGS = ("kyber512", "kyber1024", "lightsaber", "firesaber", "nfllwe-512", "cntr-1024")
SIBLINGS += ("ml-kem-1024/avx", "ml-kem-512/avx512")
"""CI leaves these sets out, since each shares all its code with one that it checks."""


MOSTLY_IN_CI = [
    pytest.param(n, marks=[] if n.startswith(SIBLINGS) else pytest.mark.ci) for n in OURS
]


def builtin(name, compiler="gcc", flags="-O3"):
    implementation = CATALOG.implementation(name)
    needs_cpu(implementation)
    toolchain = Toolchain(compiler=compiler, flags=flags)
    sources = CATALOG.sources(implementation)
    return Builder(implementation, sources, toolchain, RunnerSettings(), Control())


def assert_constant_time(builder):
    found = check_constant_time(builder, builder.build(), seed=1)
    assert (found.verdict, found.findings) == ("passed", []), found.detail


@pytest.mark.parametrize("name", MOSTLY_IN_CI)
def test_our_code_is_constant_time(name):
    assert_constant_time(builtin(name))


@pytest.mark.parametrize("command", ["gcc -O2", "gcc -Os", "clang -O2", "clang -O3", "clang -Os"])
@pytest.mark.parametrize("name", OURS)
def test_other_compilers_add_no_leak(name, command):
    assert_constant_time(builtin(name, *command.split()))


@pytest.mark.parametrize("name", MOSTLY_IN_CI)
def test_our_code_has_no_memory_fault(name):
    found = check_memory(builtin(name), seed=1)
    assert found.status == "passed", found.detail


@pytest.mark.parametrize(
    ("name", "target"), [*((n, "x86") for n in OURS), *((n, "m4-emu") for n in TUNED_M4)]
)
def test_our_code_passes_every_check(measure, name, target):
    needs_cpu(KEMS[name])
    (run,) = measure(name, targets=[target], checks="all", settings=RunnerSettings())
    assert run.status == "passed", run.error
    assert [one.detail for one in run.checks if one.status == "failed"] == []
    verdict = next(one for one in run.checks if one.name == "constant-time").verdict
    assert verdict == "passed"
