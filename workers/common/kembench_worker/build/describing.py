"""Finishes the description of a user's code, by a compiler or by the project's own build."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from kembench_worker.build.errors import NoLibrary
from kembench_worker.build.layout import with_interface, with_platform_options
from kembench_worker.build.projects import build_library, tool_versions

if TYPE_CHECKING:
    from kembench_worker.build.compiling import ObjectBuilder

B = TypeVar("B", bound="ObjectBuilder")


def described(given: B) -> B:
    if not (custom := given.implementation.custom):
        return given
    builder = given
    if custom.layout:
        implementation = with_platform_options(given.implementation, given.PLATFORM)
        builder = replace(given, implementation=implementation)
    if given.implementation.variant.build:
        return _by_its_own_build(given, builder)
    if not custom.layout:
        return given

    def fill(entry: Path) -> None:
        with builder.source_tree(entry) as tree:
            builder.compile_probe(tree, entry / "probe.o")

    return _with_probe(builder, builder.cached_for_variant(fill) / "probe.o")


def _by_its_own_build(given: B, builder: B) -> B:
    """Run the project's build. If a guessed one is not the KEM's, compile each file of `given`."""
    custom, variant = given.implementation.custom, given.implementation.variant
    assert custom and variant.build
    if custom.guessed_build:
        builder = edited(builder, {"sources": ()}, {})
    try:
        library = build_library(builder)
    except NoLibrary as error:
        if not (custom.guessed_build and variant.sources):
            raise
        given.control.log(f"{error} So each file is compiled.")
        notes = custom.notes | {"build": f"each file, since `{variant.build}` makes no KEM"}
        return described(edited(given, {"build": None}, {"notes": notes}))
    if custom.layout:
        builder = _with_probe(builder, library.probe)
    notes = custom.notes | {"build": variant.build, "build_flags": " ".join(library.flags)}
    notes |= {"compiler": rustc} if (rustc := tool_versions(variant.build).get("rustc")) else {}
    return edited(builder, {}, {"entry_points": library.calls, "notes": notes})


def _with_probe(builder: B, probe: Path) -> B:
    return replace(builder, implementation=with_interface(builder.implementation, probe))


def edited(builder: B, variant: Mapping[str, object], custom: Mapping[str, object]) -> B:
    """Give a builder whose implementation has these fields of its variant and its `custom`."""
    old = builder.implementation
    assert old.custom
    update = {
        "variant": old.variant.model_copy(update=variant),
        "custom": old.custom.model_copy(update=custom),
    }
    return replace(builder, implementation=old.model_copy(update=update))
