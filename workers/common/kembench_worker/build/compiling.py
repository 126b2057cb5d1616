"""The second step of a build: turns the sources into objects and archives."""

import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kembench_core.custom.layouts import CPP_SUFFIXES
from kembench_core.schemes.catalog import CRATES
from kembench_core.schemes.sources import matching_files
from kembench_core.vocabulary.manifest import Part
from kembench_worker.build import glue, supplied
from kembench_worker.build.crates import fetch_crates
from kembench_worker.build.object_cache import ObjectCache
from kembench_worker.build.projects import build_library
from kembench_worker.build.spec import DOES_NOT_LINK, BuildError, BuildSpec, for_language

SHARED = "kembench-shared"
"""How the archives begin that do not make the code tuned."""


def compile_code(spec: BuildSpec, tree: Path) -> list[str]:
    """Give what to link, in the linker's order, as paths in `tree`."""
    variant, command = spec.variant, spec.compile_command()
    if variant.cargo_project:
        crates = fetch_crates(tree / variant.cargo_project, spec.settings, spec.control)
        (tree / CRATES).symlink_to(crates)
    patterns = (*variant.sources, *(variant.kernel_sources if spec.kernels else ()))
    if files := matching_files(tree, patterns):
        spec.control.log(f"Compiling {len(files)} files with: {shlex.join(command)}")
    inputs = compile_each(spec, tree, command, files, "kembench")
    if variant.build:
        inputs += [Path(shutil.copy(file, tree)).name for file in build_library(spec).inputs]
    elif glue.is_adapted(variant):
        glue.compile_adapter(spec, tree, tree / "adapter.o")
        inputs.append("adapter.o")
    if variant.is_prebuilt:
        archives = (n for n in matching_files(tree, [variant.library or ""]) if n.endswith(".a"))
        inputs += [f"./{name}" for name in archives]
    for number, part in enumerate(spec.parts):
        name = f"{SHARED if part.shared else 'kembench-part'}-{number}"
        files = matching_files(tree, part.sources)
        inputs += compile_archive(spec, tree, _options(spec, part), files, name, part.spare)
    return inputs


def _options(spec: BuildSpec, part: Part) -> list[str]:
    """Give a part's macros and include folders. A part that has none gets the KEM's."""
    if not part.include_dirs:
        return spec.compile_command()[len(spec.compiler) :]
    defines = [f"-D{name}={value}" for name, value in part.defines.items()]
    return [*defines, *(f"-I{folder}" for folder in (*part.include_dirs, supplied.HEADERS))]


def compile_archive(
    spec: BuildSpec, tree: Path, options: list[str], files: list[str], name: str, spare: bool
) -> list[str]:
    """Compile files that are linked only if they are used. Give their archive, if there is one."""
    command = [*spec.compiler, "-fno-lto", "-w", *options]
    if not (members := compile_each(spec, tree, command, files, name, spare)):
        return []
    spec.run_step([spec.tool("ar"), "rcD", f"{name}.a", *members], tree, DOES_NOT_LINK)
    return [f"{name}.a"]


def compile_each(
    spec: BuildSpec,
    tree: Path,
    command: list[str],
    files: list[str],
    stem: str,
    spare: bool = False,
) -> list[str]:
    """Compile the files on all cores, and give the names of their objects.

    If they are `spare`, those that do not compile are left out.
    """
    host = [spec.host, spec.linkage.stamps]
    kept = ObjectCache(spec.settings.cache_dir / "objects", tree, spec.sources.files, host)
    # A worker keeps strangers' builds apart.
    may_share = spec.implementation.trusted or spec.settings.share_objects

    def compile_one(index: int) -> str | None:
        file, output = files[index], f"{stem}-{index}.o"
        name = f"./{file}" if file.startswith(("-", "@")) else file
        words = [*for_language(command, cpp=file.endswith(CPP_SUFFIXES)), "-c", name, "-o", output]

        def run(options: list[str]) -> None:
            spec.control.progress(0, f"compiling {file}")
            spec.run_step([*words, *options], tree, f"{file} does not compile", quietly=spare)

        try:
            kept.compile(command, file, output, run) if may_share else run([])
        except BuildError:
            if not spare:
                raise
            return None
        return output

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(filter(None, pool.map(compile_one, range(len(files)))))
