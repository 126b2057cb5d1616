"""Fetches crates, which Cargo checks against a lock file, and lets it build them offline."""

import json
import os
import posixpath
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from kembench_core.custom.conventions import VENDORED
from kembench_core.custom.projects import CARGO_CONFIG, CARGO_MANIFEST, rustflags
from kembench_core.errors import InputError
from kembench_core.schemes.sources import SourceTree, is_within
from kembench_worker.control import Control
from kembench_worker.host.cache import cache_key, cached_folder
from kembench_worker.sandbox.process import CommandFailed, run_command, tool_version
from kembench_worker.settings import RunnerSettings

CARGO_REMEDY = "./run installs it, or see https://rustup.rs"
_UNUSED = re.compile(r"[^/]+/(?:tests|benches|examples|proofs|fuzz)/")
_QUOTED = re.compile(rb'"([\w./-]{1,200}\.\w{1,8})"')
_LEVELS = {"-O": "1", "-Og": "1", "-Ofast": "3"}
_FEATURES = {"bmi": "bmi1", "pclmul": "pclmulqdq"}


def _vendor(words: list[str], cwd: Path, settings: RunnerSettings, control: Control) -> str:
    if not tool_version("cargo"):
        raise InputError(f"cargo is needed to fetch this code's crates: {CARGO_REMEDY}.")
    control.log("Fetching crates with cargo.")
    # Cargo needs the user's proxy, mirror and certificate settings.
    env = {name: value for name, value in os.environ.items() if not name.startswith("KEMBENCH_")}
    command = ["cargo", "vendor", "--respect-source-config", *words]
    return run_command(command, cwd=cwd, control=control, timeout=settings.build_timeout, env=env)


def fetch_crates(project: Path, settings: RunnerSettings, control: Control) -> Path:
    """Give a folder with a subfolder for each crate in the Cargo.lock of built-in code."""

    def vendor(folder: Path) -> None:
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
            config = {f"{VENDORED}/config.toml": "\n".join(sources).encode()}
            SourceTree(_files_in(copy, "Cargo.lock") | config).write(entry)

    stated = {n: text.hex() for n, text in tree.files.items() if n.endswith((".toml", ".lock"))}
    entry = cached_folder(settings.cache_dir / "crates", cache_key(stated, _UNUSED.pattern), vendor)
    return SourceTree({**tree.files, **_files_in(entry)})


def _files_in(folder: Path, pattern: str = "*") -> dict[str, bytes]:
    paths = filter(Path.is_file, folder.rglob(pattern))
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
    for name in (name for name in kept if name.endswith(".cargo-checksum.json")):
        kept[name] = json.dumps(json.loads(kept[name]) | {"files": {}}).encode()
    return SourceTree(kept)


def rustc_flags(flags: Iterable[str]) -> Iterator[str]:
    """Translate the options of a C compiler that rustc has too."""
    for flag in flags:
        if flag.startswith("-O"):
            yield f"-Copt-level={_LEVELS.get(flag, flag[2:])}"
        elif flag.startswith("-march="):
            yield f"-Ctarget-cpu={flag.partition('=')[2]}"
        elif flag.startswith("-m") and "=" not in flag:
            sign, name = ("-", flag[5:]) if flag.startswith("-mno-") else ("+", flag[2:])
            yield f"-Ctarget-feature={sign}{_FEATURES.get(name, name)}"
        elif flag.startswith("-gdwarf"):
            yield from ("-Cdebuginfo=1", "-Cstrip=none")


def own_flags(files: Mapping[str, bytes], command: str) -> list[str]:
    """Give the `rustflags` of the crate that a command builds, and of the folders above it.

    Cargo would drop them, because its environment has the job's.
    """
    folders = (name.removesuffix(CARGO_CONFIG) for name in files if name.endswith(CARGO_CONFIG))
    own = sorted(f for f in folders if "cargo" in command and f in command.replace(" &&", "/"))
    return [flag for folder in own for flag in rustflags(files[folder + CARGO_CONFIG])]


def environment(tree: Path, own: list[str], flags: Iterable[str]) -> dict[str, str]:
    """Give Cargo's variables. Its build scripts are linked without the job's flags."""
    options = [*own, *rustc_flags(flags), f"--remap-path-prefix={tree}=."]
    return {
        "CARGO_HOME": str(tree / VENDORED),
        "CARGO_NET_OFFLINE": "true",
        "CARGO_ENCODED_RUSTFLAGS": "\x1f".join(options),
        "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER": shutil.which("gcc") or "cc",
    }
