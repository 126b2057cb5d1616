from typing import Annotated

from fastapi import APIRouter, Query, Response

from kembench.api.auth import READER, READER_OR_PUBLIC, Submitter
from kembench.api.deps import QUEUES_WORK, Db, RowId, ServerDep
from kembench.api.routes.jobs import Key, submit_job
from kembench.schemas import Job
from kembench.sweeps import measuring, store
from kembench.sweeps.computing import attend_to
from kembench.sweeps.measuring import MeasureRequest
from kembench_core.estimates.sets import StandardSet, describe_standard_set, standard_sets
from kembench_core.estimates.sweep import Sweep
from kembench_core.jobs.work import API_PREFIX

router = APIRouter(prefix="/estimates", tags=["estimates"])


@router.get("/sets", dependencies=[READER_OR_PUBLIC])
def list_estimable_sets() -> list[StandardSet]:
    """The sets that an estimate can start from, with their parameters."""
    return [describe_standard_set(name, values) for name, values in standard_sets().items()]


@router.post("", status_code=202)
def submit_estimate(
    sweep: Sweep, token: Submitter, db: Db, server: ServerDep, reply: Response
) -> store.EstimateJob:
    """Queue one set or a sweep. Poll it until its status is `done`, `failed` or `cancelled`.

    If the token has the same request under way or done, that is the answer.
    """
    estimate_id = store.submit_sweep(db, sweep, token).id
    reply.headers["Location"] = f"{API_PREFIX}/estimates/{estimate_id}"
    return get_estimate(estimate_id, db, server)


@router.get("/{estimate_id}", dependencies=[READER])
def get_estimate(estimate_id: RowId, db: Db, server: ServerDep) -> store.EstimateJob:
    row = store.find_sweep(db, estimate_id)
    attend_to(row.job, server.settings)
    return store.describe_sweep(row)


@router.post("/{estimate_id}/cancel")
def cancel_estimate(estimate_id: RowId, token: Submitter, db: Db) -> store.EstimateJob:
    return store.describe_sweep(store.cancel_sweep(db, estimate_id, token))


@router.get("/{estimate_id}/measure")
def get_measuring_outlook(
    estimate_id: RowId, asked: Annotated[MeasureRequest, Query()], token: Submitter, db: Db
) -> measuring.MeasureOutlook:
    """What a POST would measure. It stores nothing."""
    return measuring.outlook(db, store.find_sweep(db, estimate_id), asked)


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
    spec = measuring.plan(db, store.find_sweep(db, estimate_id), asked)
    return submit_job(spec, token, db, server, reply, key)
