"""Builds a project's library with its own tool, and with the job's compiler and flags."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from kembench_core.custom.conventions import SOURCE_SUFFIXES, VENDORED
from kembench_core.custom.interfaces import find_calls
from kembench_core.custom.projects import MAKEFILES
from kembench_core.errors import HostFault, KembenchError
from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_core.schemes.sources import matching_files
from kembench_worker.build import crates, glue
from kembench_worker.build.spec import SUPPLIED_HEADERS, BuildError, BuildSpec, in_tree, of_language
from kembench_worker.build.workspace import cached_step
from kembench_worker.sandbox import rust_sysroot
from kembench_worker.sandbox.process import HOST_TROUBLE, CommandFailed, tool_version

FACTS = "facts.json"
"""It has the symbols of the calls, and the setup's fields on the build."""

_LOG = "kembench-calls"
_MOST_ARCHIVES, _MOST_OBJECTS = 64, 2000
_FIXED_COMPILER = re.compile(rb"^[ \t]*CC[ \t]*:?=[ \t]*+(?!(?:cc|gcc|clang)\s)", re.MULTILINE)
_TAKES_A_PATH = ("-isystem", "-iquote", "-include", "-I")
_SHAPES_THE_CODE = ("-D", "-U", "-m", "-f", "-std=")
_OFFLINE = " The sandbox has no network. `kembench run` and `submit` send a crate's dependencies."

# It notes each call, and adds the job's flags last, so that they win. A cross compiler has no
# "native" processor.
_SHIM = """#!/bin/sh
for word; do
  shift
  case $word in {dropped}) ;; *) set -- "$@" "$word" ;; esac
done
printf '%s\\037' "$PWD" "$0" "$@" >{log}/$$
exec {compiler} "$@" {flags}
"""
_CROSS_CMAKE = "set(CMAKE_SYSTEM_NAME Generic)\nset(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)\n"


class NoLibrary(BuildError):
    """A project's build went well, but it does not make the KEM's library."""


def build_project(spec: BuildSpec) -> Path:
    """Give a folder with the `FACTS`, any probe, and what to link, as kembench-*.[ao]."""
    return cached_step(spec, partial(_build, spec), "project")


def _build(spec: BuildSpec, tree: Path, entry: Path) -> None:
    variant, command = spec.variant, spec.variant.build or ""
    spec.control.log(f"Building with: {command}")
    spec.control.progress(0, "running the project's build")
    rustflags = crates.own_flags(spec.sources.files, command)
    env = _prepare(spec, tree) | crates.environment(tree, rustflags, spec.toolchain.flags.split())
    try:
        spec.run_tool(["sh", "-ec", f"exec >kembench.log 2>&1\n{command}"], tree, env)
    except CommandFailed as failure:
        raise _blamed(tree, failure) from None
    libraries = _libraries(spec, tree)
    units = spec.read_units(tree, libraries).items()
    origins = {name: origin for origin, unit in reversed(units) for name in unit.functions}
    symbols, first = _calls_among(set(origins), spec)
    options = _options_of(spec, tree, first, origin := origins.get(first, ""))
    if variant.finds_its_sizes:
        glue.compile_probe(spec, tree, entry, options)
    if glue.is_adapted(variant):
        glue.compile_adapter(spec, tree, entry / "kembench-adapter.o", options)
    libraries.sort(key=lambda name: not origin.startswith(f"./{name}:"))
    for number, name in enumerate(libraries):
        shutil.copy(tree / name, entry / f"kembench-library-{number:02}.a")
    flags = [word for word in options if word.startswith(_SHAPES_THE_CODE)] + rustflags
    rustc = tool_version("rustc") if re.search(r"\bcargo\b", command) else None
    notes = {"build": command, "build_flags": " ".join(flags), "compiler": rustc or ""}
    (entry / FACTS).write_text(json.dumps([symbols, notes]))


