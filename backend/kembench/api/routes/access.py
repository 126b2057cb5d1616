from pathlib import Path

from fastapi import APIRouter, Request, Response
from pydantic import Field
from sqlalchemy import select

from kembench.api.auth import ADMIN, Caller, cookie_name
from kembench.api.deps import Db, RowId, ServerDep
from kembench.errors import Forbidden, NotSignedIn, found
from kembench.schemas import NewToken, Token, TokenCreate
from kembench.store import access
from kembench.store.tables import TokenRow, now
from kembench_core.vocabulary.manifest import Strict
from kembench_core.vocabulary.results import Model

router = APIRouter(tags=["access"])


class SignIn(Strict):
    secret: str = Field(max_length=200, description="A token, or the code in a sign-in link.")


class Viewer(Model):
    token: Token | None = Field(description="Null if nobody is signed in.")
    public_results: bool
    token_file: Path | None = Field(description="For an admin: where `up` keeps its token.")


@router.post("/tokens", status_code=201, dependencies=[ADMIN])
def create_token(body: TokenCreate, db: Db) -> NewToken:
    token, secret = access.issue_token(db, body.name, body.role)
    return NewToken(**Token.model_validate(token).model_dump(), token=secret)


@router.get("/tokens", dependencies=[ADMIN])
def list_tokens(db: Db) -> list[Token]:
    return list(map(Token.model_validate, db.scalars(select(TokenRow).order_by(TokenRow.id))))


@router.delete("/tokens/{token_id}", status_code=204, dependencies=[ADMIN])
def revoke_token(token_id: RowId, db: Db) -> None:
    """Also ends the browser sessions and sign-in links that stand for the token."""
    token = found(db.get(TokenRow, token_id), f"There is no token {token_id}.")
    token.revoked_at = token.revoked_at or now()


@router.get("/session")
def get_session(token: Caller, server: ServerDep) -> Viewer:
    file = server.settings.admin_token_file if token and token.role == "admin" else None
    return Viewer(token=token, public_results=server.settings.public_results, token_file=file)


@router.post("/session")
def sign_in(body: SignIn, request: Request, reply: Response, db: Db, server: ServerDep) -> Viewer:
    """Sets a cookie that stands for the token."""
    secret = body.secret.strip()
    token = access.find_token(db, secret) or access.find_pass(db, secret, "link")
    if token is None:
        raise NotSignedIn("This token or sign-in link is unknown, expired or revoked.")
    if token.role == "worker":
        raise Forbidden("A worker's token cannot be used in a browser.")
    reply.set_cookie(
        cookie_name(request),
        access.issue_pass(db, token, "session"),
        max_age=int(access.LIFETIMES["session"].total_seconds()),
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="strict",
    )
    return get_session(token, server)


@router.delete("/session", status_code=204)
def sign_out(request: Request, reply: Response, db: Db) -> None:
    access.end_pass(db, request.cookies.get(cookie_name(request), ""))
    reply.delete_cookie(cookie_name(request))
