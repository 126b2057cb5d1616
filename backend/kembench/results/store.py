"""Moved to kembench.store.results."""

from kembench.store.results import get_result as get_result
from kembench.store.results import get_samples as get_samples
