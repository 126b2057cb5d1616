"""Decides whether a change may pass, from runs that were timed together with their base."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, get_args

from pydantic import Field

from kembench_core.statistics.groups import grouped, unique
from kembench_core.vocabulary.model import Model, Number
from kembench_core.vocabulary.results import TIME_METRICS, Comparison, Run, Speedup, Statistic
from kembench_core.vocabulary.targets import can, metric_named, registered_metrics, target_named

DEFAULT_THRESHOLD = 2.0
PLACEMENT_LUCK = 10.0
"""In percent: how far any edit, even of a comment, can move the Fmax of one placement."""

Verdict = Literal["ok", "undecided", "incomplete", "regression", "failed"]
"""From the best to the worst."""
_severity = get_args(Verdict).index
_AREA = ("lut", "ff", "dsp", "bram")
_ROUTED = ("fmax", "latency", "area_time", "up_score")
_WHOLE_BUILD = "whole build"
_BUILD = ("build_digest", "libraries")
_MOST_NAMED = 4


def gated_metrics() -> list[str]:
    """Name those that can have a limit of their own: one build always gives one figure of them."""
    every = registered_metrics().values()
    return [m.name for m in every if m.better and (m.exact or m.name in _ROUTED)]


class Slowdown(Model):
    percent: float
    low: float
    high: float
    verdict: Verdict


class Change(Slowdown):
    """Percentages of the base's figure. A positive one is a change for the worse."""

    position: int = Field(description="Of the run.")
    baseline_position: int
    operation: str = Field(description="Or `whole build`.")
    metric: str = "cycles"
    limit: float = Field(description="The percentage that it is held to.")
    values: list[Number] = Field([], description="The base's figure and the run's, if exact.")
    statistic: Statistic = Field(
        "median", description="That with the worse verdict, whose figures these are."
    )
    statistics: dict[Statistic, Slowdown] = Field({}, description="All that were judged.")

    @property
    def subject(self) -> str:
        if self.metric == "cycles":
            return self.operation + " on average" * (self.statistic == "mean")
        return self.metric + f" of {self.operation}" * (self.operation != _WHOLE_BUILD)

    def __str__(self) -> str:
        if self.metric != "cycles":
            return "{} from {:,} to {:,}".format(self.subject, *self.values)
        ends = f" ({self.low:+.2f} to {self.high:+.2f})" * (self.verdict == "undecided")
        return f"{self.subject} {self.percent:+.2f}%{ends}"


class Gate(Model):
    verdict: Verdict = Field(
        description="`undecided`: too noisy to say, and does not pass. `incomplete`: a worker "
        "could not run some code, which says nothing against it, and does not pass."
    )
    fail_above: float
    summary: str
    changes: list[Change]
    faults: dict[int, str] = Field(description="By position, why a run counts as failed.")
    not_run: dict[int, str] = Field({}, description="By position, why a worker could not run it.")

    @property
    def passes(self) -> bool:
        return self.verdict == "ok"


def _slowdown(ratio: Speedup | Comparison, limit: float, *, is_exact: bool = False) -> Slowdown:
    ends = [ratio.speedup] * 3 if is_exact else [ratio.speedup, ratio.high, ratio.low]
    percent, low, high = (100 * (1 / one - 1) for one in ends)
    verdict: Verdict = "regression" if low > limit else "undecided" if high > limit else "ok"
    return Slowdown(percent=percent, low=low, high=high, verdict=verdict)


def _change(run: Run, comparison: Comparison, threshold: float) -> Change:
    judged = {name: _slowdown(one, threshold) for name, one in comparison.statistics.items()}
    if not judged:  # kernels, designs and older runs have only their median's ratio
        # It is exact if one model or simulator times both sides, on the same inputs.
        is_exact = comparison.interval == "model_error" or not target_named(run.target).noisy
        judged["median"] = _slowdown(comparison, threshold, is_exact=is_exact)
    worse = max(judged, key=lambda name: (_severity(judged[name].verdict), name != "mean"))
    return Change(
        position=run.position,
        baseline_position=comparison.baseline_position,
        operation=comparison.operation,
        limit=threshold,
        statistic=worse,
        statistics=judged,
        **judged[worse].model_dump(),
    )


def _exact_changes(run: Run, base: Run, limits: Mapping[str, float]) -> Iterator[Change]:
    """Judge figures that have no noise. Growth from nothing is over every limit."""
    for m in run.measurements:
        old = base.figure(m.metric, m.operation)
        if old and m.metric in limits and not run.facts.is_kernel(m.operation):
            sign = -1 if metric_named(m.metric).better == "higher" else 1
            worse, limit = sign * (m.value - old.value), limits[m.metric]
            percent = 100 * worse / (old.value or m.value or 1)
            is_over = percent > limit if old.value else worse > 0
            yield Change(
                **dict.fromkeys(("percent", "low", "high"), percent),
                verdict="regression" if is_over else "ok",
                position=run.position,
                baseline_position=base.position,
                operation=m.operation or _WHOLE_BUILD,
                metric=m.metric,
                limit=limit,
                values=[old.value, m.value],
            )


