"""The workers that the server has heard from."""

from datetime import datetime

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from kembench.db.base import now
from kembench.jobs.tables import IS_OPEN, BatchRow, WorkerRow
from kembench_core.jobs.work import Presence


class Worker(Presence):
    name: str
    online: bool
    last_seen_at: datetime
    job_id: int | None = Field(None, description="The job that it is working on.")


def record_presence(db: Session, name: str, presence: Presence) -> None:
    values = {**presence.model_dump(), "last_seen_at": now()}
    row = insert(WorkerRow).values(name=name, **values)
    db.execute(row.on_conflict_do_update(index_elements=["name"], set_=values))


def all_workers(db: Session) -> list[Worker]:
    rows = db.scalars(select(WorkerRow).order_by(WorkerRow.name))
    workers = [Worker.model_validate(row) for row in rows]
    running = select(BatchRow.worker, BatchRow.job_id).where(IS_OPEN, BatchRow.status == "running")
    jobs = {batch.worker: batch.job_id for batch in db.execute(running)}
    for worker in workers:
        worker.job_id = jobs.get(worker.name)
    return workers
