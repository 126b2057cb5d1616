"""Tables of what the checks found."""

from collections.abc import Iterator

from kembench.report.cells import Cell, Words, status
from kembench.report.labels import LabelledRun, Lineup
from kembench.report.table import Table, table
from kembench_core.statistics.groups import grouped, unique
from kembench_core.vocabulary.checks import check_title
from kembench_core.vocabulary.results import Check

_MOST_COLUMNS = 7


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


def verdict_table(runs: Lineup, *, for_page: bool = False) -> Table:
    """Show each check of each run. A page has room for titles, and shows the errors apart."""
    names = unique(check.name for run in runs for check in run.checks)
    cells: list[dict[str, Cell]] = [{c.name: status(c.verdict) for c in r.checks} for r in runs]
    headings = {name: check_title(name) if for_page else name for name in names}
    if for_page and len(names) > _MOST_COLUMNS:  # each verdict gets a column, and `passed` the last
        each = (grouped((c.verdict, headings[c.name]) for c in run.checks) for run in runs)
        cells = [{verdict: ", ".join(titles) for verdict, titles in own.items()} for own in each]
        found = sorted({key for own in cells for key in own}, key=lambda v: (v == "passed", v))
        headings = {verdict: verdict.capitalize() for verdict in found}
    header = ["Implementation", "Status", *headings.values()]
    pairs = zip(runs, cells, strict=True)
    rows: list[list[Cell]] = [[r.name, status(r.status), *map(c.get, headings)] for r, c in pairs]
    if not for_page and len(names) > max(_MOST_COLUMNS, len(runs)):  # each check gets a row
        header = ["Check", *(run.label for run in runs)]
        rows = [[name, *(own.get(name) for own in cells)] for name in names]
        rows.append(["The run", *(status(run.status) for run in runs)])
    errors = [f"{run.label}: {run.error}" for run in runs if run.error and not for_page]
    return table(f"Checks on {runs.place}", header, rows, [*errors, *_notes(runs)], name="Runs")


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
