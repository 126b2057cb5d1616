"""Reads an impl.toml among a user's files, and finds the files that it names."""

import glob
import posixpath
import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from kembench_core.bundled import bundled
from kembench_core.custom.conventions import COMMON
from kembench_core.custom.projects import in_folder
from kembench_core.errors import InputError
from kembench_core.schemes.catalog import (
    CUSTOM,
    Catalog,
    Implementation,
    check_design_paths,
    read_family,
)
from kembench_core.schemes.sources import FileIndex, SourceTree, parse_toml
from kembench_core.vocabulary.manifest import MAX_KEY_BYTES, Manifest, Part, Variant

MANIFEST = "impl.toml"
MAX_OPTION_BYTES = 100_000
"""For a variant's flags and macros together. Linux takes 128 KiB in one argument."""
MAX_WILDCARDS = 200

_LEAVES = re.compile(r'^/|(^|/)\.\.(/|$)|["\x00-\x1f]')
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@cache
def _common_files() -> dict[str, bytes]:
    root = bundled("impls")
    paths = (p for p in (root / COMMON).rglob("*") if p.is_file() and "tools" not in p.parts[-3:])
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


@cache
def _known_targets() -> list[str]:
    return sorted({*Catalog.load().targets, *entry_points(group="kembench.runners").names})


def stated_keys(content: bytes) -> Manifest:
    """Look at a manifest early. A faulty one has no keys here, and `read_uploaded` says why."""
    try:
        return Manifest.model_validate(parse_toml(content))
    except ValueError:
        return Manifest()


def check_paths(implementation: Implementation) -> None:
    """Refuse a description that names a file outside its sources."""
    design, paths = implementation.design, [*implementation.answer_files]
    for variant in filter(None, (implementation.variant, implementation.fallback)):
        paths += [*variant.kernel_sources, *variant.headers, variant.library or ""]
        codes: list[Variant | Part] = [variant, *variant.parts]
        paths += [path for code in codes for path in (*code.sources, *code.include_dirs)]
    paths += (named := [*design.sources, *design.include_dirs] if design else [])
    if outside := next(filter(_LEAVES.search, paths), None):
        raise InputError(f"{implementation.name}: {outside!r} leaves its folder, or has a quote.")
    check_design_paths(implementation.name, (path.replace("*", "_") for path in named))


def _check_limits(found: Implementation) -> None:
    """Refuse options that no compiler can be given, and a target that is misspelt."""
    variant, sizes = found.variant, found.parameters.known_sizes
    if variant.cargo_project:
        raise ValueError("nothing is fetched for your own code.")
    if sizes and max(sizes.model_dump().values()) > MAX_KEY_BYTES:
        raise ValueError(f"a size is over {MAX_KEY_BYTES >> 20} MiB.")
    words = [*variant.flags, *(f"-D{name}={value}" for name, value in found.defines.items())]
    words.append((variant.build or "").replace("\n", " "))
    if len(" ".join(words).encode()) > MAX_OPTION_BYTES:
        raise ValueError(
            f"the flags and defines of {found.name} are over the limit of "
            f"{MAX_OPTION_BYTES:,} bytes. Put long values into a header."
        )
    if odd := next(filter(_CONTROL.search, words), None):
        raise ValueError(f"{odd[:80]!r} has a control character.")
    for target in [name[:64] for name in variant.targets if name not in _known_targets()][:100]:
        if meant := get_close_matches(target.lower(), _known_targets(), n=1, cutoff=0.65):
            raise ValueError(f"Unknown target {target!r}. Did you mean {meant[0]!r}?")


def read_uploaded(
    tree: SourceTree, manifest: str, check_count: Callable[[int], None]
) -> tuple[list[Implementation], SourceTree]:
    """Give a manifest's implementations, and the files with `common/` if they need that."""
    locator = _Locator(tree, folder := posixpath.dirname(manifest))

    def read(name: str) -> str | None:
        content = tree.files.get(posixpath.join(folder, name))
        return None if content is None else content.decode("utf-8-sig")

    check_count(len(family := read_family(manifest, CUSTOM, read)))
    try:
        return list(map(locator.located, family)), locator.tree
    except ValueError as error:
        raise InputError(f"{manifest}: {error}") from None


class _Locator:
    """A path starts at the manifest's folder, or as in `impls/` at the one above. There, `common/`
    is kembench's unless the user has one."""

    def __init__(self, tree: SourceTree, folder: str) -> None:
        self.tree, self._folder = tree, folder
        self._index, self._has_common = FileIndex(tree.files), COMMON in tree.files
        self._found: dict[str, list[str]] = {}
        self._wildcards = 0

    def located(self, found: Implementation) -> Implementation:
        """Let every path, and the build's command, start at the top of the tree."""
        _check_limits(found)
        variant, paths = found.variant, self._paths(found.variant)
        design = found.design and found.design.model_copy(update=paths)
        paths["kernel_sources"] = self._matches(variant.kernel_sources)
        paths["parts"] = tuple(part.model_copy(update=self._paths(part)) for part in variant.parts)
        paths["headers"] = tuple(self._header(name, variant) for name in variant.headers)
        if variant.build:
            paths["build"] = in_folder(self._folder, variant.build)
        if variant.library:
            paths["library"] = posixpath.join(glob.escape(self._folder), variant.library)
        own = {"variant": variant.model_copy(update=paths), "design": design, "trusted": False}
        check_paths(found := found.model_copy(update=own))
        if variant.is_prebuilt and not self._index.matches(paths["library"]):
            raise ValueError(f"no library matches {variant.library}.")
        return found

    def _header(self, name: str, variant: Variant) -> str:
        """One that is not there may come of the build, or lie in an include folder."""
        beside = posixpath.join(self._folder, name)
        return beside if variant.build or beside in self.tree.files else name

    def _paths(self, code: Variant | Part) -> dict[str, Any]:
        sources = self._matches(code.sources)
        return {"sources": sources, "include_dirs": tuple(map(self._folder_of, code.include_dirs))}

    def _readings(self, path: str) -> Iterator[str]:
        yield posixpath.normpath(posixpath.join(self._folder, path))
        yield posixpath.normpath(posixpath.join(posixpath.dirname(self._folder), path))
        first, _, rest = path.partition("/")
        if first == COMMON and not self._has_common:
            self.tree = SourceTree({**_common_files(), **self.tree.files})
            self._index, self._has_common = FileIndex(self.tree.files), True
        # Any other first part is the family's own name.
        yield posixpath.normpath(path if first == COMMON else posixpath.join(self._folder, rest))

    def _matches(self, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in (one for one in patterns if one not in self._found):
            self._wildcards += glob.has_magic(pattern)
            if self._wildcards > MAX_WILDCARDS:
                raise ValueError(f"over {MAX_WILDCARDS} paths have wildcards.")
            matches = (self._index.matches(path) for path in self._readings(pattern))
            self._found[pattern] = next(filter(None, matches), [])
            if not self._found[pattern]:
                raise ValueError(f"no source file matches {pattern}.")
        names = (name for pattern in dict.fromkeys(patterns) for name in self._found[pattern])
        return tuple(map(glob.escape, dict.fromkeys(names)))

    def _folder_of(self, include_dir: str) -> str:
        for path in self._readings(include_dir):
            if path == "." or self._index.is_folder(path):
                return path
        raise ValueError(f"there is no include folder {include_dir}.")
