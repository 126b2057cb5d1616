"""Answers that a browser saves as a file."""

from functools import partial
from typing import Any

import anyio
from fastapi import Response
from starlette.types import Receive, Scope, Send

from kembench.bundle.writing import Bundle
from kembench.processes import run_apart

_TYPES = {
    "csv": (".csv", "text/csv"),
    "json": (".json", "application/json"),
    "latex": (".tex", "text/x-tex"),
    "markdown": (".md", "text/markdown"),
    "summary": (".md", "text/markdown"),
    "junit": (".xml", "application/xml"),
    "bundle": (".zip", "application/zip"),
    "pdf": (".pdf", "application/pdf"),
    "svg": (".svg", "image/svg+xml"),
    "png": (".png", "image/png"),
    "artifact": ("", "application/octet-stream"),
    "metrics": (".txt", "text/plain"),
}
_MOST_RUNS_OF_A_SMALL_BUNDLE = 8
_LARGE_BUNDLES = anyio.CapacityLimiter(2)


def gives(*formats: str) -> dict[str, Any]:
    """Give the options of a route that answers in these formats."""
    content: dict[str, object] = {_TYPES[name][1]: {} for name in formats}
    return {"response_class": Response, "responses": {200: {"content": content}}}


def attachment(content: str | bytes, format: str, name: str) -> Response:
    suffix, media_type = _TYPES[format]
    headers = {"Content-Disposition": f'attachment; filename="{name}{suffix}"'}
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return Response(data, media_type=media_type, headers=headers)


class BundleReply(Response):
    """Writes its bundle once the route has given its database connection back.

    A large one gets a process of its own, so that it holds up no small one and no page.
    """

    def __init__(self, bundle: Bundle, name: str) -> None:
        super().__init__()
        is_large = len(bundle.runs) > _MOST_RUNS_OF_A_SMALL_BUNDLE
        self._write = partial(run_apart, bundle.to_zip) if is_large else bundle.to_zip
        self._name, self._limiter = name, _LARGE_BUNDLES if is_large else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        bundle = await anyio.to_thread.run_sync(self._write, limiter=self._limiter)
        await attachment(bundle, "bundle", self._name)(scope, receive, send)
