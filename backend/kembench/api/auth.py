"""Finds the token behind a request, and checks its role. An admin has every role."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from kembench.api.deps import Db, ServerDep
from kembench.errors import Forbidden, NotSignedIn
from kembench.schemas import Role
from kembench.store import access
from kembench.store.tables import TokenRow
from kembench_core.vocabulary.results import Run

SAME_ORIGIN_HEADER = "X-Requested-With"

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host, and each port may be another server."""
    return f"kembench_session_{request.url.port or 'default'}"


def _caller(request: Request, bearer: _Bearer, db: Db) -> TokenRow | None:
    token = None
    if bearer:
        if not (token := access.find_token(db, bearer.credentials)):
            raise NotSignedIn("This token is unknown or has been revoked.")
    elif secret := request.cookies.get(cookie_name(request)):
        # Another site's page can make a browser send the cookie, but not a header of its choice.
        if request.method not in ("GET", "HEAD") and SAME_ORIGIN_HEADER not in request.headers:
            raise Forbidden(f"A browser session must send the header {SAME_ORIGIN_HEADER}.")
        token = access.find_pass(db, secret, "session")
    if token:
        access.note_use(db, token)
    return token


Caller = Annotated[TokenRow | None, Depends(_caller)]


def _holder_of(*roles: Role) -> Callable[[TokenRow | None], TokenRow]:
    def check(token: Caller) -> TokenRow:
        if token is None:
            raise NotSignedIn("This needs a token. Send the header Authorization: Bearer TOKEN.")
        if token.role not in (*roles, "admin"):
            raise Forbidden(f"This needs the role {roles[0]}, and the token has {token.role}.")
        return token

    return check


def _sees_tool_output(token: Caller, server: ServerDep) -> bool:
    """Admit readers, for whom it is true, and the public if results are public."""
    if server.settings.public_results and (token is None or token.role == "worker"):
        return False
    return bool(_holder_of("read", "submit")(token))


def hide_tool_output(*runs: Run) -> None:
    """Say only what failed. Any line of a message may quote sources or a tool."""
    for run in runs:
        failed = next((f"The {c.name} check failed." for c in run.checks if c.fails_the_run), None)
        if run.error and run.status != "cancelled":
            cause = failed or f"The run {'failed' if run.status == 'failed' else 'was not made'}."
            run.error = f"{cause} Sign in to see why."
        for check in run.checks:
            is_ours = not run.facts.own_code and check.status != "failed"
            is_plain = (is_ours or check.verdict == "passed") and not check.findings
            check.detail, check.findings = check.detail.partition("\n")[0] if is_plain else "", []


Submitter = Annotated[TokenRow, Depends(_holder_of("submit"))]
SeesToolOutput = Annotated[bool, Depends(_sees_tool_output)]
READER_OR_PUBLIC = Depends(_sees_tool_output)
READER = Depends(_holder_of("read", "submit"))
READER_OR_WORKER = Depends(_holder_of("read", "submit", "worker"))
WORKER = Depends(_holder_of("worker"))
ADMIN = Depends(_holder_of("admin"))
