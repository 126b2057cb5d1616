"""The History page: a figure's curve over commits, and tables of its changes and its commits."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from kembench.analysis.history import Method, Series, Track
from kembench.analysis.projects import Commit, branch_names, branch_series, commits_of
from kembench.analysis.results import Results
from kembench.errors import NotFound
from kembench.report.cells import CHANGE, Cell, Figure, Form, Words, estimate, figure, figure_of
from kembench.report.labels import Lineup, labelled, run_url, with_warning
from kembench.report.notes import time_unit
from kembench.report.table import Rows, Table, table
from kembench_core.jobs.plan import Tag
from kembench_core.statistics.gate import DEFAULT_THRESHOLD
from kembench_core.statistics.groups import grouped
from kembench_core.statistics.trends import Shift
from kembench_core.vocabulary.results import Label, Measurement, Model, RunStatus
from kembench_core.vocabulary.targets import metric_name

_Text = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]{0,1200}$")]
_OF_THE_MACHINE = ("ticks", "quiet_share", "calibration_error", "counter_overhead")
"""A change in these metrics says nothing about the code."""
_STATES = {"failed": "failed", "passed": "left out", "imported": "left out"}
_METHODS = {
    "exact": "These figures have no noise, so every difference is real.",
    "paired": "Each job timed its commit together with a base. The curve multiplies those ratios, "
    "with 95% intervals, so the machines' own pace cancels.",
    "quiet": "The commits were timed apart, in quiet core cycles. A change must stand out from "
    "their 95% intervals.",
    "noisy": "The commits were timed apart, so a change must stand out from the noise of the "
    "series. That takes five commits. Submit with --base for a finer view.",
}


class HistoryQuery(BaseModel, extra="forbid"):
    project: Tag
    branch: _Text | None = Field(None, description="Empty for jobs with none. By default main.")
    series: _Text | None = Field(None, description="By default the longest.")
    metric: Label | None = None
    operation: Label | None = None
    threshold: float | None = Field(
        None, ge=0, le=1000, description="In percent. By default that of the last gate, or 2."
    )
    limit: int = Field(200, ge=1, le=500, description="How many of the last commits.")
    all_figures: bool = Field(False, description="Search all, and show the one that changed last.")


class SeriesEntry(Model):
    name: str = Field(description="The implementation, its target and its toolchain or suite.")
    commits: int


class Subject(Model):
    metric: str
    operation: str | None
    label: str


class HistoryPoint(Commit):
    measurement: Measurement
    chained: float | None = Field(None, description="If `paired`, in percent of the first time.")
    chained_low: float | None = None
    chained_high: float | None = None
    note: str | None = Field(description="Why it does not simply follow the point before.")


class Gap(Commit):
    """A commit that has no point: it failed, was not measured, or its figure has another unit."""

    before: int = Field(description="The index of the next point, or their count if none follows.")


class Finding(Model):
    """A change in any of the figures."""

    shift: Shift
    after: Measurement
    commits: list[Commit] = Field(description="The last point before it, and all up to its end.")
    gaps: list[RunStatus] = Field(description="What became of those that have no point.")


class Curve(Model):
    name: Words
    title: str
    note: str
    commits: list[str] = Field(description="The short name of each point.")
    figures: list[Figure | None]
    change_texts: list[str] = Field(description="The size of each change, for a reader.")
    failed: dict[int, str] = Field(description="Commits with no figure, before a point.")


class HistoryPage(Model):
    branch: str
    branches: list[str]
    series: str | None
    all_series: list[SeriesEntry]
    subject: Subject | None = None
    subjects: list[Subject] = Field([], description="Those of the last run.")
    threshold: float = DEFAULT_THRESHOLD
    method: Method = Field("exact", description="How the noise of the figures is known.")
    setup: dict[str, str] = Field({}, description="Of the last point.")
    points: list[HistoryPoint] = Field([], description="The oldest first.")
    gaps: list[Gap] = []
    changes: list[Shift] = Field([], description="Surely over the threshold.")
    findings: list[Finding] = Field([], description="With `all_figures`, those of every figure.")
    unjudged: list[Subject] = Field([], description="Their noise is unknown, for lack of commits.")
    curve: Curve | None = None
    tables: list[Table] = []


def _subject(m: Measurement) -> Subject:
    label = metric_name(m.metric) + (f" of {m.operation}" if m.operation else "")
    return Subject(metric=m.metric, operation=m.operation, label=label)


def _name(one: Commit) -> Words:
    short = re.sub(r"^([0-9a-f]{8})[0-9a-f]+$", r"\1", one.commit)
    return Words(text=short, link=run_url(one.job_id, one.position))


def _state(gap: RunStatus) -> str:
    return _STATES.get(gap, "not measured")


def _size(change: Shift, after: Measurement) -> Figure:
    if change.percent is None:
        form = Form("+,", f" {after.unit.replace('_', ' ')}")
        return figure(after.value, form, remark="from 0", provenance=after.provenance)
    ends = (change.low, change.high) if change.low != change.high else (None, None)
    return estimate(change.percent, CHANGE, ends, provenance=after.provenance)


def _findings(track: Track, commits: list[Commit]) -> Iterator[Finding]:
    kind = track.figure.model_dump(include={"metric", "operation", "unit", "provenance"})
    for shift in track.shifts:
        span = range(track.places[shift.start], track.places[shift.end] + 1)
        gaps = [commits[at].status for at in sorted(set(span).difference(track.places))]
        after = Measurement(**kind, value=track.values[shift.end])
        yield Finding(shift=shift, after=after, commits=[commits[at] for at in span], gaps=gaps)


def _importance(found: Finding) -> tuple[bool, bool, float]:
    """A step names its commit, a time is what most readers ask for, and then size decides."""
    size = math.inf if found.shift.percent is None else abs(found.shift.percent)
    return found.shift.kind == "step", found.after.metric in ("cycles", "time"), size


def _change_row(findings: list[Finding], place: dict[str, object]) -> list[Cell]:
    """Describe the changes that end at one commit. A gap before it may be to blame too."""
    main, *others = sorted(findings, key=_importance, reverse=True)
    before, *suspects = map(_name, main.commits)
    if suspects[1:]:
        joint = "or" if main.shift.kind == "step" and len(suspects) == 2 else "to"
        suspects[-1].text = f"{suspects[0].text} {joint} {suspects[-1].text}"
    fields = place | main.after.model_dump(include={"metric", "operation"})
    query = urlencode({name: value for name, value in fields.items() if value is not None})
    name = Words(text=_subject(main.after).label, link=f"/history?{query}")
    states = (f"{number} {state}" for state, number in Counter(map(_state, main.gaps)).items())
    count = figure(len(suspects), remark=", ".join(states) or None)
    also = "; ".join(f"{_subject(o.after).label} {_size(o.shift, o.after).text}" for o in others)
    size = _size(main.shift, main.after)
    return [suspects[-1], size, name, main.shift.kind, before, count, also or None]


def _changes_table(page: HistoryPage, query: HistoryQuery, subject: str, series: str) -> Table:
    place = query.model_dump(include={"project", "threshold"})
    place |= page.model_dump(include={"branch", "series"})
    by_commit = grouped(((f.commits[-1].date, f.commits[-1].run_id), f) for f in page.findings)
    rows = [_change_row(by_commit[commit], place) for commit in sorted(by_commit, reverse=True)]
    over, unjudged = f"surely over {page.threshold:g}%", ", ".join(s.label for s in page.unjudged)
    drift = "A drift adds up to as much from commits of which none is."
    rule = f"A step is one commit that is {over}. {drift}"
    notes = [
        rule if rows else f"No change in {subject} is {over}.",
        unjudged and f"Too few commits to tell a change from noise: {unjudged}.",
    ]
    header = ["Commit", "Change", "Figure", "Kind", "After", "Commits", "Also changed"]
    title = f"Changes in {subject}, for {series}"
    return table(title, header, rows, notes, name="Detected changes")


def _chained(point: HistoryPoint) -> Figure | None:
    if point.chained is None:
        return None
    ends, provenance = (point.chained_low, point.chained_high), point.measurement.provenance
    return estimate(point.chained, Form(".2f", "%"), ends, provenance=provenance)


def _follow(page: HistoryPage, series: Series, track: Track, commits: list[Commit]) -> Rows:
    """Give the page the points of one figure and the gaps between them, and give each a row."""
    page.subject, page.method, page.changes = _subject(track.figure), track.method, track.shifts
    figures, rows = series.measurements(track), list[list[Cell]]()
    shares = track.trend.percentages() if track.method == "paired" else []
    for commit in commits:
        row, at = [_name(commit), Words(text=commit.date, kind="time")], len(page.points)
        if m := figures.get(commit.run_id):
            point = HistoryPoint(**dict(commit), measurement=m, note=track.trend.notes[at])
            if shares and (share := shares[at]):
                point.chained, point.chained_low, point.chained_high = share
            page.points.append(point)
            rows.append([*row, point.note, figure_of(m), _chained(point)])
        else:
            page.gaps.append(Gap(**dict(commit), before=at))
            rows.append([*row, Words(text=_state(commit.status), kind="status"), None, None])
    return rows[::-1]


def _draw(page: HistoryPage, query: HistoryQuery, runs: Lineup, rows: Rows) -> None:
    """Give the page its curve and its tables. `runs` has the last run."""
    points, last, is_paired = page.points, page.points[-1].measurement, page.method == "paired"
    name, series = _subject(last).label, with_warning(page.series or "", runs[0].facts.warning)
    plain = f"{name}, in {time_unit(last.unit, runs)}"
    chained = f"{name}, in percent of the first commit's"
    note = f"{_METHODS[page.method]} A dotted line marks a commit with a note."
    note += " A cross marks commits that have no figure in this unit." if page.gaps else ""
    missing = grouped((gap.before, f"{_name(gap).text} {_state(gap.status)}") for gap in page.gaps)
    page.curve = Curve(
        name=runs[0].name.model_copy(update={"text": series}),
        title=f"{chained if is_paired else plain} ({last.provenance})",
        note=note,
        commits=[_name(point).text for point in points],
        figures=[_chained(p) if is_paired else figure_of(p.measurement) for p in points],
        change_texts=[_size(c, points[c.end].measurement).text for c in page.changes],
        failed={at: ", ".join(names) for at, names in missing.items()},
    )
    header = ["Commit", "Date", "Note", plain, chained]
    page.tables = [
        _changes_table(page, query, "any figure" if query.all_figures else name, series),
        table(f"History of {series}", header, rows, name="Commits"),
    ]
    for one in page.tables:
        one.setup = [_METHODS[page.method], "The last commit's setup follows.", *runs.caption()]


def history(results: Results, query: HistoryQuery) -> HistoryPage:
    """Search the figures that the query asks for, and show the one that changed last."""
    if not (branches := branch_names(results.db, query.project)):
        raise NotFound(f"No job has the project {query.project!r}.")
    branch = branches[0] if query.branch is None else query.branch
    every = branch_series(results.db, query.project, branch)
    name = query.series or next(iter(every), None)
    entries = [SeriesEntry(name=n, commits=len(set(runs.values()))) for n, runs in every.items()]
    page = HistoryPage(branch=branch, branches=branches, series=name, all_series=entries)
    if name is None:
        return page
    if name not in every:
        raise NotFound(f"The branch {branch!r} has no series {name!r}.")
    commits = commits_of(results.db, query.project, branch, every[name], query.limit)
    thresholds = (query.threshold, commits[-1].fail_above, DEFAULT_THRESHOLD)
    page.threshold = next(value for value in thresholds if value is not None)
    newest = next(commit for commit in reversed(commits) if commit.has_figures)
    (last,) = results.load([newest.run_id]).values()
    page.subjects, page.setup = list(map(_subject, last.measurements)), last.setup
    if not last.measurements:
        return page

    suited = [m for m in last.measurements if query.metric in (None, m.metric)]
    if not (suited := [m for m in suited if query.operation in (None, m.operation)]):
        raise NotFound("The last run of this series has no such figure.")
    searched = [m for m in last.measurements if m.metric not in _OF_THE_MACHINE or m is suited[0]]
    series = Series(results.db, commits, last.target, page.threshold)
    tracks = list(map(series.search, searched if query.all_figures else suited[:1]))
    page.findings = [finding for track in tracks for finding in _findings(track, commits)]
    page.unjudged = [_subject(track.figure) for track in tracks if track.is_too_short()]
    shown = max((track for track in tracks if track.figure in suited), key=Track.last_change)
    _draw(page, query, labelled([last]), _follow(page, series, shown, commits))
    return page
