"""Writes a run's result, and finds results again."""

import hashlib
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import ARRAY, BigInteger, ColumnElement, any_, literal, null, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session, selectinload

from kembench.errors import found
from kembench.store.sql import Page, PageQuery, RowId
from kembench.store.tables import FigureKindRow, FileRow, MeasurementRow, RunRow, SamplesRow, now
from kembench_core.errors import InputError
from kembench_core.vocabulary.results import Label, Outcome, Provenance, Run, RunResult, Samples

_HAS_ENDED = RunRow.status.not_in(("queued", "running"))
_VERDICT = {"status", "error", "setup", "facts", "checks"}
_EVIDENCE = {"comparisons", "profile", "modules", "artifacts"}
_NAMES = "A full name such as `ctru-768/avx2`, or a set such as `ctru-768`."

ImplementationFilter = Annotated[str | None, Field(pattern=r"^[ -~]{1,200}$", description=_NAMES)]


class ResultQuery(PageQuery):
    implementation: ImplementationFilter = None
    target: Label | None = None
    status: Literal[Outcome, "imported"] | None = None
    job_id: RowId | None = None
    metric: Label | None = None
    operation: Label | None = None
    provenance: Provenance | None = None


def record_verdict(row: RunRow, run: Run, fields: set[str] = _VERDICT) -> None:
    """Store what is known of a run before its batch ends. Its whole result replaces that."""
    for name, value in run.model_dump(include=fields).items():
        setattr(row, name, value)


def record_results(db: Session, results: Iterable[tuple[RunRow, Run]]) -> None:
    """End these runs, and note their kinds of figures, so that no filter reads all measurements."""
    every_kind, finished_at = set(), now()
    for row, run in results:
        for artifact in run.artifacts:
            if not db.scalar(select(FileRow.digest).filter_by(digest=artifact.sha256)):
                raise InputError(f"The content of {artifact.name} has not been uploaded.")
        record_verdict(row, run, _VERDICT | _EVIDENCE)
        row.measurements = [MeasurementRow(**m.model_dump()) for m in run.measurements]
        if isinstance(run, RunResult):
            probes = {operation: one.model_dump() for operation, one in run.probes.items()}
            row.samples = [
                SamplesRow(operation=operation, readings=readings, probes=probes.get(operation))
                for operation, readings in run.samples.items()
            ]
        kinds = sorted({(m.metric, m.operation or "", m.provenance) for m in run.measurements})
        digest = hashlib.sha256(repr(kinds).encode()).digest()
        row.finished_at, row.figure_set = finished_at, int.from_bytes(digest[:8], signed=True)
        every_kind |= {(row.figure_set, *kind) for kind in kinds}
    if every_kind:  # in one order, so that two reports cannot deadlock
        names = FigureKindRow.__table__.columns.keys()
        values = [dict(zip(names, kind, strict=True)) for kind in sorted(every_kind)]
        db.connection().execute(insert(FigureKindRow).on_conflict_do_nothing(), values)


def get_result(db: Session, run_id: int) -> RunRow:
    run = db.scalar(select(RunRow).filter_by(id=run_id).where(_HAS_ENDED))
    return found(run, f"There is no finished run {run_id}.")


def get_samples(
    db: Session, run_id: int, quiet: bool = False, operation: str | None = None
) -> dict[str, Samples]:
    """Give the raw readings, or with `quiet` those that `cycles` summarises."""
    cycles = SamplesRow.probes["cycles"] if quiet else null()
    rows = select(SamplesRow.operation, SamplesRow.readings, cycles)
    rows = rows.filter_by(run_id=get_result(db, run_id).id)
    rows = rows.filter_by(operation=operation) if operation else rows
    return {
        name: [[list(filter(None, block)) for block in launch] for launch in kept or ()] or raw
        for name, raw, kept in db.execute(rows)
    }


def get_artifact(db: Session, run_id: int, name: str) -> bytes:
    digests = {one["name"]: one["sha256"] for one in get_result(db, run_id).artifacts}
    digest = found(digests.get(name), f"Run {run_id} has no artifact {name}.")
    removed = f"A clean-up has removed {name}. Repeat run {run_id} to make it again."
    return found(db.get(FileRow, digest), removed).content


def runs_of(name: str | None, target: str | None) -> list[ColumnElement[bool]]:
    """Give the conditions for one implementation or every variant of a set, and for a target."""
    is_variant = RunRow.implementation.startswith(f"{name}/", autoescape=True)
    conditions = [(RunRow.implementation == name) | is_variant] if name else []
    return conditions + ([RunRow.target == target] if target else [])


def find_results(db: Session, query: ResultQuery) -> Page[Run]:
    """Find finished runs. A filter on measurements also narrows those that each run shows."""
    rows = select(RunRow.id).where(_HAS_ENDED, *runs_of(query.implementation, query.target))
    rows = rows.filter_by(**query.given("status", "job_id"))
    if wanted := query.given("metric", "operation", "provenance"):
        # As a subquery, the planner would go through all kinds again for each run.
        sets = db.scalars(select(FigureKindRow.figure_set).filter_by(**wanted).distinct()).all()
        rows = rows.where(RunRow.figure_set == any_(literal(sets, ARRAY(BigInteger))))
    ids, cursor = query.ids(db, rows, RunRow.id)
    matching = (getattr(MeasurementRow, name) == value for name, value in wanted.items())
    whole = select(RunRow).options(selectinload(RunRow.measurements.and_(*matching)))
    runs = db.scalars(whole.where(RunRow.id.in_(ids)).order_by(RunRow.id.desc()))
    return Page(items=list(map(Run.model_validate, runs)), next_cursor=cursor)
