"""What queries share. Lists come in pages, newest first, and stay right while rows are added."""

from collections.abc import Sequence
from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Select, func, select, text
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import InstrumentedAttribute, Session

from kembench.store.tables import Base
from kembench_core.vocabulary.results import Model

ID_LIMIT = 1 << 63
RowId = Annotated[int, Field(ge=0, lt=ID_LIMIT)]
Item = TypeVar("Item")


class Page(Model, Generic[Item]):
    items: list[Item]
    next_cursor: int | None = Field(description="Null on the last page.")


class PageQuery(BaseModel, extra="forbid"):
    limit: int = Field(50, ge=1, le=200)
    cursor: RowId | None = Field(None, description="The `next_cursor` of the previous page.")

    def given(self, *names: str) -> dict[str, object]:
        return self.model_dump(include=set(names), exclude_none=True)

    def ids(
        self, db: Session, rows: Select[int], key: InstrumentedAttribute[int]
    ) -> tuple[Sequence[int], int | None]:
        """Give the ids of the page's rows, which an index alone can find, and the next cursor."""
        # A prepared plan would not know a filter to be rare.
        db.execute(text("SET LOCAL plan_cache_mode = force_custom_plan"))
        rows = rows if self.cursor is None else rows.where(key < self.cursor)
        ids = db.scalars(rows.order_by(key.desc()).limit(self.limit + 1)).all()
        return ids[: self.limit], ids[-2] if len(ids) > self.limit else None


def distinct_values(db: Session, table: str, column: str) -> list[str]:
    """List an indexed column's values. PostgreSQL has no skip scan, so hop from one to the next."""
    hops = f"""
        WITH RECURSIVE names(name) AS (
            SELECT min({column}) FROM {table}
            UNION ALL
            SELECT (SELECT min({column}) FROM {table} WHERE {column} > name) FROM names
            WHERE name IS NOT NULL)
        SELECT name FROM names WHERE name IS NOT NULL LIMIT 5000
    """
    return list(db.scalars(text(hops)))


def upsert(db: Session, table: type[Base], fixed: dict[str, object], **renewed: object) -> None:
    """Add a row, or else renew these columns of the one that has its primary key."""
    row, key = insert(table).values(fixed | renewed), table.__table__.primary_key
    db.execute(row.on_conflict_do_update(index_elements=key, set_=renewed))


def take_turns(db: Session, name: str) -> None:
    """Wait until no other transaction has taken this name, and keep it until this one ends."""
    db.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(name, 0))))
