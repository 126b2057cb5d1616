"""Gathers every table, for Alembic."""

import kembench.jobs.tables
import kembench.sweeps.tables
import kembench.uploads.tables  # noqa: F401
from kembench.db.base import Base

METADATA = Base.metadata
