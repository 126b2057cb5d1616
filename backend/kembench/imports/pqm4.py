"""pqm4's benchmarks.csv: four tables of KEMs, among tables of signatures."""

import re
from itertools import zip_longest

from kembench.imports.records import Record, decimal_number, header_sign, table_rows, whole_number
from kembench_core.errors import InputError

SIGN = header_sign("scheme", "implementation", "key generation")
_OPERATIONS = {"key generation": "keygen", "encapsulation": "encaps", "decapsulation": "decaps"}
_ORDER = (None, *_OPERATIONS.values())
_SIZES = {".text": "text_size", ".data": "data_size", ".bss": "bss_size", "total": "total_size"}
_COLUMN = re.compile(r"(.+?) ?\[(cycles|bytes|%)\](?: ?\((mean|min|max)\))?")
_SCHEME = re.compile(r"(.+?)(?: ?\((\d+) executions\))?")
_SETUP = {
    "statistic": "mean",
    "stack_method": "without the caller's key and ciphertext buffers",
    "size_method": "without the shared hashing code",
    **dict.fromkeys(("board", "clock", "compiler"), "unknown"),
}


def read(text: str, target: str | None) -> list[Record]:
    records: dict[str, Record] = {}
    header: list[str] = []
    are_kems = True
    for line, cells in table_rows(text, SIGN):
        if not (filled := [cell for cell in cells if cell]):
            continue
        if title := next((c for c in filled if c.endswith((" schemes", " evaluation"))), None):
            header, are_kems = [], not title.startswith("signature")
        elif {"scheme", "implementation"} <= set(cells):
            header = [] if any(cell.startswith("sign") for cell in cells) or not are_kems else cells
        elif header and len(filled) > 1:
            pairs = list(zip_longest(header, cells, fillvalue=""))
            if any(cell and not title for title, cell in pairs):
                raise InputError(f"Line {line} has more cells than its header.")
            row = dict(pairs)
            if not (scheme := _SCHEME.fullmatch(row["scheme"])) or not row["implementation"]:
                raise InputError(f"Line {line} lacks its scheme or its implementation.")
            name = f"{scheme[1]}/{row['implementation']}"
            record = records.setdefault(name, Record(name, target or "m4-board", _SETUP))
            _add_row(record, row, whole_number(scheme[2], line) if scheme[2] else None, line)
    for record in records.values():  # so that the order of the columns does not matter
        order = sorted(record.figures, key=lambda key: (key[1], _ORDER.index(key[0])))
        record.figures = {key: record.figures[key] for key in order}
    return [records[name] for name in sorted(records)]


def _add_row(record: Record, row: dict[str, str], executions: int | None, line: int) -> None:
    columns = {}
    for title, cell in row.items():
        if title.startswith((*_OPERATIONS, *_SIZES)) and (column := _COLUMN.fullmatch(title)):
            if not cell:
                raise InputError(f"Line {line} has nothing in the column {title!r}.")
            columns[column.groups()] = cell
    for (subject, unit, statistic), cell in columns.items():
        operation = _OPERATIONS.get(subject)
        if subject in _SIZES:
            record.add(None, _SIZES[subject], whole_number(cell, line), "bytes")
        elif operation and unit == "bytes":
            record.add(operation, "stack", whole_number(cell, line), "bytes")
        elif operation and unit == "%":
            share = decimal_number(cell.removesuffix("%"), line)
            record.add(operation, "hashing_share", share, "percent")
        elif operation and statistic == "mean":
            ends = (columns.get((subject, unit, end)) for end in ("min", "max"))
            least, most = (end and whole_number(end, line) for end in ends)
            spread = {"minimum": least, "maximum": most, "sample_count": executions}
            record.add(operation, "cycles", whole_number(cell, line), "core_cycles", **spread)
