"""What routes are given: the server's parts, and a transaction."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Path, Request
from sqlalchemy.orm import Session, sessionmaker

from kembench.api.lanes import Lanes
from kembench.jobs.broker import Broker
from kembench.jobs.reconciler import Reconciler
from kembench.paging import ID_LIMIT
from kembench.processes import Parsers
from kembench.settings import ServerSettings
from kembench.sweeps.computing import Estimators
from kembench_core.schemes.catalog import Catalog


@dataclass(frozen=True)
class Server:
    settings: ServerSettings
    catalog: Catalog
    sessions: sessionmaker[Session]
    broker: Broker
    reconciler: Reconciler
    lanes: Lanes = field(default_factory=Lanes)
    parsers: Parsers = field(default_factory=Parsers)
    estimators: Estimators = field(default_factory=Estimators)


async def _server(request: Request) -> Server:
    server: Server = request.state.server
    return server


ServerDep = Annotated[Server, Depends(_server)]


async def _turn(request: Request, server: ServerDep) -> AsyncIterator[Server]:
    async with server.lanes.of(request.method, request.scope["path"]):
        yield server


def _transaction(server: Annotated[Server, Depends(_turn, scope="function")]) -> Iterator[Session]:
    with server.sessions.begin() as db:
        yield db


Db = Annotated[Session, Depends(_transaction, scope="function")]
"""Commits before the response is sent, so a 2xx answer means that the change is stored."""

RowId = Annotated[int, Path(ge=0, lt=ID_LIMIT)]
