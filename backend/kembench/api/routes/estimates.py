from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from kembench.api.auth import READER, READER_OR_PUBLIC, Submitter
from kembench.api.deps import QUEUES_WORK, Db, RowId, ServerDep
from kembench.api.routes.jobs import Key, submit_job
from kembench.errors import Conflict
from kembench.report.estimates import sweep_table
from kembench.report.table import Table
from kembench.schemas import Job
from kembench.store import jobs, leases, queue, sweeps, uploads
from kembench_core.errors import InputError
from kembench_core.estimates.code import Pairing, pairing
from kembench_core.estimates.sets import StandardSet, describe_standard_set, standard_sets
from kembench_core.estimates.sweep import Sweep, SweepResult
from kembench_core.jobs.plan import JobSpec
from kembench_core.jobs.work import API_PREFIX
from kembench_core.vocabulary.manifest import Strict
from kembench_core.vocabulary.model import Label, Model
from kembench_core.vocabulary.targets import DEFAULT_TARGET

router = APIRouter(prefix="/estimates", tags=["estimates"])

_STAGES = {
    "queued": "Waiting for its turn",
    "passed": "Done",
    "failed": "It failed. The server's log says why.",
    "cancelled": "It was cancelled.",
}


class EstimateJob(SweepResult):
    """`estimates` and `left_out` are empty until the status is `done`."""

    id: int
    request: Sweep
    status: Literal["queued", "running", "done", "failed", "cancelled"]
    progress: float = Field(description="From 0 to 1.")
    stage: str = Field(description="What it is doing, or why it failed.")
    table: Table | None = None


class MeasureRequest(Strict):
    position: int = Field(0, ge=0, description="Of a set among the job's `estimates`.")
    target: Label = DEFAULT_TARGET


class MeasureOutlook(Model):
    code: str | None = Field(None, description="The fastest variant that takes the set.")
    baseline: str | None = None
    refusal: str | None = Field(None, description="Or else why the set cannot be measured.")


@router.get("/sets", dependencies=[READER_OR_PUBLIC])
def list_estimable_sets() -> list[StandardSet]:
    """The sets that an estimate can start from, with their parameters."""
    return [describe_standard_set(name, values) for name, values in standard_sets().items()]


@router.post("", status_code=202, dependencies=[QUEUES_WORK])
def submit_estimate(sweep: Sweep, token: Submitter, db: Db, reply: Response) -> EstimateJob:
    """Queue one set or a sweep. Poll it until its status is `done`, `failed` or `cancelled`.

    If the token has the same request under way or done, that is the answer.
    """
    estimate_id = sweeps.submit_sweep(db, sweep, token).id
    reply.headers["Location"] = f"{API_PREFIX}/estimates/{estimate_id}"
    return get_estimate(estimate_id, db)


@router.get("/{estimate_id}", dependencies=[READER])
def get_estimate(estimate_id: RowId, db: Db) -> EstimateJob:
    row = sweeps.find_sweep(db, estimate_id)
    state = {"id": row.id, "request": row.job.request, "progress": row.job.progress}
    state["status"] = "done" if row.job.status == "passed" else row.job.status
    state["stage"] = _STAGES.get(row.job.status, row.job.stage)
    shown = EstimateJob.model_validate(state | (row.result or {"estimates": [], "left_out": []}))
    shown.table = sweep_table(shown.request.set, shown) if row.result else None
    return shown


@router.post("/{estimate_id}/cancel")
def cancel_estimate(estimate_id: RowId, token: Submitter, db: Db) -> EstimateJob:
    job = jobs.get_job(db, sweeps.find_sweep(db, estimate_id).job_id, "write", or_estimate=True)
    if job.finished_at:
        raise Conflict(f"Estimate {estimate_id} has ended already.")
    leases.cancel_job(job, token)
    return get_estimate(estimate_id, db)


def _pairing(job: EstimateJob, asked: MeasureRequest, db: Db) -> Pairing:
    if asked.position >= len(job.estimates):
        raise InputError(f"Estimate {job.id} has no set at position {asked.position}.")
    serving = (worker for worker in queue.online_workers(db) if worker.target == asked.target)
    unavailable = {name for worker in serving for name in worker.unavailable}
    return pairing(job.request.set, job.estimates[asked.position], asked.target, unavailable)


@router.get("/{estimate_id}/measure")
def get_measuring_outlook(
    estimate_id: RowId, asked: Annotated[MeasureRequest, Query()], token: Submitter, db: Db
) -> MeasureOutlook:
    """What a POST would measure. It stores nothing."""
    job = get_estimate(estimate_id, db)
    try:
        code, _, rivals = _pairing(job, asked, db)
    except InputError as refusal:
        return MeasureOutlook(refusal=str(refusal))
    return MeasureOutlook(code=code.partition("/")[2], baseline=rivals[0])


@router.post("/{estimate_id}/measure", status_code=202, dependencies=[QUEUES_WORK])
def measure_estimate(
    estimate_id: RowId,
    asked: MeasureRequest,
    token: Submitter,
    db: Db,
    server: ServerDep,
    reply: Response,
    key: Key = None,
) -> Job:
    """Write the code of one of its sets, and queue a job that measures it against ML-KEM."""
    code, files, rivals = _pairing(get_estimate(estimate_id, db), asked, db)
    names = [uploads.store_uploads(db, files)[0].reference if files else code, *rivals]
    spec = JobSpec(implementations=names, targets=[asked.target], baseline=rivals[0])
    return submit_job(spec, token, db, server, reply, key)
