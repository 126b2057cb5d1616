"""Builds a project's library with its own tool, and with the job's compiler and flags."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kembench_core.custom.interfaces import find_calls
from kembench_core.custom.layouts import SOURCE_SUFFIXES
from kembench_core.custom.projects import MAKEFILES, VENDORED
from kembench_core.errors import HostFault, KembenchError, Unsupported
from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_core.schemes.sources import matching_files
from kembench_worker.build import glue, rust, supplied
from kembench_worker.build.crates import CARGO_REMEDY
from kembench_worker.build.spec import (
    BuildError,
    BuildSpec,
    NoLibrary,
    Unit,
    of_language,
    read_units,
)
from kembench_worker.build.workspace import cached_step
from kembench_worker.sandbox.process import HOST_TROUBLE, CommandFailed, tool_version

_SHIMS = "kembench-tools"
_LOG = "kembench-calls"
_SEPARATOR = "\x1f"
_MOST_ARCHIVES = 64
_MOST_OBJECTS = 2000
_C_NAMES, _CPP_NAMES = ("cc", "gcc", "clang", "c99"), ("c++", "g++", "clang++")
_REMEDIES = {"make": "apt install make", "cmake": "apt install cmake", "cargo": CARGO_REMEDY}
_FIXED_COMPILER = re.compile(rb"^[ \t]*CC[ \t]*:?=[ \t]*+(?!(?:cc|gcc|clang)\s)", re.MULTILINE)
_TAKES_A_PATH = ("-isystem", "-iquote", "-include", "-I")
_SHAPES_THE_CODE = ("-D", "-U", "-m", "-f", "-std=")

# It notes each call, and adds the job's flags last, so that they win. A cross compiler has no
# "native" processor.
_SHIM = """#!/bin/sh
printf '%s\\037' "$PWD" "$0" "$@" >{log}/$$
for word; do
  shift
  case $word in {dropped}) ;; *) set -- "$@" "$word" ;; esac
