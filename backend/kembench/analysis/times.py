"""Which figure is a run's time, and how the times of unlike origins are made to compare."""

from collections.abc import Sequence

from kembench_core.vocabulary.results import Measurement, Run
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_core.vocabulary.targets import target_named

Operations = Sequence[str | None]

ON_L4R5ZI = "cycles_l4r5zi"
TIMES = ("total_cycles", "cycles", ON_L4R5ZI)
"""The best first. On an FPGA only the first has transfers. On an M4 the second is the F407's."""


def time_metrics(run: Run) -> list[str]:
    present = {m.metric for m in run.measurements}
    return [name for name in TIMES[TIMES.index(run.time_metric) :] if name in present]


def shared_time(runs: Sequence[Run]) -> str:
    """Give the best metric of time that all timed runs have, or `cycles` if there is none.

    A KEM core is always timed with its transfers, since it may work during them.
    """
    if any(run.time_metric == "total_cycles" for run in runs):
        return "total_cycles"
    each = [own for own in map(time_metrics, runs) if own]
    return next((name for name in TIMES if each and all(name in own for own in each)), "cycles")


def times_of(own: Run, baseline: Run, operation: str) -> list[Measurement | None]:
    """Give the two times that a ratio divides. A published core has only its source's count."""
    metric = shared_time([own, baseline])
    is_core = metric == "total_cycles"
    return [
        one.figure(one.time_metric if is_core else metric, operation) for one in (own, baseline)
    ]


def total(run: Run, operations: Operations, metric: str) -> Measurement | None:
    """Add up the times of some operations, and their intervals if each has one."""
    times = [m for operation in operations if (m := run.figure(metric, operation))]
    if len(times) < len(operations):
        return None
    ends = [(m.low, m.high) for m in times if m.low is not None and m.high is not None]
    low, high = map(sum, zip(*ends, strict=True)) if len(ends) == len(times) else (None, None)
    kind = times[0].model_dump(include={"metric", "unit", "provenance"})
    value = round(sum(m.value for m in times), 3)
    return Measurement(operation=None, value=value, low=low, high=high, **kind)


def exchange(run: Run) -> Measurement | None:
    """Give the time of keygen, encaps and decaps together, in the run's best metric of time."""
    metric = shared_time([run])
    return total(run, OPERATIONS, metric) if all(run.of_exchange(metric)) else None


def speedup(own: Run, baseline: Run, operations: Sequence[str]) -> float | None:
    """Divide the baseline's time for these operations by the run's own.

    Both must be on equal terms, with a time for the same work on the same board, in one unit.
    """
    if target_named(own.target).platform != target_named(baseline.target).platform:
        return None  # an x86 core's cycles are not a Cortex-M4's
    if not own.facts.is_same_set(baseline.facts) and any(map(own.facts.is_kernel, operations)):
        return None
    our_time = their_time = 0.0
    for operation in operations:
        ours, theirs = times_of(own, baseline, operation)
        if not (ours and theirs and ours.unit == theirs.unit and min(ours.value, theirs.value) > 0):
            return None
        our_time, their_time = our_time + ours.value, their_time + theirs.value
    return their_time / our_time


def with_generator(run: Run) -> Run:
    """Add the cost of the chip's random generator to modelled times. Their stored ratios go."""
    figures = [m.model_copy() for m in run.measurements if m.metric != "generator_cycles"]
    if len(figures) == len(run.measurements):
        return run
    for m in (m for m in figures if m.metric in (*TIMES, "mean_cycles")):
        for name in (n for n in ("value", "q1", "q3", "low", "high") if getattr(m, n) is not None):
            setattr(m, name, getattr(m, name) + run.generator_cycles(m.operation or ""))
    setup = run.setup | {"generator": "included, as by pqm4"}
    return run.model_copy(update={"measurements": figures, "comparisons": [], "setup": setup})


def with_transfers(run: Run) -> Run:
    """Restate the latencies of a KEM core with no `stream_bits`, which left out its transfers."""
    if run.time_metric != "total_cycles" or run.figure("stream_bits"):
        return run
    figures = [m.model_copy() for m in run.measurements]
    for m in (m for m in figures if m.metric in ("latency", "area_time")):
        if (total := run.time(m.operation)) and (own := run.figure("cycles", m.operation)):
            m.value = round(m.value * total.value / own.value, 3 if m.metric == "latency" else 0)
    return run.model_copy(update={"measurements": figures})


def _on_its_board(run: Run) -> Run:
    if not any("L4R5ZI" in run.setup.get(name, "").upper() for name in ("machine", "board")):
        return run
    moved = {"cycles": {"metric": ON_L4R5ZI}, "mean_cycles": {"metric": "mean_cycles_l4r5zi"}}
    figures = [m.model_copy(update=moved.get(m.metric)) for m in run.measurements]
    return run.model_copy(update={"measurements": figures})


def on_equal_terms(runs: Sequence[Run]) -> list[Run]:
    """Restate runs that are shown together, so that one metric means one thing in all of them.

    A time that was taken on an L4R5ZI becomes `cycles_l4r5zi`, and so meets that board's model.
    If any time includes the chip's random generator, as pqm4's do, the modelled ones get it too.
    """
    is_included = any(run.includes_generator for run in runs)
    return [_on_its_board(with_generator(run) if is_included else run) for run in runs]
