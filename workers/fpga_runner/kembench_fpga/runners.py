"""The four FPGA targets."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace

from kembench_core.errors import HostFault
from kembench_core.jobs.plan import BatchRequest
from kembench_core.schemes.catalog import Implementation
from kembench_core.statistics import stats
from kembench_core.vocabulary.checks import skipped
from kembench_core.vocabulary.fpga import is_vhdl
from kembench_core.vocabulary.toolchain import DEFAULT_COMPILER
from kembench_fpga import board, ecp5, kem, multiplier, verilator, vhdl, vivado, xc7
from kembench_fpga.bench import Bench
from kembench_fpga.flow import Flow
from kembench_fpga.link import Link
from kembench_fpga.project import Project, harness_sources
from kembench_fpga.synthesis import CELLS, YOSYS, synthesise
from kembench_worker.batch import BatchRunner
from kembench_worker.control import Control
from kembench_worker.host.hostlock import host_lock
from kembench_worker.host.openocd import openocd_requirement
from kembench_worker.readings import Readings
from kembench_worker.runner import Requirement, sandbox_requirement
from kembench_worker.sandbox import is_confined
from kembench_worker.sandbox.process import tool_version

SUBJECTS = {"kem": (kem.streams, kem.examine), "fpga": (multiplier.streams, multiplier.examine)}
_TOOLS = {
    verilator.VERILATOR: "lint and simulation",
    verilator.CXX: "the simulator",
    DEFAULT_COMPILER: "the ML-KEM that checks a multiplier",
}


class SimulationRunner(BatchRunner[Readings]):
    """The other targets share its setup and its lint, and then `_examine` in their own way."""

    _GIVES_AREA = False
    """Where a clock or an area is the point, a ratio of cycles would mislead."""

    def requirements(self) -> list[Requirement]:
        needed = (Requirement.tool(name, why, essential=True) for name, why in _TOOLS.items())
        return [*needed, Requirement.tool(vhdl.GHDL, "designs in VHDL"), sandbox_requirement()]

    def compilers(self) -> list[str]:
        return [] if self._lack else [DEFAULT_COMPILER]

    def obstacle(self, implementation: Implementation) -> str | None:
        if not implementation.design:
            return "It is not an FPGA design."
        if implementation.design.bare and not self._GIVES_AREA:
            return (
                "With no adapter it cannot be run. fpga-xc7 and fpga-ecp5 give its area, and "
                "`kembench init DIR --from adapter/kem` writes an adapter."
            )
        return self._lack

    def examine(self, run: Readings, request: BatchRequest, control: Control) -> None:
        code, sources = run.request.implementation, request.sources[run.request.source_digest]
        flow = Flow(self._settings, control, is_confined(code, self._settings))
        design, (streams, examine) = code.design, SUBJECTS[code.kind]
        assert design
        project = original = Project(design, sources, streams(code))
        if design.marks_busy:
            run.setup["cycles"] = "those that the design itself marks as busy"
        if design.core:
            run.setup["area"] = f"that of the module {design.core}"
        if design.vhdl_top or any(map(is_vhdl, design.sources)):
            project = vhdl.translated(project, flow)
            run.setup["ghdl"] = tool_version(vhdl.GHDL) or ""
        run.setup |= {
            "source_digest": sources.digest,
            "build_digest": project.digest,
            "design": original.instantiation,
            "harness": harness_sources().digest[:12],
            "verilator": tool_version(verilator.VERILATOR) or "",
        }
        if self._GIVES_AREA:
            run.setup["synthesis"] = YOSYS.version
            files = vivado.archive(code.name, original, project.digest)
            about = "The sources with a script for Vivado, which has not been tried"
            run.keep("vivado.zip", about, files, control)
        verdict, warnings = verilator.lint(project, flow)
        if warnings:
            run.keep(verilator.LOG, "Verilator's warnings", warnings.encode(), control)
        run.accept([verdict], control)
        self._examine(Bench(run, examine, project, flow))

    def interval(
        self, run: Readings, operation: str, baseline: Readings, against: str
    ) -> Mapping[str, object] | None:
        return None if self._GIVES_AREA else super().interval(run, operation, baseline, against)

    def _examine(self, bench: Bench) -> None:
        """Check a design that has passed the linter, and then measure it."""
        bench.simulate()


class Xc7Runner(SimulationRunner):
    _GIVES_AREA = True

    def _examine(self, bench: Bench) -> None:
        run = bench.run
        run.setup["device"] = "Xilinx 7 series"
        with bench.part(0, 0.4).checked_netlist() as netlist:
            mapped = netlist.mapped(xc7.SCRIPT.format(netlist.core), bench.flow.part(0.4, 1))
        bench.keep(mapped / YOSYS.log, "The log of synthesis")
        cells = json.loads((mapped / CELLS).read_text())["modules"][netlist.core]["cells"]
        modules = xc7.module_areas(cells, netlist.core)
        totals = {name: sum(usage.resources[name] for usage in modules) for name in xc7.RESOURCES}
        bench.add_area(totals, "synthesized")
        timed = {usage.module: usage for usage in run.modules}  # with the cycles in which they work
        for usage in modules:
            usage.busy = timed.pop(usage.module, usage).busy
        run.modules = [*modules, *timed.values()]


class Ecp5Runner(SimulationRunner):
    _GIVES_AREA = True

    def _examine(self, bench: Bench) -> None:
        run, design = bench.run, bench.project.design
        with bench.part(0, 0.2).checked_netlist() as netlist:
            mapped = ecp5.synthesise_top(netlist, bench.flow.part(0.2, 0.35))
        try:
            chosen, placements = bench.part(0.35, 0.97).place(netlist, mapped)
        except ecp5.DoesNotFit as excess:
            if not design.bare or design.core:
                raise
            bench.accept(skipped("timing", str(excess)))
            bench.add_area(excess.resources, "synthesized")
            return
        if not design.bare:
            bench.part(0.97, 1).bitstream(chosen)
        bench.add_area(chosen.resources, "routed")
        if not chosen.fmax:
            return
        fmax = run.add(None, "fmax", round(chosen.fmax, 2), "mhz", "routed")
        if len(placements) > 1:
            q1, _, q3 = stats.quartiles([round(100 * p.fmax) for p in placements])
            fmax.q1, fmax.q3, fmax.sample_count = q1 / 100, q3 / 100, len(placements)
        luts, flip_flops = chosen.resources["lut"], chosen.resources["ff"]
        for operation, latency in bench.add_latencies(chosen.fmax, "routed").items():
            run.add(operation, "area_time", round(luts * latency), "lut_microseconds", "routed")
        if run.samples:
            score = round(1000 * chosen.fmax / (luts + flip_flops), 2)
            run.add(None, "up_score", score, "khz_per_cell", "routed")


class BoardRunner(SimulationRunner):
    def requirements(self) -> list[Requirement]:
        port = str(self._settings.fpga_port) if self._settings.fpga_port else None
        remedy = "set KEMBENCH_FPGA_PORT to its serial port, under /dev/serial/by-id"
        ulx3s = Requirement("A ULX3S", port, "every run", remedy, True)
        return [ulx3s, openocd_requirement("loading"), *super().requirements()]

    def _examine(self, bench: Bench) -> None:
        port, flow = self._settings.fpga_port, bench.flow
        assert port
        if not port.exists():
            raise HostFault(f"There is no {port}. Check the board and KEMBENCH_FPGA_PORT.")
        bench.run.setup |= {"synthesis": YOSYS.version, "testbed": self._settings.testbed}
        netlist = synthesise(bench.project, flow.part(0, 0.02))
        mapped = ecp5.synthesise_top(netlist, flow.part(0.02, 0.1))
        chosen, _ = bench.part(0.1, 0.48).place(netlist, mapped)
        bitstream = bench.part(0.48, 0.5).bitstream(chosen)
        name = hashlib.sha256(bytes(port.resolve())).hexdigest()[:12]
        lock = self._settings.host_lock.with_name(f"kembench-port-{name}.lock")
        with host_lock(lock, flow.control, exclusive=True, purpose="using the board"):
            flow.control.progress(0.5, "loading the bitstream")
            board.load_bitstream(bitstream, port, flow)
            with board.connected(port, bench.project, flow) as link:
                _examine_on_board(bench.part(0.6, 1), link)


def _examine_on_board(bench: Bench, link: Link) -> None:
    run, simulated = bench.run, link.is_simulated()
    bench = replace(bench, provenance="simulated" if simulated else "measured")
    run.setup["machine"] = "simulated ULX3S" if simulated else "ULX3S"
    earlier_checks = list(run.checks)
    try:
        bench.examine(bench, link)
    finally:  # a lost connection is no verdict on the design
        checks, run.checks = run.checks, earlier_checks
        link.is_simulated()
        run.checks = checks
    bench.add_latencies(bench.project.clock.mhz, bench.provenance)
