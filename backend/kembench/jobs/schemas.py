"""Moved to kembench.schemas."""

from kembench.schemas import Job as Job
