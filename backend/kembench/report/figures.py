"""Tables of measurements. Any metric gets one, and no table mixes units."""

from collections.abc import Iterable, Iterator
from typing import Any

from kembench.analysis.times import shared_time, time_metrics, with_generator
from kembench.report import notes
from kembench.report.cells import Cell, Words, count, figure, figure_of, time_of
from kembench.report.labels import LabelledRun, Lineup, Part, Shown
from kembench.report.speedups import OF_PART, ratio_cell, ratio_notes
from kembench.report.table import Table, headed, table
from kembench_core.literature.published import published_rivals
from kembench_core.statistics.groups import grouped, unique
from kembench_core.vocabulary.metrics import unit_name
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_core.vocabulary.targets import metric_name

_MODELLED_BOARDS = {"cycles": "STM32F4DISCOVERY", "cycles_l4r5zi": "NUCLEO-L4R5ZI"}


def _by_kind(shown: Shown, *, mixed: bool = False) -> Iterable[tuple[str, Shown]]:
    """Sort figures into tables, each with its metric. Provenances meet only if `mixed`."""
    kinds = grouped(((m.metric, m.unit, mixed or m.provenance), (run, m)) for run, m in shown)
    return ((metric, own) for (metric, *_), own in kinds.items())


def _captioned(subject: str, shown: Shown, rows: list[dict[str, Cell]], **fields: Any) -> Table:
    runs, origins = Lineup(grouped(shown)), unique(m.provenance for _, m in shown)
    metric, unit = shown[0][1].metric.removeprefix("mean_"), shown[0][1].unit
    scale = (
        notes.time_scale(metric, unit, runs) if metric == "cycles" else notes.time_unit(unit, runs)
    )
    title = f"{subject}, in {scale} ({', '.join(origins)})"
    return runs.table(title, *headed(rows), notes.figure_notes(shown), **fields)


def metric_tables(runs: Lineup, part: Part = "main", *, mixed: bool = False) -> Iterator[Table]:
    """Give a table for each metric. Batches and prepared keys get only that of their time."""
    for metric, shown in _by_kind(runs.figures(part), mixed=mixed):
        is_unused = metric == "heap" and not any(m.value for _, m in shown)
        if not is_unused and (part == "main" or metric == "cycles"):
            rows: list[dict[str, Cell]] = [
                {"Implementation": run.name}
                | {m.operation or "whole build": figure_of(m) for m in own}
                for run, own in grouped(shown).items()
            ]
            subject = f"{metric_name(metric)}{OF_PART[part]} on {runs.place}"
            yield _captioned(subject, shown, rows, metric=metric if part == "main" else None)


def kernel_tables(runs: Lineup) -> Iterator[Table]:
    """Give each kernel a row. Those of one name do different work in different families."""
    figures = [(run, m) for run, m in runs.figures("kernel") if m.metric != "ticks"]
    for metric, shown in _by_kind(figures):
        rows: dict[object, dict[str, Cell]] = {}
        empty = dict.fromkeys(run.label for run, _ in shown)
        for run, m in shown:
            name = m.operation or ""
            kernel = Words(text=name, detail=(run.facts.kernels or {}).get(name))
            work = name, kernel.detail or run.facts.parameter_set
            row = rows.setdefault(work, {"Kernel": kernel, **empty})
            row[run.label] = figure_of(m)
        label = metric_name(metric)
        subject = f"Kernel {label[0].lower()}{label[1:]} on {runs.place}"
        made = _captioned(subject, shown, list(rows.values()))
        made.name = made.title.replace("Kernel time on", "Kernels on")
        yield made


