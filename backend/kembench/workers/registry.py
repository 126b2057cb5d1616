from datetime import datetime

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from kembench.db.base import now
from kembench.workers.tables import WorkerRow
from kembench_core.work import Presence


class Worker(Presence):
    name: str
    online: bool
    last_seen_at: datetime


def record_presence(db: Session, name: str, presence: Presence) -> None:
    values = {**presence.model_dump(), "last_seen_at": now()}
    row = insert(WorkerRow).values(name=name, **values)
    db.execute(row.on_conflict_do_update(index_elements=["name"], set_=values))


def all_workers(db: Session) -> list[Worker]:
    rows = db.scalars(select(WorkerRow).order_by(WorkerRow.name))
    return [Worker.model_validate(row) for row in rows]
