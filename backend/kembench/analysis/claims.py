"""Sets the papers' claims beside the latest runs that test them."""

from collections import defaultdict
from functools import cache

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from kembench.analysis.finding import Attempt, Recent, last_attempt, recent_runs, timed_together
from kembench.analysis.ratios import ratio
from kembench.analysis.results import load_runs
from kembench.results.tables import MeasurementRow
from kembench_core.checking.kem import is_kernel
from kembench_core.jobs.plan import JobSpec
from kembench_core.literature.papers import Citation, Paper, PaperClaim, papers
from kembench_core.schemes.catalog import Catalog
from kembench_core.vocabulary.results import Model, Provenance, Run
from kembench_core.vocabulary.targets import can, target_named, targets_on
from kembench_core.vocabulary.toolchain import Toolchain

_DEFAULT_TOOLCHAIN = str(Toolchain())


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


class _Checker:
    def __init__(self, db: Session, catalog: Catalog) -> None:
        self._db, self._catalog = db, catalog
        self._recent = cache(lambda target, name: recent_runs(db, target, name))

    def _having(self, claim: PaperClaim, name: str) -> list[Recent]:
        """Find runs with the claim's figure and the default toolchain, so no trial moves it."""
        metric, operation = claim.measurement(next(iter(claim.figures)))
        found = (run for target in _targets(claim) for run in self._recent(target, name))
        runs = sorted((run for run in found if run.toolchain == _DEFAULT_TOOLCHAIN), reverse=True)
        rows = select(MeasurementRow.run_id).filter_by(metric=metric, operation=operation)
        ids = set(self._db.scalars(rows.where(MeasurementRow.run_id.in_(r.run_id for r in runs))))
        return [run for run in runs if run.run_id in ids]

    def _runs(self, claim: PaperClaim) -> list[Run]:
        """Take the newest runs, as other pages do, or if those do not compare, the newest pair."""
        candidates = [self._having(claim, name) for name in claim.implementations]
        if not (candidates and all(candidates)):
            return []
        for ids in ([runs[0].run_id for runs in candidates], timed_together(candidates) or []):
            loaded = load_runs(self._db, self._catalog, ids, comparisons=True)
            runs = [loaded[one] for one in ids]
            if all(runs[0].compares_with(other) for other in runs[1:]):
                return runs
        return []

    def check(self, claim: PaperClaim) -> CheckedClaim:
        findings = [Finding(subject=name, paper=value) for name, value in claim.stated.items()]
        if not (runs := self._runs(claim)):
            last = (last_attempt(self._db, _targets(claim), name) for name in claim.implementations)
            attempt = next((one for one in last if one and one.status != "passed"), None)
            return CheckedClaim(claim=claim, findings=findings, run=None, attempt=attempt)
        own = runs[0]
        for finding in findings:
            if not (figure := own.figure(*claim.measurement(finding.subject))):
                continue
            finding.provenance = figure.provenance
            if not claim.baseline:
                finding.ours = figure.value
            elif found := ratio(self._db, finding.subject, own, runs[1]):
                finding.ours, finding.low, finding.high = found.speedup, found.low, found.high
        return CheckedClaim(claim=claim, findings=findings, run=own)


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
    checker = _Checker(db, catalog)
    return [
        CheckedPaper(
            name=name,
            citation=paper.citation,
            hardware=paper.hardware,
            claims=list(map(checker.check, paper.claims)),
            errata=paper.errata,
            jobs=_jobs(paper),
        )
        for name, paper in papers().items()
    ]
