"""Tables as LaTeX floats that fit a Springer page, 122 by 193 mm, at \\footnotesize."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, zip_longest
from typing import NamedTuple

from kembench.report.cells import DASH, Cell, Figure
from kembench.report.latex_text import breakable, escaped, first_line, slug, width
from kembench.report.table import Table

_PAGE, _GAP, _MARK = 346, 8, 4.5
"""Just under 122 mm, the room between columns, and a raised letter. All widths are in points."""
_WIDEST_LABEL, _WIDEST_FIGURE, _LONGEST_WORD = 130, 110, _PAGE / 3
_LONGEST_TITLE, _LONGEST_CELL, _LONGEST_PARAGRAPH = 200, 400, 1500
_LINES_IN_A_FLOAT = 46
_NOTE_SIZE = 8 / 9  # of \scriptsize against \footnotesize, at most
_WAITING_FLOATS = 16  # LaTeX has room for only so many
_BETWEEN_ENDS = re.compile(f"(?<={DASH})|(?<= to) ")
_RAGGED = {"l": "raggedright", "c": "centering", "r": "raggedleft"}


class _Block(NamedTuple):
    source: list[str]
    lines: float
    """How many lines it takes in print, at most."""


class _Entry(NamedTuple):
    text: str
    marks: str = ""
    range: str | None = None

    def stacked(self, lines: int) -> list[tuple[str, str]]:
        """Give its lines with their marks: the range beside it, under it, or there on two lines."""
        if not self.range or lines == 1:
            return [(self.text + (f" ({self.range})" if self.range else ""), self.marks)]
        ends = _BETWEEN_ENDS.split(f"({self.range})", 1) if lines > 2 else [f"({self.range})"]
        return [(self.text, self.marks), *((end, "") for end in ends)]


@dataclass(frozen=True)
class _Column:
    group: str
    heading: str
    entries: list[_Entry]
    align: str
    lines: int = 1
    """How many a figure with a range takes."""
    limit: float = math.inf
    """The width at which its entries wrap."""

    @cached_property
    def width(self) -> float:
        """A heading can take several lines, and so does not set the width alone."""
        widths = [*map(width, self.heading.split()), min(width(self.heading) / 3, _WIDEST_FIGURE)]
        stacks = (line for entry in self.entries for line in entry.stacked(self.lines))
        widths += (width(text) + _MARK * len(marks) for text, marks in stacks)
        return min(max(widths), self.limit)

    def stacked(self, lines: int) -> "_Column":
        return self if self.align == "l" else replace(self, lines=lines, limit=_WIDEST_FIGURE)


def _columns(table: Table, legend: dict[str, str]) -> Iterator[_Column]:
    """Replace each figure's remark and provenance with a letter, which `legend` then explains.

    Neighbours whose headings differ only in the last word share the rest, as their group.
    """
    mixed = len(table.provenances()) > 1

    def letter(remark: str) -> str:
        return legend.setdefault(remark, f"{chr(97 + len(legend) % 26)}{len(legend) // 26 or ''}")

    def entry(cell: Cell) -> _Entry:
        text = (cell if isinstance(cell, str | None) else cell.text) or DASH
        text = first_line("\N{MIDDLE DOT} " * getattr(cell, "indent", 0) + text)
        text = text[:_LONGEST_CELL] + "..." * (len(text) > _LONGEST_CELL)
        if not isinstance(cell, Figure):
            return _Entry(text)
        marks = map(letter, filter(None, (cell.provenance if mixed else None, cell.remark)))
        return _Entry(text, ",".join(marks), cell.range and cell.range[:_LONGEST_CELL])

    rows, texts = [list(map(entry, row)) for row in table.rows], table.text_columns
    header = [first_line(name)[:_LONGEST_CELL] for name in table.header]
    starts = [name.rpartition(" ")[0] if at >= texts else "" for at, name in enumerate(header)]
    for at, (name, start) in enumerate(zip(header, starts, strict=True)):
        is_shared = start and starts[max(at - 1, 0) : at + 2].count(start) > 1
        headings = (start.rstrip(","), name.rpartition(" ")[2]) if is_shared else ("", name)
        yield _Column(*headings, [row[at] for row in rows], "l" if at < texts else "r")


def _width(columns: Sequence[_Column]) -> float:
    return sum(column.width for column in columns) + _GAP * (len(columns) - 1)


def _parts(columns: list[_Column]) -> list[list[_Column]]:
    """Fit a page: put ranges under their figures if needed, then wrap text, and at last split.

    Each part repeats the first column, and keeps a group of columns together if it can.
    """
    if _width(columns) <= _PAGE:
        return [columns]
    narrowest_text = 90 if any(column.align == "r" for column in columns) else 60
    for lines in (2, 3):
        stacked = [column.stacked(lines) for column in columns]
        for limit in range(_PAGE, narrowest_text - 1, -1):
            excess = sum(max(c.width - limit, 0) for c in stacked if c.align == "l")
            if _width(stacked) - excess <= _PAGE:
                return [[replace(c, limit=limit) if c.align == "l" else c for c in stacked]]
    label, *others = (replace(c, limit=_WIDEST_LABEL).stacked(2) for c in columns)
    parts = [[label]]
    for name, members in groupby(others, key=lambda column: column.group):
        group = list(members)
        is_unit = (name or len(group) <= 4) and _width([label, *group]) <= _PAGE
        for unit in [group] if is_unit else ([column] for column in group):
            candidates = parts if is_unit else parts[-1:]
            if not (part := next((p for p in candidates if _width(p + unit) <= _PAGE), None)):
                parts.append(part := [label])
            part += unit
    return parts


def _fitted(text: str, marks: str, room: float, align: str, place: str) -> _Block:
    """Write a cell, as a paragraph if it is wider than its room."""
    raised, left = rf"\textsuperscript{{{marks}}}" if marks else "", room - _MARK * len(marks)
    if width(text) <= left + 0.01:
        return _Block([escaped(text) + raised], 1)
    paragraph = rf"\{_RAGGED[align]} {breakable(text, left)}{raised}\strut"
    lines = math.ceil(1.2 * width(text) / left)
    return _Block([rf"\parbox[{place}]{{{room:.1f}pt}}{{{paragraph}}}"], lines)


def _beside(cells: list[_Block]) -> _Block:
    source = " & ".join(cell.source[0] for cell in cells)
    return _Block([rf"{source} \\"], max(cell.lines for cell in cells))


def _below(*blocks: _Block) -> _Block:
    return _Block([line for one in blocks for line in one.source], sum(b.lines for b in blocks))


def _head(columns: Sequence[_Column]) -> _Block:
    groups, rules, at = [], "", 1
    for name, run in groupby(columns, key=lambda column: column.group):
        span = len(members := list(run))
        (text,), lines = _fitted(name, "", _width(members), "c", "b")
        heading = _Block([rf"\multicolumn{{{span}}}{{c@{{}}}}{{{text}}}"], lines)
        groups += [heading] if name else [_Block([""], 0)] * span
        rules += rf"\cmidrule(l){{{at}-{at + span - 1}}}" if name else ""
        at += span
    above = [_beside(groups), _Block([rules], 1)] if rules else []
    names = _beside([_fitted(c.heading, "", c.width, c.align, "b") for c in columns])
    return _below(_Block([r"\toprule"], 1), *above, names, _Block([r"\midrule"], 1))


def _rows(columns: Sequence[_Column]) -> Iterator[_Block]:
    for stacks in zip(*([e.stacked(c.lines) for e in c.entries] for c in columns), strict=True):
        lines = (zip(columns, one, strict=True) for one in zip_longest(*stacks, fillvalue=("", "")))
        cells = ([_fitted(t, m, c.width, c.align, "t") for c, (t, m) in line] for line in lines)
        yield _below(*map(_beside, cells))


def _pages(blocks: Iterable[_Block], room: float) -> list[list[_Block]]:
    pages: list[list[_Block]] = [[]]
    for block in blocks:
        if pages[-1] and sum(one.lines for one in (*pages[-1], block)) > room:
            pages.append([])
        pages[-1].append(block)
    return pages


def _tabulars(columns: Sequence[_Column], room: float, *, is_part: bool) -> Iterator[_Block]:
    """Give one tabular, or several with the same heading if the rows need more than a page.

    The parts of a split table all take the whole width, so that they line up.
    """
    head, aligns = _head(columns), "".join(column.align for column in columns)
    begin = rf"\begin{{tabular}}{{@{{}}{aligns}@{{}}}}"
    if is_part:
        begin = rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{aligns}@{{}}}}"
    end = rf"\end{{tabular{'*' * is_part}}}\par\medskip"
    for page in _pages(_rows(columns), room - head.lines):
        inside, lines = _below(head, *page, _Block([r"\bottomrule"], 0))
        yield _Block([begin, *(f"  {line}" for line in inside), end], lines)


def _notes(legend: dict[str, str], notes: Iterable[str]) -> Iterator[_Block]:
    def paragraph(source: str, text: str) -> _Block:
        lines = _NOTE_SIZE * math.ceil(_NOTE_SIZE * 1.1 * width(text) / _PAGE)
        return _Block([rf"{{\scriptsize\raggedright {source}\par}}"], lines)

    marks = (rf"\textsuperscript{{{m}}}\,{breakable(r, _LONGEST_WORD)}." for r, m in legend.items())
    if legend:
        yield paragraph(" ".join(marks), "    ".join(legend))
    for text in textwrap.wrap(" ".join(map(first_line, notes)), _LONGEST_PARAGRAPH):
        yield paragraph(breakable(text, _LONGEST_WORD), text)


def _floats(table: Table, labels: Counter[str]) -> Iterator[list[str]]:
    """Notes that find no room under their table follow it in a float that takes no number."""
    title, notes = first_line(table.caption()), table.notes
    if len(title) > _LONGEST_TITLE:
        title, notes = f"{title[:_LONGEST_TITLE]}..", [f"{title}.", *notes]
    legend: dict[str, str] = {}
    parts = _parts(list(_columns(table, legend)))
    room = _LINES_IN_A_FLOAT - _fitted(title, "", _PAGE, "l", "t").lines
    tabulars = [one for part in parts for one in _tabulars(part, room, is_part=len(parts) > 1)]
    name, label = slug(re.split(r", in |, against |: | \(", title)[0]), ""
    for page in _pages([*tabulars, *_notes(legend, notes)], room):
        heading = [rf"{{\scriptsize\raggedright Notes to Table~\ref{{{label}}}.\par}}"]
        if page[0] in tabulars:
            caption = breakable(title + (", continued." if label else "."), _LONGEST_WORD)
            labels[name] += 1
            label = f"tab:{name}" + (f"-{labels[name]}" if labels[name] > 1 else "")
            heading = [rf"\sloppy\caption{{{caption}}}", rf"\label{{{label}}}"]
        style = rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}"
        inside = [*heading, style, *_below(*page).source]
        yield ["", r"\begin{table}[htbp]", *(f"  {line}" for line in inside), r"\end{table}"]


def to_latex(tables: Iterable[Table]) -> str:
    lines, labels = [r"% Needs \usepackage{booktabs}."], Counter[str]()
    floats = (one for table in tables if table.header for one in _floats(table, labels))
    for count, source in enumerate(floats, 1):
        lines += source + [r"\clearpage"] * (count % _WAITING_FLOATS == 0)
    return "\n".join(lines) + "\n"
