import hashlib
from typing import Annotated

from fastapi import APIRouter, Body, Path, Query

from kembench.api.auth import WORKER
from kembench.api.deps import QUEUES_WORK, Db, RowId, ServerDep
from kembench.store.leases import LockedBatch
from kembench.store.queue import next_offer
from kembench.store.sql import upsert
from kembench.store.tables import FileRow, WorkerRow, now
from kembench_core.errors import InputError
from kembench_core.jobs import work
from kembench_core.vocabulary.manifest import Sha256
from kembench_core.vocabulary.results import Label

router = APIRouter(tags=["for workers"], dependencies=[WORKER])

_Targets = Annotated[list[Label], Query(max_length=64)]
_Content = Annotated[bytes, Body(media_type="application/octet-stream")]


@router.put("/workers/{name}")
def announce_worker(
    name: Annotated[work.WorkerName, Path()], presence: work.Presence, db: Db, server: ServerDep
) -> work.Welcome:
    """Like the next two routes, it answers 422 to a worker of another protocol version."""
    work.check_protocol(presence.protocol)
    upsert(db, WorkerRow, {"name": name}, **presence.model_dump(), last_seen_at=now())
    return work.Welcome(broker_url=str(server.settings.redis_url), protocol=work.PROTOCOL)


@router.get("/batches/next")
def offer_batch(target: _Targets, db: Db, protocol: work.ProtocolVersion = 1) -> work.Offer | None:
    """The next batch in turn. Another worker may claim it first."""
    work.check_protocol(protocol)
    return next_offer(db, target)


@router.post("/batches/{batch_id}/claim")
def claim_batch(batch_id: RowId, claim: work.Claim, db: Db, server: ServerDep) -> work.Assignment:
    """Answers 409 unless the batch is queued."""
    work.check_protocol(claim.protocol)
    return LockedBatch(db, server.settings, batch_id).claim(claim.worker)


@router.post("/batches/{batch_id}/heartbeat")
def renew_lease(
    batch_id: RowId, heartbeat: work.Heartbeat, db: Db, server: ServerDep
) -> work.HeartbeatReply:
    """Answers 409 if the lease is lost."""
    is_wanted = LockedBatch(db, server.settings, batch_id).beat(heartbeat)
    return work.HeartbeatReply(cancel=not is_wanted)


@router.put("/files/{digest}", status_code=204)
def upload_file(digest: Annotated[Sha256, Path()], content: _Content, db: Db) -> None:
    """Stores the content of an artifact, before the result that names it."""
    if hashlib.sha256(content).hexdigest() != digest:
        raise InputError(f"This content does not have the SHA-256 {digest}.")
    upsert(db, FileRow, {"digest": digest, "content": content}, used_at=now())


@router.put("/batches/{batch_id}/results", status_code=204)
def report_results(batch_id: RowId, report: work.Report, db: Db, server: ServerDep) -> None:
    """Stores one result for each run, all or none. Before that it takes `early` verdicts."""
    LockedBatch(db, server.settings, batch_id).complete(report)


@router.post("/batches/{batch_id}/release", status_code=204, dependencies=[QUEUES_WORK])
def release_batch(batch_id: RowId, lease: work.Lease, db: Db, server: ServerDep) -> None:
    """Gives an unfinished batch back."""
    LockedBatch(db, server.settings, batch_id).release(lease)
