"""Ratios to a baseline: their tables, and what a reader must know before quoting one."""

from collections.abc import Iterable, Iterator, Sequence

from kembench.analysis.times import ON_L4R5ZI, TIMES
from kembench.report.cells import RATIO, ROUGH_RATIO, Cell, Figure, estimate, remarks
from kembench.report.labels import Lineup, Part, Versus
from kembench.report.notes import model_errors, time_unit
from kembench.report.table import Rows, Table, headed
from kembench_core.statistics.groups import grouped, unique
from kembench_core.vocabulary.results import Run
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_core.vocabulary.targets import target_named

OF_PART = {"main": "", "optional": " of batches and prepared keys"}
UNEQUAL_NOTIONS = (
    "An IND-CPA scheme is no equal of an IND-CCA2 KEM, whose decapsulation must also re-encrypt. "
    "This ratio is not a ranking."
)
_INTERVALS = {
    "model_error": " (the range if both are off by the model's worst error)",
    "quartiles": " (the range between opposite quartiles)",
    None: "",
}
_UNPAIRED = (
    "A ratio that is not paired divides two separate figures. It has no interval, and a machine's "
    "load can move it by a third."
)
_LARGEST_KECCAK_SHARE = 95  # in percent; above it, the rest is lost in the share's own error


def _origin(run: Run) -> str | None:
    """Give that of a run's times."""
    return next((m.provenance for m in run.measurements if m.metric in TIMES), None)


def _is_unpaired(ratio: Versus) -> bool:
    """Say whether a machine's load can have moved a ratio. It cannot move a model or a board."""
    return target_named(ratio.run.target).noisy and not ratio.run.compares_with(ratio.baseline)


def ratio_cell(ratio: Versus) -> Figure:
    own, its = _origin(ratio.run), _origin(ratio.baseline)
    remark = remarks(own != its and f"against {its}", _is_unpaired(ratio) and "not paired")
    form = RATIO if ratio.interval else ROUGH_RATIO
    return estimate(ratio.speedup, form, (ratio.low, ratio.high), provenance=own, remark=remark)


def ratio_caveats(ratio: Versus) -> Iterator[str]:
    """Give what even the shortest mention of a speed-up must say."""
    run, baseline = ratio.run, ratio.baseline
    if target_named(run.target).platform == "fpga":
        without = " without transfers" * (ratio.metric == "cycles" and run.facts.subject == "kem")
        yield f"Time is in cycles{without}, so this holds at equal clocks."
    is_scheme = run.facts.subject != "function"
    if is_scheme and baseline is not run and baseline.facts.tuning == "portable":
        yield f"{baseline.label} is portable C, not the scheme authors' tuned code."
    if (run.facts.notion == "IND-CPA") != (baseline.facts.notion == "IND-CPA"):
        yield UNEQUAL_NOTIONS
    if run.facts.avx512 and not baseline.facts.avx512:
        verb = "does not" if "vector_instructions" in baseline.setup else "is not known to"
        yield f"{run.label} uses AVX-512, and {baseline.label} {verb}."


def _slashed(values: Iterable[float], form: str = "g") -> str:
    return " / ".join(format(value, form) for value in values)


def permutations(ratio: Versus) -> str | None:
    """Count each side's Keccak permutations, if they differ."""
    own, theirs = (one.of_exchange("keccak_permutations") for one in (ratio.run, ratio.baseline))
    words = f"makes {_slashed(own)} Keccak permutations, against {_slashed(theirs)}."
    return words if own and theirs and own != theirs else None


def _without_hashing(ratio: Versus) -> str:
    """Give the part of a KEM's speed-up that is not due to less hashing."""
    shares = [one.of_exchange("keccak_share") for one in (ratio.run, ratio.baseline)]
    speedups = [r.speedup for op in OPERATIONS for r in ratio.run.ratios if r.operation == op]
    is_whole = all(shares) and len(speedups) == len(OPERATIONS)
    if not is_whole or max(map(max, shares)) >= _LARGEST_KECCAK_SHARE:
        return ""
    rest = (s * (100 - b) / (100 - a) for s, a, b in zip(speedups, *shares, strict=True))
    return f" Without their time, the speed-ups are about {_slashed(rest, '.1f')} (modelled)."


def _sides(ratios: Sequence[Versus]) -> Lineup:
    return Lineup(unique(one for ratio in ratios for one in (ratio.run, ratio.baseline)))


def ratio_notes(ratios: Sequence[Versus]) -> Iterator[str]:
    """Say what these speed-ups are. The first note defines them."""
    for ratio in ratios:
        if (how := _INTERVALS.get(ratio.interval)) is None:
            apart = not ratio.run.shares_a_batch_with(ratio.baseline)
            how = ", from quiet core cycles, timed apart" if apart else ", timed in alternation"
            how += f" ({ratio.confidence:.0%} confidence interval)"
        defined = f"A speed-up is the baseline's time over the implementation's{how}."
        yield _UNPAIRED if _is_unpaired(ratio) else defined
        if ratio.metric == ON_L4R5ZI:
            yield "Where one side has a time only for that board, both are compared on the L4R5ZI."
        yield from ratio_caveats(ratio)
        if ratio.operation in OPERATIONS and (counts := permutations(ratio)):
            yield f"{ratio.run.label} {counts}{_without_hashing(ratio)}"
    yield from model_errors(_sides(ratios))
    ours = [ratio for ratio in ratios if ratio.run.toolchain and ratio.baseline.toolchain]
    if fields := sorted({name.replace("_", " ") for r in ours for name in r.setup_differences}):
        yield f"The setups differ in: {', '.join(fields)}."


def _captioned(subject: str, ratios: list[Versus], header: list[str], rows: Rows) -> Table:
    runs = _sides(ratios)
    title = f"{subject} ({', '.join(sorted(set(filter(None, map(_origin, runs)))))})"
    if any(run.facts.timing == "calibrated" for run in runs):
        title += f", from {time_unit('core_cycles', runs)}"
    title += ", not all paired" * any(map(_is_unpaired, ratios))
    return runs.table(title, header, rows, ratio_notes(ratios), parity=1)


def speedup_table(runs: Lineup, part: Part = "main") -> Table:
    """The title names the baseline, or a column does if there are several."""
    ratios = runs.ratios(part)
    baselines = unique(ratio.baseline.label for ratio in ratios)
    rows: list[dict[str, Cell]] = [
        {"Implementation": run.name, "Baseline": baseline.label if baselines[1:] else None}
        | {ratio.operation: ratio_cell(ratio) for ratio in own}
        for (run, baseline), own in grouped(((r.run, r.baseline), r) for r in ratios).items()
    ]
    against = f", against {baselines[0]}" if len(baselines) == 1 else ""
    return _captioned(f"Speed-up{OF_PART[part]} on {runs.place}{against}", ratios, *headed(rows))


def kernel_speedup_table(runs: Lineup) -> Table:
    ratios = runs.ratios("kernel")
    rows = []
    for r in ratios:
        against = f"its {r.baseline_operation}" if r.baseline is r.run else r.baseline.label
        rows.append((r.run.name, r.operation, against, ratio_cell(r)))
    header = ["Implementation", "Kernel", "Baseline", "Speed-up"]
    return _captioned(f"Kernel speed-up on {runs.place}", ratios, header, rows)
