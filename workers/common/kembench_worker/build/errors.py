"""The error of a build that failed."""

from kembench_core.errors import KembenchError

DOES_NOT_LINK = "The code does not link"


class BuildError(KembenchError):
    """The code did not compile or link."""


class NoLibrary(BuildError):
    """A project's build went well, but it does not make the KEM's library."""
