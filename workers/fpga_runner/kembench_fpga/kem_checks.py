"""Checks and times a whole KEM, over a link to a simulator or to a board."""

from contextlib import nullcontext
from functools import partial

from kembench_core.checking.calls import Caller, Machine
from kembench_core.checking.edge_cases import check_edge_cases
from kembench_core.checking.kem import OPERATIONS, Restarting
from kembench_core.checking.kem_checks import QUICK_COUNTS
from kembench_core.checking.key_checks import check_keys
from kembench_core.vocabulary.results import Finding, ModuleUsage, Provenance
from kembench_fpga.figures import DesignReadings
from kembench_fpga.flow import Flow
from kembench_fpga.kem_link import LONGEST_RECOVERY, CoreKem, KemLink
from kembench_fpga.kem_timing import EXCHANGES, CoreTimer
from kembench_fpga.project import Project
from kembench_fpga.residue import check_residue
from kembench_worker.checks.further import Makers


def examine_kem(
    run: DesignReadings,
    link: KemLink,
    project: Project,
    seed: int,
    flow: Flow,
    provenance: Provenance,
) -> None:
    control, top = flow.control, project.design.top
    kem = CoreKem(link, run.request.implementation.parameters.sizes)
    run.check_kem(kem, project.sources, seed, control)
    control.progress(0.8, "counting cycles")
    timer = CoreTimer.of(kem, project.design, QUICK_COUNTS if run.request.quick else EXCHANGES)
    run.accept([timer.check_streams()], control)

    implementation = run.request.implementation
    caller = Caller(Restarting[Machine](lambda: nullcontext(kem)), kem.sizes)

    def locate(what: str, operation: str, addresses: object) -> Finding:
        return Finding(what=what, function=top, operation=operation)

    makers: Makers = {
        "edge-cases": partial(check_edge_cases, kem, implementation),
        "constant-time": partial(timer.check_constant_time, run.build_seed),
        "key-checks": partial(check_keys, caller, locate, implementation, run.build_seed),
        "residue": partial(check_residue, project, timer.exchanges, flow),
    }
    run.check_further(makers, control)
    _add_figures(run, timer, provenance)


def _add_figures(run: DesignReadings, timer: CoreTimer, provenance: Provenance) -> None:
    for operation in OPERATIONS:
        outcomes = timer.outcomes(operation)
        counts = {
            "cycles": [timer.own_cycles(one) for one in outcomes],
            "transfer_cycles": [one.total - timer.own_cycles(one) for one in outcomes],
            "total_cycles": [one.total for one in outcomes],
            "recovery_cycles": [
                one.recovery for one in outcomes if one.recovery < LONGEST_RECOVERY
            ],
        }
        for metric, readings in counts.items():
            if readings:
                run.add_readings(operation, metric, readings, "clock_cycles", provenance)
    run.add_random_bytes(provenance)
    run.busy = [
        ModuleUsage(module=name, instances=0, resources={}, provenance=provenance, busy=cycles)
        for name, cycles in timer.busy_cycles().items()
    ]
    run.modules = run.busy
