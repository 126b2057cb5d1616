"""Drafts a manifest for a checkout from what can be guessed, to be kept outside that checkout."""

import glob
import os
import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from kembench_core.custom.declarations import Interface
from kembench_core.custom.discovery import discover, kem_folders
from kembench_core.custom.interfaces import SIZE_MACROS
from kembench_core.custom.layouts import Folder, implied_options
from kembench_core.custom.manifests import MANIFEST
from kembench_core.custom.needs import with_definitions
from kembench_core.custom.patterns import FileIndex
from kembench_core.custom.processors import targets_of
from kembench_core.custom.projects import build_command, has_build_file
from kembench_core.custom.surroundings import read_folder
from kembench_core.custom.uploads import given_in, is_chosen
from kembench_core.errors import InputError
from kembench_core.schemes.catalog import ENTRY_POINTS, Implementation
from kembench_core.schemes.sources import SourceTree

_HEAD = """\
# A draft: check each line, and then try `kembench run` on this folder.
# Paths start at the checkout. Files that you put beside this one are laid over it.
# `calls` names key generation, encapsulation and decapsulation. `size_macros` has the public key,
# the secret key, the ciphertext and the shared secret, as C expressions or plain numbers.
{doubts}
"""


def draft(checkout: Path, choice: str | None, folder: Path) -> SourceTree:
    """Write a variant for each KEM that is found, or else one for all the code."""
    if not checkout.is_dir():
        raise InputError(f"Unpack {checkout} first: a manifest's checkout is a folder.")
    root, tree, only = read_folder(checkout.resolve(), choice)
    files, given = tree.files, given_in(tree)
    folders = kem_folders(files, given)
    kems = [kem for kem in discover(files, folders, given)[0] if is_chosen(choice, kem.choice)]
    # A folder that is one part of a larger build seldom compiles file by file.
    whole = build_command(files, given)
    builds = [kem.build or (whole if has_build_file(files, kem.path) else None) for kem in kems]
    found = [
        kem.folder.implementation("", (), kem.interface, build)
        for kem, build in zip(kems, builds, strict=True)
    ]
    doubts = []
    if whole and whole in builds:
        doubts.append("# Give `build` the project's own options, such as those for one scheme.")
    if not found:
        path = next((one for one in folders if is_chosen(choice, one)), given)
        code = Folder(files, path, folders)
        calls = next((one.calls for one in code.interfaces()), None)
        found = [code.implementation("", (), Interface((), calls), build_command(files, path))]
        doubts = [] if calls else ["# The calls were NOT found: put in their names."]
        doubts.append("# The sizes were NOT found: put in numbers, or macros and their `headers`.")
    names = [_variant_name(kem.choice, number) for number, kem in enumerate(kems, 1)] or ["mine"]
    manifest = {
        "checkout": os.path.relpath(root, folder.resolve()),
        **({"only": only} if only else {}),
        "sets": {"kem": {"scheme": checkout.resolve().name, "level": 0}},
        "variants": {name: _variant(one, files) for name, one in zip(names, found, strict=True)},
    }
    head = _HEAD.format(doubts="".join(f"{line}\n" for line in doubts))
    return SourceTree({MANIFEST: (head + tomli_w.dumps(manifest)).encode()})


def _variant_name(choice: str, number: int) -> str:
    words = "".join(c if c.isascii() and c.isalnum() else " " for c in choice.lower()).split()
    return "-".join([*words, str(number)] if number > 1 else words) or "mine"


def _variant(found: Implementation, files: Mapping[str, bytes]) -> dict[str, Any]:
    assert found.custom and found.custom.layout
    variant, layout = found.variant, found.custom.layout
    keys = variant.model_dump(exclude_defaults=True, exclude={"tuning", "judges_tuning"})
    keys["calls"] = variant.calls or [layout.prefix + name for name in ENTRY_POINTS]
    keys["headers"] = layout.headers
    keys["size_macros"] = variant.size_macros or [layout.prefix + name for name in SIZE_MACROS]
    folders, index = list(variant.include_dirs), FileIndex(files)
    if variant.build:
        del keys["sources"]
    else:
        implied = implied_options(layout, x86=True)
        implied["defines"] |= variant.defines
        keys |= {key: value for key, value in implied.items() if value}
    for part in () if variant.build else found.custom.parts:
        if part.shared and part.platform in (None, *variant.targets):
            own, shared = (
                {name for pattern in patterns for name in index.matches(pattern)}
                for patterns in (variant.sources, part.sources)
            )
            near = {n: t for n, t in files.items() if n in own | shared or n.endswith(".h")}
            used = shared & with_definitions(near, own, folders, shared)
            keys["sources"] += tuple(map(glob.escape, sorted(used)))
            keys["targets"] = targets_of((part.platform,)) if part.platform else variant.targets
            folders += part.include_dirs
    return keys | {"include_dirs": list(map(posixpath.normpath, folders))}
