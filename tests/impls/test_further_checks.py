"""Our own code under the checks that a run leaves out only because CI makes them."""

import pytest

from kembench_core.vocabulary.toolchain import Toolchain
from kembench_m4.build import GCC
from kembench_worker.build.spec import BuildSpec
from kembench_worker.control import Control
from kembench_worker.settings import RunnerSettings
from kembench_x86.build import build_harness
from kembench_x86.constant_time import check_constant_time
from support.builds import CATALOG, KEMS, ON_X86, TUNED_M4, is_left_to_ci, needs_cpu
from support.firmware import needs
from support.needs import needs_to_run

pytestmark = pytest.mark.slow

OURS = [name for name in ON_X86 if KEMS[name].variant.tuning != "upstream"]
MAIN_SETS = ("ml-kem-768/", "ctru-768/")


def case(*values, in_ci):
    return pytest.param(*values, marks=[pytest.mark.ci] if in_ci else [])


def passed(measure, name, target, **options):
    if target == "x86":
        needs_to_run(name)
    else:
        needs(GCC)
    (run,) = measure(name, targets=[target], checks="all", settings=RunnerSettings(), **options)
    assert run.status == "passed", run.error
    return {one.name: one for one in run.checks}


@pytest.mark.parametrize(
    ("name", "target"),
    [
        case(name, target, in_ci=is_left_to_ci(name, target))
        for name, kem in KEMS.items()
        for target in ("x86", "m4-emu")
        if target in kem.targets
    ],
)
def test_built_in_code_passes_every_check(measure, name, target):
    checks = passed(measure, name, target)
    if KEMS[name].variant.tuning != "upstream":
        less = {
            one.name: one.detail
            for one in checks.values()
            if one.verdict not in ("passed", "skipped")
        }
        assert less.keys() <= ({"memory"} if target == "m4-emu" else set()), less
        assert checks["constant-time"].status == checks["memory"].status == "passed"


@pytest.mark.parametrize(
    ("name", "command"),
    [
        case(name, command, in_ci=name.startswith(MAIN_SETS) and "-O2" not in command)
        for name in OURS
        for command in ("gcc -O2", "gcc -Os", "clang -O2", "clang -O3", "clang -Os")
    ],
)
def test_other_compilers_add_no_leak(name, command):
    implementation, (compiler, flags) = KEMS[name], command.split()
    needs_cpu(implementation)
    toolchain, sources = Toolchain(compiler=compiler, flags=flags), CATALOG.sources(implementation)
    spec = BuildSpec(implementation, sources, toolchain, RunnerSettings(), Control())
    found = check_constant_time(build_harness(spec), seed=1)
    assert (found.verdict, found.findings) == ("passed", []), found.detail


@pytest.mark.parametrize("name", [case(n, in_ci=n.startswith(MAIN_SETS)) for n in TUNED_M4])
def test_optimising_for_size_adds_no_leak_on_the_cortex_m4(measure, name):
    found = passed(measure, name, "m4-emu", flags=["-Os"])["constant-time"]
    assert found.verdict == "passed", found.detail
