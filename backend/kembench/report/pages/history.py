"""The History page: a figure's curve over commits, and tables of its changes and its commits."""

import math
import re
from bisect import bisect
from collections import Counter
from typing import Annotated
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from kembench.analysis.history import Series, Track
from kembench.analysis.projects import Commit, branch_names, branch_series, commits_of
from kembench.analysis.results import Results
from kembench.errors import NotFound
from kembench.report.cells import CHANGE, Cell, Figure, Form, Words, estimate, figure, figure_of
from kembench.report.labels import LabelledRun, labelled, run_url, with_warning
from kembench.report.notes import time_unit
from kembench.report.table import Table, table
from kembench_core.jobs.plan import Tag
from kembench_core.statistics.gate import DEFAULT_THRESHOLD
from kembench_core.statistics.groups import grouped
from kembench_core.statistics.trends import Shift
from kembench_core.vocabulary.results import Label, Measurement, Model
from kembench_core.vocabulary.targets import metric_name

_Text = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]{0,1200}$")]
_OF_THE_MACHINE = ("ticks", "quiet_share", "calibration_error", "counter_overhead")
"""A change in these metrics says nothing about the code."""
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
    all_figures: bool = Field(False, description="Search all, and show the one that changed last.")


class Subject(Model):
    metric: str
    operation: str | None
    label: str


class Curve(Model):
    """One figure, with a point for each commit that has it, the oldest first."""

    name: Words
    title: str
    note: str
    commits: list[str] = Field(description="The short name of each point.")
    figures: list[Figure | None] = Field(description="Paired times are in percent of the first.")
    notes: list[str | None] = Field(description="Why a point does not follow the one before.")
    changes: list[Shift] = Field(description="Surely over the threshold.")
    change_texts: list[str] = Field(description="The size of each change, for a reader.")
    failed: dict[int, str] = Field(description="Commits with no figure, before a point.")


class HistoryPage(Model):
    branch: str
    branches: list[str]
    series: str | None = Field(description="An implementation, a target and a toolchain or suite.")
    all_series: list[str]
    subject: Subject | None = None
    subjects: list[Subject] = Field([], description="Those of the last run.")
    threshold: float = DEFAULT_THRESHOLD
    curve: Curve | None = None
    tables: list[Table] = []


def _subject(m: Measurement) -> Subject:
    label = metric_name(m.metric)
    label += f" {'in' if ' of ' in label else 'of'} {m.operation}" if m.operation else ""
    return Subject(metric=m.metric, operation=m.operation, label=label)


def _name(one: Commit) -> Words:
    short = re.sub(r"^([0-9a-f]{8})[0-9a-f]+$", r"\1", one.commit)
    return Words(text=short, link=run_url(one.job_id, one.position))


def _state(gap: Commit) -> str:
    """Say why a commit has no point. One that passed has its figure in another unit."""
    return "left out" if gap.has_figures else "failed" if gap.status == "failed" else "not measured"


def _size(track: Track, change: Shift) -> Figure:
    after = track.point(change.end)
    if change.percent is None:
        form = Form("+,", f" {after.unit.replace('_', ' ')}")
        return figure(after.value, form, remark="from 0", provenance=after.provenance)
    ends = (change.low, change.high) if change.low != change.high else (None, None)
    return estimate(change.percent, CHANGE, ends, provenance=after.provenance)


def _importance(found: tuple[Track, Shift]) -> tuple[bool, bool, float]:
    """A step names its commit, a time is what most readers ask for, and then size decides."""
    track, shift = found
    size = math.inf if shift.percent is None else abs(shift.percent)
    return shift.kind == "step", track.figure.metric in ("cycles", "time"), size


def _change_row(found: list[tuple[Track, Shift]], commits: list[Commit], link: str) -> list[Cell]:
    """Describe the changes that end at one commit. A gap before it may be to blame too."""
    (track, shift), *others = sorted(found, key=_importance, reverse=True)
    span = range(track.places[shift.start], track.places[shift.end] + 1)
    before, *suspects = (_name(commits[at]) for at in span)
    if suspects[1:]:
        joint = "or" if shift.kind == "step" and len(suspects) == 2 else "to"
        suspects[-1].text = f"{suspects[0].text} {joint} {suspects[-1].text}"
    subject = _subject(track.figure)
    query = urlencode(subject.model_dump(exclude={"label"}, exclude_none=True))
    gaps = Counter(_state(commits[at]) for at in span if at not in track.places)
    states = ", ".join(f"{number} {state}" for state, number in gaps.items())
    count = figure(len(suspects), remark=states or None)
    also = "; ".join(f"{_subject(t.figure).label} {_size(t, s).text}" for t, s in others)
    name = Words(text=subject.label, link=f"{link}&{query}")
    return [suspects[-1], _size(track, shift), name, shift.kind, before, count, also or None]


