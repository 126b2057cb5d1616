"""Moved to kembench.store.tables."""

from kembench.store.tables import JobRow as JobRow
