"""Finds the implementations in a user's files, names them, and says why it leaves out the rest."""

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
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
from kembench_core.custom.layouts import COLLECTION, Folder, Interface
from kembench_core.custom.manifests import MANIFEST, read_uploaded
from kembench_core.custom.needs import Files
from kembench_core.custom.projects import build_command, has_build_file, includes
from kembench_core.custom.rtl import rtl_manifest
from kembench_core.errors import InputError
from kembench_core.schemes.catalog import CUSTOM, Implementation
from kembench_core.schemes.sources import SourceTree, is_within, upwards
from kembench_core.statistics.groups import grouped

GIVEN = "kembench-given"
"""This file names the folder that the user gave, if the client has read more or less than that."""
MAX_IMPLEMENTATIONS = 64
_HOOKS = (f"/{COMMON}/crypto_declassify.h", f"/{COMMON}/hal.h")
"""By these the code speaks to whatever tests it, so kembench's take the place of a checkout's."""
_MOST_SKIPPED = 100
_SIGNED = re.compile(rb"^msg ?=", re.MULTILINE)  # a field of a signature scheme's answers
_BORING_FOLDERS = re.compile(r"crypto_kem/|_implementations?\b", re.IGNORECASE)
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


@dataclass(frozen=True)
class Upload:
    choice: str
    """What tells it from the others in its files: a folder, or a manifest's name for it."""
    implementation: Implementation
    sources: SourceTree
    skipped: tuple[str, ...] = ()
    """The folders of the same files that were left out, and why. Only the first upload has them."""

    @property
    def reference(self) -> str:
        """Names it in a job. The same code always gets the same one."""
        content = self.implementation.model_dump_json() + self.sources.digest
        return f"{self.implementation.name}@{hashlib.sha256(content.encode()).hexdigest()[:20]}"


def is_chosen(choice: str | None, among: str) -> bool:
    """Say whether what follows the colon in PATH:CHOICE picks this implementation."""
    return choice is None or f"/{choice}/" in f"/{among}/"


def given_in(tree: SourceTree) -> str:
    return tree.files.get(GIVEN, b"").decode(errors="replace")


def find_uploads(tree: SourceTree, label: str) -> list[Upload]:
    """Find the implementations among a user's files.

    `label` is the name of the folder or archive. A manifest wins over any guess.
    """
    label = re.sub(r"(\.tar)?\.(zip|tar|t?gz|xz|bz2|toml)$", "", label, flags=re.IGNORECASE)
    own = (name for name in tree.files if not is_within(name, VENDORED))
    if manifests := [name for name in own if posixpath.basename(name) == MANIFEST]:
        return _from_manifests(tree, label, manifests)

    code = SourceTree({n: text for n, text in tree.files.items() if not f"/{n}".endswith(_HOOKS)})
    _within_limit(len(folders := kem_folders(code.files, given := given_in(tree))))
    kems, skipped = discover(code.files, folders, given)
    _within_limit(len(kems))
    lines = [f"{folder or 'The top folder'}: {why}." for folder, why in sorted(skipped.items())]
    if len(lines) > _MOST_SKIPPED:
        lines[_MOST_SKIPPED:] = [f"And {len(lines) - _MOST_SKIPPED:,} more."]
    uploads = []
    for choice, folder, interface, build in kems:
        has_siblings = kems[1:] or (GIVEN in tree.files and COLLECTION in folder.path.split("/"))
        name = f"{label} {choice}" if has_siblings else label
        found = folder.implementation(interface, build)
        uploads.append(Upload(choice or ".", _named(found, name, code, folder.path), code))
    if uploads:
        return [replace(uploads[0], skipped=tuple(lines)), *uploads[1:]]
    if drafted := rtl_manifest(tree):
        return _from_manifests(SourceTree({**tree.files, MANIFEST: drafted}), label, [MANIFEST])
    seen = [*_by_reason(skipped)] or [f"It has no C, assembly, Rust or RTL, and no {MANIFEST}."]
    advice = "`kembench init DIR --from PATH` drafts a manifest for it, outside its folder."
    raise InputError("\n".join([f"{label} has no KEM that kembench can find.", *seen, advice]))


def _by_reason(skipped: dict[str, str]) -> Iterator[str]:
    """Give each reason one line, with the outermost of its folders."""
    outermost = sorted(skipped, key=lambda folder: (folder.count("/"), folder))
    for why, own in grouped((skipped[one], one or "The top folder") for one in outermost).items():
        yield f"{', '.join(own[:3])}{f' and {len(own) - 3:,} more' * bool(own[3:])}: {why}."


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


def _from_manifests(tree: SourceTree, label: str, manifests: list[str]) -> list[Upload]:
    _within_limit(len(manifests))
    uploads = []
    for manifest in manifests:
        found, sources = read_uploaded(tree, manifest, _within_limit)
        folder = posixpath.dirname(manifest)
        for one in found:
            choice = one.name.removeprefix(f"{CUSTOM}/")
            name = f"{label} {choice}" if found[1:] or manifests[1:] else label
            uploads.append(Upload(choice, _named(one, name, tree, folder), sources))
        _within_limit(len(uploads))
    if not uploads:
        raise InputError(f"{label} has no KEM: its {MANIFEST} pairs no set with a variant.")
    return uploads


def _named(code: Implementation, label: str, tree: SourceTree, folder: str) -> Implementation:
    """Give code its name, and its .rsp files, which a NIST package keeps apart from it."""
    words = re.findall(r"[a-z0-9]+", _BORING_FOLDERS.sub("", label).lower())
    name = f"{CUSTOM}/{'-'.join(words)[-100:].strip('-') or 'kem'}"
    if code.variant.is_prebuilt and "prebuilt" not in name:  # no job's compiler or flags shape it
        name += "-prebuilt"
    every = [file for file in tree.files if file.lower().endswith(".rsp")]
    every = [file for file in every if not _SIGNED.search(tree.files[file])]
    answers = [file for file in every if file.startswith(f"{folder}/")] or every
    return code.model_copy(update={"name": name, "answer_files": tuple(answers)})


def _within_limit(count: int) -> None:
    if count > MAX_IMPLEMENTATIONS:
        raise InputError(
            f"These files hold {count} implementations, and the limit is {MAX_IMPLEMENTATIONS}. "
            "Give a folder further down."
        )
