"""Places and routes a design for the ULX3S, and packs its bitstream."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kembench_core.errors import KembenchError
from kembench_fpga.flow import Flow
from kembench_fpga.project import HARNESS, Project, harness_sources
from kembench_fpga.synthesis import synthesise
from kembench_fpga.yowasp import ECPPACK, NEXTPNR, read_log
from kembench_worker.sandbox.process import CommandFailed

DEVICE = "LFE5U-85F-6BG381"
PINS = f"{HARNESS}/ulx3s/pins.lpf"
ROUTING_LOG, BITSTREAM, SVF = "nextpnr.log", "ulx3s.bit", "ulx3s.svf"

_TOP, _CORE = "kembench_ulx3s", "u_host.u_driver.u_core."
_NETLIST, _CONFIGURATION = "netlist.json", "routed.config"
_USE = re.compile(r"^Info:\s+(\w+):\s+(\d+)/\s*(\d+)\s+\d+%", re.MULTILINE)
_PLACING_STEP = re.compile(r"^Info: +(?:iter=|at iteration #)\d+", re.MULTILINE)
_ARCS_LEFT = re.compile(r"^Info: +\d+ \|.*\|.*\| +(\d+)\|", re.MULTILINE)
_MOST_PLACING_STEPS = 2000
"""Our KEMs settle in about 500."""


class Unsettled(KembenchError):
    """The static placer goes on for ever if it cannot part two block RAMs."""


@dataclass(frozen=True)
class Placement:
    seed: int
    fmax: float
    critical_path: str
    resources: dict[str, int]
    """Of the core alone."""
    folder: Path


def placer_for(project: Project) -> str:
    """Choose nextpnr's placer. After the usual one, a Keccak round is too congested to route."""
    return "static" if project.design.sets else "heap"


def synthesise_top(project: Project, flow: Flow) -> Path:
    def script(reading: str) -> str:
        return (
            f"read_verilog -I{HARNESS} {HARNESS}/ulx3s/kembench_pll.v; "
            f"{reading} {' '.join(project.board_files)} --best-effort-hierarchy --top {_TOP}; "
            f"synth_ecp5 -top {_TOP} -json {_NETLIST}"
        )

    return synthesise(project, script, _NETLIST, flow)


def place_and_route(synthesis: Path, seed: int, flow: Flow, placer: str = "heap") -> Placement:
    arguments = [
        *("--placer", placer),
        *("--85k", "--package", "CABGA381", "--speed", "6", "--seed", str(seed)),
        *("--json", _NETLIST, "--lpf", "pins.lpf", "--timing-allow-fail"),
        *("--quiet", "--log", ROUTING_LOG, "--report", "report.json"),
        *("--write", "routed.json", "--textcfg", _CONFIGURATION),
    ]

    def fill(folder: Path) -> None:
        def show_progress() -> None:
            log = read_log(folder / ROUTING_LOG)
            steps = len(_PLACING_STEP.findall(log))
            if placer == "static" and steps > _MOST_PLACING_STEPS:
                raise Unsettled(f"The static placer did not settle in {_MOST_PLACING_STEPS} steps.")
            if left := [int(n) for n in _ARCS_LEFT.findall(log)]:
                stage = f"routing with seed {seed}, {left[-1]:,} connections left"
                flow.control.progress(1 - 0.7 * left[-1] / max(1, *left), stage)
            else:
                flow.control.progress(
                    min(0.3, steps / _MOST_PLACING_STEPS), f"placing with seed {seed}, step {steps}"
                )

        shutil.copy(synthesis / _NETLIST, folder)
        (folder / "pins.lpf").write_bytes(harness_sources().files[PINS])
        try:
            NEXTPNR.run(arguments, folder, flow, show_progress)
        except CommandFailed as failure:
            raise KembenchError(_explain(read_log(folder / ROUTING_LOG), failure)) from None
        cells = json.loads((folder / "routed.json").read_text())["modules"]["top"]["cells"]
        (folder / "core.json").write_text(json.dumps(core_resources(cells)))
        for large in (_NETLIST, "routed.json"):
            (folder / large).unlink()

    inputs = (synthesis.name, arguments, NEXTPNR.version, Path(__file__).read_text())
    folder = flow.cached("placements", fill, *inputs)
    report = json.loads((folder / "report.json").read_text())
    clock = min(report["fmax"], key=lambda name: report["fmax"][name]["achieved"])
    paths = (p["path"] for p in report["critical_paths"] if p["from"] == p["to"])
    path = max(paths, key=lambda steps: sum(step["delay"] for step in steps))
    return Placement(
        seed=seed,
        fmax=report["fmax"][clock]["achieved"],
        critical_path=f"from {path[0]['from']['cell']} to {path[-1]['to']['cell']}",
        resources=json.loads((folder / "core.json").read_text()),
        folder=folder,
    )


def _explain(log: str, failure: CommandFailed) -> str:
    excess = [
        f"{int(used):,} {cell} of {int(available):,}"
        for cell, used, available in _USE.findall(log)
        if int(used) > int(available)
    ]
    if excess:
        return f"The design does not fit the {DEVICE}: it needs {', '.join(excess)}."
    return f"Place and route failed: {failure}"


def core_resources(cells: Mapping[str, Mapping[str, Any]]) -> dict[str, int]:
    """Count the routed cells that belong to the core."""

    def carries(name: str) -> set[int]:
        return {net for port in ("FCI", "FCO") for net in cells[name]["connections"].get(port, ())}

    core = {name for name in cells if name.startswith(_CORE)}
    # The cells that nextpnr adds to begin and end a carry chain have no path in their names.
    added = {name for name in cells if name.startswith("$")}
    joined = core
    while joined:
        nets = set().union(*map(carries, joined))
        joined = {name for name in added - core if carries(name) & nets}
        core = core | joined
    types = Counter(cells[name]["type"] for name in core)
    return {
        "lut": types["TRELLIS_COMB"] + 2 * types["TRELLIS_RAMW"],  # a write port takes a slice
        "ff": types["TRELLIS_FF"],
        "dsp": types["MULT18X18D"],
        "bram": types["DP16KD"],
    }


def pack(placement: Placement, flow: Flow) -> Path:
    """Give a folder with the bitstream in both formats."""
    arguments = ["--compress", "--input", _CONFIGURATION, "--bit", BITSTREAM, "--svf", SVF]

    def fill(folder: Path) -> None:
        flow.control.progress(0, "packing the bitstream")
        shutil.copy(placement.folder / _CONFIGURATION, folder)
        ECPPACK.run(arguments, folder, flow)
        (folder / _CONFIGURATION).unlink()

    return flow.cached("bitstreams", fill, placement.folder.name, arguments)
