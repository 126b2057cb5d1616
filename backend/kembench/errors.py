"""Why the server refuses a request. Any other `InputError` has the status 422."""

from typing import TypeVar

from kembench_core.errors import InputError

T = TypeVar("T")


class NotSignedIn(InputError):
    status, headers = 401, {"WWW-Authenticate": "Bearer"}


class Forbidden(InputError):
    status = 403


class NotFound(InputError):
    status = 404


class Conflict(InputError):
    status = 409


class QueueFull(InputError):
    status, headers = 429, {"Retry-After": "60"}


def found(value: T | None, otherwise: str) -> T:
    if value is None:
        raise NotFound(otherwise)
    return value
