"""Builds a project's static library with its own tool, and with the job's compiler and flags."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kembench_core.custom.interfaces import Calls, find_calls
from kembench_core.custom.projects import MAKEFILES, VENDORED
from kembench_core.errors import HostFault, KembenchError, Unsupported
from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_core.schemes.sources import matching_files
from kembench_worker.build import rust, supplied
from kembench_worker.build.errors import BuildError, NoLibrary
from kembench_worker.build.objects import Unit
from kembench_worker.sandbox.process import HOST_TROUBLE, CommandFailed, tool_version

if TYPE_CHECKING:
    from kembench_worker.build.compiling import ObjectBuilder

_SHIMS = "kembench-tools"
_LOG = "kembench-calls"
_SEPARATOR = "\x1f"
_MOST_ARCHIVES = 64
_C_NAMES, _CPP_NAMES = ("cc", "gcc", "clang", "c99"), ("c++", "g++", "clang++")
_REMEDIES = {"make": "apt install make", "cmake": "apt install cmake", "cargo": rust.CARGO_REMEDY}
_FIXED_COMPILER = re.compile(rb"^[ \t]*CC[ \t]*:?=[ \t]*+(?!(?:cc|gcc|clang)\s)", re.MULTILINE)
_TAKES_A_PATH = ("-isystem", "-iquote", "-include", "-I")
_SHAPES_THE_CODE = ("-D", "-U", "-m", "-f", "-std=")

# It notes each call, and adds the job's flags last, so that they win. A cross compiler has no
# "native" processor.
_SHIM = """#!/bin/sh
printf '%s\\037' "$PWD" "$@" >{log}/$$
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

    @property
    def archives(self) -> list[Path]:
        """The first defines the calls."""
        return sorted(self.folder.glob("kembench-library-*.a"))

    @property
    def probe(self) -> Path:
        return self.folder / "probe.o"

    @property
    def calls(self) -> tuple[str, ...]:
        return tuple(json.loads((self.folder / "facts.json").read_text())["calls"])

    @property
    def flags(self) -> list[str]:
        """Those with which the project compiles the file of key generation."""
        return list(json.loads((self.folder / "facts.json").read_text())["flags"])


def tool_versions(command: str) -> dict[str, str]:
    """Give the version of each known tool that a command names."""
    tools = {tool: tool_version(tool) for tool in _REMEDIES if re.search(rf"\b{tool}\b", command)}
    if missing := next((tool for tool, version in tools.items() if not version), None):
        raise Unsupported(f"{missing} is needed to build this code: {_REMEDIES[missing]}.")
    tools |= {"rustc": tool_version("rustc")} if "cargo" in tools else {}
    return {tool: version or "" for tool, version in tools.items()}


def build_library(builder: "ObjectBuilder") -> Library:
    """Build, or find the same build in the cache."""
    variant = builder.implementation.variant
    assert variant.build

    def fill(entry: Path) -> None:
        with builder.source_tree(entry) as tree:
            _build(builder, tree, Library(entry))

    return Library(builder.cached_for_variant(fill, tool_versions(variant.build)))


def _build(builder: "ObjectBuilder", tree: Path, library: Library) -> None:
    variant = builder.implementation.variant
    assert variant.build
    builder.control.log(f"Building with: {variant.build}")
    builder.control.progress(0, "running the project's build")
    try:
        script = f"exec >kembench.log 2>&1\n{variant.build}"
        builder.run_tool(["sh", "-ec", script], tree, _prepare(builder, tree))
    except CommandFailed as failure:
        raise _blamed(tree, failure) from None
    names = [name for name in matching_files(tree, [variant.library]) if (tree / name).is_file()]
    archives = sorted(names, key=lambda name: (len(name), name))[:_MOST_ARCHIVES]
    if not archives:
        raise NoLibrary(f"The project's build made no library {variant.library}.")

    units = builder.units(tree, archives)
    calls = _calls_among(units, variant.calls or _usual_calls(variant.symbol_prefix))
    origin = next(name for name, unit in units.items() if calls[0] in unit.functions)
    archives.sort(key=lambda name: not origin.startswith(f"./{name}:"))
    options = _options_of(builder, tree, calls[0], origin)
    if variant.finds_its_sizes:
        builder.compile_probe(tree, library.probe, options)
    for number, name in enumerate(archives):
        shutil.copy(tree / name, library.folder / f"kembench-library-{number:02}.a")
    flags = [word for word in options if word.startswith(_SHAPES_THE_CODE)]
    (library.folder / "facts.json").write_text(json.dumps({"calls": calls, "flags": flags}))


def _usual_calls(prefix: str) -> Calls:
    keypair, enc, dec = (prefix + name for name in ENTRY_POINTS)
    return keypair, enc, dec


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


