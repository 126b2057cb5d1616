"""Judges whether a run has given the figures of its original, as far as they should carry over."""

from collections.abc import Iterator
from dataclasses import dataclass

from kembench.analysis.times import TIMES
from kembench.report.cells import RATIO, Figure, figure, figure_of
from kembench_core.vocabulary.results import Measurement, Run
from kembench_core.vocabulary.targets import metric_named, target_named

DEFAULT_TOLERANCE = 5
"""In percent, for measured figures whose intervals do not overlap."""

_OF_THE_ALGORITHM = ("keccak_permutations", "random_bytes")
_TIMES = ("cycles", "mean_cycles")
_CLAIMED_TIMES = (*TIMES, "mean_cycles", "fmax", "latency")
_TOOLS = {"synthesized": ("synthesis",), "routed": ("synthesis", "place_and_route")}
_OF_THE_MODEL = ("harness", "counter")
_VERDICTS = {True: "agrees", False: "differs"}
_SPREAD = {"q1": None, "q3": None}
"""Left out, since quartiles say how inputs differ and not how well the figure is known."""

_Batch = dict[int, tuple[Run, Run]]
"""The original and the new result of each position."""


@dataclass(frozen=True)
class Line:
    subject: str
    original: Figure | str
    now: Figure | str | None
    unjudged: str | None = None
    """Why it should not carry over."""
    agrees: bool = False
    is_time: bool = False
    """A bundle is not reproduced while such a line is unjudged."""

    @property
    def verdict(self) -> str:
        return f"not judged: {self.unjudged}" if self.unjudged else _VERDICTS[self.agrees]


def _changed(old: Run, new: Run, *fields: str) -> str | None:
    names = (name for name in fields if old.setup.get(name) != new.setup.get(name))
    return next((f"another {n.removesuffix('_digest').replace('_', ' ')}" for n in names), None)


def _why_times_move(old: Run, new: Run) -> str | None:
    """Give what keeps times and their ratios from carrying over, if anything does."""
    if not target_named(old.target).noisy:
        return _changed(old, new, "build_digest", "machine", *_OF_THE_MODEL)
    if old.facts.core != new.facts.core:
        return "another processor"
    if not old.facts.compares_across_jobs(new.facts):
        return "not in quiet core cycles"
    return _changed(old, new, "build_digest")


def _why_it_moves(m: Measurement, old: Run, new: Run) -> str | None:
    if m.metric in _OF_THE_ALGORITHM:
        return None
    if metric_named(m.metric).exact or m.provenance in _TOOLS:
        return _changed(old, new, "build_digest", *_TOOLS.get(m.provenance, ()))
    if target_named(old.target).noisy and m.metric not in _TIMES:
        return "it moves with the machine's load"
    return _why_times_move(old, new)


def _are_close(old: Figure, new: Figure | None, percent: float) -> bool:
    if new is None or old.unit != new.unit:
        return False
    lows, highs = [f.low or f.value for f in (old, new)], [f.high or f.value for f in (old, new)]
    overlap = percent > 0 and max(lows) <= min(highs)
    return overlap or abs(new.value - old.value) <= abs(old.value) * percent / 100


def _figures(old: Run, new: Run, tolerance: float) -> Iterator[Line]:
    for m in old.measurements:
        metric, again = metric_named(m.metric), new.figure(m.metric, m.operation)
        unjudged = _why_it_moves(m, old, new)
        if not (metric.minor and unjudged):
            before, now = (figure_of(one and one.model_copy(update=_SPREAD)) for one in (m, again))
            assert before
            is_exact = m.provenance != "measured" or m.metric in _OF_THE_ALGORITHM
            agrees = _are_close(before, now, 0 if is_exact else tolerance)
            subject = ", ".join(filter(None, (metric.label, m.operation)))
            yield Line(subject, before, now, unjudged, agrees, m.metric in _CLAIMED_TIMES)


def _speedups(run: Run) -> Iterator[tuple[tuple[int, str, str], Figure]]:
    for c in run.comparisons:
        ends = (c.low, c.high) if c.interval == "confidence" else (None, None)
        key = c.baseline_position, c.operation, c.baseline_operation
        yield key, figure(c.speedup, RATIO, ends)


def _ratios(old: Run, new: Run, batch: _Batch, tolerance: float) -> Iterator[Line]:
    again, percent = dict(_speedups(new)), tolerance if target_named(old.target).noisy else 0.1
    for key, before in _speedups(old):
        if baselines := batch.get(key[0]):
            unjudged = _why_times_move(old, new) or _why_times_move(*baselines)
            subject, now = f"Speed-up over {baselines[0].implementation}, {key[1]}", again.get(key)
            agrees = _are_close(before, now, percent)
            yield Line(subject, before, now, unjudged, agrees, is_time=True)


def compare_runs(old: Run, batch: _Batch, tolerance: float) -> list[Line]:
    new = batch[old.position][1]
    if new.status == "unsupported":
        return [Line("The run", old.status, new.status, "it cannot be made here", is_time=True)]
    lines = [Line("The run", old.status, new.status, agrees=old.status == new.status)]
    if not new.measurements:
        return lines
    statuses = {check.name: check.status for check in new.checks}
    for check in (check for check in old.checks if check.status != "skipped"):
        now = statuses.get(check.name, "skipped")
        unjudged = "it cannot be made here" if now == "skipped" else None
        lines.append(Line(f"Check {check.name}", check.status, now, unjudged, check.status == now))
    return [*lines, *_figures(old, new, tolerance), *_ratios(old, new, batch, tolerance)]
