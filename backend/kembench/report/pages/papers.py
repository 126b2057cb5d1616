"""The Papers page: each paper's claims beside the latest runs that test them."""

from collections.abc import Iterator
from functools import partial

from pydantic import Field

from kembench.analysis.finding import last_attempt, named_runs
from kembench.analysis.ratios import ratio
from kembench.analysis.results import Results
from kembench.report.cells import NUMBER, ROUGH_RATIO, Cell, Words, figure, remarks
from kembench.report.designers import claims_table
from kembench.report.labels import LabelledRun, labelled
from kembench.report.notes import model_errors
from kembench.report.speedups import ratio_cell
from kembench.report.table import Table
from kembench_core.jobs.plan import JobSpec
from kembench_core.literature.papers import Paper, PaperClaim, papers
from kembench_core.statistics.groups import grouped, unique
from kembench_core.vocabulary.facts import TIMING_WORDS, Facts
from kembench_core.vocabulary.metrics import unit_name
from kembench_core.vocabulary.results import Run
from kembench_core.vocabulary.targets import can, metric_name, metric_named

_HEADER = ["Claim", "Our run", "Figure", "The paper", "Ours", "Ours \N{DIVISION SIGN} the paper's"]
_ATTEMPTS = {"unsupported": "could not run", "cancelled": "was cancelled", "failed": "failed"}


class PaperPage(Paper):
    name: str
    jobs: list[JobSpec] = Field(description="They test every claim that can be tested.")
    table: Table
    estimates: Table | None = Field(description="The designers' own, where ours differ.")


def _runs_of(results: Results, claims: list[PaperClaim]) -> Iterator[list[Run]]:
    """Give the runs that each claim's names mean, among those that have its figure, or none."""
    find = partial(named_runs, results.db, results.catalog.implementations)
    figures = [claim.measurement(next(iter(claim.figures))) for claim in claims]
    named = [
        sorted(at for on in c.targets for at in find(on, c.implementations, *wanted).values())
        for c, wanted in zip(claims, figures, strict=True)
    ]
    loaded = results.load(set().union(*named))
    for claim, wanted, ids in zip(claims, figures, named, strict=True):
        runs, names = filter(None, map(loaded.get, ids)), claim.implementations
        newest = {run.implementation: run for run in runs if run.toolchain and run.figure(*wanted)}
        yield [newest[name] for name in names] if newest.keys() == set(names) else []


def _jobs(paper: Paper) -> Iterator[JobSpec]:
    """Plan a job for each target, and one more for throughput, which takes long."""
    groups = grouped(
        ((c.target, c.metric == "throughput"), c) for c in paper.claims if not c.untestable
    )
    for (target, throughput), claims in groups.items():
        names = unique(name for claim in claims for name in claim.implementations)
        claimed = (operation for claim in claims for operation in claim.figures)
        kernels = can(target, "kernels") and any(map(Facts().is_kernel, claimed))
        yield JobSpec(
            implementations=names, targets=[target], throughput=throughput, kernels=kernels
        )


def _why_not(results: Results, claim: PaperClaim) -> Cell:
    for name in claim.implementations:
        job_id, status = last_attempt(results.db, claim.targets, name) or (0, "passed")
        if status != "passed":
            outcome = _ATTEMPTS.get(status, f"is {status}")
            return Words(text=f"{name} {outcome} in job {job_id}", link=f"/jobs/{job_id}")
    return "not run yet"


def _rows(results: Results, claim: PaperClaim, runs: list[LabelledRun]) -> Iterator[list[Cell]]:
    """Give a row for each operation, or for each metric of the whole build."""
    source = runs[0].name if runs else _why_not(results, claim)
    for subject, theirs in claim.stated.items():
        metric, operation = claim.measurement(subject)
        ours, name = None, subject.replace("_", " ") if claim.metric else metric_name(subject)
        if claim.baseline:
            name, form, better = f"{name}, speed-up", ROUGH_RATIO, "higher"
            if runs and (found := ratio(results.db, subject, *runs)):
                ours = ratio_cell(runs[0].versus(runs[1], found))
        else:
            name, form = f"{name}, in {unit_name(claim.unit)}", NUMBER
            better = metric_named(metric).better or ""
            if runs and (m := runs[0].figure(metric, operation)):
                ours = figure(m.value, provenance=m.provenance)
        remark = f"{better} is better" if better else None
        factor = ours and figure(ours.value / theirs, ROUGH_RATIO, remark=remark)
        stated = figure(theirs, form, provenance="published")
        yield [f"{claim.statement} ({claim.location})", source, name, stated, ours, factor]


def _table(results: Results, paper: Paper) -> Table:
    claims = [claim for claim in paper.claims if not claim.untestable]
    tested = list(zip(claims, _runs_of(results, claims), strict=True))
    runs = labelled({run.id: run for _, own in tested for run in own}.values())
    by_id = {run.id: run for run in runs}
    rows = [row for c, own in tested for row in _rows(results, c, [by_id[run.id] for run in own])]
    machines = unique(filter(None, (r.setup.get("machine") or r.setup.get("device") for r in runs)))
    timings = ((run.target, TIMING_WORDS[run.facts.timing]) for run in runs if run.facts.timing)
    notes = [
        f"The paper's hardware: {paper.hardware}.",
        machines and f"Ours: {'; '.join(machines)}.",
        *(claim.note for claim in paper.claims),
        *(f"Times on {target} are {words}." for target, words in timings),
        *model_errors(runs),
        runs.origin(),
    ]
    source = remarks(paper.citation.authors, paper.citation.year)
    return runs.table(f"Claims of {source}", _HEADER, rows, notes)


def check_papers(results: Results) -> Iterator[PaperPage]:
    for name, paper in papers().items():
        sets = {name: one for name, one in results.catalog.kems.items() if name in paper.sets}
        tables = {"table": _table(results, paper), "estimates": claims_table(sets)}
        yield PaperPage(**dict(paper), name=name, jobs=list(_jobs(paper)), **tables)
