"""Assembles the API and the front end into one application, and serves it."""

import gc
import resource
import socket
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import APIRouter, FastAPI
from fastapi.middleware.gzip import GZipMiddleware

from kembench.api.deps import Server
from kembench.api.middleware import BodyLimit, Monitoring
from kembench.api.pages import serve_pages
from kembench.api.problems import ERRORS, PROBLEM_RESPONSE, Problem, answer_error
from kembench.api.routes import access, analysis, estimates, files, jobs, results, server, work
from kembench.logs import start_logging
from kembench.settings import ServerSettings
from kembench_core.jobs.work import API_PREFIX

_MOST_OPEN_FILES = 1 << 16  # the usual soft limit, 1,024, is too few for a burst of submissions


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """FastAPI registers a response's model only under the media type application/json."""
        document = super().openapi()
        document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return document


def create_app() -> FastAPI:
    app = _Api(
        title="kembench",
        summary="Builds, checks and measures lattice KEMs.",
        version=version("kembench"),
        docs_url=None,  # FastAPI's page loads from a CDN; the front end has its own
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(ERRORS, answer_error),
    )
    app.add_middleware(BodyLimit)
    app.add_middleware(GZipMiddleware, compresslevel=3)
    app.add_middleware(Monitoring)

    api = APIRouter(prefix=API_PREFIX, responses={"default": PROBLEM_RESPONSE})
    for module in (jobs, files, results, analysis, estimates, server, access, work):
        api.include_router(module.router)
    api.include_router(server.probes)
    api.add_api_route("/openapi.json", app.openapi, response_model=None, include_in_schema=False)
    app.include_router(api)
    app.include_router(server.probes, include_in_schema=False)
    serve_pages(app)
    return app


def run_server(listener: socket.socket, settings: ServerSettings) -> None:
    start_logging(settings.log_format)
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, _MOST_OPEN_FILES), hard))
    app = create_app()
    app.state.server = Server(settings)
    gc.freeze()  # or each full collection would walk all modules, and stall a request
    gc.set_threshold(20_000)  # at the default, large pages set off full collections
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=3,
    )
    uvicorn.Server(config).run([listener])
