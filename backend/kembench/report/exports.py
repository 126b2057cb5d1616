"""The formats in which a job or a single table can be downloaded."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from kembench.report.answer import answer
from kembench.report.gate import gate_tables, to_junit
from kembench.report.latex import to_latex
from kembench.report.markup import to_markdown
from kembench.report.spreadsheet import table_csv, table_records, to_csv
from kembench.report.table import Table
from kembench.report.tables import job_tables
from kembench_core.errors import InputError
from kembench_core.statistics.gate import Gate
from kembench_core.vocabulary.results import Run

TableFormat = Literal["csv", "json", "latex", "markdown"]
JobFormat = Literal[TableFormat, "summary", "junit", "bundle"]
ChartFormat = Literal["pdf", "svg", "png"]

_MOST_ROWS, _MOST_COLUMNS = 20_000, 100
_MOST_REPEATED = 2 << 20  # JSON has the columns' names in each row

REPORTS: dict[str, Callable[[Sequence[Run], Gate | None], str]] = {
    "csv": lambda runs, gate: to_csv(runs),
    "latex": lambda runs, gate: to_latex(job_tables(runs, gate)),
    "markdown": lambda runs, gate: to_markdown(job_tables(runs, gate)),
    "summary": lambda runs, gate: to_markdown([*gate_tables(gate, runs), *answer(runs)]),
    "junit": to_junit,
}


def table_file(table: Table, format: TableFormat) -> str:
    """Write one table, with its setup among its notes, since it will be read without the others."""
    if len(table.rows) > _MOST_ROWS or len(table.header) > _MOST_COLUMNS:
        raise InputError(f"A table has at most {_MOST_ROWS:,} rows and {_MOST_COLUMNS} columns.")
    if len(table.rows) * sum(len(name) for name in table.header) > _MOST_REPEATED:
        raise InputError("The header is too long for a table with this many rows.")
    table = replace(table, notes=[*table.notes, *table.setup])
    if format == "json":
        document = {"title": table.title, "notes": table.notes, "rows": table_records(table)}
        return json.dumps(document, indent=2)
    if format == "csv":
        return table_csv(table)
    return (to_latex if format == "latex" else to_markdown)([table])
