"""Resolves what only a compiler or this machine can tell, then builds through the cache."""

import json
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_core.vocabulary.manifest import MAX_KEY_BYTES, Sizes
from kembench_worker.build import elf, glue, projects
from kembench_worker.build.compiling import compile_code
from kembench_worker.build.inspecting import write_survey
from kembench_worker.build.installed import with_libraries
from kembench_worker.build.linking import link_object
from kembench_worker.build.spec import BuildError, BuildSpec
from kembench_worker.build.workspace import cached_step

KEM_OBJECT = "kem.o"

Runtime = Callable[[Path], list[str]]
"""Gives what a platform links after the code, which it may first put into the tree."""


def resolve(given: BuildSpec) -> BuildSpec:
    """Fill in the libraries, the sizes and the linker's names. A project's own build runs here."""
    variant = given.variant
    symbols = glue.ADAPTED if glue.is_adapted(variant) else variant.calls or ENTRY_POINTS
    is_open = not (variant.tuning and variant.permutations)
    spec = with_libraries(replace(given, symbols=symbols, is_surveyed=is_open))
    if variant.seed:
        spec = spec.noting(generator="the code's own, which each timed call seeds and draws from")
    if not variant.build:
        if variant.finds_its_sizes:
            spec = _probed(spec, cached_step(spec, partial(glue.compile_probe, spec)))
        return spec
    try:
        built = projects.build_project(spec)
    except projects.NoLibrary as error:
        if not (fallback := given.implementation.fallback):
            raise
        given.control.log(f"{error} So each file is compiled.")
        plain = given.learning(variant=fallback, fallback=None)
        return resolve(plain.noting(build=f"each file, since `{variant.build}` makes no KEM"))
    symbols, notes = json.loads((built / projects.FACTS).read_text())
    spec = _probed(spec, built) if variant.finds_its_sizes else spec
    return replace(spec, symbols=tuple(symbols)).noting(**notes)


def _probed(spec: BuildSpec, folder: Path) -> BuildSpec:
    found = elf.symbol_sizes(probe := folder / glue.PROBE)
    sizes = {name: found.get(f"kembench_{name}", 0) for name in Sizes.model_fields}
    if not all(0 < size <= MAX_KEY_BYTES for size in sizes.values()):
        raise BuildError(f"A size in api.h is 0, or over the limit of {MAX_KEY_BYTES >> 20} MiB.")
    calls = sorted(name for name in found if re.match(r"kembench_call\d_", name))
    text = elf.value_of(probe, "kembench_own_name") if "kembench_own_name" in found else b""
    own_name = re.sub(r'" *"|[^ -~]', "", text[:100].decode(errors="replace")).strip('"')
    parameters = spec.implementation.parameters.model_copy(update={"known_sizes": Sizes(**sizes)})
    spec = replace(spec, symbols=tuple(name.split("_", 2)[2] for name in calls))
    return spec.learning(parameters=parameters, own_name=own_name)


def build_object(spec: BuildSpec, runtime: Runtime | None = None, version: object = None) -> Path:
    """Give the object of the code alone, with no harness. `version` is that of the `runtime`."""

    def step(tree: Path, entry: Path) -> None:
        objects = compile_code(spec, tree) + (runtime(tree) if runtime else [])
        write_survey(spec, link_object(spec, tree, objects, entry / KEM_OBJECT))

    wanted = [spec.symbols, spec.kernels, spec.library, spec.is_surveyed]
    sizes = repr(spec.implementation.parameters.known_sizes)
    return cached_step(spec, step, wanted, sizes, version) / KEM_OBJECT


def build_program(
    spec: BuildSpec,
    link: Callable[[Path], None],
    inputs: object,
    build: Callable[[BuildSpec], Path] = build_object,
) -> Path:
    """Give a folder with the code's object, and with what `link` makes there of these `inputs`.

    A build that lacks a symbol is repeated with debugging data, so that the linker names the line.
    """

    def program_of(code: Path) -> Path:
        def fill(entry: Path) -> None:
            shutil.copytree(code.parent, entry, dirs_exist_ok=True)
            link(entry)

        return spec.cached(fill, code.parent.name, inputs)

    try:
        return program_of(build(spec))
    except BuildError as error:
        if "undefined reference" in str(error):
            program_of(build(spec.with_lines()))
        raise