done
exec {compiler} "$@" {flags}
"""
_CROSS_TOOLCHAIN = """set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
"""


@dataclass(frozen=True)
class Library:
    """A finished build in the cache."""

    folder: Path
    symbols: tuple[str, ...]
    flags: tuple[str, ...]
    """Those with which the project compiles the file of key generation."""

    @property
    def inputs(self) -> list[Path]:
        """What to link, in order."""
        return sorted(self.folder.glob("kembench-*.[ao]"))


def tool_versions(command: str) -> dict[str, str]:
    """Give the version of each known tool that a command names."""
    tools = {tool: tool_version(tool) for tool in _REMEDIES if re.search(rf"\b{tool}\b", command)}
    if missing := next((tool for tool, version in tools.items() if not version), None):
        raise Unsupported(f"{missing} is needed to build this code: {_REMEDIES[missing]}.")
    tools |= {"rustc": tool_version("rustc")} if "cargo" in tools else {}
    return {tool: version or "" for tool, version in tools.items()}


def build_library(spec: BuildSpec) -> Library:
    """Build, or find the same build in the cache."""
    entry = cached_step(spec, partial(_build, spec), tool_versions(spec.variant.build or ""))
    return Library(entry, *map(tuple, json.loads((entry / "facts.json").read_text())))


def _build(spec: BuildSpec, tree: Path, entry: Path) -> None:
    variant = spec.variant
    spec.control.log(f"Building with: {variant.build}")
    spec.control.progress(0, "running the project's build")
    environment = _prepare(spec, tree)
    try:
        script = f"exec >kembench.log 2>&1\n{variant.build}"
        spec.run_tool(["sh", "-ec", script], tree, environment)
    except CommandFailed as failure:
        raise _blamed(tree, failure) from None
    libraries = _libraries(spec, tree)
    units = read_units(spec, tree, libraries)
    symbols, first = _calls_among(units, spec)
    origin = next((name for name, unit in units.items() if first in unit.functions), "")
    options = _options_of(spec, tree, first, origin)
    if variant.finds_its_sizes:
        glue.compile_probe(spec, tree, entry / "probe.o", options)
    if glue.is_adapted(variant):
        glue.compile_adapter(spec, tree, entry / "kembench-adapter.o", options)
    libraries.sort(key=lambda name: not origin.startswith(f"./{name}:"))
    for number, name in enumerate(libraries):
        shutil.copy(tree / name, entry / f"kembench-library-{number:02}.a")
    flags = [word for word in options if word.startswith(_SHAPES_THE_CODE)]
    flags += rust.own_flags(spec.sources.files, variant.build or "")
    (entry / "facts.json").write_text(json.dumps([symbols, flags]))


def _libraries(spec: BuildSpec, tree: Path) -> list[str]:
    """Find the archives that the build has made, or else make them of its shared libraries."""
    for pattern in [spec.variant.library] if spec.variant.library else ["**/*.a", "**/*.so*"]:
        made = (name for name in matching_files(tree, [pattern]) if name not in spec.sources.files)
        names = sorted(made, key=lambda name: (len(name), name))[:_MOST_ARCHIVES]
        archives = (n if n.endswith(".a") else _static_twin(spec, tree, n) for n in names)
        if found := [name for name in archives if name and (tree / name).is_file()]:
            return found
    raise NoLibrary(f"The project's build made no library {spec.variant.library or '**/*.a'}.")


def _static_twin(spec: BuildSpec, tree: Path, shared: str) -> str | None:
    """Repeat the link of a shared library, but into an archive.

    The same code then lies in the timed program, where every check and figure reaches it.
    """
    for folder, (compiler, *words) in _calls(tree):
        output = words[words.index("-o") + 1] if "-o" in words[:-1] else ""
        if "-shared" in words and os.path.normpath(folder / output) == str(tree / shared):
            kept = [word for word in words if not word.startswith(("-shared", "-l", "-Wl,"))]
            kept[kept.index("-o") + 1] = whole = f"{tree / shared}.o"
            link = ["env", "-C", str(folder), compiler, "-r", "-nostdlib", "-Wl,--whole-archive"]
            for command in ([*link, "-Wl,--unique", *kept], ["ar", "rcD", f"{whole}.a", whole]):
                spec.run_step(command, tree, f"{shared} cannot be linked statically", quietly=True)
            return f"{shared}.o.a"
    return None


def _blamed(tree: Path, failure: CommandFailed) -> KembenchError:
    """Give the error of a failed build, with the log's first cause and then its end."""
    log = tree / "kembench.log"
    text = log.read_bytes()[-(1 << 20) :].decode(errors="replace") if log.is_file() else ""
    if trouble := HOST_TROUBLE.search(text):
        return HostFault(f"The host ended the project's build.\n{trouble[0][:300]}")
    first = re.search(r"^(?!.*-Werror ).*(?:\berror\b|Error|not found|\*\*\*).*", text, re.M)
    hint = rust.NOT_VENDORED * ("offline" in text and not (tree / VENDORED / "vendor").exists())
    cause = first[0][:300] if first else failure
    return BuildError(f"The project's own build failed.{hint}\n{cause}\n\n{text[-4000:]}".strip())


def _prepare(spec: BuildSpec, tree: Path) -> dict[str, str]:
    """Put the job's compiler under every usual name, and give the build's environment."""
    shims, prefix = tree / _SHIMS, spec.platform.tool_prefix
    for folder in (shims, tree / _LOG):
        folder.mkdir(exist_ok=True)
    compiler, *flags = spec.compile_command(include=False)
    flags += ["-Wno-error", "-idirafter", str(tree / supplied.HEADERS)]
    flags = [flag.replace("={tree}=", f"={tree}=") for flag in flags]
    cpp = compiler.replace("gcc", "g++").replace("clang", "clang++")
    scripts = {
        name: _SHIM.format(
            log=shlex.quote(str(tree / _LOG)),
            dropped="-m*=native" if prefix else "''",
            compiler=shlex.quote(shutil.which(real) or "false"),
            flags=shlex.join(of_language(flags, cpp=names is _CPP_NAMES)),
        )
        for real, names in ((compiler, _C_NAMES), (cpp, _CPP_NAMES))
        for name in (real, *names)
    }
    if prefix:
        scripts |= {tool: f'#!/bin/sh\nexec {prefix}{tool} "$@"\n' for tool in ("ar", "ranlib")}
    for name, script in scripts.items():
        (shims / name).write_text(script)
        (shims / name).chmod(0o755)
    for name, content in spec.sources.files.items():  # a source tree has no permissions
        if content.startswith(b"#!"):
            (tree / name).chmod(0o755)

    environment = {"HOME": str(tree), "CC": compiler, "CXX": cpp, "SOURCE_DATE_EPOCH": "0"}
    environment["CMAKE_BUILD_PARALLEL_LEVEL"] = str(len(os.sched_getaffinity(0)))
    makefiles = (text for n, text in spec.sources.files.items() if n.endswith((*MAKEFILES, ".mk")))
    if any(map(_FIXED_COMPILER.search, makefiles)):
        environment["MAKEFLAGS"] = f"CC={compiler}"
    if prefix:
        (shims / "cross.cmake").write_text(_CROSS_TOOLCHAIN)
        environment["CMAKE_TOOLCHAIN_FILE"] = str(shims / "cross.cmake")
    path = [shims, *rust.tool_folders(), *os.get_exec_path()]
    environment["PATH"] = os.pathsep.join(map(str, path))
    own = rust.own_flags(spec.sources.files, spec.variant.build or "")
    return environment | rust.environment(tree, own, spec.toolchain.flags.split())


