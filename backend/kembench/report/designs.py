"""The area and speed of FPGA designs, and where one design's area and cycles go."""

from collections.abc import Iterator

from kembench.analysis.times import TIMES, total, with_transfers
from kembench.report.cells import Cell, Figure, count, figure_of, share
from kembench.report.labels import LabelledRun, Lineup, Shown
from kembench.report.notes import figure_notes
from kembench.report.table import Table
from kembench_core.statistics.groups import unique
from kembench_core.vocabulary.results import Measurement, ModuleUsage, Run
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_core.vocabulary.targets import metric_name

_COLUMNS = {
    "total_cycles": "{work}, cycles with transfers",
    "cycles": "{work}, cycles",
    "stream_bits": "Streams, bits",
    **{metric: metric.upper() for metric in ("lut", "ff", "dsp", "bram")},
    "fmax": "Fmax, MHz",
    "latency": "{work}, \N{MICRO SIGN}s",
    "area_time": "Area-time, LUT\N{MIDDLE DOT}\N{MICRO SIGN}s",
    "up_score": "UP score",
}
EXCHANGE = "An exchange is keygen, encaps and decaps together."
_PUBLISHED = (
    "Published designs have a vendor's count of six-input LUTs and the clock of a Xilinx device, "
    "which links their cycles and their times."
)
_RESOURCES = (
    "Yosys's estimate for all instances of a module, without the modules inside. Logic counts for "
    "the module whose register it feeds."
)
_BUSY = (
    "A module is busy in this share of an operation's time, by the design's own signals. Modules "
    "work side by side, so the shares do not add up."
)


def design_figure(run: Run, metric: str, work: str = "exchange") -> Measurement | None:
    """Give a figure of the whole design, or else of a product or of a KEM's `work`."""
    if metric in TIMES and metric != run.time_metric:
        return None
    run, operation = with_transfers(run), work if run.facts.subject == "kem" else "polymul"
    found = run.figure(metric) or run.figure(metric, operation)
    return found or (total(run, OPERATIONS, metric) if work == "exchange" else None)


def design_cell(m: Measurement | None) -> Figure | None:
    """Show a figure of a design. A clock is known too roughly to give a long time to 1 ns."""
    if (cell := figure_of(m)) and cell.unit == "microseconds" and cell.value >= 10:
        cell.text = f"{cell.value:,.1f}"
    return cell


def design_notes(shown: Shown) -> Iterator[str | None]:
    yield from figure_notes(shown)
    for run in (run for run, _ in shown if run.url):
        transfers = f" Transfers are {said}." if (said := run.setup.get("transfers")) else ""
        name = run.implementation.split("/")[-1]
        yield from (_PUBLISHED, f"{name}: {run.setup['source']}.{transfers}")


def design_table(title: str, runs: Lineup) -> Table:
    works = {"Exchange" if run.facts.subject == "kem" else "Product" for run in runs}
    header = [name.format(work=" or ".join(sorted(works))) for name in _COLUMNS.values()]
    figures = {run: [design_figure(run, metric) for metric in _COLUMNS] for run in runs}
    rows = [(run.name, *map(design_cell, own)) for run, own in figures.items()]
    shown = [(run, m) for run, own in figures.items() for m in own if m]
    notes = ["Exchange" in works and EXCHANGE, *design_notes(shown)]
    return runs.table(title, ["Implementation", *header], rows, notes)


def area_table(runs: Lineup) -> Table:
    """Show those runs of one target that have an area."""
    areas = {run: m.provenance for run in runs if run.toolchain and (m := run.figure("lut"))}
    origins = ", ".join(unique(areas.values()))
    return design_table(f"Designs on {runs.place} ({origins})", Lineup(areas))


def module_table(run: LabelledRun) -> Table:
    metrics = unique(metric for usage in run.modules for metric in usage.resources)
    luts = sum(usage.resources.get("lut", 0) for usage in run.modules)
    times = {m.operation: m for m in run.measurements if m.metric == run.time_metric and m.value}
    operations = unique(op for usage in run.modules for op in usage.busy if op in times)

    def cells(usage: ModuleUsage) -> Iterator[Cell]:
        yield from (usage.module, count(usage.instances or None))
        yield from (count(usage.resources.get(metric)) for metric in metrics)
        yield share(usage.resources["lut"], luts or 1) if "lut" in usage.resources else None
        for op in operations:
            yield share(usage.busy.get(op, 0), times[op].value) if usage.busy else None

    origins = [f"in cells ({run.modules[0].provenance})"] if metrics else []
    origins += [f"busy time in percent ({times[op].provenance})" for op in operations[:1]]
    title = f"Modules of {run.label} on {run.target}, {' and '.join(origins)}"
    header = ["Module", "Instances", *map(metric_name, metrics), "Share of LUTs"]
    header += [f"Busy in {operation}" for operation in operations]
    notes = [metrics and _RESOURCES, operations and _BUSY]
    return Lineup([run]).table(title, header, map(cells, run.modules), notes)
