"""A command's answer: one table for each target, and a few sentences."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

from kembench.analysis.times import TIMES, shared_time
from kembench.report.cells import Cell, Figure, figure, remarks, time_of
from kembench.report.labels import LabelledRun, Lineup, Versus, by_target, with_warning
from kembench.report.notes import model_errors, stream_bits, timing_reasons
from kembench.report.profiles import Difference, causes
from kembench.report.speedups import permutations, ratio_caveats
from kembench.report.table import Table, table
from kembench_core.jobs.plan import QUICK
from kembench_core.statistics.gate import Change, Gate
from kembench_core.statistics.groups import grouped, unique
from kembench_core.vocabulary.metrics import unit_name
from kembench_core.vocabulary.results import Measurement, Run
from kembench_core.vocabulary.subjects import DESIGN_OPERATIONS, OPERATIONS
from kembench_core.vocabulary.targets import target_named

_MAIN_OPERATIONS = {"kem": OPERATIONS, "ring": ("ntt", "intt", "polymul", "encrypt", "decrypt")}
_COSTS = {"stack": "stack", "code_size": "code", "fmax": "MHz"}
_COSTS |= {name: name.upper() for name in ("lut", "ff", "dsp", "bram")}
_ERROR_LINE = re.compile(
    r"^(?!.*-Werror ).*(?:\berror\b|Error|undefined ref|not found).*(?:(?<=:)\n.*)?", re.M
)
_LONGEST_CAUSE = 190
_CONSTANT_TIME = {"passed": "yes", "partial": "in part", "skipped": "not known"}


def main_operations(runs: Sequence[Run]) -> list[str]:
    """Name the operations that get a column. A KEM's kernels and optional calls never do."""
    usual = _MAIN_OPERATIONS.get(runs[0].facts.subject, DESIGN_OPERATIONS)
    if runs[0].facts.subject == "function":
        usual = tuple(unique(name for run in runs for name in run.facts.kernels or ()))
    measured = {m.operation for run in runs for m in run.measurements}
    return [operation for operation in usual if operation in measured]


def build_of(run: Run) -> tuple[object, ...]:
    """Give what stays the same from one look at some code to the next."""
    return run.implementation, run.target, run.toolchain


class _Columns:
    """The figures that some runs of one target and subject show: their times, and their costs."""

    def __init__(self, runs: Lineup) -> None:
        self.operations, self.metric = main_operations(runs), shared_time(runs)
        self.costs = _COSTS | {m.name: m.label for m in target_named(runs[0].target).metrics}

    def times_of(self, run: Run) -> list[Measurement | None]:
        return [run.figure(self.metric, operation) for operation in self.operations]

    def costs_of(self, run: Run) -> list[Measurement | None]:
        """The stack is that of the deepest operation."""
        shown = (m for m in run.measurements if m.operation in (None, *self.operations))
        most = {m.metric: m for m in sorted(shown, key=lambda m: m.value)}
        return list(map(most.get, self.costs))

    def cells(self, run: Run) -> Iterator[Cell]:
        yield from (time_of(run, [op], self.metric, provenance=None) for op in self.operations)
        yield from (figure(m.value) if m else None for m in self.costs_of(run))

    def changes(self, run: Run, base: Run, judged: Iterable[Change] = ()) -> Iterator[Cell]:
        """Give the change from a base under each. A gate has `judged` the times in pairs."""
        paired = {c.operation: c.statistics.get("median", c) for c in judged if c.metric in TIMES}
        news, olds = ([*self.times_of(one), *self.costs_of(one)] for one in (run, base))
        for new, old in zip(news, olds, strict=True):
            if not (new and old and old.value and new.unit == old.unit):
                yield None
                continue
            pair = paired.get(new.operation or "") if new.metric == self.metric else None
            percent = pair.percent if pair else 100 * (new.value / old.value - 1)
            yield Figure(value=percent, text=f"{percent:+,.{2 if abs(percent) < 10 else 0}f}%")

    def speedups(self, run: LabelledRun) -> list[Versus]:
        own = {r.operation: r for r in run.ratios if r.operation == r.baseline_operation}
        return [own[operation] for operation in self.operations if operation in own]


