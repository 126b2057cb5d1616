from typing import Any

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from kembench.db.base import Base, Id
from kembench.jobs.tables import JobRow


class SweepRow(Base):
    """The result of a job that asks for estimates."""

    __tablename__ = "sweeps"

    id: Mapped[Id]
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), unique=True)
    digest: Mapped[str] = mapped_column(index=True)
    """Of the request, and of the code that answers it."""
    result: Mapped[dict[str, Any] | None] = mapped_column(JSON)  # it keeps the keys in order

    job: Mapped[JobRow] = relationship(lazy="joined")  # so its status is never newer than `result`
