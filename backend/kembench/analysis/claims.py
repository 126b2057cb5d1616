"""Sets the papers' claims beside the latest runs that test them."""

from collections import defaultdict

from pydantic import Field
from sqlalchemy.orm import Session

from kembench.analysis.finding import Attempt, last_attempt, named_runs
from kembench.analysis.ratios import ratio
from kembench.analysis.results import load_runs
from kembench_core.checking.kem import is_kernel
from kembench_core.jobs.plan import JobSpec
from kembench_core.literature.papers import Citation, Paper, PaperClaim, papers
from kembench_core.schemes.catalog import Catalog
from kembench_core.vocabulary.results import Model, Provenance, Run
from kembench_core.vocabulary.targets import can, target_named, targets_on


class Finding(Model):
    subject: str = Field(description="An operation, or a metric of the whole build.")
    paper: float
    ours: float | None = None
    low: float | None = None
    high: float | None = None
    provenance: Provenance | None = None


class CheckedClaim(Model):
    claim: PaperClaim
    findings: list[Finding] = Field(description="Speed-ups, if the claim has a baseline.")
    run: Run | None = Field(description="Null until a job has tested the claim.")
    baseline: Run | None = None
    attempt: Attempt | None = Field(
        None, description="Without `run`: the last run that the claim needs, unless it passed."
    )


class CheckedPaper(Model):
    name: str
    citation: Citation
    hardware: str
    claims: list[CheckedClaim]
    errata: list[str]
    jobs: list[JobSpec] = Field(description="They test every claim that can be tested.")


def _targets(claim: PaperClaim) -> tuple[str, ...]:
    """Give the targets that can test a claim. A design has the same cycles on all of its own."""
    if claim.unit == "clock_cycles":
        return targets_on(target_named(claim.target).platform)
    return (claim.target,)


def _runs(db: Session, catalog: Catalog, claim: PaperClaim) -> list[Run]:
    """Give the runs that the claim's names mean, among those that have its figure."""
    if not (names := claim.implementations):
        return []
    wanted, built_in = claim.measurement(next(iter(claim.figures))), list(catalog.implementations)
    named = (named_runs(db, built_in, target, names, *wanted) for target in _targets(claim))
    ids = [run_id for found in named for run_id in found.values()]
    loaded = sorted(load_runs(db, catalog, ids, comparisons=True).items())
    newest = {run.implementation: run for _, run in loaded if run.toolchain and run.figure(*wanted)}
    return [newest[name] for name in names] if newest.keys() == set(names) else []


def _check(db: Session, catalog: Catalog, claim: PaperClaim) -> CheckedClaim:
    findings = [Finding(subject=name, paper=value) for name, value in claim.stated.items()]
    if not (runs := _runs(db, catalog, claim)):
        last = (last_attempt(db, _targets(claim), name) for name in claim.implementations)
        attempt = next((one for one in last if one and one.status != "passed"), None)
        return CheckedClaim(claim=claim, findings=findings, run=None, attempt=attempt)
    own = runs[0]
    for finding in findings:
        if not (figure := own.figure(*claim.measurement(finding.subject))):
            continue
        finding.provenance = figure.provenance
        if not claim.baseline:
            finding.ours = figure.value
        elif found := ratio(db, finding.subject, own, runs[1]):
            finding.ours, finding.low, finding.high = found.speedup, found.low, found.high
    return CheckedClaim(
        claim=claim, findings=findings, run=own, baseline=next(iter(runs[1:]), None)
    )


def _jobs(paper: Paper) -> list[JobSpec]:
    """Plan a job for each target, and one more for throughput, which takes long."""
    groups = defaultdict(list)
    for claim in paper.claims:
        if claim.implementation:
            groups[claim.target, claim.metric == "throughput"].append(claim)
    return [
        JobSpec(
            implementations=list(dict.fromkeys(n for c in claims for n in c.implementations)),
            targets=[target],
            throughput=throughput,
            kernels=can(target, "kernels")
            and any(is_kernel(subject) for claim in claims for subject in claim.figures),
        )
        for (target, throughput), claims in groups.items()
    ]


def check_papers(db: Session, catalog: Catalog) -> list[CheckedPaper]:
    return [
        CheckedPaper(
            name=name,
            citation=paper.citation,
            hardware=paper.hardware,
            claims=[_check(db, catalog, claim) for claim in paper.claims],
            errata=paper.errata,
            jobs=_jobs(paper),
        )
        for name, paper in papers().items()
    ]