def _title(runs: Lineup, columns: _Columns) -> str:
    noisy = target_named(runs[0].target).noisy
    machine = next((run.setup["machine"] for run in runs if noisy and "machine" in run.setup), "")
    builds = unique(
        f"{'rustc' if compiler.startswith('rustc') else run.toolchain.compiler.partition('-')[0]}"
        f" {version[0]} {run.toolchain.flags}"
        for run in runs
        if run.toolchain and (compiler := run.setup.get("compiler"))
        if (version := re.search(r"\d+\.\d+", compiler))
    )
    place = remarks(runs.place, machine.partition(" (")[0], len(builds) == 1 and builds[0])
    figures = [m for of in (columns.times_of, columns.costs_of) for r in runs for m in of(r) if m]
    times = [m for m in figures if m.metric not in _COSTS]
    metrics = {m.metric for m in times}
    widths = unique(f"{stream_bits(run)}-bit" for run in runs if run.measurements)
    origins = unique(m.provenance for m in figures if m in times or m.unit != "bytes")
    what = remarks(
        any(m.sample_count for m in times) and "median",
        " and ".join(unique(unit_name(m.unit) for m in times)),
        "cycles_l4r5zi" in metrics and "of an L4R5ZI",
        "total_cycles" in metrics and f"with {' and '.join(widths)} transfers",
        origins not in ([], ["measured"]) and f"({', '.join(origins)})",
        separator=" ",
    )
    return f"{place}: {what}" if what else f"{place}"


def _verdict(run: Run) -> str:
    if failed := [check.name for check in run.checks if check.fails_the_run]:
        return f"failed {failed[0]}" if run.measurements else "failed"
    return run.status


def _bound(value: int) -> str:
    sign = "-" * (value < 0)
    return str(value) if abs(value) < 1 << 32 else f"{sign}2^{math.log2(abs(value)):.1f}"


def _of_a_function(run: Run) -> list[Cell]:
    """Say whether a single function is constant-time, and which values its outputs reached."""
    if run.facts.subject != "function":
        return [None, None]
    verdict = next((check.verdict for check in run.checks if check.name == "constant-time"), "")
    reached = ", ".join("..".join(map(_bound, ends)) for ends in run.facts.output_ranges.values())
    return [_CONSTANT_TIME.get(verdict, "no") if verdict else None, reached or None]


def _factors(ratios: Sequence[Versus]) -> str:
    return " / ".join(format(r.speedup, ".2f" if r.speedup >= 0.1 else ".2g") for r in ratios)


def _speed_notes(compared: Sequence[list[Versus]], on: str) -> Iterator[str | None]:
    """Give one run's speed-ups in a sentence. Those of several runs have a column."""
    known = (r for ratios in compared for r in ratios if r.interval == "confidence")
    ends = [abs(end / r.speedup - 1) for r in known for end in (r.low, r.high) if end]
    ending = f"{on} (±{max(*ends, 0.001):.1%})." if ends else f"{on}."
    first, *others = firsts = [ratios[0] for ratios in compared]
    if not others:
        factors = _factors(compared[0])
        yield f"{first.run.label} is {factors} times as fast as {first.baseline.label}{ending}"
        yield (counts := permutations(first)) and f"It {counts}"
    elif all(other.baseline is first.baseline for other in others):
        yield f"Speed-ups are against {first.baseline.label}{ending}"
    else:
        pairs = (f"{ratio.run.label} against {ratio.baseline.label}" for ratio in firsts)
        yield f"Speed-ups are of {', '.join(pairs)}{ending}"
    for ratio in firsts:
        yield from ratio_caveats(ratio)


def _largest_part(parts: Iterable[Difference]) -> str | None:
    if not (part := max(parts, key=lambda one: abs(one.cycles), default=None)):
        return None
    return f"The largest part is in {part.function}: {part.cycles:+,} cycles in {part.operation}."


def _slowest_part(runs: Lineup, gate: Gate) -> str | None:
    """Name the function that accounts for most of a gate's worst slowdown."""
    by_position = {run.position: run for run in runs}
    slower = [c for c in gate.changes if c.verdict == "regression" and c.metric in TIMES]
    worst = max(slower, key=lambda change: change.percent, default=None)
    if not (worst and {worst.position, worst.baseline_position} <= by_position.keys()):
        return None
    parts = causes(by_position[worst.position], by_position[worst.baseline_position])
    return _largest_part(p for p in parts if p.operation == worst.operation and p.cycles > 0)


def cause(message: str) -> list[str]:
    """Give a message's first line, and the first line of its tool output that names an error."""
    lines = message.splitlines() or [""]
    found = _ERROR_LINE.search("\n".join(lines[1:]))
    kept = [lines[0], f"  {' '.join(found[0].split())}"] if found else lines[:1]
    return [line[:_LONGEST_CAUSE] + "..." * bool(line[_LONGEST_CAUSE:]) for line in kept]


