"""Fetches one page of rows."""

from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from kembench.paging import Item, PageQuery


def fetch_page(
    db: Session, rows: Select[Item], key: InstrumentedAttribute[int], query: PageQuery
) -> tuple[list[Item], int | None]:
    if query.cursor is not None:
        rows = rows.where(key < query.cursor)
    found = list(db.scalars(rows.order_by(key.desc()).limit(query.limit + 1)))
    items = found[: query.limit]
    return items, getattr(items[-1], key.key) if len(found) > query.limit else None
