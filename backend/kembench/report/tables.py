"""Chooses and orders a job's tables. Its page, the terminal, exports and bundles all show these."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kembench.analysis.times import shared_time
from kembench.report import designs, figures, speedups, verdicts
from kembench.report.cells import Words
from kembench.report.gate import gate_tables
from kembench.report.labels import LabelledRun, Lineup, by_target
from kembench.report.table import Table, table
from kembench_core.statistics.gate import Gate
from kembench_core.statistics.groups import unique
from kembench_core.vocabulary.results import Run
from kembench_core.vocabulary.targets import metric_named, registered_metrics


def charts(runs: Lineup, *, mixed: bool = False) -> list[Table]:
    """Give a chart of time, of speed-up, and of each other metric."""
    found = list(figures.metric_tables(runs, mixed=mixed))
    for made in found:
        metric = metric_named(made.metric or "")
        made.name, made.role = metric.label, "minor_chart" if metric.minor else "chart"
        made.notes[:0] = [f"{metric.better.capitalize()} is better."] if metric.better else []
    found.append(made := speedups.speedup_table(runs))
    made.name, made.role, made.metric = "Speed-up", "chart", "speedup"
    made.notes.insert(0, "Higher is better.")
    time = next((ratio.metric for run in runs for ratio in run.ratios), shared_time(runs))
    order = unique((time, "speedup", *registered_metrics(), *(made.metric for made in found)))
    return sorted(found, key=lambda made: order.index(made.metric))


def kernel_tables(runs: Lineup) -> list[Table]:
    return [*figures.kernel_tables(runs), speedups.kernel_speedup_table(runs)]


def setup_table(runs: Lineup) -> Table:
    rows = [
        (name, label, Words(text=value or "-", kind="lines"))
        for name, values in runs.setup().items()
        for value, labels in values.items()
        for label in (labels if len(values) > 1 else ["all"])
    ]
    header = ["Field", "Runs", "Value"]
    return table(f"Setup on {runs.place}", header, rows, name="Setup", role="setup")


def _details(runs: Lineup) -> Iterator[Table]:
    """Give the tables of one target that follow the main figures."""
    yield designs.area_table(runs)
    yield from (designs.module_table(run) for run in runs if run.modules)
    yield from figures.metric_tables(runs, "optional")
    yield from (speedups.speedup_table(runs, "optional"), *kernel_tables(runs))


def named_apart(tables: Sequence[Table]) -> list[Table]:
    """Leave out those with no rows, and give those that share a name their title instead."""
    kept = [one for at, one in enumerate(tables) if one.rows and one not in tables[:at]]
    namesakes = Counter(one.name for one in kept)
    for one in kept:
        one.name = one.name if namesakes[one.name] == 1 else one.title
    return kept


def job_tables(
    runs: Sequence[Run], gate: Gate | None = None, *, errors: bool = True
) -> list[Table]:
    """Give a job's charts and tables, which mix no targets. A page shows the `errors` apart."""
    tables = gate_tables(gate, runs)
    for own in by_target(runs):
        tables += [*charts(own), figures.published_table(own), figures.generator_table(own)]
        tables += [verdicts.verdict_table(own, errors=errors), *_details(own), setup_table(own)]
    return named_apart(tables)


def run_tables(run: LabelledRun) -> list[Table]:
    own = Lineup([run])
    tables = [verdicts.checks_table(run), verdicts.findings_table(run), figures.summary_table(own)]
    return named_apart([*tables, *_details(own), figures.all_figures(run), setup_table(own)])
