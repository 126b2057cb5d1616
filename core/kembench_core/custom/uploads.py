"""Finds the implementations in a user's files, and names them."""

import hashlib
import posixpath
import re
from dataclasses import dataclass, replace

from kembench_core.custom.conventions import COMMON, VENDORED
from kembench_core.custom.discovery import discover, kem_folders
from kembench_core.custom.layouts import COLLECTION
from kembench_core.custom.manifests import MANIFEST, read_uploaded
from kembench_core.custom.patterns import is_within
from kembench_core.custom.rtl import rtl_manifest
from kembench_core.errors import InputError
from kembench_core.schemes.catalog import CUSTOM, Implementation
from kembench_core.schemes.sources import SourceTree

GIVEN = "kembench-given"
"""This file names the folder that the user gave, if the client has read more or less than that."""
MAX_IMPLEMENTATIONS = 64
_HOOKS = (f"/{COMMON}/crypto_declassify.h", f"/{COMMON}/hal.h")
"""By these the code speaks to whatever tests it, so kembench's take the place of a checkout's."""
_MOST_SKIPPED = 100
_SIGNED = re.compile(rb"^msg ?=", re.MULTILINE)  # a field of a signature scheme's answers
_BORING_FOLDERS = re.compile(r"crypto_kem/|_implementations?\b", re.IGNORECASE)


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
    own = (name for name in sorted(tree.files) if not is_within(name, VENDORED))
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
    seen = lines or [f"It has no C, assembly, Rust or RTL, and no {MANIFEST}."]
    advice = "`kembench init DIR --from PATH` drafts a manifest for it, outside its folder."
    raise InputError("\n".join([f"{label} has no KEM that kembench can find.", *seen, advice]))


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
    every = [file for file in sorted(tree.files) if file.lower().endswith(".rsp")]
    every = [file for file in every if not _SIGNED.search(tree.files[file])]
    answers = [file for file in every if file.startswith(f"{folder}/")] or every
    return code.model_copy(update={"name": name, "answer_files": tuple(answers)})


def _within_limit(count: int) -> None:
    if count > MAX_IMPLEMENTATIONS:
        raise InputError(
            f"These files hold {count} implementations, and the limit is {MAX_IMPLEMENTATIONS}. "
            "Give a folder further down."
        )
