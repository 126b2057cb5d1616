"""One run of a design: the steps from which each target puts its flow together."""

import gzip
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from kembench_core.checking.kem import in_turn
from kembench_core.errors import KembenchError
from kembench_core.statistics import stats
from kembench_core.vocabulary.checks import skipped
from kembench_core.vocabulary.results import Check, Provenance
from kembench_fpga import ecp5
from kembench_fpga.flow import Flow
from kembench_fpga.link import Link, Outcome
from kembench_fpga.project import Project
from kembench_fpga.simulation import check_netlist, check_power_up, simulated, trace
from kembench_fpga.synthesis import YOSYS, Netlist, synthesise
from kembench_worker.readings import Readings


@dataclass(frozen=True)
class Bench:
    run: Readings
    examine: Callable[["Bench", Link], list[Outcome]]
    """Checks the design and adds its cycles. The seed is the build's, so that replies repeat.

    Gives a checked outcome of each operation, to which other forms of the design are held.
    """
    project: Project
    flow: Flow
    provenance: Provenance = "simulated"
    """That of the cycles."""

    def part(self, start: float, end: float) -> Self:
        return replace(self, flow=self.flow.part(start, end))

    def accept(self, *checks: Check) -> None:
        self.run.accept(list(checks), self.flow.control)

    def check(self, name: str, make: Callable[[], str]) -> None:
        """Make a check that says why it passes, or raises `KemFault`."""
        self.accept(*in_turn({name: make}))

    def keep(self, path: Path, description: str) -> None:
        self.run.keep(path.name, description, path.read_bytes(), self.flow.control)

    def add_cycles(self, operation: str, **metrics: list[int]) -> None:
        for metric, readings in metrics.items():
            if readings:
                self.run.add_readings(operation, metric, readings, "clock_cycles", self.provenance)

    def add_area(self, resources: dict[str, float], provenance: Provenance) -> None:
        for resource, count in resources.items():
            self.run.add(None, resource, count, "cells", provenance)

    def add_latencies(self, mhz: float, provenance: Provenance) -> dict[str, float]:
        latencies = {op: stats.quartiles(one)[1] / mhz for op, one in self.run.samples.items()}
        for operation, latency in latencies.items():
            self.run.add(operation, "latency", round(latency, 3), "microseconds", provenance)
        return latencies

    def simulate(self) -> list[Outcome]:
        """A failed check ends the run, which keeps the waveform of the first fault."""
        project, flow, control = self.project, self.flow, self.flow.control
        with simulated(project, flow.part(0, 0.2)) as link:
            try:
                answers = self.examine(self.part(0.2, 0.95), link)
            except KembenchError:
                control.progress(1, "recording a waveform")
                if link.up_to_fault and (vcd := trace(project, link.up_to_fault, flow.part(1, 1))):
                    about = "The waveform of the first fault"
                    self.run.keep("fault.vcd.gz", about, gzip.compress(vcd, 6, mtime=0), control)
                raise
        self.check("power-up", lambda: check_power_up(project, answers, flow))
        return answers

    @contextmanager
    def checked_netlist(self) -> Iterator[Netlist]:
        """Check the RTL and give its netlist, which is checked too while the caller maps it."""
        project, flow = self.project, self.flow
        if project.design.bare:
            reason = "With no adapter, nothing has checked what this circuit computes."
            self.accept(skipped("netlist", reason))
            yield synthesise(project, flow)
            return
        answers = self.part(0, 0.9).simulate()
        netlist = synthesise(project, flow.part(0.9, 1))
        with flow.control.threads() as pool:
            check = pool.submit(check_netlist, project, netlist.as_project, answers, flow.silent)
            yield netlist
        self.check("netlist", check.result)

    def place(self, netlist: Netlist, mapped: Path) -> tuple[ecp5.Placement, list[ecp5.Placement]]:
        """Give the median placement, so that more seeds cannot flatter a design, and all."""
        run = self.run
        run.setup |= {"device": ecp5.DEVICE, "place_and_route": ecp5.NEXTPNR.version}
        self.keep(mapped / YOSYS.log, "The log of synthesis")
        every = ecp5.place_and_route(netlist, mapped, run.request.placements, self.flow)
        chosen = sorted(every, key=lambda placement: placement.fmax)[(len(every) - 1) // 2]
        run.setup |= {"placer": chosen.placer, "placement_seed": str(chosen.seed)}
        if every[1:]:
            run.setup["fmax_by_seed"] = ", ".join(f"{p.seed}: {p.fmax:.2f} MHz" for p in every)
        path = chosen.critical_path or "between ports"
        self.flow.control.log(f"{run.label}: the critical path runs {path}.")
        self.keep(chosen.folder / ecp5.NEXTPNR.log, "The log of place and route")
        return chosen, every

    def bitstream(self, chosen: ecp5.Placement) -> Path:
        """Give the folder of the bitstream, if the placement reaches the design's clock."""
        mhz = self.project.clock.mhz
        self.run.setup["clock"] = clock = f"{mhz:g} MHz"
        found = f"With seed {chosen.seed} it routes at {chosen.fmax:.2f} MHz"
        detail = f"{found}, and its clock is {clock}."
        if is_slow := chosen.fmax < mhz:
            detail = (
                f"{found}, below its clock of {clock}. Lower clock_mhz in impl.toml, "
                f"or shorten the critical path.\nIt runs {chosen.critical_path}."
            )
        self.accept(Check(name="timing", status="failed" if is_slow else "passed", detail=detail))
        packed = ecp5.pack(chosen, self.flow)
        self.keep(packed / ecp5.BITSTREAM, "The bitstream for a ULX3S 85F")
        self.keep(packed / ecp5.SVF, "The same bitstream, for OpenOCD")
        self.run.keep(ecp5.PINS, "The pin constraints", ecp5.pins(), self.flow.control)
        return packed
