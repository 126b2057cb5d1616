"""The paragraph on the method, for a paper."""

from collections.abc import Iterator

from kembench.analysis.times import shared_time
from kembench.report.labels import Lineup
from kembench.report.notes import figure_notes, range_notes, time_scale
from kembench.report.speedups import ratio_notes
from kembench_core.statistics.groups import grouped, unique
from kembench_core.vocabulary.checks import check_title
from kembench_core.vocabulary.targets import target_named

_SETUP = {
    "machine": "The machine was {}.",
    "device": "The device was {}.",
    "compiler": "The code was compiled by {}.",
    "flags": "Its flags were {}.",
    "verilator": "The simulator was {}.",
    "synthesis": "Synthesis was by {}.",
    "place_and_route": "Placement and routing were by {}.",
}


def _after(start: str, note: str) -> str:
    return f"{start} {note[0].lower()}{note[1:]}"


def _checks(runs: Lineup) -> Iterator[str]:
    """Name the checks that every run passed in full, and each verdict that is less than that."""
    full = [{check.name for check in run.checks if check.verdict == "passed"} for run in runs]
    shared = [check.name for check in runs[0].checks if all(check.name in own for own in full)]
    if names := ", ".join(check_title(name).lower() for name in shared):
        yield f"The builds that were measured passed these checks: {names}."
    for run in runs:
        for check in (c for c in run.checks if c.verdict not in ("passed", "skipped")):
            yield f"For {run.label}, the check {check.name} was {check.verdict}."


def _of_a_target(runs: Lineup) -> Iterator[str]:
    how = target_named(runs.place).method or "The code was run."
    yield _after(f"On the target {runs.place},", how)
    for name, values in runs.setup().items():
        if name in _SETUP:
            yield _SETUP[name].format(" or ".join(filter(None, values)))
    yield from _checks(runs)
    metrics = [(run, shared_time([run])) for run in runs]
    times = [(run, m) for run, metric in metrics for m in run.measurements if m.metric == metric]
    for metric, unit, provenance in unique((m.metric, m.unit, m.provenance) for _, m in times):
        yield f"Times are in {time_scale(metric, unit, runs)} ({provenance})."
    ranges = list(range_notes(m for _, m in times))
    yield from (_after("Each is given as the", note) for note in ranges)
    yield from (note for note in figure_notes(times) if note and note not in ranges)


def method(runs: Lineup, version: str) -> str:
    ours = [run for run in runs if run.toolchain and run.measurements]
    sentences = [f"The figures were taken with kembench {version}."] if ours else []
    for own in grouped((run.target, run) for run in ours).values():
        sentences += unique(_of_a_target(Lineup(own)))
    if others := [run.label for run in runs if run.measurements and not run.toolchain]:
        sentences.append(f"Others measured {', '.join(others)}, and kembench did not check them.")
    for baseline, names in grouped((r.baseline.label, r.run.label) for r in runs.ratios()).items():
        sentences.append(f"The speed-ups of {', '.join(unique(names))} are against {baseline}.")
    sentences += [note for note in unique(ratio_notes(runs.ratios())) if note not in sentences]
    return " ".join(sentences)
