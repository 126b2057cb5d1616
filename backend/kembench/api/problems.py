"""Every error leaves the API as an RFC 9457 problem."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from psycopg.errors import DiskFull
from sqlalchemy.exc import DataError, OperationalError
from starlette.exceptions import HTTPException

from kembench_core.errors import InputError, describe_faults
from kembench_core.vocabulary.results import Model

MEDIA_TYPE = "application/problem+json"
PROBLEM_RESPONSE = {
    "description": "An RFC 9457 problem.",
    "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}
ERRORS = (InputError, RequestValidationError, HTTPException, OperationalError, DataError, Exception)

_FULL = "The server's disk is full, so nothing was stored. Its admin needs to free some space."
_log = logging.getLogger(__name__)


class Problem(Model):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    printable = detail.encode(errors="replace").decode()  # it may quote a lone surrogate
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=printable)
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


async def answer_error(request: Request, error: Exception) -> JSONResponse:
    match error:
        case InputError():
            headers = getattr(error, "headers", None)
            return _problem(getattr(error, "status", 422), str(error), headers)
        case RequestValidationError() if error.errors()[0]["loc"][0] == "path":
            return _problem(404, f"There is nothing at {request.url.path}.")
        case RequestValidationError() if (first := error.errors()[0])["type"] == "json_invalid":
            where = f"{first['ctx']['error']} at character {first['loc'][1]}"
            return _problem(400, f"The body is not valid JSON: {where}.")
        case RequestValidationError(body=bytes()):
            return _problem(415, "Send the body as JSON, with Content-Type: application/json.")
        case RequestValidationError():
            faults = [{**one, "loc": one["loc"][1:] or one["loc"]} for one in error.errors()]
            return _problem(422, describe_faults(faults))
        case HTTPException():
            detail = f"{error.detail}: {request.method} {request.url.path}"
            return _problem(error.status_code, detail, error.headers)
        case OperationalError(orig=cause):
            _log.warning("The database failed: %s", cause)
            if isinstance(cause, DiskFull):
                return _problem(507, _FULL)
            return _problem(503, "The database is not available. Try again.", {"Retry-After": "5"})
        case DataError(orig=cause):
            return _problem(422, f"A value cannot be stored: {str(cause).splitlines()[0]}.")
    return _problem(500, "The server failed. Its log has the cause.")
