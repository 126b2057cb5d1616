import hashlib
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Path

from kembench.api.auth import WORKER
from kembench.api.deps import QUEUES_WORK, Db, RowId, ServerDep
from kembench.store.leases import LockedBatch, claim_next
from kembench.store.sql import upsert
from kembench.store.tables import FileRow, WorkerRow, now
from kembench_core.errors import InputError
from kembench_core.jobs import work
from kembench_core.vocabulary.manifest import Sha256

router = APIRouter(tags=["for workers"], dependencies=[WORKER])

_Content = Annotated[bytes, Body(media_type="application/octet-stream")]


def _locked(batch_id: RowId, db: Db, server: ServerDep) -> LockedBatch:
    return LockedBatch(db, server.settings, batch_id)


_Batch = Annotated[LockedBatch, Depends(_locked)]


@router.put("/workers/{name}", status_code=204)
def announce_worker(name: Annotated[work.WorkerName, Path()], able: work.Presence, db: Db) -> None:
    """Like a claim, it answers 422 to a worker of another protocol version."""
    work.check_protocol(able.protocol)
    upsert(db, WorkerRow, {"name": name}, **able.model_dump(), last_seen_at=now())


@router.post("/batches/claim")
def claim_batch(claim: work.Claim, db: Db, server: ServerDep) -> work.Assignment | None:
    """Gives the lease of the next batch in turn, or null if none waits."""
    work.check_protocol(claim.protocol)
    return claim_next(db, server.settings, claim.workers)


@router.post("/batches/{batch_id}/heartbeat")
def renew_lease(batch: _Batch, heartbeat: work.Heartbeat) -> work.HeartbeatReply:
    """Answers 409 if the lease is lost."""
    return work.HeartbeatReply(cancel=not batch.beat(heartbeat))


@router.put("/files/{digest}", status_code=204)
def upload_file(digest: Annotated[Sha256, Path()], content: _Content, db: Db) -> None:
    """Stores the content of an artifact, before the result that names it."""
    if hashlib.sha256(content).hexdigest() != digest:
        raise InputError(f"This content does not have the SHA-256 {digest}.")
    upsert(db, FileRow, {"digest": digest, "content": content}, used_at=now())


@router.put("/batches/{batch_id}/results", status_code=204)
def report_results(batch: _Batch, report: work.Report) -> None:
    """Stores one result for each run, all or none. Before that it takes `early` verdicts."""
    batch.complete(report)


@router.post("/batches/{batch_id}/release", status_code=204, dependencies=[QUEUES_WORK])
def release_batch(batch: _Batch, lease: work.Lease) -> None:
    """Gives an unfinished batch back."""
    batch.release(lease)