def _prepare(builder: "ObjectBuilder", tree: Path) -> dict[str, str]:
    """Put the job's compiler under every usual name, and give the build's environment."""
    shims, prefix = tree / _SHIMS, builder.PLATFORM.tool_prefix
    for folder in (shims, tree / _LOG):
        folder.mkdir(exist_ok=True)
    compiler, *flags = builder.compile_command(include=False)
    flags += ["-Wno-error", "-idirafter", str(tree / supplied.HEADERS)]
    flags = [flag.replace("={tree}=", f"={tree}=") for flag in flags]
    cpp = compiler.replace("gcc", "g++").replace("clang", "clang++")
    scripts = {
        name: _SHIM.format(
            log=shlex.quote(str(tree / _LOG)),
            dropped="-m*=native" if prefix else "''",
            compiler=shlex.quote(shutil.which(real) or "false"),
            flags=shlex.join(flags),
        )
        for real, names in ((compiler, _C_NAMES), (cpp, _CPP_NAMES))
        for name in (real, *names)
    }
    if prefix:
        scripts |= {tool: f'#!/bin/sh\nexec {prefix}{tool} "$@"\n' for tool in ("ar", "ranlib")}
    for name, script in scripts.items():
        (shims / name).write_text(script)
        (shims / name).chmod(0o755)
    for name, content in builder.sources.files.items():  # a source tree has no permissions
        if content.startswith(b"#!"):
            (tree / name).chmod(0o755)

    environment = {"HOME": str(tree), "CC": compiler, "CXX": cpp, "SOURCE_DATE_EPOCH": "0"}
    environment["CMAKE_BUILD_PARALLEL_LEVEL"] = str(len(os.sched_getaffinity(0)))
    makefiles = (
        text for n, text in builder.sources.files.items() if n.endswith((*MAKEFILES, ".mk"))
    )
    if any(map(_FIXED_COMPILER.search, makefiles)):
        environment["MAKEFLAGS"] = f"CC={compiler}"
    if prefix:
        (shims / "cross.cmake").write_text(_CROSS_TOOLCHAIN)
        environment["CMAKE_TOOLCHAIN_FILE"] = str(shims / "cross.cmake")
    path = [shims, *rust.tool_folders(), *os.get_exec_path()]
    environment["PATH"] = os.pathsep.join(map(str, path))
    return environment | rust.environment(tree, builder.toolchain.flags.split())


def _calls_among(units: dict[str, Unit], named: Calls) -> Calls:
    """Take the named calls. If macros have renamed them, the library must have only one KEM."""
    functions = sorted(name for unit in units.values() for name in unit.functions)
    if set(named) <= set(functions):
        return named
    if len(found := find_calls(functions)) == 1 and "crypto_kem_keypair" in named[0][-18:]:
        return found[0]
    others = f" It has {', '.join(calls[0] for calls in found[:8])}." if found else ""
    raise NoLibrary(f"The library does not define {', '.join(named)}.{others}")


def _compilations(tree: Path) -> Iterator[tuple[Path, list[str]]]:
    """Give the object and the options of each call of the compiler, with absolute paths."""
    for file in sorted((tree / _LOG).glob("*")):
        folder, *words = file.read_text(errors="replace").split(_SEPARATOR)
        options, outputs, rest = [], [], iter(words)
        for word in rest:
            if word.startswith("-o"):
                outputs = [word[2:] or next(rest, "")]
            elif kind := next((kind for kind in _TAKES_A_PATH if word.startswith(kind)), None):
                options += [kind, str(Path(folder, word.removeprefix(kind) or next(rest, "")))]
            elif word.startswith(_SHAPES_THE_CODE):
                options.append(word + next(rest, "") if word in ("-D", "-U") else word)
            elif word.endswith((".c", ".cpp", ".cc", ".s", ".S")) and "-o" not in words:
                outputs.append(f"{Path(word).stem}.o")
        yield from ((Path(folder, output), options) for output in outputs)


def _options_of(builder: "ObjectBuilder", tree: Path, call: str, origin: str) -> list[str]:
    """Find the project's options for the file that defines a call. They may set the sizes."""
    member = origin.rpartition(":")[2]
    if member.endswith(rust.OBJECT_SUFFIX):
        return []
    compiled = list(_compilations(tree))
    if not compiled:
        raise BuildError("The build did not use the job's compiler. Let it call $(CC), cc or gcc.")
    namesakes = [(output, options) for output, options in compiled if output.name == member]
    for output, options in namesakes[:_MOST_ARCHIVES] if len(namesakes) > 1 else ():
        units = builder.units(tree, [str(output)]) if output.is_file() else {}
        if any(call in unit.functions for unit in units.values()):
            return _for_this_platform(builder, options)
    return _for_this_platform(builder, (namesakes or compiled)[0][1])


def _for_this_platform(builder: "ObjectBuilder", options: list[str]) -> list[str]:
    is_cross = bool(builder.PLATFORM.tool_prefix)
    return [word for word in options if not (is_cross and word.endswith("=native"))]
