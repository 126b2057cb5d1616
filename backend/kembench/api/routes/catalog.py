from fastapi import APIRouter

from kembench.api.auth import READER, READER_OR_PUBLIC
from kembench.api.deps import Db, ServerDep
from kembench.jobs.queue import Queue, queues
from kembench.jobs.workers import Worker, all_workers
from kembench.listing import Listing, list_catalog
from kembench_core.literature.published import Published, published_figures

router = APIRouter(tags=["server"])


@router.get("/catalog", dependencies=[READER_OR_PUBLIC])
def get_catalog(db: Db, server: ServerDep) -> Listing:
    """Schemes, implementations and targets, with what the online workers can run."""
    return list_catalog(server.catalog, [worker for worker in all_workers(db) if worker.online])


@router.get("/published", dependencies=[READER_OR_PUBLIC])
def list_published() -> list[Published]:
    """Figures that others have measured on their own boards, with their sources."""
    return published_figures()


@router.get("/queues", dependencies=[READER])
def list_queues(db: Db, server: ServerDep) -> list[Queue]:
    """What waits for each target, and whose it is."""
    return queues(db, server.catalog.targets)


@router.get("/workers", dependencies=[READER])
def list_workers(db: Db) -> list[Worker]:
    return all_workers(db)
