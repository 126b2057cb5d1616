"""Tables of what the checks found."""

from collections.abc import Iterator

from kembench.report.cells import Words, status
from kembench.report.labels import LabelledRun, Lineup
from kembench.report.table import Table, table
from kembench_core.statistics.groups import grouped
from kembench_core.vocabulary.checks import check_title
from kembench_core.vocabulary.results import Check


def _needs_words(check: Check, run: LabelledRun) -> bool:
    """Say whether a verdict could mislead without its detail. The error has the first failure's."""
    if check.status == "failed":
        return check.detail not in (run.error or "")
    names_the_scheme = check.name == "kat" and run.facts.own_code and not run.error
    covers = check.name == "constant-time" and check.status == "passed"
    return check.partial or check.unusual or names_the_scheme or covers


def _notes(runs: Lineup) -> Iterator[str | None]:
    for run in runs:
        explained = (check for check in run.checks if _needs_words(check, run))
        yield from (f"{run.label}: {c.name}: {c.detail}".partition("\n")[0] for c in explained)
    for run in (run for run in runs if run.facts.subject == "kem"):
        # The check with the most exchanges says how rare a failure could have been seen.
        passed = {check.name: check.detail for check in run.checks if check.status == "passed"}
        yield passed.get("soak") or passed.get("roundtrip")


def verdict_table(runs: Lineup, *, errors: bool) -> Table:
    """Give each verdict a column, with `passed` last, that names the checks which got it."""
    each = [grouped((c.verdict, check_title(c.name)) for c in run.checks) for run in runs]
    verdicts = sorted({key for own in each for key in own}, key=lambda v: (v == "passed", v))
    rows = [
        (run.name, status(run.status), *(", ".join(own.get(one, ())) for one in verdicts))
        for run, own in zip(runs, each, strict=True)
    ]
    header = ["Implementation", "Status", *map(str.capitalize, verdicts)]
    notes = [*(f"{run.label}: {run.error}" for run in runs if run.error and errors), *_notes(runs)]
    return table(f"Checks on {runs.place}", header, rows, notes, name="Runs")


def findings_table(run: LabelledRun) -> Table:
    rows = [
        (
            *(check_title(check.name), status(check.verdict if one.judged else "not judged")),
            *(one.what.rstrip(","), one.operation, Words(text=one.function, kind="code")),
            one.file and Words(text=f"{one.file}:{one.line}", kind="code"),
        )
        for check in run.checks
        for one in check.findings
    ]
    header = ["Check", "Verdict", "Finding", "Operation", "Function", "Line"]
    return table(f"Findings in {run.label}", header, rows, name="Findings")


def checks_table(run: LabelledRun) -> Table:
    rows = [
        (check_title(check.name), status(check.verdict), Words(text=check.detail, kind="lines"))
        for check in run.checks
    ]
    return table(f"Checks of {run.label}", ["Check", "Verdict", "Detail"], rows, name="Checks")
