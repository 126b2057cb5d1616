"""The last step of a build: describes the code by what was linked."""

from pathlib import Path

from kembench_core.custom.needs import own_files
from kembench_core.schemes.catalog import ENTRY_POINTS, Implementation
from kembench_worker.build import machine_code, supplied
from kembench_worker.build.elf import symbol_sizes
from kembench_worker.build.linking import Linked
from kembench_worker.build.machine_code import Survey, survey_of
from kembench_worker.build.spec import BuildSpec


def survey(spec: BuildSpec, linked: Linked) -> Survey:
    """Read from the instructions what the manifest leaves open."""
    names = tuple(sorted(linked.functions))
    if spec.kernels or not spec.is_surveyed:
        return Survey(functions=names)
    functions = machine_code.read_functions(linked.path, linked.functions | {*ENTRY_POINTS})
    kinds = set[str]().union(*(function.kinds for function in functions.values()))
    tuned = machine_code.is_tuned(linked.units, kinds, own_files(spec.sources.files, spec.variant))
    return Survey(
        functions=names, tuned=tuned, permutations=machine_code.find_permutations(functions)
    )


def inspect(spec: BuildSpec, kem_object: Path) -> Implementation:
    """Give the implementation with the tuning and the hash functions that its object shows."""
    stated, found = spec.variant, survey_of(kem_object)
    variant = supplied.with_hashes(stated, symbol_sizes(kem_object), spec.platform)
    # Without the source, nothing tells intrinsics from what a compiler has vectorised.
    is_opaque = stated.is_prebuilt or spec.linkage.holds_the_kem
    tuning = "tuned" if found.tuned else None if is_opaque else "portable"
    is_found = not stated.permutations and bool(found.permutations.keys() - variant.permutations)
    permutations = found.permutations if is_found else variant.permutations
    update = {"tuning": stated.tuning or tuning, "permutations": permutations}
    return spec.implementation.model_copy(
        update={"variant": variant.model_copy(update=update), "found_permutations": is_found}
    )
