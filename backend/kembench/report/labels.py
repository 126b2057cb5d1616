"""Runs as every table shows them: each with its label, its link, its ratios and its setup."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from kembench.analysis.times import shared_time
from kembench.report.cells import Words
from kembench.report.table import Notes, Rows, Table, table
from kembench_core.statistics.groups import grouped, unique
from kembench_core.vocabulary.results import (
    Measurement,
    Ratio,
    Run,
    Speedup,
    Statistic,
    setup_differences,
)
from kembench_core.vocabulary.subjects import OPTIONAL_OPERATIONS
from kembench_core.vocabulary.targets import can

Part = Literal["main", "optional", "kernel"]
"""Batches and prepared keys are optional. They and the kernels have tables of their own."""

_OF_THE_SUBJECT = ("testbed", "tuning", "claimed_level", "scheme", "sizes", "security", "design")
_LONGEST_SENTENCE = 10_000


class Versus(Ratio):
    """The speed of a run's operation against an operation of a baseline."""

    run: "LabelledRun"
    baseline: "LabelledRun"
    metric: str
    baseline_operation: str
    setup_differences: list[str]
    statistics: dict[Statistic, Speedup] = {}


class LabelledRun(Run):
    """A run in a row of its own. It equals only itself, since a name can be selected twice."""

    label: str = ""
    ratios: list[Versus] = []

    __eq__, __hash__ = object.__eq__, object.__hash__

    @property
    def name(self) -> Words:
        link = run_url(self.job_id, self.position) if self.job_id else self.url
        return Words(text=self.label, link=link, scheme=self.facts.parameter_set or "")

    def versus(self, baseline: "LabelledRun", ratio: Ratio) -> Versus:
        """Tie a ratio that no job has recorded to its two runs."""
        return Versus(
            **dict(ratio, run=self, baseline=baseline, baseline_operation=ratio.operation),
            metric=shared_time([self, baseline]),
            setup_differences=setup_differences(self.setup, baseline.setup),
        )

    def part(self, operation: str | None) -> Part:
        if self.facts.is_kernel(operation):
            return "kernel"
        return "optional" if operation in OPTIONAL_OPERATIONS else "main"


Shown = list[tuple[LabelledRun, Measurement]]


class Lineup(list[LabelledRun]):
    """Runs that are shown together."""

    @property
    def place(self) -> str:
        own = [run for run in self if run.status != "published"] or self
        return " and ".join(unique(run.target for run in own))

    def figures(self, part: Part) -> Shown:
        return [(run, m) for run in self for m in run.measurements if run.part(m.operation) == part]

    def ratios(self, part: Part = "main") -> list[Versus]:
        return [ratio for run in self for ratio in run.ratios if run.part(ratio.operation) == part]

    def setup(self) -> dict[str, dict[str, list[str]]]:
        """Give each field's values with the labels of their runs. A missing value is empty."""
        built, fields = [run for run in self if run.setup], {}
        for name in sorted({name for run in built for name in run.setup}):
            length = 16 if name.endswith("_digest") else None
            fields[name] = grouped((run.setup.get(name, "")[:length], run.label) for run in built)
        return fields

    def caption(self) -> list[str]:
        """Give the setup as sentences, with what all runs share first."""
        sentences = []
        for name, values in sorted(self.setup().items(), key=lambda field: len(field[1]) > 1):
            named = (f"{value} ({', '.join(labels)})" for value, labels in values.items() if value)
            text = "; ".join(named if len(values) > 1 else values)[:_LONGEST_SENTENCE]
            if text and name not in _OF_THE_SUBJECT and not name.endswith("_digest"):
                sentences.append(f"{name.replace('_', ' ').capitalize()}: {text}.")
        return sentences

    def origin(self) -> str:
        """Say which jobs measured these runs, and what they were built with."""
        own = [run for run in self if run.toolchain and run.job_id]
        jobs = sorted({run.job_id or 0 for run in own})
        toolchains = " or ".join(unique(filter(None, map(_toolchain, own))))
        source = f"From job{'s' * (len(jobs) > 1)} {', '.join(map(str, jobs))}"
        return source + (f", built with {toolchains}." if toolchains else ".") if own else ""

    def table(self, title: str, header: list[str], rows: Rows, notes: Notes, **more: Any) -> Table:
        """Make a table of their figures, which takes their setup along into an export."""
        return table(title, header, rows, notes, setup=self.caption(), **more)


def run_url(job_id: int, position: int) -> str:
    return f"/jobs/{job_id}/runs/{position}"


def with_warning(name: str, warning: str) -> str:
    return f"{name} [{warning}]" if warning else name


def _toolchain(run: Run) -> str:
    built = run.toolchain or run.setup.get("compiler", "")
    return str(built) if can(run.target, "toolchain") else ""


_DETAILS: tuple[Callable[[Run], str], ...] = (
    lambda run: run.target,
    _toolchain,
    lambda run: run.setup.get("commit", "")[:7],
)


def labelled(results: Iterable[Run]) -> Lineup:
    """Give each result the shortest label that tells it from the others, and its warning."""
    runs = Lineup(LabelledRun.model_construct(**dict(one)) for one in results)
    own = {run for run in runs if run.status != "published"}
    differing = [detail for detail in _DETAILS if len(set(map(detail, own)) - {""}) > 1]

    def name_of(run: LabelledRun) -> str:
        details = [d(run) for d in differing] if run in own else [run.setup["machine"]]
        detail = ", ".join(filter(None, details))
        return run.implementation + (f" ({detail})" if detail else "")

    for name, twins in grouped((name_of(run), run) for run in runs).items():
        jobs_differ = len({run.job_id for run in twins}) == len(twins)
        for number, run in enumerate(twins, 1):
            mark = f" (job {run.job_id})" if jobs_differ else f" #{number}"
            run.label = with_warning(name + (mark if twins[1:] else ""), run.facts.warning)
    return runs


def labelled_job(runs: Iterable[Run]) -> Lineup:
    """Label runs of one job, and tie each comparison to its baseline among them."""
    shown = labelled(runs)
    by_position = {run.position: run for run in shown}
    for run in shown:
        run.ratios = [
            Versus(**dict(c, run=run, baseline=by_position[c.baseline_position]))
            for c in run.comparisons
            if c.baseline_position in by_position
        ]
    return shown


def by_target(runs: Sequence[Run]) -> list[Lineup]:
    """Label a job's runs for tables that each show one target."""
    return list(map(labelled_job, grouped((run.target, run) for run in runs).values()))
