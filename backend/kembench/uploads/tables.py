from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from kembench.db.base import Base


class SourceRow(Base):
    """A zip of the files that a run was built from, under their digest."""

    __tablename__ = "sources"

    digest: Mapped[str] = mapped_column(primary_key=True)
    archive: Mapped[bytes]
    unused_since: Mapped[datetime | None]
    """When it was uploaded, until a job uses it."""


class UploadRow(Base):
    """One implementation among the files of a source row."""

    __tablename__ = "uploads"

    reference: Mapped[str] = mapped_column(primary_key=True)
    implementation: Mapped[dict[str, Any]] = mapped_column(JSON)
    source_digest: Mapped[str] = mapped_column(ForeignKey("sources.digest"))