def _check_notes(run: LabelledRun) -> Iterator[str]:
    """Say why a run did not pass, or else what its passing leaves open."""
    if failed := [check for check in run.checks if check.fails_the_run]:
        found = [finding for finding in failed[0].findings if finding.judged]
        more = f", and {len(found) - 1} more" if found[1:] else ""
        yield f"{failed[0].name} failed: {f'{found[0]}{more}.' if found else failed[0].detail}"
        if failed[1:]:
            yield f"{' and '.join(check.name for check in failed[1:])} failed too."
    elif run.error:
        yield run.error
    elif run.facts.subject == "function":
        yield from (f"{one}." for check in run.checks for one in check.findings[:1])
    elif run.status == "passed":
        checks = [] if QUICK in run.facts.warning else run.checks  # a quick look's are all partial
        names = grouped((c.verdict.replace("partial", "passed in part"), c.name) for c in checks)
        left_open = (f"{', '.join(names[one])} {one}" for one in sorted(names) if one != "passed")
        scheme, is_own = run.facts.parameter_set, run.facts.own_code and run.facts.subject == "kem"
        known = f"recognised as {scheme}" if scheme else "no known scheme"
        if text := remarks(is_own and known, *left_open, separator="; "):
            yield f"{text}."
        yield from (c.detail for c in run.checks if (c.name, c.status) == ("soak", "passed"))


def _warnings(run: Run) -> list[str]:
    """List those of a run, without its failed checks, which have a column of their own."""
    failed = sum(check.fails_the_run for check in run.checks) * run.facts.measured_anyway
    return list(filter(None, run.facts.warning.split(", ")[failed:]))


def _run_notes(runs: Lineup, shared: Sequence[str]) -> Iterator[str]:
    """Give the notes on single runs. Those that several runs have are joined."""
    notes = []
    for run in runs:
        own = ", ".join(warning for warning in _warnings(run) if warning not in shared)
        said = (*_check_notes(run), own and f"{own}.", run.setup.get("caveat"))
        notes += [(note, run.label) for note in said if note]
    for note, names in grouped(notes).items():
        yield from cause(f"{'All' if len(names) == len(runs) > 1 else ', '.join(names)}: {note}")
    if any(run.facts.measured_anyway for run in runs):
        yield "Code that failed a check is timed, but never compared or ranked."
    yield from timing_reasons(runs)


def _table(
    runs: Lineup, gate: Gate | None, earlier: Sequence[Run], shared: Sequence[str], on: str
) -> Table:
    columns = _Columns(runs)
    compared = [] if gate else list(filter(None, map(columns.speedups, runs)))
    notes = [gate and _slowest_part(runs, gate), *(compared and _speed_notes(compared, on))]
    rows: list[list[Cell]] = []
    for run in runs:
        factors = _factors(columns.speedups(run)) if compared[1:] else ""
        speedup = Figure(value=0, text=factors) if factors else None
        rows.append([run.label, _verdict(run), *columns.cells(run), speedup, *_of_a_function(run)])
        judged = [c for c in (gate.changes if gate else ()) if c.position == run.position]
        bases = [one for one in runs if judged and one.position == judged[0].baseline_position]
        lasts = [one for one in earlier if run.measurements and build_of(one) == build_of(run)]
        for base in (*bases, *lasts):
            rows.append(["  change", " ", *columns.changes(run, base, judged), None, None, None])
        notes += (_largest_part(causes(run, last)) for last in lasts)
    notes += _run_notes(runs, shared)
    notes += model_errors(run for run in runs if run.measurements and not gate)
    header = ["", "checks", *columns.operations, *columns.costs.values()]
    title = with_warning(_title(runs, columns), ", ".join(shared))
    return table(title, [*header, "speed-up", "constant time", "outputs"], rows, notes).as_text()


def answer(
    runs: Sequence[Run], gate: Gate | None = None, earlier: Sequence[Run] = ()
) -> list[Table]:
    """Give a table for each target. All sentences follow the last, with a gate's verdict first.

    A run of the same code in `earlier`, as from the last save, adds the change since then.
    """
    shared = [w for w in _warnings(runs[0]) if all(w in _warnings(run) for run in runs)]
    is_told = gate and gate.verdict in ("failed", "incomplete") and any(r.error for r in runs)
    tables, notes = [], [gate.summary] if gate and not is_told else []
    for own in by_target(runs):
        for run in own:  # a warning is said once, and not at each mention of the run
            run.label = run.label.removesuffix(with_warning("", run.facts.warning))
        on = f" on {own.place}" if len(own) < len(runs) else ""
        for alike in grouped((run.facts.subject, run) for run in own).values():
            tables.append(made := _table(Lineup(alike), gate, earlier, shared, on))
            notes, made.notes = unique(notes + made.notes), []
    tables[-1].notes = notes
    return tables
