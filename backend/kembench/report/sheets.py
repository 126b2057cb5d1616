"""A table of the dashboard, in the formats of a job's export."""

import json
from collections.abc import Callable, Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from kembench.report.cells import Figure
from kembench.report.markup import to_latex, to_markdown
from kembench.report.spreadsheet import write_csv
from kembench.report.table import ResultTable, Table
from kembench_core.vocabulary.manifest import Strict
from kembench_core.vocabulary.results import Number, Provenance

SheetFormat = Literal["csv", "json", "latex", "markdown"]

_MOST_REPEATED = 2 << 20
_MOST_REPEATED_IN_CAPTIONS = 256 << 10
"""A CSV whose captions would be longer than this together has the caption in its first row only."""

_Text = Annotated[str, Field(max_length=20_000)]


class SheetFigure(Strict):
    value: Number
    text: _Text = Field(description="As a reader sees it, with its range.")
    low: Number | None = None
    high: Number | None = None
    unit: _Text | None = None
    provenance: Provenance | None = None
    remark: _Text | None = None


class Sheet(Strict):
    title: _Text
    header: list[_Text] = Field(min_length=1, max_length=100)
    rows: list[list[SheetFigure | _Text | None]] = Field(max_length=20_000)
    notes: list[_Text] = Field([], max_length=200, description="The method and the setup.")

    @classmethod
    def of(cls, table: ResultTable) -> Self:
        """Give what a page sends when this table is exported."""
        kept = set(SheetFigure.model_fields)
        rows = [
            [
                c.model_dump(include=kept) | {"text": str(c)}
                if isinstance(c, Figure)
                else getattr(c, "text", c)
                for c in row
            ]
            for row in table.rows
        ]
        return cls(title=table.title, header=table.header or ["Set"], rows=rows, notes=table.notes)

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        if any(len(row) != len(self.header) for row in self.rows):
            raise ValueError("every row needs a cell for each entry of the header")
        # JSON has a column's name in each row, and once more for each detail of a figure.
        repeated = sum(
            len(name) * (len(cell.model_fields_set) if isinstance(cell, SheetFigure) else 1)
            for row in self.rows
            for name, cell in zip(self.header, row, strict=True)
        )
        if repeated > _MOST_REPEATED:
            raise ValueError("the header is too long for a table with this many rows")
        return self


def _as_table(sheet: Sheet) -> Table:
    """Write a sheet out as text. A provenance that all figures share goes into the caption."""
    figures = [cell for row in sheet.rows for cell in row if isinstance(cell, SheetFigure)]
    origins = {figure.provenance for figure in figures if figure.provenance}
    shared = [f"All figures are {origin}." for origin in origins if len(origins) == 1]
    rows = ([Figure(**dict(c)) if isinstance(c, SheetFigure) else c for c in r] for r in sheet.rows)
    made = {"title": sheet.title, "name": "", "header": sheet.header, "rows": rows}
    return ResultTable.model_validate(made | {"notes": [*shared, *sheet.notes]}).as_text()


def _records(sheet: Sheet) -> Iterator[dict[str, object]]:
    """Give each row with plain numbers, and a field for each thing that is known about them."""
    names: list[str] = []
    for name in sheet.header:
        names.append(f"{name} ({len(names) + 1})" if name in names else name)
    for row in sheet.rows:
        record: dict[str, object] = {}
        for name, cell in zip(names, row, strict=True):
            record[name] = cell.value if isinstance(cell, SheetFigure) else cell
            if isinstance(cell, SheetFigure):
                details = cell.model_dump(exclude={"value", "text"}, exclude_none=True)
                record |= {f"{name} {field}": value for field, value in details.items()}
        yield record


def _to_csv(sheet: Sheet) -> str:
    caption = " ".join([f"{sheet.title}.", *sheet.notes])
    records = list(_records(sheet))
    fullest_first = sorted(records, key=len, reverse=True)
    columns = dict.fromkeys([*(name for record in fullest_first for name in record), *sheet.header])
    repeats = len(records) * len(caption) <= _MOST_REPEATED_IN_CAPTIONS
    for record in records if repeats else records[:1]:
        record["caption"] = caption
    return write_csv([*columns, "caption"], records)


def _to_json(sheet: Sheet) -> str:
    document = {"title": sheet.title, "notes": sheet.notes, "rows": list(_records(sheet))}
    return json.dumps(document, indent=2)


SHEET_FORMATS: dict[SheetFormat, Callable[[Sheet], str]] = {
    "csv": _to_csv,
    "json": _to_json,
    "latex": lambda sheet: to_latex([_as_table(sheet)]),
    "markdown": lambda sheet: to_markdown([_as_table(sheet)]),
}
