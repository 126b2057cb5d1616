"""Keeps every kembench process on a host quiet while one of them is timing."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kembench_worker.control import Control


@contextmanager
def host_lock(path: Path, control: Control, *, exclusive: bool) -> Iterator[None]:
    """Builds and checks share the lock. Timing holds it alone."""
    # A folder, because all users can open one in /tmp, whoever made it.
    with suppress(FileExistsError):
        path.mkdir()
        path.chmod(0o755)
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if not _try_lock(descriptor, exclusive):
            control.log("Waiting for another kembench process on this host to finish.")
            while not _try_lock(descriptor, exclusive):
                control.stop.wait(0.05)
                control.checkpoint()
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, exclusive: bool) -> bool:
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
