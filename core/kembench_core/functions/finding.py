"""Finds single functions among a user's files, and describes each as an implementation."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from kembench_core.custom.archives import read_archive
from kembench_core.custom.conventions import needed_features, targets_of, x86_flags
from kembench_core.custom.needs import Files, definitions, included_paths, reached, with_definitions
from kembench_core.custom.uploads import MAX_IMPLEMENTATIONS, Upload, find_uploads
from kembench_core.errors import InputError, unknown_name
from kembench_core.functions.prototypes import Unit
from kembench_core.schemes.catalog import CUSTOM, Implementation
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.manifest import Kernel, ParameterSet, Part, Variant
from kembench_core.vocabulary.subjects import OPERATIONS, OPTIONAL_OPERATIONS
from kembench_core.vocabulary.targets import targets_on

WANTED = "kembench-functions"
"""With this file, a tree stands for single functions. It names one as FILE:NAME, or is empty."""
SUFFIXES = (".c", ".S", ".s")

_MOST_BYTES, _MOST_BESIDE = 2 << 20, 200


def is_source(path: Path) -> bool:
    return path.suffix in SUFFIXES and path.is_file()


def read_function(path: Path, choice: str | None) -> SourceTree:
    """Read a function's file, those beside it that it calls, and all that they include."""
    if not (name := choice):
        raise InputError(f"Name a function of {path}, as in {path}:ntt.")
    path = Path(os.path.normpath(path.absolute()))
    beside = sorted(one for one in path.parent.iterdir() if one.suffix in SUFFIXES)
    found: dict[Path, bytes] = {}
    for file in (waiting := [path, *beside[:_MOST_BESIDE]]):
        if file not in found and file.is_file() and file.stat().st_size <= _MOST_BYTES:
            found[file] = file.read_bytes()
            included = included_paths(found[file])
            waiting += (Path(os.path.normpath(file.parent / one)) for one in included)
    if path not in found:
        raise InputError(f"{path.name} is over {_MOST_BYTES >> 20} MiB.")
    files = {file.as_posix(): text for file, text in found.items()}
    needed = sorted(with_definitions(files, [path.as_posix()], (), private=files))
    top = posixpath.commonpath([posixpath.dirname(file) for file in needed])
    wanted = f"{path.relative_to(top).as_posix()}:{name}".encode()
    origins = {posixpath.relpath(file, top): Path(file) for file in needed}
    return SourceTree({n: found[file] for n, file in origins.items()} | {WANTED: wanted}, origins)


def _functions_in(files: Files, file: str) -> list[str]:
    return (
        Unit(files).read(file).defined(file) if file.endswith(".c") else [*definitions(files[file])]
    )


def _describe(files: Files, file: str, name: str, label: str) -> Upload:
    unit, signature = Unit(files).read(file) if file.endswith(".c") else None, None
    if name not in re.findall(r"[A-Za-z_]\w{0,199}", files[file].decode("latin-1"), re.ASCII):
        raise unknown_name(f"function of {file}", name, _functions_in(files, file))
    about = f"The function {name} of {file}"
    try:
        signature = unit.signature(name) if unit and name in unit.functions else None
    except InputError as reason:  # it may still share another's, as assembly does
        about += f", whose prototype is of no use, because {reason}"
    own = reached(files, [file])
    others = sorted(with_definitions(files, [file], (), private=files).difference(own))
    helpers = [other for other in others if other.endswith(SUFFIXES) and definitions(files[other])]
    needed = {one: files[one] for one in (*own, *others)}
    code = b"".join(needed.values()).decode("latin-1")
    targets = targets_of(code)
    features = needed_features(code) if targets == targets_on("x86") else ()
    variant = Variant(
        description=about,
        tuning="portable" if unit and targets == targets_of("") else "tuned",
        targets=targets,
        hash_backend="none",
        sources=(glob.escape(file),),
        include_dirs=tuple(dict.fromkeys(posixpath.dirname(n) or "." for n in needed)),
        flags=tuple(x86_flags(features)),
        cpu_features=features,
        parts=(Part(sources=tuple(map(glob.escape, helpers)), spare=True),) if helpers else (),
    )
    label = re.sub(r"[^\w.+-]", "-", label, flags=re.ASCII)[-60:]
    operation = re.sub(r"^[^a-z]*", "", name.lower()[-60:]) or "function"
    operation += "_alone" * (operation in (*OPERATIONS, *OPTIONAL_OPERATIONS))
    implementation = Implementation(
        name=f"{CUSTOM}/{label}:{name[-80:]}",
        family=CUSTOM,
        parameters=ParameterSet(),
        variant=variant,
        kernels={operation: Kernel(description=name, symbol=name, file=file, signature=signature)},
        trusted=False,
    )
    return Upload(f"{file}:{name}", implementation, SourceTree(needed))


def _every_function(files: Files) -> Iterator[Upload]:
    for file in sorted(n for n in files if n.endswith(SUFFIXES) and '"' not in n):
        unit = Unit(files).read(file) if file.endswith(".c") else None
        for name in _functions_in(files, file):
            with suppress(InputError):  # kembench cannot call it
                if not unit or unit.signature(name):
                    yield _describe(files, file, name, file)


def find_code(tree: SourceTree, label: str) -> list[Upload]:
    """Find the KEMs among a user's files, or the single functions if those are `WANTED`."""
    if WANTED not in tree.files:
        return find_uploads(tree, label)
    files = {n: text for n, text in tree.files.items() if len(text) <= _MOST_BYTES}
    file, _, name = files.pop(WANTED, b"").decode(errors="replace").rpartition(":")
    if name and (file not in files or '"' in file):
        raise InputError(f"There is no file {file!r} that can be included.")
    if name:
        return [_describe(files, file, name, label)]
    found = list(islice(_every_function(files), MAX_IMPLEMENTATIONS + 1))
    if not 0 < len(found) <= MAX_IMPLEMENTATIONS:
        count = f"over {MAX_IMPLEMENTATIONS} functions" if found else "no function"
        raise InputError(f"{label} has {count} that kembench can call. Choose other files.")
    return found


def read_code_archive(archive: bytes, label: str, functions: bool) -> list[Upload]:
    tree = read_archive(archive)
    return find_code(SourceTree({WANTED: b"", **tree.files}) if functions else tree, label)
