"""Lays runs out as tables of plain text. A table never mixes targets, units or provenances."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from kembench_core.results import Comparison, Measurement, Run

_METRICS = {"cycles": "Time", "static_ram": "Static RAM"}
_UNITS = {"tsc_ticks": "time-stamp counter ticks"}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1
    """How many columns hold text. Those after them hold numbers."""
    notes: list[str] = field(default_factory=list)


def _metric(name: str) -> str:
    return _METRICS.get(name, name.replace("_", " ").capitalize())


def _unit(name: str) -> str:
    return _UNITS.get(name, name.replace("_", " "))


def run_labels(runs: Sequence[Run]) -> dict[int, str]:
    """For each position, the shortest label that tells the run from the others."""
    toolchains_differ = len({run.toolchain for run in runs}) > 1
    names = {
        run.position: run.implementation + (f" ({run.toolchain})" if toolchains_differ else "")
        for run in runs
    }
    keys = [(names[run.position], run.target) for run in runs]
    return {
        run.position: key[0] + (f" #{keys[: i + 1].count(key)}" if keys.count(key) > 1 else "")
        for i, (run, key) in enumerate(zip(runs, keys, strict=True))
    }


def build_tables(runs: Sequence[Run]) -> list[Table]:
    labels = run_labels(runs)
    tables = []
    for target in dict.fromkeys(run.target for run in runs):
        own = [run for run in runs if run.target == target]
        tables += [
            _verdicts(own, labels),
            *_measurements(own, labels),
            _speedups(own, labels),
            _setups(own, labels),
        ]
    return [table for table in tables if table.rows]


def _verdicts(runs: Sequence[Run], labels: dict[int, str]) -> Table:
    names = list(dict.fromkeys(check.name for run in runs for check in run.checks))
    rows = []
    for run in runs:
        verdicts = {check.name: check.status for check in run.checks}
        rows.append([labels[run.position], run.status, *(verdicts.get(n, "-") for n in names)])
    errors = [f"{labels[run.position]}: {run.error}" for run in runs if run.error]
    header = ["Implementation", "Status", *names]
    return Table(f"Checks on {runs[0].target}", header, rows, len(header), errors)


def _figure(measurement: Measurement | None) -> str:
    if measurement is None:
        return "-"
    spread = "" if measurement.q1 is None else f" ({measurement.q1:,}-{measurement.q3:,})"
    return f"{measurement.value:,}{spread}"


def _measurements(runs: Sequence[Run], labels: dict[int, str]) -> list[Table]:
    """One table for each metric of the operations, and one for each unit of the whole build."""
    groups: dict[tuple[str, str, str], dict[tuple[int, str], Measurement]] = defaultdict(dict)
    for run in runs:
        for m in run.measurements:
            subject = _metric(m.metric) if m.operation else "Whole build"
            column = m.operation or _metric(m.metric)
            groups[subject, m.unit, m.provenance][run.position, column] = m

    tables = []
    for (subject, unit, provenance), cells in groups.items():
        if subject == "Heap" and not any(m.value for m in cells.values()):
            continue
        positions, columns = (list(dict.fromkeys(axis)) for axis in zip(*cells, strict=True))
        sampled = any(m.q1 is not None for m in cells.values())
        tables.append(
            Table(
                f"{subject} on {runs[0].target}, in {_unit(unit)} ({provenance})",
                ["Implementation", *columns],
                [[labels[p], *(_figure(cells.get((p, c))) for c in columns)] for p in positions],
                notes=["Median (lower quartile-upper quartile)."] if sampled else [],
            )
        )
    return tables


def _ratio(comparison: Comparison | None) -> str:
    if comparison is None:
        return "-"
    return f"{comparison.speedup:.3f}x ({comparison.low:.3f}-{comparison.high:.3f})"


def _speedups(runs: Sequence[Run], labels: dict[int, str]) -> Table:
    compared = [run for run in runs if run.comparisons]
    operations = list(dict.fromkeys(c.operation for run in compared for c in run.comparisons))
    by_position = {run.position: run for run in runs}
    rows, notes = [], []
    for run in compared:
        first = run.comparisons[0]
        label, baseline = labels[run.position], labels[first.baseline_position]
        ratios = {comparison.operation: comparison for comparison in run.comparisons}
        rows.append([label, baseline, *(_ratio(ratios.get(op)) for op in operations)])
        notes.append(
            f"The baseline's time over the implementation's, timed in alternation "
            f"({first.confidence:.0%} confidence interval)."
        )
        if by_position[first.baseline_position].setup.get("tuning") == "portable":
            notes.append(f"{baseline} is portable C, not the scheme authors' tuned code.")
        if first.setup_differences:
            notes.append(f"{label} and {baseline} differ in: {', '.join(first.setup_differences)}.")
    provenances = {m.provenance for r in compared for m in r.measurements if m.metric == "cycles"}
    title = f"Speed-up on {runs[0].target} ({', '.join(sorted(provenances))})"
    header = ["Implementation", "Baseline", *operations]
    return Table(title, header, rows, 2, list(dict.fromkeys(notes)))


def _setups(runs: Sequence[Run], labels: dict[int, str]) -> Table:
    """A field that all runs share appears once."""
    built = [run for run in runs if run.setup]
    rows = []
    for name in sorted({name for run in built for name in run.setup}):
        values = {labels[run.position]: run.setup.get(name) or "-" for run in built}
        if name.endswith("_digest"):
            values = {label: value[:16] for label, value in values.items()}
        if len(set(values.values())) == 1:
            values = {"all": next(iter(values.values()))}
        rows += [[name, label, value] for label, value in values.items()]
    return Table(f"Setup on {runs[0].target}", ["Field", "Runs", "Value"], rows, 3)
