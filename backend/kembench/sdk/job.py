"""What a job is asked, and what it answers, wherever it runs."""

import json
import math
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, get_args

from kembench.report.answer import answer
from kembench.report.exports import REPORTS, ChartFormat
from kembench.report.labels import by_target
from kembench.report.markup import to_html
from kembench.report.spreadsheet import full_records
from kembench.report.tables import charts
from kembench.sdk.display import answer_text
from kembench_core.errors import InputError, unknown_name
from kembench_core.files import replace_files
from kembench_core.jobs.plan import Checks
from kembench_core.statistics.gate import Gate
from kembench_core.vocabulary.results import Artifact, Run

Code = str | PathLike[str]
"""A name from `kembench list`, or a path with any @REVISION and :CHOICE or :FUNCTION."""


class Options(TypedDict, total=False):
    """A job's keyword arguments. Each means what the command's option of that name does."""

    targets: Sequence[str]
    compilers: Sequence[str]
    flags: Sequence[str]
    baseline: Code
    seed: int
    checks: Checks
    expect: str
    soak: int
    measure_anyway: bool
    kernels: bool
    throughput: bool
    placements: int
    ticks: bool
    profile: bool
    contract: Mapping[str, object]
    """For single functions: `prototype`, `lengths`, `ranges`, `modulo`, `any_order`, `public`."""
    fail_above: float
    limits: Mapping[str, float]
    """With `fail_above`, by how many percent other metrics, such as `stack`, may worsen."""


class Chart:
    """The bars of one metric. Targets never share an axis, so each has a picture of its own."""

    def __init__(self, runs: Sequence[Run], metric: str) -> None:
        every = [(own[0].target, t) for own in by_target(runs) for t in charts(own)]
        drawable = [(target, table) for target, table in every if table.rows]
        if not drawable:
            raise InputError("This job has no figures to draw.")
        self._tables = [(target, table) for target, table in drawable if table.metric == metric]
        if not self._tables:
            raise unknown_name("chart", metric, {str(table.metric) for _, table in drawable})

    def save(self, file: str | PathLike[str]) -> list[Path]:
        """Write a .pdf, .svg or .png file. Several pictures get their targets added to its name."""
        path = Path(file)
        if (suffix := path.suffix[1:].lower()) not in get_args(ChartFormat):
            raise InputError(f"{path} must end in .pdf, .svg or .png.")
        files: dict[Path, bytes] = {}
        for (target, _), picture in zip(self._tables, self._draw(suffix), strict=True):
            own = path.with_stem(f"{path.stem}-{target}") if self._tables[1:] else path
            # One target has several pictures if its runs have different units.
            files[own.with_stem(f"{own.stem}-{len(files) + 1}") if own in files else own] = picture
        replace_files(files)
        return list(files)

    def _draw(self, suffix: str) -> list[bytes]:
        from kembench.report.charts import draw

        return [draw(table, suffix) for _, table in self._tables]

    def _repr_html_(self) -> str:
        return "".join(svg[svg.index("<svg") :] for svg in map(bytes.decode, self._draw("svg")))


@dataclass(frozen=True, repr=False)
class Job:
    """The results of a job that has ended. It prints as the command's answer."""

    runs: Sequence[Run]
    seed: int
    gate: Gate | None = None
    fetch: Callable[[Run, Artifact], bytes] = field(kw_only=True)
    """Gives the content of a run's artifact."""

    @property
    def status(self) -> Literal["passed", "failed", "undecided"]:
        """The gate's outcome, or else whether every run passed."""
        if self.gate and self.gate.verdict == "undecided":
            return "undecided"
        every_run = all(run.status == "passed" for run in self.runs)
        return "passed" if (self.gate.passes if self.gate else every_run) else "failed"

    def records(self) -> list[dict[str, Any]]:
        """Give a dict for each figure, with its speed-up, checks and setup, for pandas or Polars.

        All have the same keys and types, since Polars judges a column by its first rows. So what
        is missing is "" or NaN, as is the `value` of a run without figures.
        """
        rows: list[dict[str, Any]] = full_records(self.runs)
        for name in rows[0]:
            kinds = {type(row[name]) for row in rows}
            if kinds in ({int}, {bool}):
                continue
            kind, missing = (float, math.nan) if kinds & {int, float} else (str, "")
            for row in rows:
                row[name] = missing if row[name] is None else kind(row[name])
        return rows

    def chart(self, metric: str = "cycles") -> Chart:
        """Give the bars of a metric, such as `cycles`, `speedup` or `stack`."""
        return Chart(self.runs, metric)

    def csv(self) -> str:
        """Give every figure as CSV."""
        return REPORTS["csv"](self.runs, self.gate)

    def latex(self) -> str:
        """Give the tables as LaTeX, which needs only booktabs."""
        return REPORTS["latex"](self.runs, self.gate)

    def json(self, *, samples: bool = False) -> str:
        """Give all results as JSON. A job that ran here can add its raw readings."""
        raw = None if samples else {"samples", "probes"}
        gate = {"gate": self.gate.model_dump(mode="json")} if self.gate else {}
        runs = [run.model_dump(mode="json", exclude=raw) for run in self.runs]
        document = {"status": self.status, "seed": self.seed, **gate, "runs": runs}
        return json.dumps(document, indent=None if samples else 2)

    def save(self, folder: str | PathLike[str], *, without: Container[str] = ()) -> list[Path]:
        """Write each run's artifacts, such as firmware or a bitstream, into a folder of its own."""
        paths: list[Path] = []
        for run in self.runs:
            name = f"{run.position}-{run.implementation}-{run.target}".replace("/", "-")
            wanted = (artifact for artifact in run.artifacts if artifact.name not in without)
            files = {Path(folder, name, one.name): self.fetch(run, one) for one in wanted}
            replace_files(files)
            paths += files
        return paths

    def __repr__(self) -> str:
        return answer_text(answer(self.runs, self.gate))

    def _repr_html_(self) -> str:
        return to_html(answer(self.runs, self.gate))
