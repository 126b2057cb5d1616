"""What a reader must know before quoting a figure or a ratio."""

from collections.abc import Iterable, Iterator, Sequence

from kembench.report.labels import LabelledRun, Versus
from kembench_core.vocabulary.facts import TIMING_WORDS
from kembench_core.vocabulary.metrics import unit_name
from kembench_core.vocabulary.results import Measurement, Run
from kembench_core.vocabulary.subjects import BATCH, BATCHES, OPERATIONS
from kembench_core.vocabulary.targets import metric_named, target_named

QUARTILES = "Median (lower quartile-upper quartile)."
UNEQUAL_NOTIONS = (
    "An IND-CPA scheme is no equal of an IND-CCA2 KEM, whose decapsulation must also re-encrypt. "
    "This ratio is not a ranking."
)
INTERVALS = {
    "model_error": "The baseline's modelled time over the implementation's (the range if both are "
    "off by the model's worst error).",
    "quartiles": "The baseline's median time over the implementation's (the range between "
    "opposite quartiles).",
    None: "A ratio that is not paired divides two separate figures. It has no interval, and a "
    "machine's load can move it by a third.",
}
_AVERAGED = ("cycles", "time", "precise_time")  # another tool's may be a mean or a median
_LARGEST_KECCAK_SHARE = 95  # in percent; above it, the rest is lost in the share's own error


def time_unit(unit: str, runs: Iterable[Run]) -> str:
    """Name a unit for a caption, which must say if core cycles were not counted."""
    timings = {run.facts.timing for run in runs}
    if unit != "core_cycles" or "calibrated" not in timings:
        return unit_name(unit)
    some = "some " if timings & {"counted", "counted_with_noise"} else ""
    return f"core cycles, {some}calibrated and not counted"


def range_notes(figures: Iterable[Measurement]) -> Iterator[str]:
    for m in figures:
        if m.low is not None:
            statistic = "Mean" if m.metric == "mean_cycles" else "Median of the quiet readings"
            yield f"{statistic} (95% confidence interval)."
        elif m.q1 is not None:
            yield QUARTILES


def model_errors(runs: Iterable[Run]) -> list[str]:
    errors = {run.setup["model_error"] for run in runs if "model_error" in run.setup}
    return [f"An estimate: the timing model is off by {error}." for error in sorted(errors)]


def timing_reasons(runs: Sequence[Run]) -> Iterator[str]:
    for run in runs:
        if run.facts.timing and (reason := run.setup.get("timing_reason")):
            yield f"Times are {TIMING_WORDS[run.facts.timing]}, because {reason}."


def timing_notes(runs: Sequence[Run]) -> Iterator[str]:
    """Say how many readings were quiet, or why the times are not quiet core cycles."""
    yield from timing_reasons(runs)
    if shares := [m.value for run in runs for m in run.measurements if m.metric == "quiet_share"]:
        yield f"At least {min(shares):.0f}% of each run's readings were quiet."


def figure_notes(shown: Sequence[tuple[LabelledRun, Measurement]]) -> Iterator[str | None]:
    """Say how these figures were taken, and what their ranges are."""
    yield from range_notes(m for _, m in shown)
    mixed = len({m.provenance for _, m in shown}) > 1
    for run, m in shown:
        metric = metric_named(m.metric)
        yield metric.note
        if m.operation in BATCHES:
            yield f"A batch's figure is for one operation, in a call on {BATCH} fresh keys."
        if run.toolchain:
            yield target_named(run.target).notes.get(m.unit)
        if m.metric in _AVERAGED and (statistic := run.setup.get("statistic")):
            yield f"Statistic{f' of {m.provenance} figures' if mixed else ''}: {statistic}."
        if m.metric == "fmax" and (seed := run.setup.get("placement_seed")):
            median = f", the median of {m.sample_count} seeds" if m.sample_count else ""
            yield f"{run.label}: seed {seed}{median}."
        if m.metric == "cycles" and (marked := run.setup.get("cycles")):
            yield f"The cycles of {run.label} are {marked}."
        if earlier := run.setup.get("earlier_reports"):
            yield f"{run.label} has {earlier}."
        if "caveat" in run.setup and not (run.facts.timing and metric.exact):
            yield f"{run.label}: {run.setup['caveat']}"
    yield from timing_notes([run for run, m in shown if m.metric == "cycles"])
    yield from model_errors(run for run, m in shown if m.unit == "core_cycles")


def ratio_notes(run: LabelledRun, ratio: Versus) -> Iterator[str]:
    baseline = ratio.baseline
    apart = run.job_id != baseline.job_id
    yield INTERVALS.get(ratio.interval) or (
        "The baseline's time over the implementation's, "
        f"{'from quiet core cycles of separate jobs' if apart else 'timed in alternation'} "
        f"({ratio.confidence:.0%} confidence interval)."
    )
    yield from model_errors([run, baseline])
    if any(
        one.generator_cycles(ratio.operation) and other.includes_generator
        for one, other in ((run, baseline), (baseline, run))
    ):
        yield "Against pqm4's figures, a modelled time includes the cost of its generator."
    if ratio.interval and not all(one.figure("cycles", ratio.operation) for one in (run, baseline)):
        yield f"{run.label} and {baseline.label} are compared on the L4R5ZI, which both fit."
    yield from ratio_caveats(run, baseline)
    if ratio.operation in OPERATIONS:
        yield from _hashing_notes(run, baseline)
    if ratio.setup_differences:
        yield f"{run.label} and {baseline.label} differ in: {', '.join(ratio.setup_differences)}."


def ratio_caveats(run: LabelledRun, baseline: LabelledRun) -> Iterator[str]:
    """Give what even the shortest mention of a speed-up must say."""
    if target_named(run.target).platform == "fpga":
        yield "Time is in cycles, so this holds at equal clocks."
    if baseline is not run and baseline.facts.tuning == "portable":
        yield f"{baseline.label} is portable C, not the scheme authors' tuned code."
    if (run.facts.notion == "IND-CPA") != (baseline.facts.notion == "IND-CPA"):
        yield UNEQUAL_NOTIONS
    if run.facts.avx512 and not baseline.facts.avx512:
        yield f"{run.label} may use AVX-512, and {baseline.label} may not."


def slashed(values: Iterable[float], form: str = "g") -> str:
    return " / ".join(format(value, form) for value in values)


def _hashing_notes(run: LabelledRun, baseline: LabelledRun) -> Iterator[str]:
    """Name the part of a KEM's speed-up that is due to less hashing."""
    own, theirs = (one.of_exchange("keccak_permutations") for one in (run, baseline))
    if not (own and theirs) or own == theirs:
        return
    note = f"{run.label} makes {slashed(own)} Keccak permutations, against "
    note += f"{slashed(theirs)}."
    shares = [one.of_exchange("keccak_share") for one in (run, baseline)]
    speedups = [r.speedup for op in OPERATIONS for r in run.ratios if r.operation == op]
    is_whole = all(shares) and len(speedups) == len(OPERATIONS)
    if is_whole and max(map(max, shares)) < _LARGEST_KECCAK_SHARE:
        rest = (s * (100 - b) / (100 - a) for s, a, b in zip(speedups, *shares, strict=True))
        note += f" Without their time, the speed-ups are about {slashed(rest, '.1f')} (modelled)."
    yield note
