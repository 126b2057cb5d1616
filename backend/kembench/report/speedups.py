"""Tables of ratios to a baseline, alone and beside the times that they come from."""

from collections.abc import Iterator, Sequence

from kembench.report.cells import (
    RATIO,
    ROUGH_RATIO,
    Cell,
    Figure,
    count,
    estimate,
    figure_of,
    remarks,
    time_of,
)
from kembench.report.figures import OF_OPTIONAL_CALLS, origins
from kembench.report.labels import LabelledRun, Versus
from kembench.report.notes import figure_notes, model_errors, ratio_notes, time_unit, timing_notes
from kembench.report.setups import setup_caption
from kembench.report.table import ResultTable, table, unique
from kembench_core.vocabulary.metrics import unit_name
from kembench_core.vocabulary.subjects import OPTIONAL_OPERATIONS
from kembench_core.vocabulary.targets import metric_name

_TIMES = ("cycles", "cycles_l4r5zi")
_OF_AN_OPERATION = (
    *("cycles", "mean_cycles", "latency", "stack"),
    *("keccak_permutations", "keccak_share", "hashing_share"),
)


def _ratio(run: LabelledRun, ratio: Versus) -> Figure:
    times = run.figure("cycles", ratio.operation), ratio.baseline.figure("cycles", ratio.operation)
    own, its = (time.provenance if time else None for time in times)
    remark = remarks(its and own != its and f"against {its}", not ratio.interval and "not paired")
    form = RATIO if ratio.interval else ROUGH_RATIO
    return estimate(ratio.speedup, form, (ratio.low, ratio.high), provenance=own, remark=remark)


def _ratio_of(run: LabelledRun, operation: str | None) -> Figure | None:
    return next((_ratio(run, r) for r in run.ratios if r.operation == operation), None)


def _captioned(
    subject: str,
    shown: Sequence[tuple[LabelledRun, Versus]],
    header: list[str],
    rows: Sequence[Sequence[Cell]],
) -> ResultTable:
    runs = list({id(one): one for run, r in shown for one in (run, r.baseline)}.values())
    provenances = sorted(origins(m for r in runs for m in r.measurements if m.metric in _TIMES))
    title = f"{subject} ({', '.join(provenances)})"
    if any(run.facts.timing == "calibrated" for run in runs):
        title += f", from {time_unit('core_cycles', runs)}"
    if not all(ratio.interval for _, ratio in shown):
        title += ", not all paired"
    notes = (note for run, ratio in shown for note in ratio_notes(run, ratio))
    fields = {"setup": setup_caption(runs), "stated": len(provenances) == 1, "parity": 1}
    return table(title, header, rows, notes, **fields)


def speedup_table(
    runs: Sequence[LabelledRun], place: str, *, optional: bool = False
) -> ResultTable:
    shown = [(run, ratio) for run in runs for ratio in run.ratios_of(optional=optional)]
    operations = unique(ratio.operation for _, ratio in shown)
    rows: list[list[Cell]] = [
        [run.name, ratios[0].baseline.label, *(_ratio_of(run, op) for op in operations)]
        for run in runs
        if (ratios := run.ratios_of(optional=optional))
    ]
    header = ["Implementation", "Baseline", *operations]
    return _captioned(f"Speed-up{OF_OPTIONAL_CALLS * optional} on {place}", shown, header, rows)


def kernel_speedup_table(runs: Sequence[LabelledRun], place: str) -> ResultTable:
    shown = [(run, r) for run in runs for r in run.ratios if run.facts.is_kernel(r.operation)]
    rows: list[list[Cell]] = [
        [
            *(run.name, ratio.operation),
            f"its {ratio.baseline_operation}" if ratio.baseline is run else ratio.baseline.label,
            _ratio(run, ratio),
        ]
        for run, ratio in shown
    ]
    header = ["Implementation", "Kernel", "Baseline", "Speed-up"]
    return _captioned(f"Kernel speed-up on {place}", shown, header, rows)


def summary_table(
    runs: Sequence[LabelledRun], baseline: LabelledRun | None, place: str
) -> ResultTable:
    """Put times, speed-ups and sizes into the one table that a paper would print."""
    figures = (m for r in runs for m in r.measurements if not r.facts.is_kernel(m.operation))
    times = [m for m in figures if m.metric == "cycles" and m.operation not in OPTIONAL_OPERATIONS]
    operations = unique(m.operation for m in times)
    units = unique(time_unit(m.unit, runs) for m in times)

    def cells(run: LabelledRun) -> Iterator[Cell]:
        yield run.name
        for time in (time_of(run, [operation]) for operation in operations):
            if time and time.unit and units[1:]:
                time.remark = unit_name(time.unit)
            yield time
        yield from (_ratio_of(run, operation) for operation in operations)
        yield from map(figure_of, (run.most_stack(), run.figure("code_size")))
        sizes = run.facts.sizes
        yield from map(count, (sizes.public_key, sizes.ciphertext) if sizes else (None, None))

    header = ["Implementation", *(operation or "Time" for operation in operations)]
    header += [*(f"Speed-up, {op}" for op in operations), "Stack", "Code", "pk", "ct"]
    notes = [
        f"Times are in {', or '.join(units)}. The rest is in bytes."
        + " Stack is that of the deepest operation." * any(run.most_stack() for run in runs)
        + (f" Speed-ups are against {baseline.label}." if baseline else ""),
        *(note for run in runs for r in run.operation_ratios for note in ratio_notes(run, r)),
        *timing_notes(runs),
        *model_errors(runs),
    ]
    rows = map(cells, runs if times else ())
    return table(f"Summary on {place}", header, rows, notes, setup=setup_caption(runs))


def operations_table(run: LabelledRun) -> ResultTable:
    """Give each operation of one run a row, with its time, its speed-up, its stack and hashing."""
    figures = [m for m in run.measurements if m.operation and not run.facts.is_kernel(m.operation)]
    figures = [m for m in figures if m.operation not in OPTIONAL_OPERATIONS]
    shown = [(run, m) for metric in _OF_AN_OPERATION for m in figures if m.metric == metric]
    units, ratios = {m.metric: m.unit for _, m in shown}, run.operation_ratios

    def cells(operation: str | None) -> Iterator[Cell]:
        yield from (operation, _ratio_of(run, operation))
        for m in (run.figure(metric, operation) for metric in units):
            yield figure_of(m, bar=min(m.value / 100, 1) if m and m.unit == "percent" else None)

    header = ["Operation", f"Speed-up over {ratios[0].baseline.label}" if ratios else ""]
    for metric, unit in units.items():
        in_unit = "" if unit == "permutations" else f", in {time_unit(unit, [run])}"
        header.append(metric_name(metric) + in_unit)
    notes = [*figure_notes(shown), *(note for r in ratios for note in ratio_notes(run, r))]
    rows = map(cells, unique(m.operation for _, m in shown))
    title, caption = f"Operations of {run.label} on {run.target}", setup_caption([run])
    return table(title, header, rows, notes, name="Operations", setup=caption)