def _prepare(spec: BuildSpec, tree: Path) -> dict[str, str]:
    """Put the job's compiler under every usual name, and give the build's environment."""
    shims, prefix, files = tree / "kembench-tools", spec.platform.tool_prefix, spec.sources.files
    for folder in (shims, tree / _LOG):
        folder.mkdir(exist_ok=True)
    cc, *flags = in_tree([*spec.compiler, *spec.options(include=False)], tree)
    flags += ["-Wno-error", "-idirafter", str(tree / SUPPLIED_HEADERS)]
    cxx = cc.replace("gcc", "g++").replace("clang", "clang++")
    scripts = {
        name: _SHIM.format(
            log=shlex.quote(str(tree / _LOG)),
            dropped="-m*=native" if prefix else "''",
            compiler=shlex.quote(shutil.which(cxx if "++" in name else cc) or "false"),
            flags=shlex.join(of_language(flags, cpp="++" in name)),
        )
        for name in (cc, "cc", "gcc", "clang", "c99", cxx, "c++", "g++", "clang++")
    }
    # The toolchain's own folder is on the path, because rustup's proxies need the user's home.
    rust = [root / "bin" for root in [rust_sysroot()] if root and root != Path("/usr")]
    env = {"HOME": str(tree), "CC": cc, "CXX": cxx, "SOURCE_DATE_EPOCH": "0"}
    env["PATH"] = os.pathsep.join(map(str, [shims, *rust, *os.get_exec_path()]))
    env["CMAKE_BUILD_PARALLEL_LEVEL"] = str(len(os.sched_getaffinity(0)))
    if any(_FIXED_COMPILER.search(files[n]) for n in files if n.endswith((*MAKEFILES, ".mk"))):
        env["MAKEFLAGS"] = f"CC={cc}"
    if prefix:
        scripts |= {tool: f'#!/bin/sh\nexec {prefix}{tool} "$@"\n' for tool in ("ar", "ranlib")}
        scripts["cross.cmake"] = _CROSS_CMAKE
        env["CMAKE_TOOLCHAIN_FILE"] = str(shims / "cross.cmake")
    for name, script in scripts.items():
        (shims / name).write_text(script)
    # A source tree has no permissions.
    for path in (*shims.iterdir(), *(tree / n for n in files if files[n].startswith(b"#!"))):
        path.chmod(0o755)
    return env


def _blamed(tree: Path, failure: CommandFailed) -> KembenchError:
    """Give the error of a failed build, with the log's first cause and then its end."""
    log = tree / "kembench.log"
    text = log.read_bytes()[-(1 << 20) :].decode(errors="replace") if log.is_file() else ""
    if trouble := HOST_TROUBLE.search(text):
        return HostFault(f"The host ended the project's build.\n{trouble[0][:300]}")
    first = re.search(r"^(?!.*-Werror ).*(?:\berror\b|Error|not found|\*\*\*).*", text, re.M)
    hint = _OFFLINE * ("offline" in text and not (tree / VENDORED / "vendor").exists())
    cause = first[0][:300] if first else failure
    return BuildError(f"The project's own build failed.{hint}\n{cause}\n\n{text[-4000:]}".strip())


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


def _calls_among(functions: set[str], spec: BuildSpec) -> tuple[Sequence[str], str]:
    """Give the symbols of the calls, and a function of the library's that generates keys.

    If macros have renamed the calls, the library must have only one KEM.
    """
    usual = tuple(spec.variant.symbol_prefix + name for name in ENTRY_POINTS)
    named = spec.variant.calls or usual
    found = find_calls(sorted(functions))
    if not set(named) <= functions and len(found) == 1 and named[0].endswith(ENTRY_POINTS[0]):
        named = found[0]
    first = next((word for word in re.findall(r"\w+", named[0]) if word in functions), "")
    if glue.is_adapted(spec.variant) and (first or not spec.implementation.fallback):
        return glue.ADAPTED, first
    if set(named) <= functions:
        return named, first
    others = f" It has {', '.join(calls[0] for calls in found[:8])}." if found else ""
    raise NoLibrary(f"The library does not define {', '.join(named)}.{others}")


def _calls(tree: Path) -> Iterator[tuple[Path, list[str]]]:
    """Give the folder and the command of each call of the compiler."""
    for file in sorted((tree / _LOG).glob("*")):
        folder, *words = file.read_text(errors="replace").split("\x1f")
        yield Path(folder), words[:-1] or [""]


def _compilations(tree: Path) -> Iterator[tuple[Path, list[str]]]:
    """Give the object and the options of each compilation, with absolute paths."""
    for folder, words in _calls(tree):
        outputs = [f"{Path(word).stem}.o" for word in words if word.endswith(SOURCE_SUFFIXES)]
        options, rest = [], iter(words if outputs else ())
        for word in rest:
            if word.startswith("-o"):
                outputs = [word[2:] or next(rest, "")]
            elif kind := next((kind for kind in _TAKES_A_PATH if word.startswith(kind)), None):
                options += [kind, str(Path(folder, word.removeprefix(kind) or next(rest, "")))]
            elif word.startswith(_SHAPES_THE_CODE):
                options.append(word + next(rest, "") if word in ("-D", "-U") else word)
        yield from ((Path(folder, output), options) for output in outputs)


def _options_of(spec: BuildSpec, tree: Path, call: str, origin: str) -> list[str]:
    """Find the project's options for the file that defines a call. They may set the sizes."""
    if (member := origin.rpartition(":")[2]).endswith(".rcgu.o"):  # rustc has made it
        return []
    if not (compiled := list(_compilations(tree))):
        raise BuildError("The build did not use the job's compiler. Let it call $(CC), cc or gcc.")
    # A shared library's member is all of it, and CMake first compiles its own tests.
    likely = [one for one in compiled if one[0].name == member] or compiled[::-1]
    units = spec.read_units(tree, [str(output) for output, _ in likely[:_MOST_OBJECTS]])
    defining = {origin for origin, unit in units.items() if call in unit.functions}
    return next((options for output, options in likely if str(output) in defining), likely[0][1])
