"""Builds, checks and measures lattice KEMs. The names here are the public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING

from kembench_core.errors import InputError, KembenchError

if TYPE_CHECKING:
    from kembench.sdk.job import Chart, Job, Options
    from kembench.sdk.local import compare, run
    from kembench.sdk.remote import Client, Submission

__all__ = [
    "Chart",
    "Client",
    "InputError",
    "Job",
    "KembenchError",
    "Options",
    "Submission",
    "compare",
    "run",
]


def __getattr__(name: str) -> object:
    """Load the API on first use, which spares the server and `kembench --help` the time."""
    for module in ("job", "local", "remote") if name in __all__ else ():
        if found := getattr(import_module(f"kembench.sdk.{module}"), name, None):
            return found
    raise AttributeError(f"module 'kembench' has no attribute {name!r}")
