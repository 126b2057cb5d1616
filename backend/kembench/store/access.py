"""Tokens, sign-in links and browser sessions. Only the SHA-256 of a secret is stored."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from kembench.schemas import Role
from kembench.store.tables import PassKind, PassRow, TokenRow, now

LIFETIMES: dict[PassKind, timedelta] = {"link": timedelta(days=1), "session": timedelta(days=30)}


def _digest(secret: str) -> str:
    """Secrets have 256 random bits, so they need no salt or slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue_token(db: Session, name: str, role: Role) -> tuple[TokenRow, str]:
    secret = f"kb_{secrets.token_urlsafe(32)}"
    db.add(token := TokenRow(name=name, role=role, digest=_digest(secret)))
    db.flush()
    return token, secret


def find_token(db: Session, secret: str) -> TokenRow | None:
    return db.scalar(select(TokenRow).filter_by(digest=_digest(secret), revoked_at=None))


def note_use(db: Session, token: TokenRow) -> None:
    """Record that a token is in use. It writes once a minute, and waits for no other request."""
    if token.last_used_at is None or now() - token.last_used_at > timedelta(minutes=1):
        free = select(TokenRow.id).filter_by(id=token.id)
        free = free.with_for_update(key_share=True, skip_locked=True)
        db.execute(update(TokenRow).where(TokenRow.id.in_(free)).values(last_used_at=now()))


def issue_pass(db: Session, token: TokenRow, kind: PassKind) -> str:
    db.execute(delete(PassRow).where(PassRow.expires_at < now()))
    secret, expires_at = secrets.token_urlsafe(32), now() + LIFETIMES[kind]
    db.add(PassRow(digest=_digest(secret), kind=kind, token_id=token.id, expires_at=expires_at))
    return secret


def find_pass(db: Session, secret: str, kind: PassKind) -> TokenRow | None:
    """Give the token that a pass stands for."""
    valid = select(TokenRow).filter_by(revoked_at=None).join(PassRow)
    wanted = (PassRow.digest == _digest(secret), PassRow.kind == kind, PassRow.expires_at > now())
    return db.scalar(valid.where(*wanted))


def end_pass(db: Session, secret: str) -> None:
    db.execute(delete(PassRow).filter_by(digest=_digest(secret)))
