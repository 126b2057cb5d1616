"""What routes are given: the server's parts, and a transaction.

Only so many requests use the database at once, and the others wait without a thread. A request
needs a thread several times while it has a connection, so otherwise those that wait for one could
take every thread. With separate lanes, a burst of submissions cannot starve heartbeats or pages.
"""

import re
from asyncio import Semaphore
from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from fastapi import Depends, Path, Request
from sqlalchemy.orm import Session, sessionmaker

from kembench.api.reconciler import Reconciler
from kembench.settings import ServerSettings
from kembench.store.engine import connect
from kembench.store.sql import ID_LIMIT
from kembench_core.jobs.work import API_PREFIX
from kembench_core.schemes.catalog import Catalog

_LANES = {
    r"\w+ /(batches|workers)/": 4,
    r"\w+ /(uploads|imports|files/|cleanup|.*/measure$)": 2,
    r"POST /jobs$": 1,
    r"": 4,
}
"""How many requests each lane admits. A request takes the first that matches it."""


class Server:
    def __init__(self, settings: ServerSettings) -> None:
        self.settings, self.catalog = settings, Catalog.load()
        self.lanes = {pattern: Semaphore(width) for pattern, width in _LANES.items()}
        connections = sum(_LANES.values()) + 1  # and the reconciler's
        self.sessions = sessionmaker(connect(str(settings.database_url), connections))
        self.reconciler = Reconciler(self.sessions, settings)
        self.reconciler.start()


async def _server(request: Request) -> Server:
    server: Server = request.app.state.server
    return server


ServerDep = Annotated[Server, Depends(_server)]


async def _turn(request: Request, server: ServerDep) -> AsyncIterator[Server]:
    asked = f"{request.method} {request.scope['path'].removeprefix(API_PREFIX)}"
    async with next(lane for pattern, lane in server.lanes.items() if re.match(pattern, asked)):
        yield server


def _transaction(server: Annotated[Server, Depends(_turn, scope="function")]) -> Iterator[Session]:
    with server.sessions.begin() as db:
        yield db


async def _wake_workers(server: ServerDep) -> AsyncIterator[None]:
    yield
    server.reconciler.woken.set()


Db = Annotated[Session, Depends(_transaction, scope="function")]
"""Commits before the response is sent, so a 2xx answer means that the change is stored."""
QUEUES_WORK = Depends(_wake_workers)
"""It acts after the response, and so after the commit."""
RowId = Annotated[int, Path(ge=0, lt=ID_LIMIT)]
