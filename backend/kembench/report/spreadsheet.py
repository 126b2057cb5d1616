"""Runs and tables as records with plain numbers, and those as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kembench.report.cells import Figure
from kembench.report.labels import LabelledRun, Lineup, Versus, labelled_job
from kembench.report.table import Table
from kembench_core.statistics.groups import unique
from kembench_core.vocabulary.results import Run, Speedup

Record = dict[str, object]

_COLUMNS = (
    *("position", "implementation", "target", "toolchain", "status"),
    *("operation", "metric", "value", "unit", "provenance", "q1", "q3", "sample_count"),
    *("baseline", "baseline_position", "speedup", "speedup_low", "speedup_high", "confidence"),
    *("setup_differences", "error", "interval"),
)
_DETAILS = {"low", "high", "unit", "provenance", "remark"}
_MOST_REPEATED_IN_CAPTIONS = 256 << 10


def _ends(ratio: Versus | Speedup, column: str = "speedup") -> Record:
    return {column: ratio.speedup, f"{column}_low": ratio.low, f"{column}_high": ratio.high}


def _ratio_fields(run: LabelledRun, operation: str | None, metric: str) -> Record:
    """Give the ratios that belong in the row of one measurement."""
    fields: Record = {}
    for ratio in (ratio for ratio in run.ratios if ratio.operation == operation):
        kind = {"interval": ratio.interval, "confidence": ratio.confidence}
        mean = ratio.interval == "confidence" and ratio.statistics.get("mean")
        if not (found := {ratio.metric: ratio, "mean_cycles": mean}.get(metric)):
            continue
        if ratio.baseline_operation != operation:
            fields |= kind | _ends(found, "alternative_speedup")
            fields["alternative_to"] = ratio.baseline_operation
        else:
            fields |= kind | _ends(found)
            fields["baseline"] = ratio.baseline.implementation
            fields["baseline_position"] = ratio.baseline.position
            fields["setup_differences"] = " ".join(ratio.setup_differences)
    return fields


def _records_of(run: LabelledRun) -> Iterator[Record]:
    common = run.model_dump(include={"position", "implementation", "target", "status", "error"})
    common["toolchain"] = str(run.toolchain or "")
    common |= {f"check_{check.name}": check.verdict for check in run.checks}
    common |= {f"setup_{name}": value for name, value in run.setup.items()}
    if run.toolchain:  # its column has the flags, in a form that no spreadsheet takes for a formula
        common.pop("setup_flags", None)
    for m in run.measurements:
        yield common | m.model_dump(exclude_none=True) | _ratio_fields(run, m.operation, m.metric)
    for usage in run.modules:
        shared = common | usage.model_dump(exclude={"resources"}) | {"unit": "cells"}
        for metric, value in usage.resources.items():
            yield shared | {"metric": f"module_{metric}", "value": value}
    if not run.measurements:
        yield common


def full_records(runs: Sequence[Run]) -> list[Record]:
    """Give each measurement with its setup, all with the same keys. A lineup keeps its ratios."""
    shown = runs if isinstance(runs, Lineup) else labelled_job(runs)
    rows = [record for run in shown for record in _records_of(run)]
    columns = [*_COLUMNS, *sorted({name for row in rows for name in row} - {*_COLUMNS})]
    return [{name: row.get(name) for name in columns} for row in rows]


def table_records(table: Table) -> list[Record]:
    """Give each row with plain numbers, and a field for each thing that is known about them."""
    header = table.header
    names = [f"{n} ({at + 1})" if n in header[:at] else n for at, n in enumerate(header)]
    rows = []
    for row in table.rows:
        record: Record = {}
        for name, cell in zip(names, row, strict=True):
            record[name] = cell.value if isinstance(cell, Figure) else getattr(cell, "text", cell)
            if isinstance(cell, Figure):
                details = cell.model_dump(include=_DETAILS, exclude_none=True)
                record |= {f"{name} {field}": value for field, value in details.items()}
        rows.append(record)
    return rows


def _as_text(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def write_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    lines = (columns, *([row.get(name) for name in columns] for row in rows))
    csv.writer(text).writerows(map(_as_text, line) for line in lines)
    return text.getvalue()


def to_csv(runs: Sequence[Run]) -> str:
    rows = full_records(runs)
    return write_csv(list(rows[0]) if rows else _COLUMNS, rows)


def table_csv(table: Table) -> str:
    """Write a table with its caption in each row, or in the first only if it is a large one."""
    caption, rows = " ".join([f"{table.title}.", *table.notes]), table_records(table)
    columns = unique(name for row in sorted(rows, key=len, reverse=True) for name in row)
    for row in rows if len(rows) * len(caption) <= _MOST_REPEATED_IN_CAPTIONS else rows[:1]:
        row["caption"] = caption
    return write_csv([*(columns or table.header), "caption"], rows)
