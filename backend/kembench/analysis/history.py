"""Finds the changes in a figure over a series of commits, by the method that its noise allows."""

from collections import defaultdict
from functools import cache
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import text
from sqlalchemy.orm import Session

from kembench.analysis.projects import Commit
from kembench_core.schemes.catalog import CUSTOM
from kembench_core.statistics import trends
from kembench_core.vocabulary.results import Comparison, Measurement
from kembench_core.vocabulary.targets import metric_named, target_named

_BUILD_FIELDS = ("compiler", "flags", "device", "synthesis", "place_and_route", "harness")
_TIMING_FIELDS = ("machine", "board", "cpu", "core_type", "counter", "timing")
_NOISY_ORIGINS = ("measured", "imported", "routed")  # a routed clock moves with any edit

_EACH_RUN = "unnest(CAST(:ids AS bigint[])) WITH ORDINALITY wanted(run, place)"
_CODE = "coalesce(setup->>'build_digest', setup->>'source_digest', '')"
_FIGURES = text(f"""
    SELECT metric, operation, unit, provenance,
        array_agg(place - 1), array_agg(value), array_agg(low), array_agg(high)
    FROM {_EACH_RUN} JOIN measurements ON run_id = run
    GROUP BY 1, 2, 3, 4
""")  # arrays are quick to read
_RUNS = text(f"""
    SELECT setup, comparisons, {_CODE} AS code, (
        SELECT json_object_agg(position, ARRAY[implementation, {_CODE}]) FROM runs
        WHERE job_id = own.job_id
        AND position IN (SELECT (c->>'baseline_position')::int
                         FROM jsonb_array_elements(own.comparisons) c)) AS bases
    FROM {_EACH_RUN} JOIN runs own ON id = run ORDER BY place
""")


class Track(NamedTuple):
    """A figure of the last run, over the commits that have it in the same unit."""

    figure: Measurement
    places: list[int]
    """Indices into the commits."""
    points: list[tuple[float, ...]]
    """The value and the two ends of its interval, at each place."""
    method: str
    """`exact`, `paired`, `quiet` or `noisy`."""
    trend: trends.Trend
    shifts: list[trends.Shift]

    def point(self, at: int) -> Measurement:
        fields = dict(zip(("value", "low", "high"), self.points[at], strict=True))
        kind = self.figure.model_dump(include={"metric", "operation", "unit", "provenance"})
        return Measurement(**kind, **fields)

    def is_too_short(self) -> bool:
        return self.method == "noisy" and len(self.places) < trends.FEWEST_NOISY_POINTS

    def last_change(self) -> int:
        return max((self.places[shift.end] for shift in self.shifts), default=0)


class Series:
    """The figures, setups and paired ratios of some commits' runs, by their places."""

    def __init__(self, db: Session, commits: list[Commit], target: str, limit: float) -> None:
        self._target, self._limit = target, limit
        measured = {"ids": [commit.run_id if commit.has_figures else None for commit in commits]}
        self._figures = {row[:4]: row[4:] for row in db.execute(_FIGURES, measured)}
        self._runs = db.execute(_RUNS, {"ids": [commit.run_id for commit in commits]}).all()
        self._links = defaultdict[tuple[str, str | None], dict[int, trends.Link]](dict)
        for place, row in enumerate(self._runs):
            for c in map(Comparison.model_validate, row.comparisons):
                is_paired = (c.baseline_operation, c.interval) == (c.operation, "confidence")
                if is_paired and not {"compiler", "flags"} & set(c.setup_differences):
                    name, build = row.bases[str(c.baseline_position)]
                    ratio = (1 / c.speedup, 1 / c.high, 1 / c.low)
                    link = trends.Link(row.code, build, name.startswith(f"{CUSTOM}/"), ratio)
                    self._links[c.metric, c.operation].setdefault(place, link)
        self._note = cache(self._setup_change)

    def _setup_change(self, before: int, after: int, is_exact: bool) -> str | None:
        old, new = self._runs[before].setup, self._runs[after].setup
        fields = _BUILD_FIELDS if is_exact else _BUILD_FIELDS + _TIMING_FIELDS
        changed = ", ".join(name for name in fields if old.get(name) != new.get(name))
        return f"The setup changed: {changed}." if changed else None

    def search(self, m: Measurement) -> Track:
        columns = self._figures[m.metric, m.operation, m.unit, m.provenance]
        ordered = sorted(zip(*columns, strict=True), key=itemgetter(0))
        points = {one[0]: one[1:] for one in ordered}
        places, values = list(points), [value for value, _, _ in points.values()]
        is_exact = metric_named(m.metric).exact or m.unit == "bytes"  # an import's own metric
        notes = [None, *(self._note(*pair, is_exact) for pair in pairwise(places))]
        breaks = [at for at, note in enumerate(notes) if note]
        can_move = target_named(self._target).noisy or m.provenance in _NOISY_ORIGINS
        if is_exact or not can_move:
            method, trend = "exact", trends.exact(values, breaks)
        elif 2 * len((links := self._links[m.metric, m.operation]).keys() & points) >= len(places):
            chain = [links.get(at) or trends.Link(self._runs[at].code) for at in places]
            method, trend = "paired", trends.chained(chain)
        elif all(low and high for _, low, high in points.values()):
            ends = [(low, high) for _, low, high in points.values()]
            method, trend = "quiet", trends.with_intervals(values, ends, breaks)
        else:
            method, trend = "noisy", trends.noisy(values, breaks, self._limit)
        trend.notes = trend.notes or notes
        shifts = trends.find_shifts(trend, self._limit)
        return Track(m, places, list(points.values()), method, trend, shifts)
