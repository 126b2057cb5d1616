"""What a user starts from: a copy of built-in code, a wrapper, or a manifest for a checkout."""

import os
import re
from pathlib import Path
from typing import Any

import tomli_w

from kembench_core.bundled import bundled
from kembench_core.checking.kernels import render_digests
from kembench_core.custom.archives import read_path
from kembench_core.custom.layouts import Folder, Interface
from kembench_core.custom.manifests import MANIFEST
from kembench_core.custom.projects import build_command, has_build_file
from kembench_core.custom.surroundings import read_folder
from kembench_core.custom.uploads import Kem, discover, given_in, is_chosen, kem_folders
from kembench_core.errors import InputError, unknown_name
from kembench_core.schemes.catalog import FINGERPRINTS, KERNEL_DIGESTS, Catalog, Implementation
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.targets import DEFAULT_TARGET

_HEAD = """\
# A copy of {name}. Check and time it with: kembench run .{options}
# Paths start at this folder. For a scheme of your own, change `scheme`, the sizes and the
# rejection rule, and delete the table `kat`: kembench then offers your code's answers.

"""
_DRAFT_HEAD = """\
# A draft: check each line, and then try `kembench run` on this folder.
# Paths start at the checkout. Files that you put beside this one are laid over it.
# `calls` names key generation, encapsulation and decapsulation. `size_macros` has the public key,
# the secret key, the ciphertext and the shared secret, as C expressions or plain numbers.
"""


def target_option(original: Implementation) -> str:
    """Give what `kembench run` needs to be told for code that does not run on this machine."""
    return "" if DEFAULT_TARGET in original.targets else f" --target {original.targets[0]}"


def template(catalog: Catalog, original: Implementation, head: str | None = None) -> SourceTree:
    """Copy the sources, and write a manifest for them. `head` replaces its opening comment."""
    if original.variant.cargo_project:
        raise InputError(f"{original.name} is other people's code. Start from another variant.")
    set_name, variant_name = original.name.split("/")
    files = dict(catalog.sources(original).files)
    manifest: dict[str, Any]
    if original.design:
        manifest = {"designs": {variant_name: original.design.model_dump(exclude_defaults=True)}}
    else:
        parameters = original.parameters.model_copy(update={"rejection": original.rejection})
        stated = parameters.model_dump(exclude_defaults=True)
        if head and parameters.security:
            stated["security"] = parameters.security.model_dump(exclude_none=True)
        variant = original.variant.model_dump(exclude_defaults=True, exclude={"sets"})
        manifest = {
            "sets": {set_name: stated},
            "variants": {variant_name: {"targets": original.variant.targets} | variant},
            "kernels": {
                name: kernel.model_dump(exclude_defaults=True, exclude={"sets", "variants"})
                for name, kernel in original.kernels.items()
            },
        }
        if original.kat_fingerprints:
            files[FINGERPRINTS.format(set_name)] = original.kat_fingerprints.encode()
        if digests := original.kernel_digests:
            files[KERNEL_DIGESTS.format(set_name)] = render_digests(digests).encode()
    head = head or _HEAD.format(name=original.name, options=target_option(original))
    return SourceTree(files | {MANIFEST: (head + tomli_w.dumps(manifest)).encode()})


def adapter_template(name: str) -> SourceTree:
    """Give what fits another's code to our calls or ports, such as rust/ml-kem or adapter/kem."""
    root, kind = bundled("impls"), name.partition("/")[0]
    folders = {f"{kind}/{path.name}": path for path in root.glob(f"{kind}/*/")}
    if name not in folders:
        raise unknown_name("crate" if kind == "rust" else kind, name, folders)
    return read_path(folders[name])


def draft(checkout: Path, choice: str | None, folder: Path) -> SourceTree:
    """Write a variant for each KEM that is found, or else one, to be kept outside the checkout."""
    if not checkout.is_dir():
        raise InputError(f"Unpack {checkout} first: a manifest's checkout is a folder.")
    root, tree, only = read_folder(checkout.resolve(), choice)
    files, given, head = tree.files, given_in(tree), _DRAFT_HEAD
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
