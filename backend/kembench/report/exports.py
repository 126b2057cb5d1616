"""The formats in which a job can be downloaded."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from kembench.jobs.schemas import Job
from kembench.report.gate import to_junit, to_summary
from kembench.report.markup import to_latex, to_markdown
from kembench.report.spreadsheet import to_csv
from kembench.report.tables import build_tables
from kembench_core.statistics.gate import Gate
from kembench_core.vocabulary.results import Run

ExportFormat = Literal["csv", "json", "latex", "markdown", "summary", "junit"]


REPORTS: dict[str, Callable[[Sequence[Run], Gate | None], str]] = {
    "csv": lambda runs, gate: to_csv(runs),
    "latex": lambda runs, gate: to_latex(build_tables(runs)),
    "markdown": lambda runs, gate: to_markdown(build_tables(runs)),
    "summary": to_summary,
    "junit": to_junit,
}


class FileType(NamedTuple):
    media_type: str
    suffix: str


FORMATS: dict[ExportFormat, FileType] = {
    "csv": FileType("text/csv", "csv"),
    "json": FileType("application/json", "json"),
    "latex": FileType("text/x-tex", "tex"),
    "markdown": FileType("text/markdown", "md"),
    "summary": FileType("text/markdown", "md"),
    "junit": FileType("application/xml", "xml"),
}


def export(job: Job, format: ExportFormat) -> str:
    return (
        job.model_dump_json(indent=2) if format == "json" else REPORTS[format](job.runs, job.gate)
    )
