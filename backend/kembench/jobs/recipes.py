"""Moved to kembench.store.recipes."""

from kembench.store.recipes import reference_of as reference_of
