"""Chooses and orders the tables of a job: for the terminal and the exports, and for its pages."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from kembench.report import figures, speedups
from kembench.report.designs import area_table, module_table
from kembench.report.labels import LabelledRun, by_target
from kembench.report.profiles import profile_table, totals_table
from kembench.report.setups import setup_table
from kembench.report.table import ResultTable, unique
from kembench.report.table import Table as Table
from kembench.report.throughput import THROUGHPUT_METRICS, rate_tables
from kembench.report.verdicts import findings_table, places_table, verdict_table
from kembench_core.vocabulary.metrics import Metric
from kembench_core.vocabulary.results import Run
from kembench_core.vocabulary.targets import metric_named, registered_metrics

_SHOWN_APART = (*THROUGHPUT_METRICS, "generator_cycles")
_SPEEDUP = Metric(name="speedup", label="Speed-up", better="higher")


def with_rows(tables: Iterable[ResultTable]) -> list[ResultTable]:
    return [table for table in tables if table.rows]


def _optional_calls(runs: Sequence[LabelledRun]) -> Iterator[ResultTable]:
    """Give the times of one target's batches and prepared keys, and their speed-ups."""
    yield from (t for metric, t in figures.metric_tables(runs, optional=True) if metric == "cycles")
    yield speedups.speedup_table(runs, runs[0].target, optional=True)


def build_tables(runs: Sequence[Run], *, profiles: bool = False) -> list[Table]:
    """Give a job's tables as plain text. None of them mixes targets or provenances."""
    tables = []
    for own in by_target(runs):
        target, by_metric = own[0].target, figures.metric_tables(own, merged=True)
        tables += [
            verdict_table(own, target),
            *(table for metric, table in by_metric if metric not in _SHOWN_APART),
            *figures.kernel_tables(own),
            *rate_tables(own),
            *(module_table(run) for run in own if run.modules),
            speedups.speedup_table(own, target),
            *_optional_calls(own),
            speedups.kernel_speedup_table(own, target),
            figures.published_table(own),
            figures.generator_table(own),
            *(made(run) for run in own if profiles for made in (profile_table, totals_table)),
            setup_table(own, target),
        ]
    return [table.as_text() for table in with_rows(tables)]


def asked_tables(runs: Sequence[Run], *, kernels: bool, profiles: bool) -> list[Table]:
    """Give only those that an option asks for."""
    tables = []
    for own in by_target(runs):
        if kernels:
            tables += [
                *figures.kernel_tables(own),
                speedups.kernel_speedup_table(own, own[0].target),
            ]
        tables += rate_tables(own)
        tables += [made(run) for run in own if profiles for made in (profile_table, totals_table)]
    return [table.as_text() for table in with_rows(tables)]


def _each_target(runs: Sequence[LabelledRun]) -> dict[str, list[LabelledRun]]:
    return {t: [run for run in runs if run.target == t] for t in unique(r.target for r in runs)}


def charts(runs: Sequence[LabelledRun], place: str | None = None) -> Iterator[ResultTable]:
    """Give a chart of time, of speed-up, and of each other metric. A `place` joins the targets."""
    found = [
        (metric_named(name or ""), table) for name, table in figures.metric_tables(runs, place)
    ]
    places = {place: runs} if place else _each_target(runs)
    ratios = with_rows(speedups.speedup_table(own, where) for where, own in places.items())
    found += [(_SPEEDUP, table) for table in ratios]
    order = unique(("cycles", _SPEEDUP.name, *registered_metrics(), *(m.name for m, _ in found)))
    namesakes = Counter(metric.label for metric, _ in found)
    for metric, table in sorted(found, key=lambda chart: order.index(chart[0].name)):
        table.role = "minor_chart" if metric.minor else "chart"
        table.name = metric.label if namesakes[metric.label] == 1 else table.title
        table.notes[:0] = [f"{metric.better.capitalize()} is better."] if metric.better else []
        yield table


def _details(runs: Sequence[LabelledRun]) -> Iterator[ResultTable]:
    """Give the tables of one target that follow the main figures."""
    yield from (module_table(run) for run in runs if run.modules)
    yield from _optional_calls(runs)
    yield from figures.kernel_tables(runs)
    yield speedups.kernel_speedup_table(runs, runs[0].target)


def job_page(runs: Sequence[LabelledRun]) -> list[ResultTable]:
    targets = _each_target(runs)
    tables, place = list(charts(runs)), " and ".join(targets)
    if any(run.status == "imported" for run in runs):
        tables.append(figures.all_figures(runs))
    for own in targets.values():
        made = (
            *rate_tables(own),
            figures.published_table(own),
            figures.generator_table(own),
            area_table(own),
        )
        tables += [table for table in made if table not in tables]  # a platform's rivals come once
    tables.append(verdict_table(runs, place, for_page=True))
    tables += [table for own in targets.values() for table in _details(own)]
    return with_rows([*tables, setup_table(list(runs), place)])


def run_page(run: LabelledRun) -> list[ResultTable]:
    own = [run]
    tables = [findings_table(run), places_table(run), speedups.operations_table(run)]
    tables += rate_tables(own)
    tables += [area_table(own), *_details(own), figures.all_figures(own)]
    return with_rows([*tables, setup_table(own, run.target)])
