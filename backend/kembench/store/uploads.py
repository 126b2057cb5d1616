"""Keeps users' code, and finds it again for a job. Nothing here compiles, runs or fetches."""

import re
from collections.abc import Iterable
from functools import cache

from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from kembench.errors import found
from kembench.schemas import UploadEntry
from kembench.store.tables import SourceRow, UploadRow, now
from kembench_core.custom.uploads import Upload
from kembench_core.errors import InputError
from kembench_core.schemes.catalog import CUSTOM, Catalog, Implementation
from kembench_core.schemes.sources import SourceTree

_KERNEL = re.compile(r":\w+$")  # after a reference, which ends with a digest


def store_sources(db: Session, trees: Iterable[SourceTree], *, used: bool = True) -> None:
    """Store source trees under their digests. Once a job has used them, they are never removed."""
    since = None if used else now()
    by_digest = {tree.digest: tree for tree in trees}
    for digest, tree in sorted(by_digest.items()):  # one order, so submitters cannot deadlock
        stored = db.execute(select(SourceRow.unused_since).filter_by(digest=digest)).first()
        if not stored:
            row = insert(SourceRow).values(digest=digest, archive=tree.to_zip(), unused_since=since)
            db.execute(row.on_conflict_do_nothing())
        elif stored.unused_since:
            unused = update(SourceRow).where(SourceRow.unused_since.is_not(None))
            db.execute(unused.filter_by(digest=digest).values(unused_since=since))


def get_sources(db: Session, digest: str) -> bytes:
    return found(db.get(SourceRow, digest), f"No sources have the digest {digest}.").archive


def store_uploads(db: Session, uploads: list[Upload]) -> list[UploadEntry]:
    store_sources(db, (upload.sources for upload in uploads), used=False)
    for upload in uploads:
        row = insert(UploadRow).values(
            reference=upload.reference,
            implementation=upload.implementation.model_dump(mode="json"),
            source_digest=upload.sources.digest,
        )
        db.execute(row.on_conflict_do_nothing())
    return list(map(UploadEntry.of, uploads))


def find_uploaded(db: Session, references: Iterable[str]) -> dict[str, tuple[Implementation, str]]:
    """Give the implementation and the sources' digest of those that are stored, in this order."""
    rows = filter(None, (db.get(UploadRow, one) for one in references if one.isprintable()))
    return {
        row.reference: (Implementation.model_validate(row.implementation), row.source_digest)
        for row in rows
    }


def with_uploads(db: Session, catalog: Catalog, names: Iterable[str]) -> Catalog:
    own = {_KERNEL.sub("", name) for name in names if name.startswith(f"{CUSTOM}/")}
    stored = find_uploaded(db, own)
    if name := min(own - stored.keys(), default=None):
        raise InputError(f"Nothing was uploaded as {name!r}. POST /uploads gives a reference.")
    tree = cache(lambda digest: SourceTree.from_zip(get_sources(db, digest)))
    return catalog.including({name: (code, tree(at)) for name, (code, at) in stored.items()})
