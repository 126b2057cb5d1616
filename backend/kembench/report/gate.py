"""A gate's verdict as a table, as JUnit XML and as a badge."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from kembench.analysis.times import TIMES
from kembench.report.cells import CHANGE, Figure, figure, status
from kembench.report.labels import Lineup, by_target
from kembench.report.notes import timing_notes
from kembench.report.profiles import causes_table
from kembench.report.table import Table
from kembench_core.statistics.gate import Gate, Slowdown
from kembench_core.vocabulary.facts import TIMING_WORDS
from kembench_core.vocabulary.results import Run

_PASSED = "system-out"
_TAGS = {"passed": _PASSED, "failed": "failure", "skipped": "skipped"}
_TAGS |= {"regression": "failure", "undecided": "error"}
_TOTALS = {"error": "errors", "failure": "failures", "skipped": "skipped"}
_COLOURS = {"passed": "#2e7d32", "ok": "#2e7d32", "failed": "#c62828", "regression": "#c62828"}
_LETTER_WIDTH, _BADGE_FONT = 7, "font: 11px Verdana, sans-serif; text-anchor: middle"


def _slowdown(change: Slowdown | None) -> Figure | None:
    if change is None:
        return None
    ends = (change.low, change.high) if change.low != change.high else (None, None)
    return figure(change.percent, CHANGE, ends, unit="percent")


def _change_table(gate: Gate, runs: Lineup) -> Table:
    at = {run.position: run for run in runs}
    rows = [
        (
            *(at[c.position].label, at[c.baseline_position].label, at[c.position].target),
            *(c.operation if c.metric in TIMES else str(c), status(c.verdict)),
            *map(_slowdown, (c.statistics.get("median", c), c.statistics.get("mean"))),
        )
        for c in gate.changes
    ]
    modelled = "modelled. An interval covers the choice of inputs"
    calibrated = TIMING_WORDS["calibrated"]
    notes = [
        gate.summary,
        *(f"{at[p].label}: {fault}" for p, fault in (gate.faults | gate.not_run).items()),
        *(f"Times on {r.target} are {modelled}." for r in runs if "model_error" in r.setup),
        *(f"Times on {r.target} are {calibrated}." for r in runs if r.facts.timing == "calibrated"),
        *timing_notes(runs),
        any("mean" in change.statistics for change in gate.changes)
        and "Time is the median. The verdict is the worse of those on median and mean.",
    ]
    header = ["Implementation", "Base", "Target", "Operation", "Verdict"]
    only_times = all(change.metric in TIMES for change in gate.changes)
    header += ["Change in time" if only_times else "Worse by", "Change in mean time"]
    name = f"Gate at {gate.fail_above:g}%"
    return runs.table(f"{name}: {gate.verdict}", header, rows, notes, name=name, role="gate")


def gate_tables(gate: Gate | None, runs: Sequence[Run]) -> list[Table]:
    """Give a gate's verdict, and then the functions that account for each difference."""
    if not gate:
        return []
    every = Lineup(run for own in by_target(runs) for run in own)
    bases = {ratio.run: ratio.baseline for ratio in every.ratios()}
    causes = (causes_table(run, base) for run, base in bases.items())
    return [_change_table(gate, every), *(made for made in causes if made.rows)]


def _xml_text(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def _cases(run: Run, gate: Gate | None) -> Iterator[tuple[str, str, str]]:
    """Give the name, the JUnit tag and the detail of each check and of each gated figure."""
    for check in run.checks:
        if check.verdict == check.status:
            yield check.name, _TAGS[check.status], check.detail
        else:  # JUnit has no partial pass and no advisory failure
            yield check.name, "skipped", f"{check.verdict}: {check.detail}"
    fault = (gate and gate.faults.get(run.position)) or run.error
    if fault and not any(check.fails_the_run for check in run.checks):
        yield "run", "error" if run.status == "unsupported" else "failure", fault
    for c in (c for c in (gate.changes if gate else ()) if c.position == run.position):
        name = f"time of {c.operation}" if c.metric in TIMES else c.subject
        detail = f"{c.verdict}: {_slowdown(c)}" + f" in the {c.statistic}" * (c.metric in TIMES)
        yield name, _TAGS.get(c.verdict, _PASSED), detail


def to_junit(runs: Sequence[Run], gate: Gate | None) -> str:
    """Write a suite for each run."""
    root = Element("testsuites", name="kembench")
    for run in (run for own in by_target(runs) for run in own):
        name, cases = _xml_text(f"{run.label} on {run.target}"), list(_cases(run, gate))
        suite = SubElement(root, "testsuite", name=name, tests=str(len(cases)))
        for counted, total in _TOTALS.items():
            suite.set(total, str(sum(tag == counted for _, tag, _ in cases)))
        for title, tag, detail in cases:
            message = {} if tag == _PASSED else {"message": _xml_text(detail.partition("\n")[0])}
            case = SubElement(suite, "testcase", classname=name, name=title)
            SubElement(case, tag, message).text = _xml_text(detail)
    return tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def to_badge(status: str) -> str:
    parts = [("kembench", "#444"), (status, _COLOURS.get(status, "#666"))]
    widths = [_LETTER_WIDTH * len(text) + 12 for text, _ in parts]
    size = {"width": str(sum(widths)), "height": "20"}
    svg = Element("svg", size, xmlns="http://www.w3.org/2000/svg", role="img")
    SubElement(svg, "title").text = f"kembench: {status}"
    for (text, colour), width, left in zip(parts, widths, (0, widths[0]), strict=True):
        SubElement(svg, "rect", x=str(left), width=str(width), height="20", fill=colour)
        middle = str(left + width / 2)
        SubElement(svg, "text", x=middle, y="14", fill="#fff", style=_BADGE_FONT).text = text
    return tostring(svg, encoding="unicode")