def _calls_among(units: dict[str, Unit], spec: BuildSpec) -> tuple[Sequence[str], str]:
    """Give the symbols of the calls, and a function of the library's that generates keys.

    If macros have renamed the calls, the library must have only one KEM.
    """
    functions = {name for unit in units.values() for name in unit.functions}
    named = spec.variant.calls or [spec.variant.symbol_prefix + name for name in ENTRY_POINTS]
    if glue.is_adapted(spec.variant):
        return glue.ADAPTED, next((w for w in re.findall(r"\w+", named[0]) if w in functions), "")
    if set(named) <= functions:
        return named, named[0]
    if len(found := find_calls(sorted(functions))) == 1 and named[0].endswith(ENTRY_POINTS[0]):
        return found[0], found[0][0]
    others = f" It has {', '.join(calls[0] for calls in found[:8])}." if found else ""
    raise NoLibrary(f"The library does not define {', '.join(named)}.{others}")


def _calls(tree: Path) -> Iterator[tuple[Path, list[str]]]:
    """Give the folder and the command of each call of the compiler."""
    for file in sorted((tree / _LOG).glob("*")):
        folder, *words = file.read_text(errors="replace").split(_SEPARATOR)
        yield Path(folder), words[:-1] or [""]


def _compilations(tree: Path) -> Iterator[tuple[Path, list[str]]]:
    """Give the object and the options of each compilation, with absolute paths."""
    for folder, words in _calls(tree):
        if not any(word.endswith(SOURCE_SUFFIXES) for word in words):
            continue
        options, outputs, rest = [], [], iter(words)
        for word in rest:
            if word.startswith("-o"):
                outputs = [word[2:] or next(rest, "")]
            elif kind := next((kind for kind in _TAKES_A_PATH if word.startswith(kind)), None):
                options += [kind, str(Path(folder, word.removeprefix(kind) or next(rest, "")))]
            elif word.startswith(_SHAPES_THE_CODE):
                options.append(word + next(rest, "") if word in ("-D", "-U") else word)
            elif word.endswith(SOURCE_SUFFIXES) and "-o" not in words:
                outputs.append(f"{Path(word).stem}.o")
        yield from ((Path(folder, output), options) for output in outputs)


def _options_of(spec: BuildSpec, tree: Path, call: str, origin: str) -> list[str]:
    """Find the project's options for the file that defines a call. They may set the sizes."""
    member = origin.rpartition(":")[2]
    if member.endswith(rust.OBJECT_SUFFIX):
        return []
    compiled = list(_compilations(tree))
    if not compiled:
        raise BuildError("The build did not use the job's compiler. Let it call $(CC), cc or gcc.")
    # A shared library's member is all of it, and CMake first compiles its own tests.
    likely = [one for one in compiled if one[0].name == member] or compiled[::-1]
    units = read_units(spec, tree, [str(output) for output, _ in likely[:_MOST_OBJECTS]])
    defining = (one for one in likely if call in units.get(str(one[0]), Unit()).functions)
    options = next(defining, likely[0])[1]
    return [w for w in options if not (spec.platform.tool_prefix and w.endswith("=native"))]
