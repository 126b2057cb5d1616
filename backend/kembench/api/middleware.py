"""What every request passes through: a limit on its body, a log line and a timer."""

import logging
import time
from dataclasses import dataclass

from fastapi.security.utils import get_authorization_scheme_param
from prometheus_client import Histogram
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kembench.imports.reading import MAX_FILE_BYTES
from kembench.store.access import find_token
from kembench_core.custom.archives import MAX_ARCHIVE_BYTES
from kembench_core.jobs.work import API_PREFIX, MAX_UPLOAD_BYTES

MAX_BODY_BYTES = 1 << 20
_FOR_FILES = {f"{API_PREFIX}/uploads": MAX_ARCHIVE_BYTES, f"{API_PREFIX}/imports": MAX_FILE_BYTES}
_SECONDS = Histogram(
    "kembench_request_seconds",
    "The time that the API takes to answer.",
    ["route", "status"],
    buckets=(0.01, 0.05, 0.2, 1, 5, 30),
)
_ROUTINE = ("renew_lease", "announce_worker", "claim_batch")
_log = logging.getLogger(__name__)


def _require_token(request: Request) -> None:
    """FastAPI reads and parses a worker's whole body before a route looks at its token."""
    _, secret = get_authorization_scheme_param(request.headers.get("Authorization"))
    try:
        with request.app.state.server.sessions() as db:
            if not find_token(db, secret):
                raise HTTPException(401, "This needs a token", {"WWW-Authenticate": "Bearer"})
    except OperationalError:  # FastAPI would blame the body, and the worker would not try again
        raise HTTPException(503, "The database is not available") from None


@dataclass
class BodyLimit:
    """Starlette's own limit would answer in plain text."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path = Request(scope), scope["path"]
        from_a_worker = path.endswith("/results") or path.startswith(f"{API_PREFIX}/files/")
        limit = MAX_UPLOAD_BYTES if from_a_worker else _FOR_FILES.get(path, MAX_BODY_BYTES)
        announced, received = int(request.headers.get("content-length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if announced <= limit:
                message, before = await receive(), received
                received += len(message.get("body", b""))
                if from_a_worker and before <= MAX_BODY_BYTES < received:
                    await run_in_threadpool(_require_token, request)
                if received <= limit:
                    return message
            raise HTTPException(413, f"The body is over the limit of {limit >> 20} MiB")

        await self.app(scope, receive_within_limit, send)


@dataclass
class Monitoring:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status = time.monotonic(), 500

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, send_and_note)
        finally:
            seconds, method = time.monotonic() - began, scope["method"]
            route = getattr(scope.get("route"), "name", "none")
            _SECONDS.labels(route, status).observe(seconds)
            if status >= 400 or seconds > 1 or not (method == "GET" or route in _ROUTINE):
                facts = {"route": route, "status": status, "seconds": round(seconds, 3)}
                _log.info("%s %r: %s", method, scope["path"][:200], status, extra=facts)
