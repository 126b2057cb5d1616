"""Fetches crates: those that carry other people's C code, and those that a user's crate needs.

Cargo checks them against a lock file.
"""

import json
import os
import posixpath
import re
import tempfile
from pathlib import Path

from kembench_core.custom.projects import CARGO_MANIFEST, VENDORED, is_within
from kembench_core.errors import InputError
from kembench_core.schemes.sources import SourceTree
from kembench_worker.control import Control
from kembench_worker.host.cache import cache_key, cached_folder
from kembench_worker.sandbox.process import CommandFailed, run_command, tool_version
from kembench_worker.settings import RunnerSettings

CARGO_REMEDY = "./run installs it, or see https://rustup.rs"
_CHECKSUMS = ".cargo-checksum.json"
_UNUSED = re.compile(r"[^/]+/(?:tests|benches|examples|proofs|fuzz)/")
_QUOTED = re.compile(rb'"([\w./-]{1,200}\.\w{1,8})"')


def _vendor(words: list[str], cwd: Path, settings: RunnerSettings, control: Control) -> str:
    if not tool_version("cargo"):
        raise InputError(f"cargo is needed to fetch this code's crates: {CARGO_REMEDY}.")
    # Cargo needs the user's proxy, mirror and certificate settings.
    env = {name: value for name, value in os.environ.items() if not name.startswith("KEMBENCH_")}
    command = ["cargo", "vendor", "--respect-source-config", *words]
    return run_command(command, cwd=cwd, control=control, timeout=settings.build_timeout, env=env)


def fetch_crates(project: Path, settings: RunnerSettings, control: Control) -> Path:
    """Return a folder with one subfolder for each crate in the project's Cargo.lock."""

    def vendor(folder: Path) -> None:
        control.log("Fetching the pinned crates with cargo.")
        _vendor(["--quiet", "--locked", str(folder)], project, settings, control)

    key = cache_key((project / "Cargo.lock").read_text())
    return cached_folder(settings.cache_dir / "crates", key, vendor)


def with_dependencies(tree: SourceTree, settings: RunnerSettings, control: Control) -> SourceTree:
    """Add the crates that a user's own need, with their lock files. Nothing of theirs is run."""
    every = [name for name in tree.files if posixpath.basename(name) == CARGO_MANIFEST]
    folders = list(map(posixpath.dirname, every))
    manifests = [name for name in every if sum(is_within(name, f) for f in folders) == 1]
    if not manifests or any(is_within(name, VENDORED) for name in every):
        return tree

    def vendor(entry: Path) -> None:
        control.log("Fetching the crate's dependencies with cargo.")
        with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
            tree.write(copy := Path(scratch, "code"))
            words = [f"--sync={copy / name}" for name in manifests[1:]]
            words += [f"--manifest-path={copy / manifests[0]}", f"{VENDORED}/vendor"]
            try:  # outside the code, whose rust-toolchain file could name a program
                printed = _vendor(words, Path(scratch), settings, control)
            except CommandFailed as failure:
                raise InputError(f"The crate's dependencies cannot be fetched: {failure}") from None
            _trimmed(Path(scratch, VENDORED, "vendor")).write(entry / VENDORED / "vendor")
            sources = re.findall(r"^\[source\..*(?:\n[\w-]+ = .*)+", printed, re.MULTILINE)
            SourceTree({"config.toml": "\n".join(sources).encode()}).write(entry / VENDORED)
            locks = {str(p.relative_to(copy)): p.read_bytes() for p in copy.rglob("Cargo.lock")}
            SourceTree(locks).write(entry)

    stated = {n: text.hex() for n, text in tree.files.items() if n.endswith((".toml", ".lock"))}
    entry = cached_folder(settings.cache_dir / "crates", cache_key(stated, _UNUSED.pattern), vendor)
    return SourceTree({**tree.files, **_files_in(entry)})


def _files_in(folder: Path) -> dict[str, bytes]:
    paths = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _trimmed(vendored: Path) -> SourceTree:
    """Leave out tests and the like, unless the crate's code names them.

    A crate then keeps only the checksum of its package.
    """
    files = _files_in(vendored)
    code = [name for name in files if name.endswith(".rs") and not _UNUSED.match(name)]
    quoted = (path for name in code for path in _QUOTED.findall(files[name]))
    named = {posixpath.basename(path.decode("latin-1")) for path in quoted}
    kept = {n: files[n] for n in files if not _UNUSED.match(n) or posixpath.basename(n) in named}
    for name in (name for name in kept if name.endswith(_CHECKSUMS)):
        kept[name] = json.dumps(json.loads(kept[name]) | {"files": {}}).encode()
    return SourceTree(kept)
