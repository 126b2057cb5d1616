"""Bundles a job or a comparison from the database."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from sqlalchemy.orm import Session

from kembench.bundle.contents import Entry
from kembench.bundle.writing import Evidence, write_bundle
from kembench.errors import NotFound
from kembench.jobs.queries import get_job
from kembench.jobs.schemas import Job
from kembench.report.labels import labelled, labelled_job
from kembench.report.pages.job import job_tables
from kembench.report.pages.selection import SelectionPage
from kembench.results.files import get_artifact
from kembench.results.store import get_probes, get_result, get_samples
from kembench.uploads.store import get_sources
from kembench_core.jobs.plan import RunRequest
from kembench_core.schemes.catalog import Catalog
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.results import FILES_READ, Run


def _evidence(db: Session, run_ids: Iterable[int]) -> Iterator[Evidence]:
    for run_id in dict.fromkeys(run_ids):
        row = get_result(db, run_id)
        job = get_job(db, row.job_id)
        for batch in (batch for batch in job.batches if batch.target == row.target):
            request = next(
                RunRequest.model_validate(one)
                for one in batch.requests
                if one["position"] == row.position
            )
            gated = job.request.get("fail_above") is not None
            run = Run.model_validate(row)
            read = None
            with suppress(NotFound):
                read = get_artifact(db, run_id, FILES_READ)
            yield Evidence(
                Entry(request=request, run=run, batch=batch.id, seed=job.seed, gated=gated),
                SourceTree.from_zip(get_sources(db, request.source_digest)),
                {"samples": get_samples(db, run_id), "probes": get_probes(db, run_id)},
                read,
            )


def bundle_of_job(db: Session, catalog: Catalog, job: Job) -> bytes:
    tables = job_tables(job, catalog, None).tables
    evidence = list(_evidence(db, (run.id for run in job.runs if run.id)))
    return write_bundle(f"Job {job.id}", labelled_job(job.runs), tables, evidence)


def bundle_of_selection(db: Session, selection: SelectionPage, target: str) -> bytes:
    if selection.missing:
        raise NotFound(f"There are no results on {target} for {', '.join(selection.missing)}.")
    chosen = [one.run for one in selection.contenders]
    evidence = list(_evidence(db, (run.id for run in chosen if run.id and run.toolchain)))
    others = (run for run in chosen if not run.toolchain)
    runs = labelled([*(one.entry.run for one in evidence), *others])
    title = f"{', '.join(run.label for run in runs)} on {target}"
    return write_bundle(title, runs, selection.tables, evidence)
