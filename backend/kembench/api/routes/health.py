from importlib.metadata import version

from fastapi import APIRouter, HTTPException
from redis import RedisError
from sqlalchemy import select

from kembench.api.deps import Db, ServerDep
from kembench_core.results import Model

router = APIRouter(tags=["server"])


class Health(Model):
    status: str = "ok"
    version: str = version("kembench")


@router.get("/health")
def health(db: Db, server: ServerDep) -> Health:
    """Needs no token. Answers 503 while PostgreSQL or Redis is down."""
    db.execute(select(1))
    try:
        server.broker.ping()
    except RedisError:
        raise HTTPException(503, "Redis is not available") from None
    return Health()