def is_same_build(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """Say whether two setups are those of the same machine code."""
    return "build_digest" in one and all(one.get(name) == other.get(name) for name in _BUILD)


def _changes(run: Run, base: Run, threshold: float, limits: Mapping[str, float]) -> list[Change]:
    pairs = [c for c in run.comparisons if c.baseline_position == base.position]
    pairs = [c for c in pairs if not c.is_of_an_alternative]
    # Kernels decide only for a ring, which has nothing else.
    pairs = [c for c in pairs if not run.facts.is_kernel(c.operation)] or pairs
    usual = dict.fromkeys(_AREA, threshold) if can(run.target, "area") else {}
    if fmax := run.figure("fmax"):
        usual["fmax"] = round(threshold + PLACEMENT_LUCK / (fmax.sample_count or 1) ** 0.5, 1)
    if not target_named(run.target).noisy:
        usual |= {} if pairs else {run.time_metric: threshold}
    elif is_same_build(run.setup, base.setup):
        pairs = []  # any difference in time would be the machine's
    times = [_change(run, comparison, threshold) for comparison in pairs]
    return [*times, *_exact_changes(run, base, {**usual, **limits})]


def needs_more_samples(runs: Sequence[Run], threshold: float) -> bool:
    """Say whether only noise keeps a gate on the runs of one batch from its verdict."""
    by_position = {run.position: run for run in runs}
    verdicts = {
        change.verdict
        for run in runs
        for base in (by_position[at] for at in {c.baseline_position for c in run.comparisons})
        if base.toolchain == run.toolchain
        for change in _changes(run, base, threshold, {})
    }
    has_passed = all(run.status == "passed" for run in runs)
    return has_passed and "undecided" in verdicts and "regression" not in verdicts


def _answers(run: Run) -> str | None:
    return next((check.status for check in run.checks if check.name == "kat"), None)


def _listed(changes: Sequence[Change]) -> str:
    """Name the worst changes, each kind with its limit."""
    worst = sorted(changes, key=lambda change: -change.percent)[:_MOST_NAMED]
    by_limit = grouped((change.limit, str(change)) for change in changes if change in worst)
    groups = (f"{', '.join(named)}, at a limit of {limit:g}%" for limit, named in by_limit.items())
    more = len(changes) - len(worst)
    return "; ".join(groups) + (f"; and {more} more" if more else "")


def _all_well(changes: Sequence[Change], threshold: float, is_same: bool) -> Iterator[str]:
    times = f"No operation is more than {threshold:g}% slower."
    yield "The builds are identical, so neither is slower." if is_same else times
    others = unique((c.limit, c.metric) for c in changes if c.metric != "cycles")
    for limit, names in grouped(others).items():
        yield f"No {' or '.join(names)} is {f'more than {limit:g}% ' if limit else ''}worse."


def judge(
    runs: Sequence[Run], threshold: float, limits: Mapping[str, float] = {}, base_index: int = 0
) -> Gate:
    """Hold each run against the base, which has this index within each target and toolchain."""
    runs = sorted(runs, key=lambda run: run.position)
    not_run = {r.position: r.error or r.status for r in runs if r.status == "unsupported"}
    failed = (run for run in runs if run.status not in ("passed", "unsupported"))
    faults = {run.position: run.error or run.status for run in failed}
    pairs = [
        (run, group[base_index])
        for group in grouped(((run.target, run.toolchain), run) for run in runs).values()
        for index, run in enumerate(group)
        if index != base_index and run.status == group[base_index].status == "passed"
    ]
    changes, lacking = list[Change](), [] if pairs else ["times"]
    for run, base in pairs:
        changes += (own := _changes(run, base, threshold, limits))
        is_timed = any(change.metric in TIME_METRICS for change in own)
        if not (is_timed or is_same_build(run.setup, base.setup)):
            lacking = ["times"]
        # A broken copy of a known scheme looks unknown, and so skips `kat`.
        if (_answers(base), _answers(run)) == ("passed", "skipped"):
            faults[run.position] = "The base gives known answers, and this code does not."
    is_same = bool(pairs) and all(is_same_build(run.setup, base.setup) for run, base in pairs)
    if not is_same:
        lacking += sorted(limits.keys() - {change.metric for change in changes})

    verdicts: list[Verdict] = ["undecided" if lacking else "ok", *(c.verdict for c in changes)]
    verdicts += ["incomplete"] if not_run else []
    verdict = "failed" if faults else max(verdicts, key=_severity)
    listed = _listed([change for change in changes if change.verdict == verdict])
    reason = next(iter((faults or not_run).values()), "").partition("\n")[0]
    summary = {
        "ok": " ".join(_all_well(changes, threshold, is_same)),
        "undecided": f"Undecided: these runs have no {' or '.join(lacking)} to compare."
        if lacking
        else f"Too close to decide: {listed}.",
        "incomplete": f"Incomplete, through no fault of the code: {reason}",
        "regression": f"Regression: {listed}.",
        "failed": f"Failed: {reason}",
    }[verdict]
    found = {"changes": changes, "faults": faults, "not_run": not_run}
    return Gate(verdict=verdict, fail_above=threshold, summary=summary, **found)
