"""Moved to kembench.store.jobs."""

from kembench.store.jobs import get_job as get_job
