"""Moved to kembench.store.uploads."""

from kembench.store.uploads import get_sources as get_sources
