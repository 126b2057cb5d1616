"""Writes a bundle. All that it shows comes from the runs and the tables of one page."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from html import escape
from importlib.metadata import version

from pydantic_core import to_json

from kembench.bundle.contents import RECORD, Entry, Record, sources_folder
from kembench.bundle.method import method
from kembench.report.labels import Lineup, labelled_job
from kembench.report.latex import to_latex
from kembench.report.latex_text import slug
from kembench.report.markup import to_html, to_markdown
from kembench.report.spreadsheet import to_csv
from kembench.report.table import Table
from kembench.report.tables import job_tables
from kembench_core.custom.needs import as_built
from kembench_core.jobs.plan import Plan
from kembench_core.schemes.sources import SourceTree
from kembench_core.statistics.groups import unique
from kembench_core.vocabulary.results import FILES_READ, Run, RunResult

_PAGE = """\
<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; margin: 2em auto; max-width: 64em; padding: 0 1em }}
img {{ width: 46em; max-width: 100%; margin-top: 2em }}
table {{ display: block; overflow-x: auto; border-collapse: collapse }}
th, td {{ border-bottom: 1px solid #ddd; padding: .2em .6em; text-align: left }}
td[style] {{ white-space: nowrap; font-variant-numeric: tabular-nums }}
table ~ p {{ font-size: small; margin: .2em 0 }}
</style>
<h1>{title}</h1>
<p>To measure all of this again, run <code>kembench reproduce FILE</code> on the zip that this page
came in. Its folders have these tables as LaTeX, Markdown and CSV, the charts as PDF, and the
sources. {samples}</p>
<h2>Method</h2>
<p>{method}</p>
{tables}
</html>
"""


@dataclass
class Evidence:
    """One run that can be made again."""

    entry: Entry
    sources: SourceTree
    samples: bytes | None
    """Its raw readings and their probes as JSON, unless a clean-up has removed them."""
    files_read: bytes | None

    def __post_init__(self) -> None:
        """Keep only those of a user's files that the build read."""
        if not (request := self.entry.request).implementation.trusted:
            opened = self.files_read.decode().splitlines() if self.files_read else None
            self.sources = SourceTree(as_built(self.sources.files, request.implementation, opened))
            self.entry.request = request.model_copy(update={"source_digest": self.sources.digest})


@dataclass
class Bundle:
    title: str
    runs: Lineup
    """Those of the tables. Published and imported ones have no evidence."""
    tables: list[Table]
    evidence: list[Evidence]

    def _on_samples(self) -> str:
        timed = [e for e in self.evidence if any(m.sample_count for m in e.entry.run.measurements)]
        if lost := unique(one.entry.run.implementation for one in timed if not one.samples):
            return f"The raw samples of {', '.join(lost)} were cleaned up, and are not in it."
        return "It also has the raw samples." if timed else ""

    def _for_readers(self) -> Iterator[tuple[str, str | bytes]]:
        from kembench.report.charts import draw_each

        paragraph, shown = method(self.runs, version("kembench")), []
        for number, table in enumerate(self.tables, 1):
            name = f"{number:02}-{slug(table.name)}"
            yield f"tables/{name}.tex", to_latex([table])
            if table.role == "chart":
                pdf, svg = draw_each(table, ("pdf", "svg"))
                yield from ((f"charts/{name}.pdf", pdf), (f"charts/{name}.svg", svg))
                picture = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
                shown.append(f'<img alt="A chart of the table below" src="{picture}">')
            shown.append(to_html([table]))
        words = {"title": escape(self.title), "samples": escape(self._on_samples())}
        yield "index.html", _PAGE.format(**words, method=escape(paragraph), tables="\n".join(shown))
        yield "method.txt", paragraph + "\n"
        yield "setup.md", to_markdown(table for table in self.tables if table.role == "setup")
        yield "tables/all.md", to_markdown(self.tables)
        yield "tables/figures.csv", to_csv(self.runs)

    def to_zip(self) -> bytes:
        record, files = Record(title=self.title, version=version("kembench"), entries=[]), {}
        for number, one in enumerate(self.evidence):
            run, digest, sources = one.entry.run, one.sources.digest, one.sources.files
            if one.samples:
                name = slug(f"{run.implementation} {run.target}")
                files[f"samples/{number}-{name}.json"] = one.samples
            files |= {sources_folder(digest) + name: data for name, data in sources.items()}
            record.sources[digest] = {n: sha256(data).hexdigest() for n, data in sources.items()}
            record.entries.append(one.entry)
        for name, content in (*self._for_readers(), (RECORD, record.model_dump_json(indent=1))):
            files[name] = content.encode(errors="replace") if isinstance(content, str) else content
        return SourceTree(files).to_zip()


def bundle_of_plan(plan: Plan, results: Sequence[RunResult]) -> bytes:
    """Bundle the results of a command that ran here."""
    targets, evidence = list(plan.by_target()), []
    runs = [Run.model_validate(dict(result)) for result in results]
    for run, result in zip(runs, results, strict=True):
        request = plan.runs[run.position]
        entry = Entry(request=request, run=run, batch=targets.index(run.target), seed=plan.seed)
        readings = {"samples": result.samples, "probes": result.probes}
        samples = to_json(readings) if result.samples else None
        read = next((result.files[a.sha256] for a in run.artifacts if a.name == FILES_READ), None)
        evidence.append(Evidence(entry, plan.sources[request.source_digest], samples, read))
    title = f"{', '.join(unique(run.implementation for run in runs))} on {' and '.join(targets)}"
    return Bundle(title, labelled_job(runs), job_tables(runs), evidence).to_zip()
