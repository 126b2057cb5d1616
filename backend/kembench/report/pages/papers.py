"""The Papers page: each paper's claims beside the latest runs that test them."""

from collections.abc import Iterator

from pydantic import Field

from kembench.analysis.finding import Attempt, last_attempt, named_runs
from kembench.analysis.ratios import ratio
from kembench.analysis.results import Results
from kembench.report.cells import NUMBER, ROUGH_RATIO, Cell, Words, figure
from kembench.report.designers import claims_table
from kembench.report.labels import Lineup, labelled
from kembench.report.notes import model_errors
from kembench.report.speedups import ratio_cell
from kembench.report.table import Table
from kembench_core.jobs.plan import JobSpec
from kembench_core.literature.papers import Citation, Paper, PaperClaim, papers
from kembench_core.statistics.groups import grouped, unique
from kembench_core.vocabulary.facts import TIMING_WORDS, Facts
from kembench_core.vocabulary.metrics import unit_name
from kembench_core.vocabulary.results import Model, Ratio, Run
from kembench_core.vocabulary.targets import can, metric_name, metric_named

_HEADER = ["Claim", "Our run", "Figure", "The paper", "Ours", "Ours \N{DIVISION SIGN} the paper's"]
_ATTEMPTS = {"unsupported": "could not run", "cancelled": "was cancelled", "failed": "failed"}


class CheckedClaim(Model):
    claim: PaperClaim
    run: Run | None = Field(None, description="Null until a job has tested the claim.")
    baseline: Run | None = None
    ratios: list[Ratio] = Field([], description="The run's against the baseline.")
    attempt: Attempt | None = Field(None, description="Without `run`, one that did not pass.")


class PaperPage(Model):
    name: str
    citation: Citation
    hardware: str
    claims: list[CheckedClaim]
    errata: list[str]
    jobs: list[JobSpec] = Field(description="They test every claim that can be tested.")
    table: Table
    estimates: Table | None = Field(description="The designers' own, where ours differ.")


def _check(results: Results, claim: PaperClaim) -> CheckedClaim:
    """Take the runs that the claim's names mean, among those that have its figure."""
    if not (names := claim.implementations):
        return CheckedClaim(claim=claim)
    wanted, built_in = claim.measurement(next(iter(claim.figures))), results.catalog.implementations
    named = (named_runs(results.db, built_in, target, names, *wanted) for target in claim.targets)
    loaded = sorted(results.load([at for ids in named for at in ids.values()]).items())
    newest = {run.implementation: run for _, run in loaded if run.toolchain and run.figure(*wanted)}
    if newest.keys() != set(names):
        last = (last_attempt(results.db, claim.targets, name) for name in names)
        attempt = next((one for one in last if one and one.status != "passed"), None)
        return CheckedClaim(claim=claim, attempt=attempt)
    run, baseline = newest[names[0]], newest.get(claim.baseline or "")
    ratios = (
        ratio(results.db, operation, run, baseline) for operation in claim.figures if baseline
    )
    return CheckedClaim(claim=claim, run=run, baseline=baseline, ratios=list(filter(None, ratios)))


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


def _why_not(attempt: Attempt | None) -> Cell:
    if not attempt:
        return "not run yet"
    outcome = _ATTEMPTS.get(attempt.status, f"is {attempt.status}")
    text = f"{attempt.implementation} {outcome} in job {attempt.job_id}"
    return Words(text=text, link=f"/jobs/{attempt.job_id}")


def _cells(checked: CheckedClaim, subject: str, runs: Lineup) -> Iterator[Cell]:
    """`subject` is an operation, or a metric of the whole build."""
    claim, (metric, operation) = checked.claim, checked.claim.measurement(subject)
    run = next((one for one in runs if checked.run and one.id == checked.run.id), None)
    name = subject.replace("_", " ") if claim.metric else metric_name(subject)
    yield f"{claim.statement} ({claim.location})"
    yield run.name if run else _why_not(checked.attempt)
    yield f"{name}, speed-up" if claim.baseline else f"{name}, in {unit_name(claim.unit)}"
    theirs = claim.stated[subject]
    yield figure(theirs, ROUGH_RATIO if claim.baseline else NUMBER, provenance="published")
    ours, better = None, "higher" if claim.baseline else metric_named(metric).better
    if run and checked.baseline:
        ratios = (ratio for ratio in checked.ratios if ratio.operation == subject)
        ours = next((ratio_cell(ratio, run, checked.baseline) for ratio in ratios), None)
    elif run and (m := run.figure(metric, operation)):
        ours = figure(m.value, provenance=m.provenance)
    yield ours
    yield ours and figure(ours.value / theirs, ROUGH_RATIO, remark=better and f"{better} is better")


def _table(paper: Paper, claims: list[CheckedClaim]) -> Table:
    runs = labelled({checked.run.id: checked.run for checked in claims if checked.run}.values())
    rows = [
        _cells(checked, subject, runs) for checked in claims for subject in checked.claim.figures
    ]
    machines = unique(filter(None, (r.setup.get("machine") or r.setup.get("device") for r in runs)))
    timings = ((run.target, TIMING_WORDS[run.facts.timing]) for run in runs if run.facts.timing)
    notes = [
        f"The paper's hardware: {paper.hardware}.",
        machines and f"Ours: {'; '.join(machines)}.",
        *(claim.note for claim in paper.claims),
        *(f"Times on {target} are {words}." for target, words in timings),
        *model_errors(runs),
        labelled(one for c in claims for one in (c.run, c.baseline) if one).origin(),
    ]
    source = ", ".join(map(str, filter(None, (paper.citation.authors, paper.citation.year))))
    return runs.table(f"Claims of {source}", _HEADER, rows, notes)


def check_papers(results: Results) -> Iterator[PaperPage]:
    for name, paper in papers().items():
        claims = [_check(results, claim) for claim in paper.claims]
        sets = {name: one for name, one in results.catalog.kems.items() if name in paper.sets}
        yield PaperPage(
            **dict(paper, name=name, claims=claims, jobs=list(_jobs(paper))),
            table=_table(paper, claims),
            estimates=claims_table(sets),
        )
