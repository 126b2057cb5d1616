"""What a reader must know before quoting a figure."""

from collections.abc import Iterable, Iterator, Sequence

from kembench.analysis.times import ON_L4R5ZI, TIMES, time_metrics
from kembench.report.labels import Shown
from kembench_core.vocabulary.facts import TIMING_WORDS
from kembench_core.vocabulary.metrics import unit_name
from kembench_core.vocabulary.results import Measurement, Run
from kembench_core.vocabulary.subjects import BATCH, BATCHES, CORE_DECRYPTION
from kembench_core.vocabulary.targets import metric_named, target_named

_AVERAGED = (*TIMES, "time", "precise_time")  # another tool's may be a mean or a median


def time_unit(unit: str, runs: Iterable[Run]) -> str:
    """Name a unit for a caption, which must say if core cycles were not counted."""
    timings = {run.facts.timing for run in runs}
    if unit != "core_cycles" or "calibrated" not in timings:
        return unit_name(unit)
    some = "some " if timings & {"counted", "counted_with_noise"} else ""
    return f"core cycles, {some}calibrated and not counted"


def time_scale(metric: str, unit: str, runs: Sequence[Run]) -> str:
    """Name the unit of a time, with the board or the transfers that it is for."""
    words = {ON_L4R5ZI: " of an L4R5ZI", "total_cycles": " with transfers"}
    others = {name for run in runs for name in time_metrics(run)}
    words["cycles"] = " without transfers" * ("total_cycles" in others)
    words["cycles"] += " of an STM32F407" * (ON_L4R5ZI in others)
    return time_unit(unit, runs) + words.get(metric, "")


def range_notes(figures: Iterable[Measurement]) -> Iterator[str]:
    for m in figures:
        if m.low is not None:
            statistic = "Mean" if m.metric.startswith("mean_") else "Median of the quiet readings"
            yield f"{statistic} (95% confidence interval)."
        elif "throughput" in m.metric and m.minimum is not None:
            yield f"Median (range) of {m.sample_count} runs."
        elif m.q1 is not None:
            yield "Median (lower to upper quartile)."


def model_errors(runs: Iterable[Run]) -> Iterator[str]:
    for run in runs:
        if error := run.setup.get("model_error"):
            yield f"An estimate: the timing model is off by {error}."
        if "generator" in run.setup:
            yield "Modelled times include the chip's random generator, as pqm4's figures do."


def timing_reasons(runs: Sequence[Run]) -> Iterator[str]:
    for run in runs:
        if run.facts.timing and (reason := run.setup.get("timing_reason")):
            yield f"Times are {TIMING_WORDS[run.facts.timing]}, because {reason}."


def timing_notes(runs: Sequence[Run]) -> Iterator[str]:
    """Say how many readings were quiet, or why the times are not quiet core cycles."""
    yield from timing_reasons(runs)
    if shares := [m.value for run in runs for m in run.measurements if m.metric == "quiet_share"]:
        yield f"At least {min(shares):.0f}% of each run's readings were quiet."


def stream_bits(run: Run) -> float:
    """Give the width of a KEM core's streams. A run that recorded none moved a byte a cycle."""
    return width.value if (width := run.figure("stream_bits")) else 8


def figure_notes(shown: Shown) -> Iterator[str | None]:
    """Say how these figures were taken, and what their ranges are."""
    yield from range_notes(m for _, m in shown)
    mixed = len({m.provenance for _, m in shown}) > 1
    for run, m in shown:
        metric = metric_named(m.metric)
        yield metric.note
        if m.operation in BATCHES:
            yield f"A batch's figure is for one operation, in a call on {BATCH} fresh keys."
        if m.operation == CORE_DECRYPTION:
            yield f"{m.operation} has no decoding or hashing, and does not compare with decaps."
        if m.metric.endswith("_all_cores"):
            cores, small = run.setup.get("physical_cores"), run.setup.get("efficiency_cores")
            yield f"Physical cores: {cores}{f', {small} of them for efficiency' if small else ''}."
        if run.status == "imported":
            yield "kembench has not checked the code behind imported figures."
        if run.toolchain:
            yield target_named(run.target).notes.get(m.unit)
        if m.metric in _AVERAGED and (statistic := run.setup.get("statistic")):
            yield f"Statistic{f' of {m.provenance} figures' if mixed else ''}: {statistic}."
        if m.metric == "fmax" and (seed := run.setup.get("placement_seed")):
            median = f", the median of {m.sample_count} seeds" if m.sample_count else ""
            yield f"{run.label}: seed {seed}{median}."
        if m.metric == "cycles" and (marked := run.setup.get("cycles")):
            yield f"The cycles of {run.label} are {marked}."
        if m.metric == "total_cycles" == run.time_metric and run.toolchain:
            yield f"The streams of {run.label} are {stream_bits(run)} bits wide."
        if earlier := run.setup.get("earlier_reports"):
            yield f"{run.label} has {earlier}."
        if "caveat" in run.setup and not (run.facts.timing and metric.exact):
            yield f"{run.label}: {run.setup['caveat']}"
    yield from timing_notes([run for run, m in shown if m.metric == "cycles"])
    yield from model_errors(run for run, m in shown if m.unit == "core_cycles")
