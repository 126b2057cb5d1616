"""Tables of measurements. Any metric gets one, and no table mixes units."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kembench.report.cells import Cell, Words, count, figure, figure_of
from kembench.report.labels import LabelledRun
from kembench.report.notes import figure_notes, model_errors, range_notes, time_unit
from kembench.report.setups import setup_caption
from kembench.report.table import ResultTable, table, unique
from kembench_core.literature.published import published_rivals
from kembench_core.vocabulary.metrics import unit_name
from kembench_core.vocabulary.results import Measurement
from kembench_core.vocabulary.subjects import OPERATIONS, OPTIONAL_OPERATIONS
from kembench_core.vocabulary.targets import metric_name

OF_OPTIONAL_CALLS = " of batches and prepared keys"
_MODELLED_BOARDS = {"cycles": "STM32F4DISCOVERY", "cycles_l4r5zi": "NUCLEO-L4R5ZI"}

Shown = list[tuple[LabelledRun, Measurement]]


class _Group(NamedTuple):
    place: str
    metric: str | None
    """None for the figures of the whole build, where they stand side by side."""
    unit: str
    provenance: str | None


def runs_of(shown: Shown) -> list[LabelledRun]:
    return list({id(run): run for run, _ in shown}.values())


def origins(figures: Iterable[Measurement]) -> list[str]:
    return unique(m.provenance for m in figures)


def _grouped(shown: Shown, place: str | None, merged: bool = False) -> dict[_Group, Shown]:
    """Sort figures into tables. With a `place`, targets and provenances share a table."""
    groups = defaultdict(list)
    for run, m in shown:
        metric = None if merged and m.operation is None else m.metric
        key = _Group(place or run.target, metric, m.unit, None if place else m.provenance)
        groups[key].append((run, m))
    return groups


def _captioned(
    subject: str, group: _Group, shown: Shown, header: list[str], rows: Iterable[list[Cell]]
) -> ResultTable:
    runs, provenances = runs_of(shown), origins(m for _, m in shown)
    title = (
        f"{subject} on {group.place}, in {time_unit(group.unit, runs)} ({', '.join(provenances)})"
    )
    fields = {"setup": setup_caption(runs), "stated": len(provenances) == 1}
    return table(title, header, rows, figure_notes(shown), **fields)


def metric_tables(
    runs: Sequence[LabelledRun],
    place: str | None = None,
    *,
    merged: bool = False,
    optional: bool = False,
) -> Iterator[tuple[str | None, ResultTable]]:
    """Give each metric with its table. `merged` puts those of the whole build into one, as None.

    Batches and prepared keys never share a table with single calls, and come if `optional`.
    """
    figures = [(r, m) for r in runs for m in r.measurements if not r.facts.is_kernel(m.operation)]
    figures = [(r, m) for r, m in figures if (m.operation in OPTIONAL_OPERATIONS) == optional]
    for group, shown in _grouped(figures, place, merged).items():
        if group.metric == "heap" and not any(m.value for _, m in shown):
            continue
        whole = "whole build" if group.metric else None
        cells = {(id(r), m.operation or whole or metric_name(m.metric)): m for r, m in shown}
        columns = unique(column for _, column in cells)
        rows: list[list[Cell]] = [
            [run.name, *(figure_of(cells.get((id(run), column))) for column in columns)]
            for run in runs_of(shown)
        ]
        subject = metric_name(group.metric) if group.metric else "Whole build"
        subject += OF_OPTIONAL_CALLS * optional
        yield group.metric, _captioned(subject, group, shown, ["Implementation", *columns], rows)


def kernel_tables(runs: Sequence[LabelledRun]) -> Iterator[ResultTable]:
    """Give each kernel a row. Those of one name do different work in different families."""
    figures = [(r, m) for r in runs for m in r.measurements if r.facts.is_kernel(m.operation)]
    for group, shown in _grouped([f for f in figures if f[1].metric != "ticks"], None).items():
        own, cells = runs_of(shown), defaultdict[tuple[str, str | None], dict[int, Cell]](dict)
        for run, m in shown:
            kernel = m.operation or ""
            cells[kernel, (run.facts.kernels or {}).get(kernel)][id(run)] = figure_of(m)
        rows = [
            [Words(text=kernel, detail=work), *(found.get(id(run)) for run in own)]
            for (kernel, work), found in cells.items()
        ]
        label = metric_name(group.metric or "")
        subject = f"Kernel {label[0].lower()}{label[1:]}"
        made = _captioned(subject, group, shown, ["Kernel", *(run.label for run in own)], rows)
        if group.metric == "cycles":
            made.name = made.title.replace(subject, "Kernels", 1)
        yield made


def sizes_chart(runs: Sequence[LabelledRun]) -> ResultTable:
    rows = [
        (run.name, *map(count, (sizes.public_key, sizes.ciphertext, sizes.secret_key)))
        for run in runs
        if (sizes := run.facts.sizes)
    ]
    header = ["Implementation", "public key", "ciphertext", "secret key"]
    notes = ["As each scheme defines them."]
    return table("Sizes, in bytes", header, rows, notes, name="Sizes", role="chart")


def all_figures(runs: Sequence[LabelledRun]) -> ResultTable:
    rows = [
        (
            r.label,
            metric_name(m.metric),
            m.operation or "whole build",
            unit_name(m.unit),
            figure_of(m),
        )
        for r in runs
        for m in r.measurements
    ]
    header = ["Implementation", "Metric", "Operation", "Unit", "Value"]
    if any(run.status == "imported" for run in runs):
        notes = ["Another tool measured these, and kembench has not checked the code."]
        return table(
            "All figures (imported)", header, rows, notes, setup=setup_caption(runs), stated=True
        )
    notes = [*range_notes(m for run in runs for m in run.measurements), *model_errors(runs)]
    return table("All figures", header, rows, notes, setup=setup_caption(runs))


def published_table(runs: Sequence[LabelledRun]) -> ResultTable:
    """Show what others have published at the levels of these runs, which share a target."""
    levels = {str(run.facts.level) for run in runs if run.status == "passed"}
    rows = [
        (
            *(entry.implementation, entry.board, Words(text=entry.source, link=entry.url)),
            *map(figure, (*entry.values("cycles"), max(entry.values("stack")))),
        )
        for entry in published_rivals(runs[0].target, levels)
    ]
    header = ["Implementation", "Board", "Source", *OPERATIONS, "Most stack, in bytes"]
    note = "Each scheme's fastest code, as others measured it with their own compilers."
    title = "Time of others at the same levels, in core cycles (published)"
    return table(title, header, rows, [note])


def generator_table(runs: Sequence[LabelledRun]) -> ResultTable:
    """Give modelled times as pqm4 counts them, which is with the chip's random generator."""
    rows = [
        (run.name, board, *(figure(time + run.generator_cycles(op)) for op, time in pairs))
        for run in runs
        if run.figure("generator_cycles", OPERATIONS[0])
        for metric, board in _MODELLED_BOARDS.items()
        if (times := run.of_exchange(metric))
        for pairs in [zip(OPERATIONS, times, strict=True)]
    ]
    title = "Time with pqm4's generator, in core cycles (modelled)"
    notes = ["These compare with the figures that pqm4 publishes.", *model_errors(runs)]
    return table(title, ["Implementation", "Board", *OPERATIONS], rows, notes)
