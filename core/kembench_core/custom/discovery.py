"""Finds the folders of KEMs among a user's files, and says why it leaves out the others."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kembench_core.custom.conventions import (
    COMMON,
    CPP_SUFFIXES,
    LIBRARY,
    SOURCE_SUFFIXES,
    VENDORED,
    is_aside,
)
from kembench_core.custom.interfaces import declared_calls
from kembench_core.custom.layouts import Folder, Interface
from kembench_core.custom.needs import Files
from kembench_core.custom.patterns import is_within, upwards
from kembench_core.custom.projects import build_command, has_build_file, includes

_ADVICE = {
    (".rs",): "the crate exports no three C functions. `kembench init --from rust/ml-kem` shows "
    "a wrapper",
    (".jazz", ".jinc"): "it is Jasmin. Compile it with jasminc, and give a folder with the .s file "
    "and an api.h",
    (".go",): "it is Go. Export the three calls, run `go build -buildmode=c-archive`, and give a "
    "folder with that archive and an api.h",
    (".hpp", ".hh"): "it has C++ headers, but no three calls on plain bytes. Write the calls as "
    "C++ in a manifest's `calls`, and name the `headers`",
    (".sv", ".v", ".vhd", ".vhdl"): "it is RTL. `kembench init --from adapter/kem` shows how a "
    "manifest describes a core",
}
"""By the suffixes of a folder's files, why it has no KEM and what to do."""
_CODE_SUFFIXES = (*SOURCE_SUFFIXES, *(suffix for suffixes in _ADVICE for suffix in suffixes))
_INNER_FOLDER = re.compile(r"(?:^|/)(?:include(?:/[^/]+)?|inc|src|source|lib)$", re.IGNORECASE)
_MOST_FOLDERS = 200
_NO_CALLS = "nothing in it declares a key generation, an encapsulation and a decapsulation"


class Kem(NamedTuple):
    choice: str
    folder: Folder
    interface: Interface
    build: str | None


def kem_folders(files: Files, given: str = "") -> list[str]:
    """Find the folders that have an api.h, or that declare the three calls."""
    own = {n: files[n] for n in files if is_within(n, given) and not is_within(n, VENDORED)}
    apis = (n for n in own if posixpath.basename(n) == "api.h" and b"crypto_sign" not in own[n])
    stated = set(map(posixpath.dirname, apis))
    code = {posixpath.dirname(n) for n in own if n.endswith(SOURCE_SUFFIXES) or LIBRARY.search(n)}
    if len(stated) == 1 and code and not stated & code:  # the only api.h then gets the whole tree
        return [given]
    stated &= code
    declaring = {
        posixpath.dirname(name)
        for name, content in own.items()
        if name.endswith((".h", ".hpp", ".c", ".rs", *CPP_SUFFIXES))
        and stated.isdisjoint(upwards(name))
        and not is_aside(name, given)
        and declared_calls(content.decode("latin-1"))
    }
    if len(declaring) <= _MOST_FOLDERS:  # or it is far over the limit on implementations
        tops = {_project_of(own, folder, given) for folder in declaring} - stated
        declaring = {top for top in tops if tops.isdisjoint(upwards(top)[1:])}
    return sorted(stated | declaring)


def _project_of(files: Files, folder: str, given: str) -> str:
    """Go up from include/ or src/ to the folder that holds both."""
    above = _INNER_FOLDER.sub("", folder)
    has_more = has_build_file(files, above) or not folder.lower().endswith(("src", "source", "lib"))
    has_more |= any(is_within(name, posixpath.join(above, "include")) for name in files)
    return above if has_more and is_within(f"{above}/", given) else folder


def _build_of(files: Files, folder: str, folders: list[str]) -> str | None:
    """Find the nearest build file, or the CMake project around it, that serves no other KEM."""
    top = None
    for place in upwards(folder):
        if any(is_within(other, place) for other in folders if other != folder):
            break
        if has_build_file(files, place) if top is None else includes(files, place, top):
            top = place
    return None if top is None else build_command(files, top)


def discover(files: Files, folders: list[str], given: str = "") -> tuple[list[Kem], dict[str, str]]:
    """Give the KEMs in these folders, and the reason for each folder of code that has none."""
    kems, skipped = [], dict[str, str]()
    for path in folders:
        folder, choice = Folder(files, path, folders), path.removeprefix(given).strip("/")
        if not folder.interfaces:
            skipped[path] = _NO_CALLS
        elif advice := folder.other_levels():
            skipped[f"other levels of {path or 'the code'}"] = advice
        for one in folder.interfaces:
            if one.calls and not one.sizes:
                names = ", ".join(one.calls)
                skipped[path] = f"it declares {names}, but no header has the four sizes"
            else:
                name = posixpath.join(choice, one.name) if folder.interfaces[1:] else choice
                kems.append(Kem(name, folder, one, _build_of(files, path, folders)))
    return kems, skipped | dict(_left_out(files, folders, given))


def _left_out(files: Files, folders: list[str], given: str) -> Iterator[tuple[str, str]]:
    """Give the outermost folders that have code, and that belong to no KEM."""
    suffixes: dict[str, set[str]] = defaultdict(set)
    for name in (n for n in files if n.endswith(_CODE_SUFFIXES) and is_within(n, given)):
        suffixes[_INNER_FOLDER.sub("", posixpath.dirname(name))].add(posixpath.splitext(name)[1])
    covered = {*folders, VENDORED}
    for folder in sorted(suffixes):
        if not covered.isdisjoint(upwards(folder)) or (folders and COMMON in folder.split("/")):
            continue
        if not any(is_within(other, folder) for other in folders):
            covered.add(folder)
        if b"crypto_sign" in files.get(posixpath.join(folder, "api.h"), b""):
            yield folder, "it is a signature scheme"
        elif is_within(f"{folder}/", given) and is_aside(f"{folder}/", given):
            yield folder, "its name is that of tests, benchmarks or examples"
        else:
            advice = (words for kinds, words in _ADVICE.items() if suffixes[folder] & set(kinds))
            yield folder, next(advice, _NO_CALLS)
