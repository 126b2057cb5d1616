"""Reads the code at a path on this machine, with what it needs from the checkout around it."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kembench_core.custom.archives import MAX_LOCAL_BYTES, read_archive, read_path, without_products
from kembench_core.custom.conventions import COMMON, METADATA, SOURCE_SUFFIXES
from kembench_core.custom.layouts import COLLECTION, included_names
from kembench_core.custom.manifests import MANIFEST, stated_keys
from kembench_core.custom.uploads import GIVEN, is_chosen
from kembench_core.errors import InputError
from kembench_core.schemes.sources import SourceTree

_LEVELS_TO_SHARED_FOLDERS = 3
_MOST_ANSWER_BYTES = 24 << 20
_CODE_SUFFIXES = (*SOURCE_SUFFIXES, ".h", ".hpp")


def read_code(path: Path, choice: str | None = None) -> SourceTree:
    """Read a folder, an archive or a manifest. Of a collection it reads only the `choice`."""
    if path.is_dir() and not (path / MANIFEST).is_file():
        return read_folder(path.resolve(), choice)[1]
    with _naming_the_file():
        if path.is_dir() or path.suffix == ".toml":
            return without_products(_with_its_checkout(path))
        with path.open("rb") as file:
            return read_archive(file.read(MAX_LOCAL_BYTES + 1), local=True)


@contextmanager
def _naming_the_file() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None


def _with_its_checkout(path: Path) -> SourceTree:
    """Lay a manifest, or its folder, over the folder that its key `checkout` names."""
    own = read_path(path) if path.is_dir() else SourceTree({MANIFEST: path.read_bytes()})
    if not (code := checkout_of(path)):
        return own
    only = stated_keys(own.files[MANIFEST]).only or [""]
    if missing := next((name for name in only if not (code / name).exists()), None):
        raise InputError(f"{MANIFEST} has {missing} in `only`, and {code} lacks it.")
    below = read_path(code, only)
    origins = {name: place for name, place in below.origins.items() if name not in own.files}
    return SourceTree({**below.files, **own.files}, {**origins, **own.origins})


def checkout_of(path: Path) -> Path | None:
    """Find the code that lies apart from a manifest. A lone manifest's is in its own folder."""
    manifest = path / MANIFEST if path.is_dir() else path
    if manifest.suffix != ".toml" or not manifest.is_file():
        return None
    if (keys := stated_keys(manifest.read_bytes())).checkout is not None:
        return manifest.parent / Path(keys.checkout).expanduser()
    return None if path.is_dir() or not keys.model_fields_set else path.parent


@_naming_the_file()
def read_folder(folder: Path, choice: str | None) -> tuple[Path, SourceTree, list[str]]:
    """Give the folder at which the paths start, the files, and the parts of it that hold them."""
    # Of a collection it reads only the chosen members, since the whole may be too large.
    apis = folder.rglob("api.h") if choice else ()
    members = (api.parent for api in apis if COLLECTION in api.parts)
    chosen = [one for one in members if is_chosen(choice, one.relative_to(folder).as_posix())]
    own = {place: read_path(place) for place in chosen or [folder]}
    shared = (path for place, tree in own.items() for path in _shared(place, tree, folder))
    places = sorted({*own, *shared})
    if places == [folder]:
        return folder, without_products(own[folder]), []
    described = (tree.origins.get(METADATA) for tree in own.values())
    places += [path for path in described if path and path.parent not in own]
    root = Path(os.path.commonpath([folder, *places]))
    only = list(dict.fromkeys(place.relative_to(root).as_posix() for place in places))
    tree, given = without_products(read_path(root, only)), "/".join(folder.relative_to(root).parts)
    return root, SourceTree({**tree.files, GIVEN: given.encode()}, tree.origins), only


def _shared(folder: Path, tree: SourceTree, given: Path) -> Iterator[Path]:
    """Find a common/ above that has a header which the folder lacks, and the known answers."""
    names = set(map(posixpath.basename, tree.files))
    if MANIFEST in names:
        return
    code = (text for name, text in tree.files.items() if name.endswith(_CODE_SUFFIXES))
    lacking = included_names(code) - names
    lacks_answers = not any(name.lower().endswith(".rsp") for name in names)
    for parent in _parents_in_its_checkout(folder, given):
        common = parent / COMMON
        if not folder.is_relative_to(common) and lacking & {p.name for p in common.rglob("*")}:
            lacking = set()
            yield common
        if lacks_answers and (answers := _answers_for(folder, parent, anywhere=parent == given)):
            lacks_answers = False
            yield from answers


def _parents_in_its_checkout(folder: Path, given: Path) -> Iterator[Path]:
    yield from (parent for parent in folder.parents if parent.is_relative_to(given))
    for _ in range(_LEVELS_TO_SHARED_FOLDERS):
        if (given / ".git").exists() or given.parent in (Path.home(), Path(given.anchor)):
            return
        yield (given := given.parent)


def _answers_for(folder: Path, parent: Path, *, anywhere: bool) -> list[Path]:
    """List the files of known answers: those named after the code, or else all, if they fit."""
    pattern = "**/*.[Rr][Ss][Pp]" if anywhere else "[Kk][Aa][Tt]*/**/*.[Rr][Ss][Pp]"
    every = [path for path in parent.glob(pattern) if path.is_file()]
    chosen = [path for path in every if folder.name in path.relative_to(parent).parts] or every
    return chosen if sum(path.stat().st_size for path in chosen) <= _MOST_ANSWER_BYTES else []
