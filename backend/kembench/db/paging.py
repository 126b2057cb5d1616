"""Moved to kembench.store.sql."""

from kembench.store.sql import distinct_values as distinct_values
