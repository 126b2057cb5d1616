"""Gathers what the bundle of a job or of a comparison needs from the database."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session

from kembench.bundle.contents import Entry
from kembench.bundle.writing import Bundle, Evidence
from kembench.errors import NotFound
from kembench.report.labels import labelled_job
from kembench.report.pages.selection import SelectionPage
from kembench.report.tables import job_tables
from kembench.schemas import Job
from kembench.store.jobs import get_job
from kembench.store.results import get_artifact, get_result
from kembench.store.tables import SamplesRow
from kembench.store.uploads import get_sources
from kembench_core.jobs.plan import RunRequest
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.results import FILES_READ, Run


def _samples(db: Session, run_id: int) -> bytes | None:
    """Pass the stored JSON on unread, since it is most of a bundle."""
    columns = (cast(column, Text) for column in (SamplesRow.readings, SamplesRow.probes))
    rows = db.execute(select(SamplesRow.operation, *columns).filter_by(run_id=run_id)).all()
    samples, probes = (
        ",".join(f'"{row[0]}":{row[at]}' for row in rows if row[at] not in (None, "null"))
        for at in (1, 2)
    )
    return f'{{"samples":{{{samples}}},"probes":{{{probes}}}}}'.encode() if rows else None


def _evidence(db: Session, runs: Iterable[Run]) -> Iterator[Evidence]:
    sources = cache(lambda digest: SourceTree.from_zip(get_sources(db, digest)))
    for run_id in dict.fromkeys(run.id for run in runs if run.id and run.toolchain):
        row = get_result(db, run_id)
        job, run = get_job(db, row.job_id), Run.model_validate(row)
        batch, request = next(
            (batch.id, RunRequest.model_validate(one))
            for batch in job.batches
            for one in batch.requests
            if one["position"] == row.position
        )
        gated = job.request.get("fail_above") is not None
        entry = Entry(request=request, run=run, batch=batch, seed=job.seed, gated=gated)
        read = None
        with suppress(NotFound):
            read = get_artifact(db, run_id, FILES_READ)
        yield Evidence(entry, sources(request.source_digest), _samples(db, run_id), read)


def bundle_of_job(db: Session, job: Job) -> Bundle:
    tables = job_tables(job.runs, job.gate)
    return Bundle(f"Job {job.id}", labelled_job(job.runs), tables, list(_evidence(db, job.runs)))


def bundle_of_selection(db: Session, page: SelectionPage, target: str) -> Bundle:
    if page.missing:
        raise NotFound(f"There are no results on {target} for {', '.join(page.missing)}.")
    runs = page.lineup()
    evidence = list(_evidence(db, runs))
    checks = {one.entry.run.id: one.entry.run.checks for one in evidence}
    for run in runs:  # the page has no use for them
        run.checks = checks.get(run.id, [])
    title = f"{', '.join(run.label for run in runs)} on {target}"
    return Bundle(title, runs, page.tables, evidence)
