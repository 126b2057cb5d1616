"""Yosys's estimate of a design's resources in a Xilinx 7-series device."""

from collections import Counter, defaultdict, deque
from collections.abc import Container, Iterator, Mapping
from typing import Any

from kembench_core.errors import KembenchError
from kembench_core.vocabulary.results import ModuleUsage

SCRIPT = "synth_xilinx -family xc7 -flatten -noiopad -noclkbuf -top {}"
RESOURCES = ("lut", "ff", "dsp", "bram")

# A distributed RAM takes a LUT for every 64 words of each read port.
_COSTS: dict[tuple[str, float], str] = {
    ("lut", 1): "LUT1 LUT2 LUT3 LUT4 LUT5 LUT6 LUT6_2 INV SRL16E SRLC16E SRLC32E RAM32X1S RAM64X1S",
    ("lut", 2): "RAM32X1D RAM64X1D RAM128X1S",
    ("lut", 4): "RAM32M RAM64M RAM128X1D RAM256X1S",
    ("lut", 0): "CARRY4 MUXF7 MUXF8 BUFG GND VCC",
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


def module_areas(cells: Mapping[str, Any], core: str) -> list[ModuleUsage]:
    """Give what each module takes of the mapped core's cells, the largest first."""
    scopes = {path: cell for path, cell in cells.items() if cell["type"] == "$scopeinfo"}
    modules = {"": core} | {path: scope["attributes"]["module"] for path, scope in scopes.items()}
    modules = {path: name.partition("$")[0] for path, name in modules.items()}
    owners, types = _owners(cells, modules), defaultdict[str, Counter[str]](Counter)
    for name in cells.keys() - scopes.keys():
        types[modules[owners.get(name, "")]][cells[name]["type"]] += 1
    usages = (
        ModuleUsage(module=name, instances=count, resources=area, provenance="synthesized")
        for name, count in Counter(modules.values()).items()
        if types[name] and (area := count_resources(types[name]))
    )
    return sorted(usages, key=lambda usage: -usage.resources["lut"])


def _owners(cells: Mapping[str, Any], instances: Container[str]) -> dict[str, str]:
    """Give the instance that each cell counts for.

    Registers, memories and multipliers still name theirs. Logic has been optimised across the
    modules, so it counts for the nearest of those that it feeds.
    """

    def nets(cell: Any, direction: str) -> Iterator[int | str]:
        for port, bits in cell["connections"].items():
            yield from bits if cell["port_directions"][port] == direction else ()

    owners = {}
    for name, cell in cells.items():
        if (path := cell["attributes"].get("hdlname", name).replace(" ", "."))[0] != "$":
            while path not in instances:
                path = path.rpartition(".")[0]
            owners[name] = path
    drivers = {net: name for name, cell in cells.items() for net in nets(cell, "output")}
    waiting = deque(owners)
    while waiting:
        name = waiting.popleft()
        for driver in map(drivers.get, nets(cells[name], "input")):
            if driver and driver not in owners:
                owners[driver] = owners[name]
                waiting.append(driver)
    return owners
