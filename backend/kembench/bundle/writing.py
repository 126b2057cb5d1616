"""Writes a bundle."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version

from pydantic_core import to_json

from kembench.bundle.charts import chart_files
from kembench.bundle.contents import RECORD, Entry, Record, sources_folder
from kembench.bundle.method import method
from kembench.bundle.page import page
from kembench.report.labels import LabelledRun, labelled_job
from kembench.report.latex import to_latex
from kembench.report.markup import to_markdown
from kembench.report.spreadsheet import to_csv
from kembench.report.table import ResultTable
from kembench.report.tables import job_page
from kembench_core.custom.needs import as_built
from kembench_core.jobs.plan import Plan
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.results import FILES_READ, Run, RunResult


@dataclass(frozen=True)
class Evidence:
    """One run that can be made again, with its raw readings and their probes."""

    entry: Entry
    sources: SourceTree
    samples: Mapping[str, object]
    files_read: bytes | None
    """The run's artifact of that name, if it has one."""

    def trimmed(self) -> "Evidence":
        """Keep only those of a user's files that the build read."""
        request = self.entry.request
        if not request.implementation.custom:
            return self
        opened = self.files_read.decode().splitlines() if self.files_read else None
        tree = SourceTree(as_built(self.sources.files, request.implementation, opened))
        request = request.model_copy(update={"source_digest": tree.digest})
        return replace(self, entry=self.entry.model_copy(update={"request": request}), sources=tree)


def _slug(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:60]


def write_bundle(
    title: str,
    runs: Sequence[LabelledRun],
    tables: Sequence[ResultTable],
    evidence: Sequence[Evidence],
) -> bytes:
    """`runs` are those of the tables. Published and imported ones have no evidence."""
    evidence = [one.trimmed() for one in evidence]
    entries = [one.entry for one in evidence]
    record = Record(title=title, version=version("kembench"), entries=entries)
    paragraph, plain = method(runs, record.version), [table.as_text() for table in tables]
    charts = {at: chart_files(table) for at, table in enumerate(tables) if table.role == "chart"}
    texts = {
        RECORD: record.model_dump_json(indent=1),
        "index.html": page(title, paragraph, tables, {at: c["svg"] for at, c in charts.items()}),
        "method.txt": paragraph + "\n",
        "setup.md": to_markdown(t.as_text() for t in tables if t.role == "setup"),
        "tables/all.md": to_markdown(plain),
        "tables/figures.csv": to_csv([entry.run for entry in entries] or runs),
    }
    names = [f"{at + 1:02}-{_slug(table.name)}" for at, table in enumerate(tables)]
    texts |= {f"tables/{name}.tex": to_latex([t]) for name, t in zip(names, plain, strict=True)}
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    for at, formats in charts.items():
        files |= {f"charts/{names[at]}.{suffix}": data for suffix, data in formats.items()}
    for number, one in enumerate(evidence):
        run = one.entry.run
        files[f"samples/{number}-{_slug(f'{run.implementation} {run.target}')}.json"] = to_json(
            one.samples
        )
        folder = sources_folder(one.sources.digest)
        files |= {folder + name: data for name, data in one.sources.files.items()}
    return SourceTree(files).to_zip()


def bundle_of_plan(plan: Plan, results: Sequence[RunResult]) -> bytes:
    """Bundle the results of a command that ran here."""
    targets, evidence = list(plan.by_target()), []
    for result in results:
        request, run = plan.runs[result.position], Run.model_validate(dict(result))
        batch = targets.index(request.target)
        entry = Entry(request=request, run=run, batch=batch, seed=plan.seed)
        samples = {"samples": result.samples, "probes": result.probes}
        read = next((result.files[a.sha256] for a in run.artifacts if a.name == FILES_READ), None)
        evidence.append(Evidence(entry, plan.sources[request.source_digest], samples, read))
    runs = labelled_job(results)
    title = f"{', '.join(dict.fromkeys(r.implementation for r in runs))} on {' and '.join(targets)}"
    return write_bundle(title, runs, job_page(runs), evidence)