def _changes_table(tracks: list[Track], commits: list[Commit], limit: float, link: str) -> Table:
    ends = grouped((t.places[shift.end], (t, shift)) for t in tracks for shift in t.shifts)
    rows = [_change_row(ends[at], commits, link) for at in sorted(ends, reverse=True)]
    unjudged = ", ".join(_subject(track.figure).label for track in tracks if track.is_too_short())
    over = f"surely over {limit:g}%"
    subject = "any figure" if tracks[1:] else _subject(tracks[0].figure).label
    drift = "A drift adds up to as much from commits of which none is."
    rule = f"A step is one commit that is {over}. {drift}"
    notes = [
        rule if rows else f"No change in {subject} is {over}.",
        unjudged and f"Too few commits to tell a change from noise: {unjudged}.",
    ]
    header = ["Commit", "Change", "Figure", "Kind", "After", "Commits", "Also changed"]
    return table("Detected changes", header, rows, notes)


def _follow(track: Track, commits: list[Commit], run: LabelledRun) -> tuple[Curve, Table]:
    """Give the curve of one figure, and a row for each commit. `run` names the series."""
    m, notes, is_paired = track.figure, track.trend.notes, track.method == "paired"
    figures = [figure_of(track.point(at)) for at in range(len(track.places))]
    shares = [
        share and estimate(share[0], Form(".2f", "%"), share[1:], provenance=m.provenance)
        for share in (track.trend.percentages() if is_paired else [None] * len(figures))
    ]
    points = dict(zip(track.places, zip(notes, figures, shares, strict=True), strict=True))
    rows, gaps = [], []
    for at, commit in enumerate(commits):
        cells = points.get(at, (Words(text=_state(commit), kind="status"), None, None))
        rows.append([_name(commit), Words(text=commit.date, kind="time"), *cells])
        if at not in points:
            gaps.append((bisect(track.places, at), f"{_name(commit).text} {_state(commit)}"))
    plain = f"{_subject(m).label}, in {time_unit(m.unit, [run])}"
    chained = f"{_subject(m).label}, in percent of the first commit's"
    cross = " A cross marks commits that have no figure in this unit." if gaps else ""
    curve = Curve(
        name=run.name,
        title=f"{chained if is_paired else plain} ({m.provenance})",
        note=f"{_METHODS[track.method]} A dotted line marks a commit with a note.{cross}",
        commits=[_name(commits[at]).text for at in track.places],
        figures=shares if is_paired else figures,
        notes=notes,
        changes=track.shifts,
        change_texts=[_size(track, shift).text for shift in track.shifts],
        failed={at: ", ".join(names) for at, names in grouped(gaps).items()},
    )
    return curve, table("Commits", ["Commit", "Date", "Note", plain, chained], rows[::-1])


def history(results: Results, query: HistoryQuery) -> HistoryPage:
    """Search the figures that the query asks for, and show the one that changed last."""
    if not (branches := branch_names(results.db, query.project)):
        raise NotFound(f"No job has the project {query.project!r}.")
    branch = branches[0] if query.branch is None else query.branch
    every = branch_series(results.db, query.project, branch)
    name = query.series or next(iter(every), None)
    page = HistoryPage(branch=branch, branches=branches, series=name, all_series=list(every))
    if name is None:
        return page
    if name not in every:
        raise NotFound(f"The branch {branch!r} has no series {name!r}.")
    commits = commits_of(results.db, query.project, branch, every[name])
    thresholds = (query.threshold, commits[-1].fail_above, DEFAULT_THRESHOLD)
    page.threshold = next(value for value in thresholds if value is not None)
    newest = next(commit for commit in reversed(commits) if commit.has_figures)
    (last,) = runs = labelled(results.load([newest.run_id]).values())
    if not last.measurements:
        return page

    suited = [m for m in last.measurements if query.metric in (None, m.metric)]
    if not (suited := [m for m in suited if query.operation in (None, m.operation)]):
        raise NotFound("The last run of this series has no such figure.")
    searched = [m for m in last.measurements if m.metric not in _OF_THE_MACHINE or m is suited[0]]
    series = Series(results.db, commits, last.target, page.threshold)
    tracks = list(map(series.search, searched if query.all_figures else suited[:1]))
    shown = max((track for track in tracks if track.figure in suited), key=Track.last_change)
    page.subject, page.subjects = _subject(shown.figure), list(map(_subject, last.measurements))
    last.label = with_warning(name, last.facts.warning)
    place = query.model_dump(include={"project", "threshold"}, exclude_none=True)
    link = f"/history?{urlencode(place | {'branch': branch, 'series': name})}"
    page.curve, rows = _follow(shown, commits, last)
    page.tables = [_changes_table(tracks, commits, page.threshold, link), rows]
    for one in page.tables:
        one.title += f" of {last.label}"
        one.setup = [_METHODS[shown.method], "The last commit's setup follows.", *runs.caption()]
    return page
