"""Moved to kembench.store.sql."""

from kembench.store.sql import ID_LIMIT as ID_LIMIT
