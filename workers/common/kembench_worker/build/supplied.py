"""The headers and functions that frameworks give to the code in their folders."""

import re
from collections.abc import Collection
from functools import cache

from kembench_core.bundled import bundled
from kembench_core.schemes.sources import SourceTree, matching_files
from kembench_core.vocabulary.manifest import Variant
from kembench_worker.build.spec import SUPPLIED_HEADERS, X86, BuildPlatform

FOLDER = "kembench-supplied"
GENERATORS = (
    *("randombytes", "kembench_randombytes_wide", "PQCLEAN_randombytes", "OQS_randombytes"),
    *("RAND_bytes", "getrandom", "getentropy", "__jasmin_syscall_randombytes__"),
)
"""Calls of these reach the harness's generator, even if the code defines them in another file."""
_ONE_WAY, _FOUR_WAY = "kembench_keccak_f1600", "KeccakP1600times4_PermuteAll_24rounds"
_KECCAK = r"shake\d|sha3_?\d|Keccak|kembench_keccak"


@cache
def supplied_sources() -> SourceTree:
    """Collect the files that lie beside every build's own. Its code sees only the headers."""
    root, files = bundled("impls"), {}
    for name in matching_files(root, ("supplied/**/*.[ch]", "common/*.h", "common/keccak/*.*")):
        files[name.removeprefix("supplied/")] = (root / name).read_bytes()
    files["include/randombytes.h"] = files.pop("common/randombytes.h")
    for name in ("kembench_memcheck.h", "kembench_kernel.h"):
        files[f"include/{name}"] = files[f"common/{name}"]
    for name in (f"crypto_{sign}int{bits}.h" for sign in ("", "u") for bits in (8, 16, 32, 64)):
        files[f"include/{name}"] = b'#include "kembench_integers.h"\n'
    for name in ("crypto_sort_int32.h", "crypto_sort_uint32.h"):
        files[f"include/{name}"] = b'#include "kembench_sort.h"\n'
    return SourceTree({f"{FOLDER}/{name}": content for name, content in files.items()})


def options(platform: BuildPlatform) -> list[str]:
    """Give those with which the supplied functions are compiled."""
    names = [f"-Dkeccak_f1600={_ONE_WAY}", f"-Dkeccak_f1600_x4={_FOUR_WAY}"]
    lanes = [] if platform is X86 else ["-DKECCAK_INTERLEAVED=1"]
    return [f"-I{SUPPLIED_HEADERS}", f"-I{FOLDER}/common", *names, *lanes]


def files_to_compile(lacking: Collection[str], platform: BuildPlatform) -> list[str]:
    """List the supplied files that may define these symbols. The linker takes what it needs."""
    patterns = {
        "fips202.c": _KECCAK,
        "sha2.c": "sha(224|256|384|512)",
        "aes.c": r"aes\d{3}_|seedexpander",
        "nistseedexpander.c": "seedexpander",
        "sort.c": "kembench_sort",
        "declassify.c": "crypto_declassify",
        f"common/keccak/{'portable.c' if platform is X86 else 'm4.S'}": _KECCAK,
        "randombytes.c": "|".join(GENERATORS[1:]),
        **({"common/keccak/avx2_x4.S": "KeccakP1600times4"} if platform is X86 else {}),
    }
    names = " ".join(lacking)
    return [f"{FOLDER}/{name}" for name, pattern in patterns.items() if re.search(pattern, names)]


def with_hashes(variant: Variant, linked: Collection[str], platform: BuildPlatform) -> Variant:
    """Say which of our hash functions a build turned out to use."""
    parts = {
        _ONE_WAY: f"Keccak in {'portable C' if platform is X86 else 'Cortex-M4 assembly'}",
        "kembench_sha2": "untuned SHA-2",
        "kembench_aes": "untuned AES",
        "kembench_sort": "untuned sorting",
    }
    used = [part for sign, part in parts.items() if any(s.startswith(sign) for s in linked)]
    states = {_ONE_WAY: 1, _FOUR_WAY: 4} if parts[_ONE_WAY] in used else {}
    update = {
        "hash_backend": f"supplied by kembench: {', '.join(used)}",
        "permutations": variant.permutations | {n: states[n] for n in states if n in linked},
        "hash_functions": ("shake*", "cshake*", "sha[1-5]*", "aes*"),
    }
    return variant.model_copy(update=update) if used else variant
