"""Every implementation, built as a job builds it by default, on each platform that it names."""

import pytest

from kembench_core.checking.edge_cases import check_edge_cases
from kembench_core.checking.kem_checks import run_checks
from kembench_core.checking.kernels import check_kernels
from kembench_core.checking.ring_checks import check_ring
from kembench_core.vocabulary.targets import target_named
from kembench_fpga.kem_calls import CoreKem
from kembench_fpga.multiplier import MultiplierChecker
from kembench_fpga.simulation import simulated
from kembench_m4.build import GCC
from kembench_worker.harness.kernel_harness import KernelHarness
from kembench_x86 import host
from kembench_x86.build import missing_tool
from support import builds
from support.builds import CATALOG, STRICT, is_left_to_ci
from support.designs import linted, new_flow, project_of

pytestmark = pytest.mark.slow


def release_builds():
    """CI leaves out those that it runs with every check. test_wiping.py sees their warnings."""
    for name, code in CATALOG.implementations.items():
        can_run = not host.this_cpu().lacks(code.variant.cpu_features)
        for platform, target in {target_named(t).platform: t for t in code.targets}.items():
            is_covered = can_run and is_left_to_ci(name, target)
            yield pytest.param(name, platform, marks=[] if is_covered else [pytest.mark.ci])


def design_checks(name):
    project, flow = project_of(CATALOG, name), new_flow()
    if (implementation := CATALOG.implementation(name)).kind == "kem":
        with simulated(project, flow) as link:
            kem = CoreKem(link, implementation.parameters.sizes)
            checks = run_checks(kem, implementation, seed=1, round_trips=4, rejection_keys=1)
            return [linted(project, flow), *checks, check_edge_cases(kem, implementation)]
    with simulated(project, flow) as link:
        return [
            linted(project, flow),
            MultiplierChecker(link, flow.control).check_arithmetic(seed=1),
        ]


def software_checks(name, platform):
    implementation = CATALOG.implementation(name)
    is_ours = implementation.variant.tuning != "upstream"
    command = f"{GCC if platform == 'm4' else 'gcc'} -O3 {STRICT * is_ours}".strip()
    if platform == "x86" and (missing := missing_tool(implementation)):
        pytest.skip(missing)
    if host.this_cpu().lacks(implementation.variant.cpu_features):
        builds.build(name, command, runnable=False)  # it must compile, even where it cannot run
    if implementation.kind == "ring":
        with builds.launched(builds.build(name, command, kernels=True)) as conversation:
            harness = KernelHarness(conversation, implementation)
            return check_ring(harness, implementation, seed=1)
    with builds.running_kem(name, command) as kem:
        checks = run_checks(kem, implementation, seed=1, round_trips=4, rejection_keys=1)
    if implementation.kernels:
        with builds.running_kernels(name, command=command) as kernels:
            checks.append(check_kernels(kernels, implementation))
    return checks


@pytest.mark.parametrize(("name", "platform"), list(release_builds()))
def test_a_release_build_passes_its_checks(name, platform):
    checks = design_checks(name) if platform == "fpga" else software_checks(name, platform)
    assert {check.status for check in checks} - {"skipped"} == {"passed"}, checks
