"""Folders that are named after what went into them, and that appear whole or not at all."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from kembench_worker.scratch import scratch_folder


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
    return entry
