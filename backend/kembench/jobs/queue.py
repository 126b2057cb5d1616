"""Shares each target among the tokens that wait for it, and says where a job stands.

Tokens take turns, and the one that was served longest ago is next. A token's own batches keep their
order, so one that was interrupted goes first.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from kembench.access.tables import TokenRow
from kembench.db.base import now
from kembench.jobs.schemas import Waiting
from kembench.jobs.tables import ESTIMATE_QUEUES, IS_QUEUED, BatchRow, JobRow, TurnRow
from kembench.jobs.workers import all_workers
from kembench_core.jobs.work import Offer
from kembench_core.vocabulary.results import Model


class _Line(NamedTuple):
    """The queued batches of one token on one target."""

    target: str
    token_id: int
    first: int
    length: int


def _lines(db: Session, targets: Iterable[str] | None) -> list[_Line]:
    """Give the lines in the order of their next turns."""
    owner = select(JobRow.token_id).filter_by(id=BatchRow.job_id).scalar_subquery()
    queued = select(BatchRow.id, BatchRow.target, owner.label("token_id"))
    queued = queued.where(IS_QUEUED)
    own = (queued if targets is None else queued.where(BatchRow.target.in_(targets))).subquery()
    turn = (TurnRow.target == own.c.target) & (TurnRow.token_id == own.c.token_id)
    rows = select(own.c.target, own.c.token_id, func.min(own.c.id), func.count())
    rows = rows.outerjoin(TurnRow, turn).group_by(own.c.target, own.c.token_id, TurnRow.served_at)
    ordered = rows.order_by(TurnRow.served_at.nulls_first(), func.min(own.c.id))
    return [_Line(*row) for row in db.execute(ordered)]


def next_offer(db: Session, targets: Sequence[str]) -> Offer | None:
    lines = _lines(db, targets)
    return Offer(batch_id=lines[0].first, target=lines[0].target) if lines else None


def note_turn(db: Session, batch: BatchRow) -> None:
    row = insert(TurnRow).values(target=batch.target, token_id=batch.job.token_id, served_at=now())
    keys = ["target", "token_id"]
    db.execute(row.on_conflict_do_update(index_elements=keys, set_={"served_at": now()}))


def longest_line(db: Session, targets: Iterable[str], token_id: int) -> tuple[int, str]:
    """Give the most batches that the token has queued on one of these targets, and that target."""
    own = ((line.length, line.target) for line in _lines(db, targets) if line.token_id == token_id)
    return max(own, default=(0, ""))


def waiting_of(db: Session, jobs: Sequence[JobRow]) -> dict[int, list[Waiting]]:
    """Say, by job, where each queued batch stands if no further job comes."""
    batches = [batch for job in jobs for batch in job.batches if batch.status == "queued"]
    found: dict[int, list[Waiting]] = defaultdict(list)
    lines = _lines(db, {batch.target for batch in batches}) if batches else []
    workers = [worker for worker in all_workers(db) if worker.online] if batches else []
    for batch in batches:
        token_id = batch.job.token_id
        earlier = select(func.count()).select_from(BatchRow).join(JobRow).where(IS_QUEUED)
        earlier = earlier.where(BatchRow.target == batch.target, BatchRow.id < batch.id)
        rounds = db.scalars(earlier.where(JobRow.token_id == token_id)).one()
        place, is_ahead, own = 1, True, [line for line in lines if line.target == batch.target]
        for line in own:  # those ahead also have a turn in the batch's own round
            is_ahead &= line.token_id != token_id
            place += min(line.length, rounds + is_ahead)
        able = [w for w in workers if w.target == batch.target]
        waiting = Waiting(
            target=batch.target,
            place=place,
            queued=max(place, sum(line.length for line in own)),
            workers="absent" if not able else "busy" if all(w.job_id for w in able) else "idle",
        )
        found[batch.job_id].append(waiting)
    return found


class Queue(Model):
    target: str
    workers: int = Field(description="Those that are online.")
    running: int
    queued: int
    by_token: dict[str, int] = Field(description="The queued batches, in the order of turns.")


def queues(db: Session, targets: Iterable[str]) -> list[Queue]:
    lines, online = _lines(db, None), [worker for worker in all_workers(db) if worker.online]
    owners = select(TokenRow.id, TokenRow.name).where(TokenRow.id.in_(n.token_id for n in lines))
    names, found = dict(db.execute(owners).tuples().all()), []
    every = {*targets, *(one.target for one in lines), *(w.target for w in online)}
    for target in sorted(every.difference(ESTIMATE_QUEUES)):
        counts = Counter[str]()
        for line in (line for line in lines if line.target == target):
            counts[names[line.token_id]] += line.length
        own = [worker for worker in online if worker.target == target]
        running = sum(worker.job_id is not None for worker in own)
        numbers = {"workers": len(own), "running": running, "queued": counts.total()}
        found.append(Queue(target=target, by_token=counts, **numbers))
    return found
