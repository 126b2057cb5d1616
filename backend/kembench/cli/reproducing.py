"""`kembench reproduce`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import typer

from kembench.analysis.times import shared_time
from kembench.bundle.agreement import DEFAULT_TOLERANCE, Line, compare_runs
from kembench.bundle.contents import Entry, batches, read_bundle
from kembench.cli.options import CSV, LATEX, VERBOSE, option
from kembench.cli.verdict import EXIT_STATUS, MORE
from kembench.report.answer import cause, main_operations
from kembench.report.cells import Figure, time_of
from kembench.report.labels import LabelledRun, labelled
from kembench.report.latex import to_latex
from kembench.report.spreadsheet import write_csv
from kembench.report.table import Table, table
from kembench.sdk.display import print_tables
from kembench.sdk.local import execute
from kembench_core.errors import InputError
from kembench_core.files import make_folder, replace_files
from kembench_core.schemes.catalog import Catalog
from kembench_core.statistics.groups import unique
from kembench_core.vocabulary.metrics import unit_name
from kembench_core.vocabulary.results import Run
from kembench_core.vocabulary.targets import target_named
from kembench_worker.settings import RunnerSettings

_MOST_NAMED = 3
_COLUMNS = (
    *("implementation", "target", "figure", "verdict"),
    *("original", "original_unit", "now", "now_unit"),
)


class _Rerun(NamedTuple):
    old: LabelledRun
    new: Run
    lines: list[Line]

    @property
    def verdict(self) -> str:
        if any(line.verdict == "differs" for line in self.lines):
            return "differs"
        return "undecided" if any(one.is_time and one.unjudged for one in self.lines) else "agrees"


def _all_figures(rerun: _Rerun) -> Table:
    old, new, lines = rerun
    rows = [[one.subject, one.verdict, str(one.original), str(one.now or "-")] for one in lines]
    header = ["Figure", "Verdict", "Original", "Now"]
    return Table(f"{old.label} on {new.target}", header, rows, 2, [new.error] if new.error else [])


def _times(reruns: list[_Rerun]) -> Table:
    """Set the times of one batch under the bundle's."""
    olds = [rerun.old for rerun in reruns]
    operations, metric = main_operations(olds), shared_time(olds)
    rows = [
        [label, verdict, *(time_of(run, [operation], metric) for operation in operations)]
        for one in reruns
        for label, verdict, run in ((one.old.label, " ", one.old), ("  now", one.verdict, one.new))
    ]
    figures = (m for one in reruns for run in one[:2] for m in run.measurements)
    units = unique(unit_name(m.unit) for m in figures if m.metric == metric)
    title = f"{olds[0].target}: the bundle's times and this machine's, in {' and '.join(units)}"
    return table(title, ["", "", *operations], rows)


def _sentences(reruns: list[_Rerun], tolerance: float) -> Iterator[str]:
    every = [(one.old.label, line) for one in reruns for line in one.lines]
    judged = [line for _, line in every if not line.unjudged]
    differing = [(label, line) for label, line in every if line.verdict == "differs"]
    reasons = unique(line.unjudged for _, line in every if line.is_time and line.unjudged)
    count = f"{len(judged) - len(differing)} of {len(judged)} figures and verdicts agree"
    if reasons:
        yield f"Undecided: times could not be judged ({'; '.join(map(str, reasons))})."
    if differing or not reasons:
        yield f"{'Not reproduced' if differing else 'Reproduced'}: {count}" + (
            f", measured ones within {tolerance:g}% or their intervals."
            if any(target_named(one.old.target).noisy for one in reruns)
            else "."
        )
    for label, line in differing[:_MOST_NAMED]:
        yield f"{label}: {line.subject} was {line.original}, and is {line.now or 'missing'}."
    for error in unique(f"{one.old.label}: {one.new.error}" for one in reruns if one.new.error):
        yield from cause(error)


def _beside(entries: Sequence[Entry], results: Sequence[Run], tolerance: float) -> list[_Rerun]:
    olds = labelled(e.run.model_copy(update={"position": e.request.position}) for e in entries)
    news = {run.position: run for run in results}
    pairs: dict[int, tuple[Run, Run]] = {old.position: (old, news[old.position]) for old in olds}
    return [_Rerun(old, news[old.position], compare_runs(old, pairs, tolerance)) for old in olds]


def _spreadsheet(reruns: list[_Rerun]) -> str:
    rows = []
    for old, _, lines in reruns:
        for line in lines:
            row: dict[str, object] = {"implementation": old.label, "target": old.target}
            for side, cell in (("original", line.original), ("now", line.now)):
                row[side] = cell
                if isinstance(cell, Figure):
                    row |= {side: cell.value, f"{side}_unit": cell.unit}
            rows.append(row | {"figure": line.subject, "verdict": line.verdict})
    return write_csv(_COLUMNS, rows)


def reproduce(
    bundle: Path = typer.Argument(metavar="FILE", exists=True, dir_okay=False),
    tolerance: float = option(
        "In percent, for measured figures.", default=DEFAULT_TOLERANCE, min=0, max=100
    ),
    verbose: bool = VERBOSE,
    csv: Path | None = CSV,
    latex: Path | None = LATEX,
) -> None:
    """Measure a bundle's runs again, and fail unless they agree with its figures.

    It exits with 3 if it cannot judge the bundle's times on this machine.
    """
    if not (planned := list(batches(read_bundle(bundle.read_bytes()), Catalog.load()))):
        raise InputError("This bundle has no figures that kembench has taken itself.")
    for path in filter(None, (csv, latex)):
        make_folder(path.parent)
    again = execute([batch for _, batch in planned], RunnerSettings(), verbose)
    batched = [
        _beside(entries, results, tolerance)
        for (entries, _), results in zip(planned, again, strict=True)
    ]
    reruns = [rerun for own in batched for rerun in own]
    brief = list(map(_times, batched))
    brief[-1].notes.extend(_sentences(reruns, tolerance))
    files = {csv: _spreadsheet(reruns), latex: to_latex([*brief, *map(_all_figures, reruns)])}
    brief[-1].notes.extend([MORE] * (not verbose))
    print_tables(map(_all_figures, reruns if verbose else ()), answer=brief)
    replace_files({path: text.encode(errors="replace") for path, text in files.items() if path})
    verdicts = {rerun.verdict for rerun in reruns}
    undecided = EXIT_STATUS["undecided"] if "undecided" in verdicts else 0
    raise typer.Exit(1 if "differs" in verdicts else undecided)
