"""Reads the code at a path on this machine, with what it needs from the checkout around it."""

import posixpath
import tomllib
from collections.abc import Iterator
from pathlib import Path

from kembench_core.custom.archives import FilesOnDisk, read_path
from kembench_core.custom.frameworks.checkouts import GIVEN, Checkout, is_chosen
from kembench_core.custom.includes import included_names
from kembench_core.custom.layouts import COMMON
from kembench_core.custom.manifests import MANIFEST
from kembench_core.custom.uploads import MAX_IMPLEMENTATIONS
from kembench_core.errors import InputError
from kembench_core.schemes.sources import SourceTree

_DEEPEST_IN_A_CHECKOUT = 5
_LEVELS_TO_SHARED_FOLDERS = 3
_MOST_ANSWER_BYTES = 24 << 20
_CODE_SUFFIXES = (".c", ".h", ".s", ".S")


def read_code(path: Path, choice: str | None = None) -> SourceTree:
    """Read a folder, an archive or a manifest. Of a known checkout it reads only the `choice`."""
    try:
        if path.is_dir() and not (path / MANIFEST).is_file():
            folder = path.resolve()
            return _in_a_known_checkout(folder, choice) or _with_shared_folders(folder)
        return (
            _with_its_checkout(path) if path.is_dir() or path.suffix == ".toml" else read_path(path)
        )
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None


def _with_its_checkout(path: Path) -> SourceTree:
    """Lay a manifest, or its folder, over the folder that its key `checkout` names."""
    own = read_path(path) if path.is_dir() else SourceTree({MANIFEST: path.read_bytes()})
    below = read_path(code) if (code := checkout_of(path)) else SourceTree({})
    origins = {name: place for name, place in below.origins.items() if name not in own.files}
    return SourceTree({**below.files, **own.files}, {**origins, **own.origins})


def checkout_of(path: Path) -> Path | None:
    """Find the code that lies apart from a manifest. A lone manifest's is in its own folder."""
    manifest = path / MANIFEST if path.is_dir() else path
    if manifest.suffix != ".toml" or not manifest.is_file():
        return None
    try:
        checkout = tomllib.loads(manifest.read_text(encoding="utf-8-sig")).get("checkout")
    except (ValueError, RecursionError):
        checkout = None  # the manifest's reader says what is wrong
    if isinstance(checkout, str):
        return manifest.parent / Path(checkout).expanduser()
    return None if path.is_dir() else path.parent


def watched_paths(path: Path) -> list[Path]:
    return list(filter(None, (path, checkout_of(path))))


def _in_a_known_checkout(folder: Path, choice: str | None) -> SourceTree | None:
    # The outermost comes first, since pqm4 holds a PQClean.
    for root in reversed((folder, *folder.parents[:_DEEPEST_IN_A_CHECKOUT])):
        files, given = FilesOnDisk(root), "/".join(folder.relative_to(root).parts)
        if not (checkout := Checkout.recognise(files, given)):
            continue
        every = checkout.members()
        members = [member for member in every if is_chosen(choice, member.choice or ".")]
        if not 0 < len(members) <= MAX_IMPLEMENTATIONS:
            schemes = (posixpath.dirname(member.choice) or member.choice for member in every)
            names = ", ".join(dict.fromkeys(map(posixpath.basename, schemes)))
            fault = "holds several" if members else f"has no {choice!r}"
            raise InputError(f"{folder} {fault}. Add a colon and one of these: {names}.")
        needed = {name: files.read(name) for one in members for name in checkout.needs(one)}
        origins = {name: root / name for name in needed}
        # An empty file stands for each folder that cannot be built, so that it gets listed.
        needed |= {} if choice else {f"{name}/skipped": b"" for name in checkout.skipped()}
        return SourceTree(needed | {GIVEN: given.encode()}, origins)
    return None


def _with_shared_folders(folder: Path) -> SourceTree:
    """Add a common/ from above that has a header which the folder lacks, and the known answers."""
    tree = read_path(folder)
    names = set(map(posixpath.basename, tree.files))
    if MANIFEST in names:
        return tree
    code = (text for name, text in tree.files.items() if name.endswith(_CODE_SUFFIXES))
    lacking = set[str]().union(*(included_names(text.decode("latin-1")) for text in code)) - names
    lacks_answers = not any(name.lower().endswith(".rsp") for name in names)
    root, added = folder, dict[Path, bytes]()
    for parent in _parents_in_its_checkout(folder):
        files, found = FilesOnDisk(parent), []
        common = [] if parent / COMMON in folder.parents else files.matches(f"{COMMON}/**")
        if lacking.intersection(map(posixpath.basename, common)):
            found, lacking = common, set()
        if lacks_answers and (answers := _answers_for(folder, parent, files)):
            found, lacks_answers = found + answers, False
        root = parent if found else root
        added |= {parent / name: files.read(name) for name in found}
    if not added:
        return tree
    added |= {folder / name: content for name, content in tree.files.items()}
    rooted = {path.relative_to(root).as_posix(): content for path, content in added.items()}
    origins = {name: root / name for name in rooted if (root / name).exists()}
    return SourceTree(rooted | {GIVEN: folder.relative_to(root).as_posix().encode()}, origins)


def _parents_in_its_checkout(folder: Path) -> Iterator[Path]:
    for _ in range(_LEVELS_TO_SHARED_FOLDERS):
        if (folder / ".git").exists() or folder.parent in (Path.home(), Path(folder.anchor)):
            return
        yield (folder := folder.parent)


def _answers_for(folder: Path, parent: Path, files: FilesOnDisk) -> list[str]:
    """List the files of a KAT folder: those named after the code, or else all, if they fit."""
    every = files.matches("[Kk][Aa][Tt]*/**/*.[Rr][Ss][Pp]")
    chosen = [name for name in every if folder.name in name.split("/")] or every
    size = sum((parent / name).stat().st_size for name in chosen)
    return chosen if size <= _MOST_ANSWER_BYTES else []
