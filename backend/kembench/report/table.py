"""The one table from which pages, terminals, exports and charts are all drawn."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from kembench.report.cells import Cell, Figure, Words, remarks
from kembench_core.statistics.groups import unique
from kembench_core.vocabulary.results import Model


@dataclass(config=Model.model_config)
class Table:
    """A chart is a table too, with a bar for each row and a panel for each column of figures."""

    title: Annotated[str, Field(description="The caption. It names the unit and the provenance.")]
    header: list[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: Annotated[int, Field(description="Those after them hold numbers.")] = 1
    notes: list[str] = field(default_factory=list)
    name: Annotated[str, Field(description="The heading on a page, or a chart's name.")] = ""
    role: Literal["gate", "chart", "minor_chart", "table", "setup"] = "table"
    metric: Annotated[str | None, Field(description="What it shows, if that is one metric.")] = None
    setup: Annotated[Sequence[str], Field(description="The runs' setup, for an export.")] = ()
    parity: Annotated[float | None, Field(description="The value of no difference.")] = None

    def __post_init__(self) -> None:
        if any(len(row) != len(self.header) for row in self.rows):
            raise ValueError("every row needs a cell for each entry of the header")
        self.text_columns = min(self.figure_columns(), default=max(self.text_columns, 0))

    def figure_columns(self) -> list[int]:
        return sorted({at for r in self.rows for at, c in enumerate(r) if isinstance(c, Figure)})

    def provenances(self) -> list[str]:
        return provenances_of(cell for row in self.rows for cell in row)

    def caption(self) -> str:
        """Give the title, with the provenance if all figures have one that it does not name."""
        origins = self.provenances()
        lacks = len(origins) == 1 and origins[0] not in self.title
        return f"{self.title} ({origins[0]})" if lacks else self.title

    def texts(self) -> list[list[str]]:
        """Write out each cell. Where provenances meet, each figure names its own."""
        mixed = len(self.provenances()) > 1

        def text(cell: Cell) -> str:
            if not isinstance(cell, Figure):
                return "  " * cell.indent + cell.text if isinstance(cell, Words) else cell or "-"
            marks = remarks(mixed and cell.provenance, cell.remark, separator="; ")
            return str(cell) + (f" [{marks}]" if marks else "")

        return [list(map(text, row)) for row in self.rows]

    def as_text(self) -> "Table":
        return replace(self, title=self.caption(), rows=self.texts())


Rows = Iterable[Iterable[Cell]]
Notes = Iterable[object]
"""Sentences. One that does not apply is anything false, so `condition and "..."` makes one."""


def table(title: str, header: Iterable[str], rows: Rows, notes: Notes = (), **fields: Any) -> Table:
    """Make a table whose name is its title, without empty columns and repeated notes."""
    titles, lines = list(header), [list(row) for row in rows]
    kept = [at for at in range(len(titles)) if not lines or any(line[at] for line in lines)]
    header, cells = [titles[at] for at in kept], [[line[at] for at in kept] for line in lines]
    said = unique(str(note) for note in notes if note)
    return Table(title, header, cells, len(kept), said, **{"name": title, **fields})


def headed(records: Sequence[Mapping[str, Cell]]) -> tuple[list[str], Rows]:
    """Give the header and the rows of a table whose rows name their own columns."""
    header = unique(heading for record in records for heading in record)
    return header, (map(record.get, header) for record in records)


def provenances_of(cells: Iterable[Cell]) -> list[str]:
    return unique(c.provenance for c in cells if isinstance(c, Figure) and c.provenance)
