"""The History page: a figure's curve over commits, and tables of its changes and its commits."""

import re
from collections.abc import Iterator
from urllib.parse import urlencode

from pydantic import Field

from kembench.analysis.history import FailedCommit, History, HistoryPoint, Subject
from kembench.report.cells import (
    CHANGE,
    Cell,
    Figure,
    Form,
    Words,
    estimate,
    figure,
    figure_of,
    remarks,
    status,
)
from kembench.report.labels import labelled, run_url, with_warning
from kembench.report.notes import time_unit
from kembench.report.setups import setup_caption
from kembench.report.table import ResultTable, table
from kembench_core.statistics.trends import FEWEST_NOISY_POINTS, Shift
from kembench_core.vocabulary.results import Model
from kembench_core.vocabulary.targets import metric_name

_METHODS = {
    "exact": "These figures have no noise, so every difference is real.",
    "paired": "Each job timed its commit together with a base. The curve multiplies those ratios, "
    "with 95% intervals, so the machines' own pace cancels.",
    "quiet": "The commits were timed apart, in quiet core cycles. A change must stand out from "
    "their 95% intervals.",
    "noisy": "The commits were timed apart, so a change must stand out from the noise of the "
    "series. That takes five commits. Submit with --base for a finer view.",
}


class Curve(Model):
    name: Words
    title: str
    note: str
    commits: list[str] = Field(description="The short name of each point.")
    figures: list[Figure | None]
    change_texts: list[str] = Field([], description="The size of each change, for a reader.")
    failed: dict[int, str] = Field({}, description="The commits that failed just before a point.")


class HistoryPage(History):
    curve: Curve | None = None
    tables: list[ResultTable] = []


def _subject_name(subject: Subject) -> str:
    return metric_name(subject.metric) + (f" of {subject.operation}" if subject.operation else "")


def _commit(point: HistoryPoint | FailedCommit) -> Words:
    short = re.sub(r"^([0-9a-f]{8})[0-9a-f]+$", r"\1", point.commit)
    return Words(text=short, link=run_url(point.job_id, point.position))


def _chained(point: HistoryPoint) -> Figure | None:
    if point.chained is None:
        return None
    ends, provenance = (point.chained_low, point.chained_high), point.measurement.provenance
    return estimate(point.chained, Form(".2f", "%"), ends, provenance=provenance)


def _size(change: Shift, point: HistoryPoint) -> Figure:
    ends = (change.low, change.high) if change.low != change.high else (None, None)
    return estimate(change.percent, CHANGE, ends, provenance=point.measurement.provenance)


def _figure_link(history: History) -> Words:
    """Name a history's figure, with a link to its curve."""
    assert history.subject and history.query
    fields = history.query.model_dump(include={"project", "threshold"})
    fields |= history.model_dump(include={"branch", "series"})
    fields |= history.subject.model_dump(exclude={"label"})
    query = urlencode({name: value for name, value in fields.items() if value is not None})
    return Words(text=_subject_name(history.subject), link=f"/history?{query}")


def _change_rows(history: History) -> Iterator[tuple[str, list[Cell]]]:
    """Give each change of one figure with its date."""
    points = history.points
    for c in reversed(history.changes):
        size = _size(c, points[-1])
        failed = sum(c.start < failure.before <= c.end for failure in history.failures)
        span = figure(c.end - c.start + failed, remark=f"{failed} failed" if failed else None)
        commits = _commit(points[c.start]), _commit(points[c.end])
        yield points[c.end].date, [_figure_link(history), c.kind, *commits, span, size]


def _changes(history: History, series: str, caption: list[str]) -> ResultTable:
    assert history.subject
    each, threshold = history.others or [history], f"{history.threshold:g}%"
    dated = [row for one in each for row in _change_rows(one)]
    rows = [row for _, row in sorted(dated, key=lambda row: row[0], reverse=True)]
    subject = "any figure" if history.others else _subject_name(history.subject)
    unjudged = [
        _subject_name(one.subject)
        for one in each
        if one.subject and one.method == "noisy" and len(one.points) < FEWEST_NOISY_POINTS
    ]
    rule = f"A step is one commit that is surely over {threshold}. A drift adds up to as much "
    notes = [
        f"{rule}from commits of which none is."
        if rows
        else f"No change in {subject} is surely over {threshold}.",
        f"Too few commits to tell a change from noise: {', '.join(unjudged)}." * bool(unjudged),
    ]
    header = ["Figure", "Kind", "After", "Up to", "Commits", "Change"]
    title = f"Changes in {subject}, for {series}"
    return table(title, header, rows, notes, name="Detected changes", setup=caption)


def _commit_rows(history: History) -> list[list[Cell]]:
    """Give a row for each commit, the newest first. One that failed has no figures."""

    def row(one: HistoryPoint | FailedCommit, *cells: Cell) -> list[Cell]:
        return [_commit(one), Words(text=one.date, kind="time"), *cells]

    rows = [row(p, p.note, figure_of(p.measurement), _chained(p)) for p in history.points]
    for failure in reversed(history.failures):
        rows.insert(failure.before, row(failure, status("failed"), None, None))
    return rows[::-1]


def present_history(found: History) -> HistoryPage:
    history = HistoryPage(**dict(found))
    for subject in history.subjects:
        subject.label = _subject_name(subject)
    if not (history.subject and history.last_run and (points := history.points)):
        return history
    (run,), last = labelled([history.last_run]), points[-1].measurement
    name = _subject_name(history.subject)
    series = with_warning(history.series or "", run.facts.warning)
    plain = f"{name}, in {time_unit(last.unit, [run])}"
    chained, is_paired = f"{name}, in percent of the first commit's", history.method == "paired"
    note = f"{_METHODS[history.method]} A dotted line marks a commit with a note."
    if history.left_out:
        note += f" Commits left out for another unit or provenance: {history.left_out}."
    note += " A cross marks commits that failed." * bool(history.failures)
    failed: dict[int, str] = {}
    for one in history.failures:
        failed[one.before] = remarks(failed.get(one.before), _commit(one).text) or ""
    history.curve = Curve(
        name=run.name.model_copy(update={"text": series}),
        title=f"{chained if is_paired else plain} ({last.provenance})",
        note=note,
        commits=[_commit(point).text for point in points],
        figures=[_chained(p) if is_paired else figure_of(p.measurement) for p in points],
        change_texts=[_size(change, points[-1]).text for change in history.changes],
        failed=failed,
    )
    header = ["Commit", "Date", "Note", plain, chained]
    rows = _commit_rows(history)
    caption = [_METHODS[history.method], "The last commit's setup follows.", *setup_caption([run])]
    commits = table(f"History of {series}", header, rows, name="Commits", setup=caption)
    history.tables = [_changes(history, series, caption), commits]
    return history
