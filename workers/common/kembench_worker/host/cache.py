"""The cache: folders that are named after what went into them, and appear whole or not at all.

They are made in scratch folders, which do not pile up when their owners are killed.
"""

import fcntl
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SHELVES = ("work", "builds", "objects", "crates", "artifacts", "fpga/*")
_TRIM_SECONDS = 600
_SCRATCH = "scratch-*"
_YOUNG_SECONDS = 10  # a folder is made a moment before it is locked


@contextmanager
def _locked(folder: Path, operation: int = fcntl.LOCK_EX | fcntl.LOCK_NB) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)


def _remove_abandoned(root: Path) -> None:
    """Remove the work folders that no living process holds."""
    for other in root.glob(_SCRATCH):
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _YOUNG_SECONDS:
                with _locked(other):
                    shutil.rmtree(other)


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    root.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(root)
    made = tempfile.TemporaryDirectory(dir=root.resolve(), prefix=_SCRATCH.rstrip("*"))
    with made as name, _locked(folder := Path(name)):
        yield folder


def cache_key(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def cached_folder(root: Path, key: str, fill: Callable[[Path], None]) -> Path:
    """Return the entry for `key`. If there is none, `fill` writes it into an empty folder."""
    entry = root.resolve() / key
    if not entry.is_dir():
        with scratch_folder(root) as scratch:
            staged = scratch / key
            staged.mkdir()
            fill(staged)
            try:
                staged.rename(entry)
            except OSError:
                if not entry.is_dir():  # otherwise another process finished the same entry first
                    raise
    with suppress(OSError):
        os.utime(entry)  # `trim` goes by it
    return entry


def sweep(cache: Path) -> list[Path]:
    """Remove the work folders of processes that were killed, and give the cache's shelves."""
    shelves = [shelf for pattern in _SHELVES for shelf in cache.glob(pattern) if shelf.is_dir()]
    for shelf in shelves:
        _remove_abandoned(shelf)
    return shelves


def _size(entry: Path) -> int:
    return sum(path.lstat().st_blocks * 512 for path in (entry, *entry.rglob("*")))


def trim(cache: Path, limit: int) -> tuple[int, int]:
    """Remove the least recently used entries. Returns the bytes that went, and those that stay.

    Raises `BlockingIOError` while a batch uses the cache.
    """
    cache.mkdir(parents=True, exist_ok=True)
    with _locked(cache):
        entries = [e for shelf in sweep(cache) for e in shelf.iterdir() if not e.match(_SCRATCH)]
        sizes = {entry: _size(entry) for entry in sorted(entries, key=os.path.getmtime)}
        before = kept = sum(sizes.values())
        for entry, size in sizes.items():
            if kept > limit:
                with scratch_folder(entry.parent) as scratch:  # never half an entry
                    entry.rename(scratch / entry.name)
                kept -= size
        return before - kept, kept


@contextmanager
def using_cache(cache: Path, limit: int) -> Iterator[None]:
    """Hold the cache while a batch runs.

    Nothing is removed meanwhile. Now and then, the cache is first trimmed to `limit` bytes.
    """
    cache.mkdir(parents=True, exist_ok=True)
    stamp = cache / "trimmed"
    with suppress(OSError):
        if not stamp.exists() or time.time() - stamp.stat().st_mtime > _TRIM_SECONDS:
            trim(cache, limit)
            stamp.touch()
    with _locked(cache, fcntl.LOCK_SH):
        yield
