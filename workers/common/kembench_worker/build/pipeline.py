"""Takes a resolved spec through compiling and linking, or finds the same build in the cache."""

import shutil
from collections.abc import Callable
from pathlib import Path

from kembench_worker.build.compiling import compile_code
from kembench_worker.build.inspecting import write_survey
from kembench_worker.build.linking import link_object
from kembench_worker.build.spec import BuildError, BuildSpec
from kembench_worker.build.workspace import cached_step

KEM_OBJECT = "kem.o"

Runtime = Callable[[Path], list[str]]
"""Gives what a platform links after the code, which it may first put into the tree."""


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
