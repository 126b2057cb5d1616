"""Vivado's reports of utilisation and of timing. The host's name and the command are not read."""

import re
from collections import defaultdict

from kembench.imports.records import VIVADO_TARGET, Record, decimal_number
from kembench_core.errors import InputError
from kembench_core.vocabulary.fpga import VIVADO_MARK

SIGN = re.compile(r"^[^\w\n]*+Tool Version[ \t]*+:[ \t]*+Vivado", re.IGNORECASE | re.MULTILINE)
_FIELD = re.compile(
    rf"\W*+(Tool Version|Design|Device|Speed File|Design State|{VIVADO_MARK})[ \t]*+:\s*+(.*\S)"
)
_RESOURCES = {
    **dict.fromkeys(("slice luts", "clb luts"), "lut"),
    **dict.fromkeys(("slice registers", "clb registers", "registers"), "ff"),
    **{"dsps": "dsp", "dsp slices": "dsp", "block ram tile": "bram", "uram": "uram"},
}
_NET = re.compile(r"\bnet \(fo=\d++, (unplaced|routed)\)")
_STATES = ("synthesized", "optimized", "placed", "postplace", "routed", "postroute")
"""Words of the Design State, in the order of the flow."""
_SECTION = re.compile(r"\s*+\d++\.\s")
_CLOCK = re.compile(r"\s*+(\S++)\s++\{[^}]*+\}\s++(\S++)\s++\S++\s*+")

_Lines = list[tuple[int, str]]


def read(text: str, target: str | None) -> list[Record]:
    """Give a record for each design and device, from the reports of its last state.

    The area of one state and the timing of another describe no circuit, so they are never joined.
    """
    reports: list[_Lines] = [[]]
    for number, line in enumerate(text.splitlines(), 1):
        if SIGN.match(line):
            reports.append([])
        if line.replace("-", "").replace("|", "").strip():
            reports[-1].append((number, line))
    designs: dict[tuple[str, ...], list[tuple[Record, _Lines]]] = defaultdict(list)
    for lines in reports[1:]:
        record = _header(lines, target or VIVADO_TARGET)
        part = re.sub(r"-[ceimq]$", "", record.setup["device"])  # a timing report has no grade
        designs[record.implementation, part].append((record, lines))
    if not (records := [record for own in designs.values() for record in _joined(own)]):
        raise InputError("This is neither a report_utilization nor a report_timing_summary.")
    return records


def _header(lines: _Lines, target: str) -> Record:
    found = filter(None, (_FIELD.match(line) for _, line in reversed(lines)))
    fields = {match[1]: " ".join(match[2].split()) for match in found}
    if "Design" not in fields or "Device" not in fields:
        raise InputError("The report's header lacks its Design or its Device.")
    # An older timing report names no state, but its paths show it.
    nets = {match[1] for _, line in lines if (match := _NET.search(line))}
    state = "routed" if "routed" in nets else "synthesized" if nets else "unknown"
    setup = {
        "synthesis": fields.get("Tool Version", "Vivado").partition(" (")[0],
        "device": _part(fields["Device"], fields.get("Speed File", "")),
        "design_state": fields.get("Design State", state).lower(),
    }
    name, _, digest = fields.get(VIVADO_MARK, "").partition(" ")
    setup |= {"build_digest": digest} if digest else {}
    return Record(name or f"{fields['Design']}/vivado", target, setup)


def _part(device: str, speed_file: str) -> str:
    """Give a part's name with its speed, which a timing report has only as its speed file.

    That is xc7a35tcpg236-1 for 7a35t-cpg236, and xczu3eg-sbva484-1 for xczu3eg-sbva484.
    """
    if device.startswith("7"):
        device = "xc" + re.sub(r"-(?=[a-z])", "", device, count=1)
    return device if re.search(r"-\d", device) else device + "".join(speed_file.split()[:1])


def _joined(reports: list[tuple[Record, _Lines]]) -> list[Record]:
    """Take the area and the timing of the furthest state, as one record if they share that."""

    def rank(record: Record) -> int:
        state = record.setup["design_state"]
        return max((at for at, word in enumerate(_STATES) if word in state), default=-1)

    records: dict[tuple[str, str], Record] = {}
    for add in (_add_resources, _add_timing):
        for head, lines in sorted(reports, key=lambda report: rank(report[0]))[::-1]:
            digest = head.setup.get("build_digest", "")  # our script reports one state
            key = (digest, "" if digest else head.setup["design_state"])
            record = records.setdefault(key, Record(head.implementation, head.target, head.setup))
            known = len(record.figures)
            add(record, lines)
            if len(record.figures) > known:
                record.setup["device"] = max(record.setup["device"], head.setup["device"], key=len)
                break
    return sorted((record for record in records.values() if record.figures), key=rank)


def _add_resources(record: Record, lines: _Lines) -> None:
    """Read the utilisation tables. A label recurs, and its first row is the total."""
    columns: list[str] = []
    section, boxes, excess = "", [], []
    found: dict[str, float] = {}
    for number, line in lines:
        cells = [cell.strip().lower() for cell in line.split("|")]
        row = dict(zip(columns, cells, strict=False))
        if _SECTION.match(line):
            section = line.lower()
        elif len(cells) > 3 and cells[1] in ("site type", "ref name"):
            columns = cells
        elif "used" in row and "ref name" in row and "black boxes" in section:
            boxes.append(row["ref name"][:80])
        elif "used" in row and (metric := _RESOURCES.get(row.get("site type", "").rstrip("*"))):
            used = decimal_number(row["used"], number)
            limit = decimal_number(row["available"], number) if row.get("available") else used
            if metric not in found and used > limit:
                excess.append(f"{used:,.0f} {metric.upper()} of {limit:,.0f}")
            found.setdefault(metric, used)
    if boxes:
        raise InputError(
            f"The report does not count the area of the black boxes {', '.join(boxes[:8])}. "
            "Synthesise the design with their sources, or report it after routing."
        )
    if excess:
        record.setup["caveat"] = f"It does not fit the device: it needs {', '.join(excess)}."
    for metric, value in found.items():
        record.add(None, metric, value, "cells")


def _add_timing(record: Record, numbered: _Lines) -> None:
    heads = (at for at, (_, line) in enumerate(numbered) if line.split()[0] == "WNS(ns)")
    if (head := next(heads, None)) is None:
        return
    number, row = numbered[min(head + 1, len(numbered) - 1)]
    if row.split()[0] in ("NA", "inf"):
        raise InputError(f"Line {number}: the design has no timing constraints, and so no slack.")
    slack, total = (decimal_number(word, number) for word in [*row.split(), ""][:2])
    record.add(None, "worst_slack", slack, "nanoseconds")
    record.add(None, "total_negative_slack", total, "nanoseconds")
    text = "\n".join(line for _, line in numbered)
    verdicts = {"constraints are not met": "no", "constraints are met": "yes"}
    record.setup["timing_met"] = next((v for s, v in verdicts.items() if s in text), "unknown")

    clocks = ((_CLOCK.fullmatch(line), number) for number, line in numbered[head:])
    periods = [decimal_number(clock[2], number) for clock, number in clocks if clock]
    if len(periods) == 1 and periods[0] > slack:
        record.add(None, "clock_period", periods[0], "nanoseconds")
        record.add(None, "fmax", round(1000 / (periods[0] - slack), 2), "mhz")
        record.setup["fmax_method"] = "an estimate: 1000 / (requested period - worst slack)"
    else:
        record.setup["fmax_method"] = f"none, since the report has {len(periods)} clocks"
