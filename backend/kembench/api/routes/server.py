"""What the server has, and how it is doing."""

from importlib.metadata import version

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from redis import RedisError
from sqlalchemy import text

from kembench.api.auth import ADMIN, READER, READER_OR_PUBLIC
from kembench.api.deps import Db, ServerDep
from kembench.api.downloads import gives
from kembench.listing import Listing, list_catalog
from kembench.store import queue
from kembench.store.cleanup import Cleanup, CleanupRequest, clean_up
from kembench.store.engine import is_migrated
from kembench_core.literature.published import Published, published_figures
from kembench_core.vocabulary.results import Model

router = APIRouter(tags=["server"])
probes = APIRouter(tags=["server"])
"""They also answer without the prefix, where monitoring tools look for them."""

_SPILL = text("SELECT count(*) FROM unnest(array_fill(repeat('x', 1000), ARRAY[4000]))")
"""PostgreSQL cannot say how much room it has, and it may be on another host. So it writes 4 MB."""


class Health(Model):
    status: str = "ok"
    version: str = version("kembench")


@router.get("/catalog", dependencies=[READER_OR_PUBLIC])
def get_catalog(db: Db, server: ServerDep) -> Listing:
    """Schemes, implementations and targets, with what the online workers can run."""
    return list_catalog(server.catalog, queue.online_workers(db))


@router.get("/published", dependencies=[READER_OR_PUBLIC])
def list_published() -> list[Published]:
    """Figures that others have measured on their own boards, with their sources."""
    return published_figures()


@router.get("/queues", dependencies=[READER])
def list_queues(db: Db, server: ServerDep) -> list[queue.Queue]:
    """What waits for each target, and whose it is."""
    return list(queue.queues(db, server.catalog.targets))


@router.get("/workers", dependencies=[READER])
def list_workers(db: Db) -> list[queue.Worker]:
    return queue.all_workers(db)


@router.post("/cleanup", dependencies=[ADMIN])
def run_cleanup(request: CleanupRequest, db: Db) -> Cleanup:
    """Removes old logs, artifacts, unused uploads and absent workers. No figure is removed."""
    return clean_up(db, request)


@probes.get("/health")
def health(db: Db, server: ServerDep) -> Health:
    """Needs no token. Answers 503 while PostgreSQL or Redis is down, and 507 for a full disk."""
    db.execute(text("SET LOCAL work_mem = '64kB'"))
    db.execute(_SPILL)
    try:
        server.reconciler.redis.ping()
    except RedisError:
        raise HTTPException(503, "Redis is not available") from None
    return Health()


@probes.get("/ready")
def ready(db: Db, server: ServerDep) -> Health:
    """Needs no token. Also answers 503 while the tables are those of another release."""
    if not is_migrated(db.connection()):
        raise HTTPException(503, "The database needs `kembench migrate`")
    return health(db, server)


@probes.get("/metrics", dependencies=[READER], **gives("metrics"))
def get_metrics(db: Db, server: ServerDep) -> Response:
    """For Prometheus."""
    gauges = queue.queue_gauges(db, server.catalog.targets)
    return Response(generate_latest() + generate_latest(gauges), media_type=CONTENT_TYPE_LATEST)
