"""What every importer gives, and the spelling of text, numbers and tables that they share."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from kembench_core.errors import InputError, unknown_name
from kembench_core.vocabulary.model import plain_text
from kembench_core.vocabulary.results import Measurement
from kembench_core.vocabulary.targets import registered_targets

VIVADO_TARGET, UNKNOWN_TARGET = "fpga-vivado", "unknown"
UNKNOWN_COUNTER = "counter_ticks"
"""The unit of "cycles" from a counter that the file does not name."""

_ALIASES = {
    **dict.fromkeys(("x86_64", "x86-64", "amd64", "x64"), "x86"),
    **dict.fromkeys(("m4", "cortex-m4"), "m4-board"),
    "arm64": "aarch64",
}
_PROCESSORS = ("aarch64", "arm", "i686", "ppc64", "ppc64le", "riscv32", "riscv64", "s390x")
_TOO_LARGE, _MOST_SAMPLES, _MOST_COLUMNS = 10**18, (1 << 31) - 1, 200
_SIGNED = ("value", "worst_slack", "total_negative_slack")
_NOT_ASCII = re.compile(r"[A-Za-z]?[^\x00-\x7f]{1,64}")
_GROUPED = re.compile(r"\d{1,3}(?:([ ,.'\u2019\u00a0\u202f])\d{3})(?:\1\d{3})*")
_WHOLE = re.compile(r"(\d{1,18})(?:[.,]0{1,2})?")
_DECIMAL = re.compile(r"[+-]?\d{1,18}(?:[.,]\d{1,18})?")


@dataclass
class Record:
    implementation: str
    target: str
    setup: dict[str, str]
    figures: dict[tuple[str | None, str, str], Measurement] = field(default_factory=dict)
    """By their operation, metric and unit."""

    def add(self, operation: str | None, metric: str, value: float, unit: str, **more: Any) -> None:
        numbers = [value, *filter(None, more.values())]
        subject = f"{self.implementation[:80]}: the {metric} of {operation or 'the build'}"
        if max(map(abs, numbers)) >= _TOO_LARGE:
            raise InputError(f"{subject} is {_TOO_LARGE:.0e} or more.")
        if min(numbers) < 0 and metric not in _SIGNED:
            raise InputError(f"{subject} is negative.")
        if (count := more.get("sample_count") or 0) > _MOST_SAMPLES:
            raise InputError(f"{subject} has {count:,} iterations, over {_MOST_SAMPLES:,}.")
        if (earlier := self.figures.get((operation, metric, unit))) and earlier.value != value:
            raise InputError(f"{subject} has two figures.")
        more |= {"operation": operation, "metric": metric, "value": value, "unit": unit}
        self.figures[operation, metric, unit] = Measurement(**more, provenance="imported")


def normalised(text: str) -> str:
    """Spell each character in one way, and drop padding and the colours of a log from CI."""
    # In stretches, because normalising takes quadratic time for a long run of accents.
    text = _NOT_ASCII.sub(lambda stretch: unicodedata.normalize("NFKC", stretch[0]), text)
    return plain_text(text.replace("\0", ""))


def whole_number(text: str, line: int) -> int:
    """Read a whole number with any separator of thousands, which cannot be a decimal point."""
    text = text.strip()
    if len(text) < 24 and _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    is_rounded = re.fullmatch(r"[\d.,]+E\+?\d+", text, re.IGNORECASE)
    hint = " A spreadsheet has rounded it: format the cell as a number." if is_rounded else ""
    raise InputError(f"Line {line}: {text[:40]!r} is not a whole number.{hint}")


def decimal_number(text: str, line: int) -> float:
    """Read a number with a decimal point or a comma."""
    if not _DECIMAL.fullmatch(text := text.strip().replace("\u2212", "-")):
        raise InputError(f"Line {line}: {text[:40]!r} is not a number.")
    return float(text.replace(",", "."))


def target_of(architecture: str) -> str:
    """Name the target from the start of a platform's name, such as x86_64-Linux."""
    name = re.split(r"[-\s]", architecture.lower())[0]
    return _ALIASES.get(name, name if re.fullmatch(r"[a-z0-9_]{1,20}", name) else UNKNOWN_TARGET)


def given_target(text: str) -> str:
    """Read a user's name for a target. A slip must not start a platform of its own."""
    name = "-".join(text.lower().split())
    known = (*registered_targets(), *_PROCESSORS, VIVADO_TARGET, UNKNOWN_TARGET)
    if (name := _ALIASES.get(name, name)) not in known:
        raise unknown_name("target", name, known)
    return name


def header_sign(*titles: str) -> re.Pattern[str]:
    """Matches a line that has all of these, in any order."""
    wanted = "".join(rf"(?=.{{0,400}}\b{title}\b)" for title in titles)
    return re.compile(rf"^{wanted}.*", re.IGNORECASE | re.MULTILINE)


def table_rows(text: str, sign: re.Pattern[str]) -> Iterator[tuple[int, list[str]]]:
    """Give each row's line and its cells, in lower case. The header line shows the separator."""
    separator = max("|\t;,", key=next(sign.finditer(text))[0].count)
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in rows:
        if any(row[_MOST_COLUMNS:]):
            raise InputError(f"Line {rows.line_num} has over {_MOST_COLUMNS} cells.")
        yield rows.line_num, [" ".join(cell.lower().split()) for cell in row[:_MOST_COLUMNS]]
