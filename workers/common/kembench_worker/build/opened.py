"""Notes which of a user's files a build opens, so that a bundle needs to hold no others."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from inotify_simple import INotify, flags

UNKNOWN = "*"
"""Stands among the names if the kernel could not follow all files."""


@contextmanager
def noting_opened(tree: Path, names: Iterable[str], opened: set[str]) -> Iterator[None]:
    """Add to `opened` each of these files that any process opens meanwhile."""
    with ExitStack() as cleanup:
        watched = None
        with suppress(OSError):  # other programs may have used up the user's watches
            kernel = cleanup.enter_context(INotify())
            watched = {kernel.add_watch(tree / n, flags.OPEN | flags.ONESHOT): n for n in names}
        try:
            yield
        finally:
            if watched is None:
                opened.add(UNKNOWN)
            else:
                events = (e for e in kernel.read(0) if e.mask & (flags.OPEN | flags.Q_OVERFLOW))
                opened.update(watched.get(event.wd, UNKNOWN) for event in events)
