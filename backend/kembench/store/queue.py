"""Shares each target's workers among the tokens that wait for them, and says where a job stands.

Tokens take turns, and the one that was served longest ago is next. A token's own batches keep their
order, so one that was interrupted goes first.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Gauge
from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kembench.schemas import Waiting
from kembench.store import tables
from kembench.store.tables import IS_QUEUED, IS_RUNNING, BatchRow, JobRow, TurnRow, WorkerRow, now
from kembench_core.jobs.work import Presence
from kembench_core.vocabulary.results import Model

QUICK_ESTIMATES, LONG_ESTIMATES = ESTIMATE_QUEUES = ("server:estimates", "server:long-estimates")
"""The server works on these itself. No target can have such a name."""


class Worker(Presence):
    name: str
    online: bool
    last_seen_at: datetime
    job_id: int | None = Field(None, description="The job that it is working on.")


class Queue(Model):
    target: str
    workers: int = Field(description="Those that are online.")
    running: int
    queued: int
    by_token: dict[str, int] = Field(description="The queued batches, in the order of turns.")


class Line(NamedTuple):
    """The queued batches of one token on one target."""

    target: str
    token_id: int
    first: int
    length: int


def all_workers(db: Session) -> list[Worker]:
    jobs = dict(db.execute(select(BatchRow.worker, BatchRow.job_id).where(IS_RUNNING)).all())
    rows = db.scalars(select(WorkerRow).order_by(WorkerRow.name))
    return [Worker.model_validate(w).model_copy(update={"job_id": jobs.get(w.name)}) for w in rows]


def online_workers(db: Session) -> list[Worker]:
    return [worker for worker in all_workers(db) if worker.online]


def lines(db: Session, targets: Iterable[str] | None = None) -> list[Line]:
    """Give the lines in the order of their next turns."""
    owner = select(JobRow.token_id).filter_by(id=BatchRow.job_id).scalar_subquery()
    queued = select(BatchRow.id, BatchRow.target, owner.label("token_id")).where(IS_QUEUED)
    own = (queued if targets is None else queued.where(BatchRow.target.in_(targets))).subquery()
    turn = (TurnRow.target == own.c.target) & (TurnRow.token_id == own.c.token_id)
    rows = select(own.c.target, own.c.token_id, func.min(own.c.id), func.count())
    rows = rows.outerjoin(TurnRow, turn).group_by(own.c.target, own.c.token_id, TurnRow.served_at)
    ordered = rows.order_by(TurnRow.served_at.nulls_first(), func.min(own.c.id))
    return [Line(*row) for row in db.execute(ordered)]


def waiting_of(db: Session, jobs: Sequence[JobRow]) -> dict[int, list[Waiting]]:
    """Say, by job, where each queued batch stands if no further job comes."""
    found: dict[int, list[Waiting]] = defaultdict(list)
    if not (batches := [one for job in jobs for one in job.batches if one.status == "queued"]):
        return found
    every, online = lines(db, {batch.target for batch in batches}), online_workers(db)
    for batch in batches:
        token_id = batch.job.token_id
        earlier = select(func.count()).select_from(BatchRow).join(JobRow).where(IS_QUEUED)
        earlier = earlier.where(BatchRow.target == batch.target, BatchRow.id < batch.id)
        rounds = db.scalars(earlier.where(JobRow.token_id == token_id)).one()
        place, is_ahead, own = 1, True, [line for line in every if line.target == batch.target]
        for line in own:  # those ahead also have a turn in the batch's own round
            is_ahead &= line.token_id != token_id
            place += min(line.length, rounds + is_ahead)
        able = [worker for worker in online if worker.target == batch.target]
        waiting = Waiting(
            target=batch.target,
            place=place,
            queued=max(place, sum(line.length for line in own)),
            workers="absent" if not able else "busy" if all(w.job_id for w in able) else "idle",
        )
        found[batch.job_id].append(waiting)
    return found


def queues(db: Session, targets: Iterable[str]) -> Iterator[Queue]:
    every, online = lines(db), online_workers(db)
    known = {*targets, *(line.target for line in every), *(worker.target for worker in online)}
    for target in sorted(known.difference(ESTIMATE_QUEUES)):
        counts = Counter[str]()
        for line in (line for line in every if line.target == target):
            counts[db.get_one(tables.TokenRow, line.token_id).name] += line.length
        busy = [worker.job_id is not None for worker in online if worker.target == target]
        numbers = {"workers": len(busy), "running": sum(busy), "queued": counts.total()}
        yield Queue(target=target, by_token=counts, **numbers)


def queue_gauges(db: Session, targets: Iterable[str]) -> CollectorRegistry:
    """Give the state of the queues and the workers, for Prometheus."""
    registry, online = CollectorRegistry(), Counter(w.target for w in online_workers(db))
    gauge = partial(Gauge, labelnames=["target"], namespace="kembench", registry=registry)
    queued = gauge("batches_queued", "Waiting for a worker.")
    running = gauge("batches_running", "With a worker.")
    age = gauge("queue_age_seconds", "Of the oldest queued job.")
    workers = gauge("workers_online", "Heard from in the last 30 s.")
    batches = select(func.count(), func.min(JobRow.created_at)).join_from(BatchRow, JobRow)
    for target in targets:
        own = batches.where(BatchRow.target == target)
        count, oldest = db.execute(own.where(IS_QUEUED)).one()
        queued.labels(target).set(count)
        running.labels(target).set(db.scalars(own.where(IS_RUNNING)).one())
        age.labels(target).set((now() - oldest).total_seconds() if count else 0)
        workers.labels(target).set(online[target])
    return registry
