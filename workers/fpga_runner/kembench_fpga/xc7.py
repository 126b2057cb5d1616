"""Yosys's estimate of a design's resources in a Xilinx 7-series device."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from kembench_core.errors import KembenchError
from kembench_core.vocabulary.results import ModuleUsage
from kembench_fpga.flow import Flow
from kembench_fpga.project import Project
from kembench_fpga.synthesis import synthesise

RESOURCES = ("lut", "ff", "dsp", "bram")

_OUTPUT = "cells.json"
# A distributed RAM takes a LUT for every 64 words of each read port.
_COSTS: dict[tuple[str, float], str] = {
    ("lut", 1): "LUT1 LUT2 LUT3 LUT4 LUT5 LUT6 LUT6_2 INV SRL16E SRLC16E SRLC32E RAM32X1S RAM64X1S",
    ("lut", 2): "RAM32X1D RAM64X1D RAM128X1S",
    ("lut", 4): "RAM32M RAM64M RAM128X1D RAM256X1S",
    ("lut", 0): "CARRY4 MUXF7 MUXF8 BUFG GND VCC $scopeinfo",
    ("ff", 1): "FDRE FDSE FDCE FDPE FDRE_1 FDSE_1 FDCE_1 FDPE_1 LDCE LDPE",
    ("dsp", 1): "DSP48E1",
    ("bram", 1): "RAMB36E1",
    ("bram", 0.5): "RAMB18E1",
}
_CELLS = {cell: cost for cost, cells in _COSTS.items() for cell in cells.split()}


def count_resources(cells: Mapping[str, int]) -> dict[str, float]:
    totals = dict.fromkeys(RESOURCES, 0.0)
    for cell, count in cells.items():
        if cell not in _CELLS:
            raise KembenchError(f"The netlist has a cell {cell}, whose resources are not known.")
        resource, cost = _CELLS[cell]
        totals[resource] += cost * count
    return totals


def _synthesise(project: Project, flow: Flow, *, flatten: bool) -> Path:
    design = project.design
    values = " ".join(f"-G {name}={value}" for name, value in sorted(design.parameters.items()))
    hierarchy, flattening = ("", "-flatten") if flatten else ("--best-effort-hierarchy", "")

    def script(reading: str) -> str:
        return (
            f"{reading} {hierarchy} --top {design.top} {values}; "
            f"synth_xilinx -family xc7 {flattening} -noiopad -noclkbuf -top {design.top}; "
            f"tee -q -o {_OUTPUT} stat -json"
        )

    return synthesise(project, script, _OUTPUT, flow)


def _cells_by_module(folder: Path, top: str) -> dict[str, tuple[int, Counter[str]]]:
    """Give each module's instances, and the cells that are directly in them."""
    modules = json.loads((folder / _OUTPUT).read_text())["modules"]
    contents = {name.lstrip("\\"): found["num_cells_by_type"] for name, found in modules.items()}
    instances: Counter[str] = Counter()
    cells: dict[str, Counter[str]] = defaultdict(Counter)

    def visit(name: str, times: int) -> None:
        module = name.partition("$")[0]  # the rest is the path of the instance
        instances[module] += times
        for cell, count in contents[name].items():
            if cell in contents:
                visit(cell, times * count)
            else:
                cells[module][cell] += times * count

    visit(top, 1)
    return {module: (count, cells[module]) for module, count in instances.items()}


def total_resources(project: Project, flow: Flow) -> tuple[dict[str, float], Path]:
    """Count the cells of the flattened core, and give the folder of Yosys's log too."""
    folder = _synthesise(project, flow, flatten=True)
    modules = _cells_by_module(folder, project.design.top).values()
    return count_resources(sum((cells for _, cells in modules), Counter())), folder


def module_resources(project: Project, flow: Flow) -> list[ModuleUsage]:
    """Count each module's cells in a second synthesis, which keeps the modules apart."""
    modules = _cells_by_module(_synthesise(project, flow, flatten=False), project.design.top)
    usages = (
        ModuleUsage(
            module=name, instances=count, resources=count_resources(cells), provenance="synthesized"
        )
        for name, (count, cells) in modules.items()
    )
    return sorted(usages, key=lambda usage: -usage.resources["lut"])