def summary_table(runs: Lineup) -> Table:
    """Put times, speed-ups and sizes into the one table that a paper would print.

    Each run has the times behind its speed-ups, with a remark if the title does not fit them.
    """
    ratios, metrics = runs.ratios(), {run: shared_time([run]) for run in runs}
    for r in ratios:
        metrics |= {one: r.metric for one in (r.run, r.baseline) if r.metric in time_metrics(one)}
    times = [(run, m) for run, m in runs.figures("main") if m.metric == metrics[run]]
    operations = unique(m.operation for _, m in times)
    scales = {run: notes.time_scale(m.metric, m.unit, runs) for run, m in dict(times).items()}
    baseline = next((ratio.baseline for run in runs for ratio in run.ratios), None)
    usual = (baseline and scales.get(baseline)) or next(iter(scales.values()), "")

    def cells(run: LabelledRun) -> Iterator[Cell]:
        yield run.name
        remark = f"in {scale}" if (scale := scales.get(run)) != usual else None
        yield from (time_of(run, [op], metrics[run], remark=remark) for op in operations)
        speedups = {r.operation: ratio_cell(r) for r in ratios if r.run is run}
        yield from (speedups.get(operation or "") for operation in operations)
        yield from map(figure_of, (run.most_stack(), run.figure("code_size")))
        sizes = run.facts.sizes
        yield from map(count, (sizes.public_key, sizes.ciphertext) if sizes else (None, None))

    header = ["Implementation", *(operation or "Time" for operation in operations)]
    header += [*(f"Speed-up, {op}" for op in operations), "Stack", "Code", "pk", "ct"]
    lacks_ratios = sum(not run.ratios for run in runs) > 1
    said = [
        any(run.most_stack() for run in runs) and "Stack is that of the deepest operation.",
        *ratio_notes(ratios),
        lacks_ratios and "A speed-up needs two times of one board, in one unit.",
        *notes.timing_notes(runs),
        *notes.model_errors(runs),
    ]
    name, against = f"Summary on {runs.place}", baseline and f", speed-ups against {baseline.label}"
    title = f"{name}: times in {usual}{against or ''}, sizes in bytes"
    return runs.table(title, header, map(cells, runs if times else ()), said, name=name)


def sizes_chart(runs: Lineup) -> Table:
    rows = [
        (run.name, *map(count, (sizes.public_key, sizes.ciphertext, sizes.secret_key)))
        for run in runs
        if (sizes := run.facts.sizes)
    ]
    header = ["Implementation", "public key", "ciphertext", "secret key"]
    said = ["As each scheme defines them."]
    return table("Sizes, in bytes", header, rows, said, name="Sizes", role="chart")


def all_figures(run: LabelledRun) -> Table:
    rows = [
        (metric_name(m.metric), m.operation or "whole build", unit_name(m.unit), figure_of(m))
        for m in run.measurements
    ]
    said = [*notes.range_notes(run.measurements), *notes.model_errors([run])]
    title, header = f"All figures of {run.label}", ["Metric", "Operation", "Unit", "Value"]
    return Lineup([run]).table(title, header, rows, said, name="All figures")


def published_table(runs: Lineup) -> Table:
    """Show what others have published at the levels of these runs, which share a target."""
    levels = {str(run.facts.level) for run in runs if run.status == "passed"}
    rows: list[list[Cell]] = [
        [one.implementation, one.board, Words(text=one.source, link=one.url), *map(figure, values)]
        for one in published_rivals(runs.place, levels)
        for values in [(*one.values("cycles"), max(one.values("stack")))]
    ]
    header = ["Implementation", "Board", "Source", *OPERATIONS, "Most stack, in bytes"]
    note = "Each scheme's fastest code, as others measured it with their own compilers."
    title = "Time of others at the same levels, in core cycles (published)"
    return table(title, header, rows, [note])


def generator_table(runs: Lineup) -> Table:
    """Give modelled times as pqm4 counts them, which is with the chip's random generator."""
    rows: list[list[Cell]] = [
        [run.name, board, *(time_of(with_generator(run), [op], metric) for op in OPERATIONS)]
        for run in runs
        for metric, board in _MODELLED_BOARDS.items()
        if run.figure("generator_cycles", OPERATIONS[0]) and run.of_exchange(metric)
    ]
    title = "Time with pqm4's generator, in core cycles (modelled)"
    said = ["These compare with the figures that pqm4 publishes.", *notes.model_errors(runs)]
    return table(title, ["Implementation", "Board", *OPERATIONS], rows, said)
