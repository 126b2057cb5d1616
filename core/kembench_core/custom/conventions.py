"""The habits of the field: how its files are named, and what its code expects of a build."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from kembench_core.custom.interfaces import SIZE_MACROS
from kembench_core.vocabulary.targets import targets_on

CPP_SUFFIXES = (".cpp", ".cc", ".cxx")
SOURCE_SUFFIXES = (".c", ".s", ".S", *CPP_SUFFIXES)
LIBRARY = re.compile(r"\.(a|so(\.\d+)*)$")
COMMON, METADATA = "common", "META.yml"
VENDORED = "kembench-crates"
"""The folder, at the top of a user's files, into which the client puts a crate's dependencies."""

_SIDE_FOLDER = re.compile(
    rf"(?:^|/)(?:(?:test|bench|example|doc|build|nistkat|kat)\w*|{VENDORED})/", re.I
)
_SUPERCOP_DEFINES = {
    "SUPERCOP": 1,
    "CRYPTO_ALIGN(n)": "__attribute__((aligned(n)))",
    **{f"{lead}CRYPTO_NAMESPACETOP": f"{lead}crypto_kem" for lead in ("", "_")},
    **{
        f"{lead}CRYPTO_{kind}NAMESPACE(name)": f"{lead}crypto_kem_##name"
        for lead in ("", "_")
        for kind in ("", "SHARED_")
    },
}
_THUMB = re.compile(r"\.syntax\s+unified|\.thumb\b|\.cpu\s+cortex-m")
_OTHER_CPU = re.compile(r"arm_neon\.h|\bv\d\d?\.(?:8[hH]|4[sS]|2[dD]|16[bB])\b")
_X86 = re.compile(r"(?:mm|x86)intrin\.h|%[xyz]mm\d")
_FLAG_NAMES = {"bmi1": "bmi", "pclmulqdq": "pclmul", "avx512_vbmi2": "avx512vbmi2"}
_FEATURES = {
    ("avx2", "bmi1", "bmi2", "popcnt"): re.compile(r"(?:[^ex]mm|x86)intrin\.h|%[yz]mm\d|_mm256_"),
    ("aes",): re.compile(r"_aesenc"),
    ("pclmulqdq",): re.compile(r"_clmul"),
    ("avx512f", "avx512bw", "avx512dq", "avx512vl"): re.compile(r"_mm512_|%zmm\d"),
    ("avx512vbmi",): re.compile(r"permutex2?var_epi8|multishift_epi64"),
    ("avx512_vbmi2",): re.compile(r"_(?:compress|compressstoreu|expand)_epi(?:8|16)"),
}


def is_aside(name: str, top: str = "") -> bool:
    """Say whether a file lies in a folder such as test/, below this one."""
    return bool(_SIDE_FOLDER.search(name.removeprefix(top)))


def x86_flags(features: Iterable[str]) -> list[str]:
    return [f"-m{_FLAG_NAMES.get(feature, feature)}" for feature in features]


X86_FLAGS = frozenset(x86_flags(name for names in _FEATURES for name in names))
"""Code for several processors may have these among its flags. The others' compilers go without."""


def needed_features(code: str) -> tuple[str, ...]:
    """Name the x86 features whose intrinsics or registers the code uses."""
    return tuple(name for names, sign in _FEATURES.items() if sign.search(code) for name in names)


def targets_of(code: str) -> tuple[str, ...]:
    """Tell from its assembly and intrinsics where the code can run."""
    if _THUMB.search(code):
        return targets_on("m4")
    if needed_features(code) or _X86.search(code):
        return targets_on("x86") + (targets_on("m4") if "__AVX2__" in code else ())
    if _OTHER_CPU.search(code) and "__aarch64__" not in code and "__ARM_NEON" not in code:
        return targets_on("aarch64") or ("aarch64",)
    return targets_on("x86") + targets_on("m4")


def implied_keys(
    keys: Mapping[str, Any], features: Iterable[str], prefix: str, supercop: bool, wide_random: bool
) -> dict[str, Any]:
    """Complete a variant's keys.

    The code uses these x86 `features`, and NIST's names after a `prefix`. It may expect SUPERCOP's
    macros, or declare randombytes with a 64-bit length.
    """
    defines = dict(_SUPERCOP_DEFINES) if supercop else {}
    defines |= {"randombytes": "kembench_randombytes_wide"} if wide_random else {}
    calls = [f"{prefix}crypto_kem_{verb}" for verb in ("keypair", "enc", "dec")]
    return {
        **keys,
        "flags": (*x86_flags(features), *["-fwrapv"] * supercop, *keys.get("flags", ())),
        "defines": defines | keys.get("defines", {}),
        "calls": keys.get("calls") or calls,
        "size_macros": keys.get("size_macros") or [prefix + name for name in SIZE_MACROS],
    }
