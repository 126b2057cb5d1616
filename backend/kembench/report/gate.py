"""A gate's verdict as a table, a Markdown summary, JUnit XML and a badge."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from kembench.report.cells import CHANGE, Figure, figure, status
from kembench.report.figures import metric_tables
from kembench.report.labels import LabelledRun, by_target, run_labels
from kembench.report.markup import to_markdown
from kembench.report.notes import timing_notes
from kembench.report.profiles import causes_tables
from kembench.report.setups import setup_caption
from kembench.report.table import ResultTable, Table, table
from kembench.report.verdicts import verdict_table
from kembench_core.statistics.gate import Gate, Slowdown
from kembench_core.vocabulary.facts import TIMING_WORDS
from kembench_core.vocabulary.results import Check, Run

_COLOURS = {"passed": "#2e7d32", "ok": "#2e7d32", "failed": "#c62828", "regression": "#c62828"}
_LETTER_WIDTH = 7


def _slowdown(change: Slowdown | None) -> Figure | None:
    if change is None:
        return None
    return figure(change.percent, CHANGE, (change.low, change.high), unit="percent")


def change_table(gate: Gate, runs: Sequence[LabelledRun]) -> ResultTable:
    at = {run.position: run for run in runs}
    rows = [
        (
            *(at[c.position].label, at[c.baseline_position].label, at[c.position].target),
            *(c.operation if c.metric == "cycles" else str(c), status(c.verdict)),
            *map(_slowdown, (c.statistics.get("median", c), c.statistics.get("mean"))),
        )
        for c in gate.changes
    ]
    notes = [
        gate.summary,
        *(f"{at[p].label}: {fault}" for p, fault in (gate.faults | gate.not_run).items()),
    ]
    for run in runs:
        if "model_error" in run.setup:
            notes.append(
                f"Times on {run.target} are modelled. An interval covers the choice of inputs."
            )
        if run.facts.timing == "calibrated":
            notes.append(f"Times on {run.target} are {TIMING_WORDS['calibrated']}.")
    notes += timing_notes(runs)
    if any("mean" in change.statistics for change in gate.changes):
        notes.append("Time is the median. The verdict is the worse of those on median and mean.")
    header = ["Implementation", "Base", "Target", "Operation", "Verdict"]
    only_times = all(change.metric == "cycles" for change in gate.changes)
    header += ["Change in time" if only_times else "Worse by", "Change in mean time"]
    name, caption = f"Gate at {gate.fail_above:g}%", setup_caption(runs)
    return table(
        f"{name}: {gate.verdict}", header, rows, notes, name=name, role="gate", setup=caption
    )


def gate_tables(gate: Gate, runs: Sequence[Run]) -> list[Table]:
    """Give the verdict, and then the functions that account for each difference."""
    causes = (made.as_text() for own in by_target(runs) for made in causes_tables(own))
    verdict = change_table(gate, [run for own in by_target(runs) for run in own])
    return [verdict.as_text(), *causes]


def to_summary(runs: Sequence[Run], gate: Gate | None) -> str:
    """Write what a pull request needs: the verdict, the checks and the times."""
    brief = []
    for own in by_target(runs):
        brief.append(verdict_table(own, own[0].target))
        lacking = any(run.measurements and not run.of_exchange("cycles") for run in own)
        shown = ("cycles", "cycles_l4r5zi") if lacking else ("cycles",)
        brief += [times for metric, times in metric_tables(own) if metric in shown]
    verdict = gate_tables(gate, runs) if gate else []
    return to_markdown([*verdict, *map(ResultTable.as_text, brief)])


def _xml_text(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def _case(check: Check) -> tuple[str, str, str]:
    """JUnit has no partial pass and no advisory failure, so those are skipped, with the verdict."""
    if check.verdict == check.status:
        return check.name, check.status, check.detail
    return check.name, "skipped", f"{check.verdict}: {check.detail}"


def to_junit(runs: Sequence[Run], gate: Gate | None) -> str:
    """Write a suite for each run, with a case for each check and for each gated operation."""
    root, labels = Element("testsuites", name="kembench"), run_labels(runs)
    for run in runs:
        cases = list(map(_case, run.checks))
        fault = gate.faults.get(run.position) if gate else None
        if (fault or run.error) and not any(check.fails_the_run for check in run.checks):
            cases.append(
                (
                    "run",
                    "error" if run.status == "unsupported" else "failed",
                    fault or run.error or "",
                )
            )
        for change in gate.changes if gate else ():
            if change.position == run.position:
                outcome = {"regression": "failed", "undecided": "error"}.get(change.verdict)
                detail = f"{change.verdict}: {_slowdown(change)} in the {change.statistic}"
                what = f"time of {change.operation}" if change.metric == "cycles" else ""
                cases.append((what or change.subject, outcome or "passed", detail))
        name, statuses = _xml_text(f"{labels[run.position]} on {run.target}"), [c[1] for c in cases]
        kinds = {"errors": "error", "failures": "failed", "skipped": "skipped"}
        counts = {kind: statuses.count(outcome) for kind, outcome in kinds.items()}
        suite = SubElement(root, "testsuite", name=name, tests=str(len(cases)))
        suite.attrib |= {kind: str(count) for kind, count in counts.items()}
        for title, outcome, detail in cases:
            case = SubElement(suite, "testcase", classname=name, name=title)
            tag = {"failed": "failure", "skipped": "skipped", "error": "error"}.get(
                outcome, "system-out"
            )
            message = (
                {} if tag == "system-out" else {"message": _xml_text(detail.partition("\n")[0])}
            )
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
        style = "font: 11px Verdana, sans-serif; text-anchor: middle"
        SubElement(
            svg, "text", x=str(left + width / 2), y="14", fill="#fff", style=style
        ).text = text
    return tostring(svg, encoding="unicode")
