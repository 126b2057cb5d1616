"""The headers and functions that frameworks give to the code in their folders."""

import re
from collections.abc import Collection
from functools import cache

from kembench_core.bundled import bundled
from kembench_core.schemes.sources import SourceTree, matching_files
from kembench_core.vocabulary.manifest import Variant
from kembench_worker.build.spec import BuildPlatform

FOLDER = "kembench-supplied"
HEADERS = f"{FOLDER}/include"
_PERMUTATIONS = {"kembench_keccak_f1600": 1, "KeccakP1600times4_PermuteAll_24rounds": 4}
_HASH_FUNCTIONS = ("shake*", "cshake*", "sha[1-5]*", "aes*")
OPTIONS = (
    *("-fno-lto", "-w", f"-I{HEADERS}", f"-I{FOLDER}/common"),
    "-Dkeccak_f1600=kembench_keccak_f1600",
    "-Dkeccak_f1600_x4=KeccakP1600times4_PermuteAll_24rounds",
)

_KECCAK = r"shake\d|sha3_?\d|Keccak|kembench_keccak"
_DEFINES = {
    "fips202.c": _KECCAK,
    "sha2.c": "sha(224|256|384|512)",
    "aes.c": r"aes\d{3}_|seedexpander",
    "nistseedexpander.c": "seedexpander",
    "sort.c": "kembench_sort",
    "declassify.c": "crypto_declassify",
}
"""For each file, a pattern for the functions that need it."""
GENERATORS = (
    *("randombytes", "kembench_randombytes_wide", "PQCLEAN_randombytes", "OQS_randombytes"),
    *("RAND_bytes", "getrandom", "getentropy", "__jasmin_syscall_randombytes__"),
)
"""Calls of these reach the harness's generator, even if the code defines them in another file."""


@cache
def supplied_sources() -> SourceTree:
    """Collect the supplied files. The user's code sees only those under `include/`."""
    root, files = bundled("impls"), {}
    for name in matching_files(root, ("supplied/**/*.[ch]", "common/*.h", "common/keccak/*.*")):
        files[name.removeprefix("supplied/")] = (root / name).read_bytes()
    for name in ("randombytes.h", "kembench_memcheck.h"):
        files[f"include/{name}"] = files.pop(f"common/{name}")
    files["common/kembench_memcheck.h"] = files["include/kembench_memcheck.h"]
    for name in (f"crypto_{sign}int{bits}.h" for sign in ("", "u") for bits in (8, 16, 32, 64)):
        files[f"include/{name}"] = b'#include "kembench_integers.h"\n'
    for name in ("crypto_sort_int32.h", "crypto_sort_uint32.h"):
        files[f"include/{name}"] = b'#include "kembench_sort.h"\n'
    return SourceTree({f"{FOLDER}/{name}": content for name, content in files.items()})


def files_to_compile(lacking: Collection[str], platform: BuildPlatform) -> list[str]:
    """List the supplied files that may define these symbols. The linker takes what it needs."""
    files = _DEFINES | {f"common/keccak/{platform.keccak_source}": _KECCAK}
    files["randombytes.c"] = "|".join(GENERATORS[1:])
    if platform.keccak_x4_source:
        files[f"common/keccak/{platform.keccak_x4_source}"] = "KeccakP1600times4"
    names = " ".join(lacking)
    return [f"{FOLDER}/{name}" for name, pattern in files.items() if re.search(pattern, names)]


def with_hashes(variant: Variant, linked: Collection[str], platform: BuildPlatform) -> Variant:
    """Say which of our hash functions a build turned out to use."""
    keccak = f"Keccak in {platform.keccak_language}"
    parts = {
        "kembench_keccak_f1600": keccak,
        "kembench_sha2": "untuned SHA-2",
        "kembench_aes": "untuned AES",
        "kembench_sort": "untuned sorting",
    }
    used = [part for sign, part in parts.items() if any(s.startswith(sign) for s in linked)]
    if not used:
        return variant
    counted = {name: n for name, n in _PERMUTATIONS.items() if name in linked and keccak in used}
    update = {
        "hash_backend": f"supplied by kembench: {', '.join(used)}",
        "permutations": variant.permutations | counted,
        "hash_functions": _HASH_FUNCTIONS,
    }
    return variant.model_copy(update=update)
