"""Drafts a manifest for a checkout from what can be guessed, to be kept outside that checkout."""

import os
import re
from pathlib import Path

import tomli_w

from kembench_core.custom.discovery import Kem, discover, kem_folders
from kembench_core.custom.layouts import Folder, Interface
from kembench_core.custom.manifests import MANIFEST
from kembench_core.custom.projects import build_command, has_build_file
from kembench_core.custom.surroundings import read_folder
from kembench_core.custom.uploads import given_in, is_chosen
from kembench_core.errors import InputError
from kembench_core.schemes.sources import SourceTree

_HEAD = """\
# A draft: check each line, and then try `kembench run` on this folder.
# Paths start at the checkout. Files that you put beside this one are laid over it.
# `calls` names key generation, encapsulation and decapsulation. `size_macros` has the public key,
# the secret key, the ciphertext and the shared secret, as C expressions or plain numbers.
"""


def draft(checkout: Path, choice: str | None, folder: Path) -> SourceTree:
    """Write a variant for each KEM that is found, or else one for all the code."""
    if not checkout.is_dir():
        raise InputError(f"Unpack {checkout} first: a manifest's checkout is a folder.")
    root, tree, only = read_folder(checkout.resolve(), choice)
    files, given, head = tree.files, given_in(tree), _HEAD
    folders, whole = kem_folders(files, given), build_command(files, given)
    kems = [
        # A folder that is one part of a larger build seldom compiles file by file.
        kem._replace(build=kem.build or whole) if has_build_file(files, kem.folder.path) else kem
        for kem in discover(files, folders, given)[0]
        if is_chosen(choice, kem.choice)
    ]
    if whole and any(kem.build == whole for kem in kems):
        head += "# Give `build` the project's own options, such as those for one scheme.\n"
    if not kems:
        code = Folder(files, next((f for f in folders if is_chosen(choice, f)), given), folders)
        calls = next((one.calls for one in code.interfaces), None)
        kems = [Kem("", code, Interface(calls=calls), build_command(files, code.path))]
        head += "" if calls else "# The calls were NOT found: put in their names.\n"
        head += "# The sizes were NOT found: put in numbers, or macros and their `headers`.\n"
    variants = {}
    for number, kem in enumerate(kems, 1):
        words = re.findall("[a-z0-9]+", kem.choice.lower()) + [str(number)] * (number > 1)
        found = kem.folder.implementation(kem.interface, kem.build).variant
        variants["-".join(words) or "mine"] = found.model_dump(exclude_defaults=True)
    top = {"checkout": os.path.relpath(root, folder.resolve()), **({"only": only} if only else {})}
    return SourceTree({MANIFEST: f"{head}\n{tomli_w.dumps(top | {'variants': variants})}".encode()})
