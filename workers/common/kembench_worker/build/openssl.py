"""Writes an adapter for the KEMs of the OpenSSL that is on the PATH."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import tomli_w

from kembench_core.bundled import bundled
from kembench_core.custom.manifests import MANIFEST
from kembench_core.errors import InputError
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.manifest import Variant
from kembench_worker.build.installed import find_installed
from kembench_worker.control import Control
from kembench_worker.sandbox.process import run_command

_LENGTHS = ("PK_LENGTH", "SK_LENGTH", "CT_LENGTH", "SS_LENGTH")
_REMEDY = "Put the bin folder of an OpenSSL 3.5 or later first on PATH."


def openssl_template() -> SourceTree:
    """Give a manifest with a set for each KEM. The library itself tells their names and sizes."""
    program, folder = shutil.which("openssl"), bundled("impls") / "installed/openssl"
    prefix = Path(program or "/").resolve().parent.parent
    if not (program and (prefix / "include/openssl/evp.h").is_file()):
        raise InputError(f"No OpenSSL with its headers was found. {_REMEDY}")
    found = find_installed(Variant(prefix=str(prefix), libraries=("crypto",)), "*")
    with tempfile.TemporaryDirectory() as scratch:
        link = ["gcc", "-O1", *found.compile_options, str(folder / "sizes.c"), *found.link_options]
        run_command(link, cwd=Path(scratch), control=Control(), timeout=60)
        listing = run_command(["./a.out"], cwd=Path(scratch), control=Control(), timeout=60)
    sets: dict[str, Any] = {}
    for name, *sizes in map(str.split, listing.splitlines()):
        defines = {"ALGORITHM": f'"{name}"', **dict(zip(_LENGTHS, map(int, sizes), strict=True))}
        # A hybrid such as X25519MLKEM768 only joins two secrets, and leaves it to TLS to bind them
        # to the ciphertext. Alone, it gives the same secret if X25519's top bit is flipped.
        notion = {"notion": "IND-CPA"} if "MLKEM" in name else {}
        key = "-".join(re.findall("[a-z0-9]+", name.lower()))
        sets[key] = {"scheme": name, **notion, "defines": defines}
    if not sets:
        raise InputError(f"The OpenSSL in {prefix} has no KEM with keys of plain bytes. {_REMEDY}")
    head = (folder / "variant.toml").read_text()
    quoted = json.dumps(str(prefix), ensure_ascii=False)
    manifest = head.replace('"/usr"', quoted) + tomli_w.dumps({"sets": sets})
    return SourceTree({MANIFEST: manifest.encode(), "kem.h": (folder / "kem.h").read_bytes()})
