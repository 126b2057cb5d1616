"""The output of liboqs's speed_kem: a block of settings, which may be missing, and a table."""

import re
from collections.abc import Iterable

from kembench.imports import records as shared
from kembench.imports.records import UNKNOWN_TARGET, Record, decimal_number, whole_number
from kembench_core.errors import InputError

SIGN = shared.header_sign("operation", "iterations", "total time")
OPERATIONS = ("keygen", "encaps", "decaps", "fullcycletest")
_SETTINGS = {
    "target platform": "system",
    "compiler": "compiler",
    "compile options": "flags",
    "oqs version": "liboqs",
    "git commit": "liboqs_commit",
    "sha-3": "hash_backend",
    "cpu exts active": "cpu_features",
    "started at": "date",
}
_SETTING = re.compile(rf"\s*+({'|'.join(_SETTINGS)}):?\s++(.*\S)", re.IGNORECASE)
_TIME = "time (us): mean"
_LEVEL = re.compile(r"NIST level: (\d)", re.IGNORECASE)


def settings_in(lines: Iterable[str]) -> dict[str, str]:
    found = filter(None, map(_SETTING.match, lines))
    return {_SETTINGS[match[1].lower()]: " ".join(match[2].split()) for match in found}


def cycle_unit(target: str, system: str = "") -> str:
    """Name the unit of what liboqs calls CPU cycles.

    On x86 that is the time-stamp counter, but on Windows it may be the system's own clock.
    """
    is_windows = re.search("windows|mingw|msys", system, re.IGNORECASE)
    return "tsc_ticks" if target == "x86" and not is_windows else shared.UNKNOWN_COUNTER


def target_in(settings: dict[str, str], given: str | None) -> str:
    """Name the target. A system such as "Windows (64-bit)" does not name its processor."""
    named = shared.target_of(settings.get("system", ""))
    return (given or UNKNOWN_TARGET) if named in (UNKNOWN_TARGET, "windows") else named


def read(text: str, target: str | None) -> list[Record]:
    lines = text.split("\n")
    records: list[Record] = []
    settings = {"statistic": "mean", "compiler": "unknown"}
    header: list[str] = []
    for number, cells in shared.table_rows(text, SIGN):
        line = lines[number - 1].strip('"')
        settings |= settings_in([line.rstrip('",;\t')])
        row = dict(zip(header, cells, strict=False))
        name = row.get("operation", "")
        if {"operation", "iterations"} <= set(cells):
            header = cells
        elif records and (level := _LEVEL.search(line)):
            records[-1].setup["claimed_level"] = level[1]
        elif name in OPERATIONS:
            if not records:
                raise InputError(f"Line {number} has no scheme's name above it.")
            pairs = zip(header, cells, strict=False)
            _add_row(records[-1], row, [cell for title, cell in pairs if "stdev" in title], number)
        elif name in ("sign", "verify"):
            raise InputError(f"Line {number}: this is the output of speed_sig, not of speed_kem.")
        elif len(row) > 2 and not row.get("iterations") and name.strip("-: "):
            place = target_in(settings, target)
            records.append(Record(f"{name}/liboqs", place, dict(settings)))
    return [record for record in records if record.figures]


def _add_row(record: Record, row: dict[str, str], deviations: list[str], line: int) -> None:
    counters = {
        "cpu cycles: mean": ("cycles", cycle_unit(record.target, record.setup.get("system", ""))),
        "high-prec time (ns): mean": ("precise_time", "nanoseconds"),
    }
    column = next((title for title in counters if title in row), None)
    if not column or not row.keys() >= {"iterations", _TIME}:
        raise InputError(f"Line {line} lacks its iterations, its mean time or its mean count.")
    operation, calls = row["operation"], whole_number(row["iterations"], line)
    (metric, unit), time = counters[column], decimal_number(row[_TIME], line)
    record.add(operation, "time", time, "microseconds", sample_count=calls)
    record.add(operation, metric, whole_number(row[column], line), unit, sample_count=calls)
    if len(deviations) == 2:
        # Their titles are alike. A counter ticks many times a microsecond, so it has the larger.
        larger = max(deviations, key=lambda cell: _rough_size(cell, line))
        record.add(operation, f"{metric}_deviation", whole_number(larger, line), unit)


def _rough_size(cell: str, line: int) -> float:
    """Take a lone separator for a decimal point. A counter's deviation stays the larger then."""
    try:
        return decimal_number(cell, line)
    except InputError:
        return whole_number(cell, line)
