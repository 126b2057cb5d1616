"""Reads what a folder's Makefile, CMakeLists.txt or Cargo.toml says about building it."""

import posixpath
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping

from kembench_core.errors import InputError
from kembench_core.schemes.sources import is_within, parse_toml

CARGO_MANIFEST = "Cargo.toml"
CARGO_CONFIG = ".cargo/config.toml"
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_CMAKE_LISTS = "CMakeLists.txt"
BUILD_FILES = (CARGO_MANIFEST, *MAKEFILES, _CMAKE_LISTS)

_CARGO = "cargo rustc --lib --release --offline --crate-type staticlib"
# Only static libraries have this file. Test programs are left alone, as they may not build here.
_CMAKE = (
    "cmake -B kembench-build -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF "
    "-DBUILD_TESTING=OFF && find kembench-build -name cmake_clean_target.cmake "
    "| sed -E 's,.*/(.*)[.]dir/.*,\\1,' | xargs -r cmake --build kembench-build --target"
)
_ARCHIVING = re.compile(r"\$[({]AR[)}]|\bar[ \t]+-?[cqr]")
_SHARING = re.compile(r"\s-shared\b")
_RULE = re.compile(r"^([\w./+-]{1,200})[ \t]*:(?!=)((?:.*\\\n)*+.*+(?:\n\t.*+)*+)", re.MULTILINE)
_VARIABLE = re.compile(r"^(\w{1,40})[ \t]*[:?+]?=[ \t]*+(?:(\S{1,60})[ \t]*$)?", re.MULTILINE)
_USE = re.compile(r"\$[({](\w{1,40})[)}]")
_STATIC_TARGET = re.compile(
    r"add_library\s?\(\s{0,40}\S{1,200}\s{1,40}+(?!SHARED|MODULE|OBJECT|INTERFACE|ALIAS)", re.I
)
_OURS = re.compile(
    r"x86_64-unknown-linux-gnu|cfg\((?!.*(?:not\(|windows|macos)).*(?:x86_64|unix|linux|all\(\)).*"
)
_SETTING = re.compile(r"(?:-D ?|\b(?:PUBLIC|PRIVATE) )([A-Za-z_]\w{0,99})=(\d{1,9})\b")


def _text(files: Mapping[str, bytes], folder: str, name: str) -> str:
    content = files.get(posixpath.join(folder, name), b"")
    return content.decode("latin-1").replace("\r\n", "\n")


def has_build_file(files: Mapping[str, bytes], folder: str) -> bool:
    return any(posixpath.join(folder, name) in files for name in BUILD_FILES)


def includes(files: Mapping[str, bytes], folder: str, inner: str) -> bool:
    """Say whether a folder's CMake project adds that of a folder inside it."""
    name = re.escape(posixpath.relpath(inner, folder or "."))
    text = _text(files, folder, _CMAKE_LISTS)
    return bool(re.search(rf'add_subdirectory\s?\(\s{{0,40}}"?{name}["\s)]', text, re.I))


def _expanded(makefile: str) -> str:
    """Fill in the variables that are set once, to one word, since they may name the library."""
    settings = _VARIABLE.findall(makefile)
    counts = Counter(name for name, _ in settings)
    values = {name: value for name, value in settings if counts[name] == 1 and name != "AR"}
    for _ in range(3):
        makefile = _USE.sub(lambda use: values.get(use[1]) or use[0], makefile)[: 1 << 20]
    return makefile


def build_command(files: Mapping[str, bytes], folder: str) -> str | None:
    """Give the command that makes a library of this folder, if it has a way to."""
    command = None
    makefile = next(filter(None, (_text(files, folder, name) for name in MAKEFILES)), "")
    if "[package]" in _text(files, folder, CARGO_MANIFEST):
        command = _CARGO
    elif making := next((one for one in (_ARCHIVING, _SHARING) if one.search(makefile)), None):
        goals = [goal for goal, rule in _RULE.findall(_expanded(makefile)) if making.search(rule)]
        command = shlex.join(["make", "-k", *(g for g in goals[:20] if not g.startswith("-"))])
        if making is _SHARING and len(goals) != 1:  # as a rule, one for each parameter set
            return None
    elif _text(files, folder, _CMAKE_LISTS):
        lists = (n for n in files if n.endswith(_CMAKE_LISTS) and is_within(n, folder))
        command = _CMAKE if any(_STATIC_TARGET.search(_text(files, "", n)) for n in lists) else None
    return command and in_folder(folder, command)


def in_folder(folder: str, command: str) -> str:
    return f"cd {shlex.quote(f'./{folder}')} && {command}" if folder else command


def rustflags(config: bytes) -> list[str]:
    """Give the flags that a .cargo/config.toml has for x86-64 Linux. A target's win."""
    try:
        keys = parse_toml(config)
        targets = (table for name, table in keys.get("target", {}).items() if _OURS.fullmatch(name))
        lists = [table["rustflags"] for table in targets if "rustflags" in table]
        lists = lists or [keys.get("build", {}).get("rustflags", [])]
        return [str(f) for flags in lists for f in (flags.split() if type(flags) is str else flags)]
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{CARGO_CONFIG} cannot be read: {error}") from None


def macro_settings(files: Mapping[str, bytes], folder: str) -> dict[str, list[int]]:
    """Give the numbers to which the folder's build files set each macro."""
    texts = (_text(files, folder, name) for name in BUILD_FILES)
    found: dict[str, set[int]] = defaultdict(set)
    for macro, value in _SETTING.findall("\n".join(texts)):
        found[macro].add(int(value))
    return {macro: sorted(values) for macro, values in found.items()}
