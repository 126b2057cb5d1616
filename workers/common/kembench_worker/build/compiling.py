"""The second step of a build: turns the sources into objects and archives."""

import os
import shlex
import shutil
from pathlib import Path

from kembench_core.custom.conventions import CPP_SUFFIXES
from kembench_core.schemes.catalog import CRATES
from kembench_core.schemes.sources import matching_files
from kembench_worker.build import glue
from kembench_worker.build.crates import fetch_crates
from kembench_worker.build.projects import build_project
from kembench_worker.build.spec import SUPPLIED_HEADERS, BuildError, BuildSpec, preprocessing
from kembench_worker.build.workspace import cached_object

SHARED = "kembench-shared"
"""How the archives begin that do not make the code tuned."""


def compile_code(spec: BuildSpec, tree: Path) -> list[str]:
    """Give what to link, in the linker's order, as paths in `tree`."""
    variant = spec.variant
    if variant.cargo_project:
        crates = fetch_crates(tree / variant.cargo_project, spec.settings, spec.control)
        (tree / CRATES).symlink_to(crates)
    patterns = (*variant.sources, *(variant.kernel_sources if spec.kernels else ()))
    if files := matching_files(tree, patterns):
        command = shlex.join([*spec.compiler, *spec.options()])
        spec.control.log(f"Compiling {len(files)} files with: {command}")
    inputs = _compile_each(spec, tree, spec.options(), files, "kembench", spare=False)
    if variant.build:
        made = sorted(build_project(spec).glob("kembench-*.[ao]"))
        inputs += [Path(shutil.copy(file, tree)).name for file in made]
    elif glue.is_adapted(variant):
        glue.compile_adapter(spec, tree, tree / "adapter.o")
        inputs.append("adapter.o")
    if variant.library and variant.is_prebuilt:
        inputs += [f"./{n}" for n in matching_files(tree, [variant.library]) if n.endswith(".a")]
    for number, part in enumerate(spec.parts):
        name = f"{SHARED if part.shared else 'kembench-part'}-{number}"
        own = preprocessing(part.defines, (*part.include_dirs, SUPPLIED_HEADERS))
        options = own if part.include_dirs else spec.options()
        files = matching_files(tree, part.sources)
        inputs += compile_archive(spec, tree, options, files, name, part.spare)
    return inputs


def compile_archive(
    spec: BuildSpec, tree: Path, options: list[str], files: list[str], name: str, spare: bool
) -> list[str]:
    """Compile files that are linked only if they are used. Give their archive, if there is one."""
    if members := _compile_each(spec, tree, ["-fno-lto", "-w", *options], files, name, spare):
        spec.run_step([spec.tool("ar"), "rcD", f"{name}.a", *members], tree)
    return [f"{name}.a"] if members else []


def _compile_each(
    spec: BuildSpec, tree: Path, options: list[str], files: list[str], stem: str, spare: bool
) -> list[str]:
    """Compile the files on all cores, and give the names of their objects.

    If they are `spare`, those that do not compile are left out.
    """

    def compile_one(index: int) -> str | None:
        file, output = files[index], f"{stem}-{index}.o"
        command = spec.compile_command([], options, cpp=file.endswith(CPP_SUFFIXES))
        paths = ["-c", f"./{file}" if file.startswith(("-", "@")) else file, "-o", output]

        def run(more: list[str]) -> None:
            spec.control.progress(0, f"compiling {file}")
            spec.run_step(command + paths + more, tree, f"{file} does not compile", quietly=spare)

        try:
            if spec.implementation.trusted or spec.settings.share_objects:
                cached_object(spec, command, file, tree / output, run)
            else:  # a worker keeps strangers' builds apart
                run([])
        except BuildError:
            if not spare:
                raise
            return None
        return output

    with spec.control.threads(len(os.sched_getaffinity(0))) as pool:
        return list(filter(None, pool.map(compile_one, range(len(files)))))
