"""Moved to kembench.store.results."""

from kembench.store.results import get_artifact as get_artifact
