"""Reads a user's folder or archive into a source tree, within limits and with links resolved.

An archive is never unpacked onto a disk, so none of its paths or links can reach one.
"""

import io
import lzma
import posixpath
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import tomli_w

from kembench_core.custom.conventions import LIBRARY, METADATA, SOURCE_SUFFIXES
from kembench_core.custom.layouts import is_program
from kembench_core.custom.manifests import MANIFEST, stated_keys
from kembench_core.custom.projects import CARGO_CONFIG, rustflags
from kembench_core.errors import InputError
from kembench_core.schemes.sources import FileIndex, SourceTree, upwards

MAX_ARCHIVE_BYTES, MAX_TREE_BYTES, MAX_ENTRIES = 32 << 20, 96 << 20, 10_000
"""These limit an upload."""
MAX_LOCAL_BYTES, MAX_LOCAL_ENTRIES = 1 << 30, 50_000
"""These are what a sandbox can hold."""
MAX_PATH_LENGTH = 240

_LINK_HOPS = 16
_NOT_SOURCE = (".o", ".d", ".elf", ".exe", ".pyc", ".pdf", ".req", ".zip", ".gz")
_HIDDEN_SOURCES = (".cmake", ".cargo-checksum.json")
_BUILD_FOLDER_MARKS = ("CACHEDIR.TAG", "CMakeCache.txt")
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, ValueError),
)

_Entry = tuple[str, int, str | None, Callable[[], IO[bytes] | None]]
"""A member's name and size, any link from its folder, and what opens it."""


class _Budget:
    def __init__(self, local: bool) -> None:
        self._bytes = self._entries = 0
        self._most_bytes = MAX_LOCAL_BYTES if local else MAX_TREE_BYTES
        self._most_entries = MAX_LOCAL_ENTRIES if local else MAX_ENTRIES

    def spend(self, size: int) -> None:
        self._bytes += size
        self._entries += 1
        if self._bytes > self._most_bytes or self._entries > self._most_entries:
            raise InputError(
                f"The code is over the limit of {self._most_bytes >> 20:,} MiB unpacked, or of "
                f"{self._most_entries:,} files. Give only the folder of one implementation."
            )


def _is_wanted(name: str) -> bool:
    """Hidden files, such as .git and .env, never travel, but for the few that builds need.

    Nor do strays that no build can name, such as Windows's `kem.c:Zone.Identifier`.
    """
    parts = PurePosixPath(name.removesuffix(CARGO_CONFIG)).parts
    hidden = any(p.startswith((".", "__MACOSX")) for p in parts if p.lower() not in _HIDDEN_SOURCES)
    is_stray = len(name) > MAX_PATH_LENGTH or not name.isprintable() or ":" in name
    return not (hidden or is_stray or name.lower().endswith(_NOT_SOURCE))


def _plain_path(name: str) -> str:
    path = PurePosixPath(name.replace("\\", "/"))  # Windows writes zip files with either
    if path.is_absolute() or ".." in path.parts or re.match("[A-Za-z]:/", str(path)):
        raise InputError(f"The path {name[:MAX_PATH_LENGTH]!r} leaves the folder.")
    return path.as_posix()


def without_products(tree: SourceTree) -> SourceTree:
    """Leave out compiled libraries, unless they are all the code or a manifest names them.

    Of Cargo's settings, which may hold a token, only the compiler's flags stay.
    """
    files = dict(tree.files)
    for name in (name for name in files if name.endswith(CARGO_CONFIG)):
        files[name] = tomli_w.dumps({"build": {"rustflags": rustflags(files[name])}}).encode()
    products = set(filter(LIBRARY.search, files))
    sources = (text for name, text in files.items() if name.endswith((*SOURCE_SUFFIXES, ".rs")))
    if products and all(is_program(text.decode("latin-1")) for text in sources):
        products = set()
    index = FileIndex(products)
    for name in (name for name in files if products and name.endswith(MANIFEST)):
        folder = posixpath.dirname(name)
        for variant in stated_keys(files[name]).variants.values():
            if variant.library and variant.is_prebuilt:
                products -= index.matching([posixpath.join(folder, variant.library)])
    return SourceTree(files, tree.origins).only(files.keys() - products)


def read_path(top: Path, only: Iterable[str] = ("",)) -> SourceTree:
    """Read `only` these parts of a folder on the user's machine, where links may lead anywhere."""
    real, budget, files = top.resolve(), _Budget(local=True), dict[str, bytes]()

    def visit(path: Path, above: tuple[Path, ...]) -> None:
        path = path.parent / CARGO_CONFIG if path.name == ".cargo" else path
        if not _is_wanted(name := path.relative_to(top).as_posix()):
            return
        budget.spend(path.stat().st_size if path.is_file() else 0)
        if path.is_file():
            if not (content := path.read_bytes()).startswith(b"\x7fELF") or LIBRARY.search(name):
                files[_plain_path(name)] = content
        elif path.is_dir():
            is_built = any((path / mark).exists() for mark in _BUILD_FOLDER_MARKS)
            for child in () if is_built or path.resolve() in above else sorted(path.iterdir()):
                visit(child, (*above, path.resolve()))
        elif not path.exists() and path.suffix in (".c", ".h", ".s", ".S"):
            raise InputError(
                f"{path} is a link to {path.readlink()}, which is missing. "
                "Are the checkout's submodules there?"
            )

    for place in (top / _plain_path(name) for name in only):
        for path in sorted(top.iterdir()) if place == top else [place]:
            visit(path, (real,))
    origins = {name: real / name for name in files}
    if "api.h" in files and METADATA not in files and (beside := real.parent / METADATA).is_file():
        origins[METADATA], files[METADATA] = beside, beside.read_bytes()
    return SourceTree(files, origins)


def read_archive(data: bytes, *, local: bool = False) -> SourceTree:
    """Read a zip file or a tarball. A folder that holds all the rest is stripped."""
    if len(data) > (most := MAX_LOCAL_BYTES if local else MAX_ARCHIVE_BYTES):
        raise InputError(f"The archive is over the limit of {most >> 20:,} MiB.")
    files, links, budget = dict[str, bytes](), dict[str, str](), _Budget(local)
    entries = _zip_entries(data) if data.startswith(b"PK") else _tar_entries(data)
    try:
        for stated, size, link, opened in entries:
            budget.spend(size)
            name = _plain_path(stated)
            if link is not None:
                links[name] = posixpath.normpath(posixpath.join(posixpath.dirname(name), link))
                if links[name].split("/")[0] in ("", ".."):
                    raise InputError(
                        f"The link {name} leaves the folder. Give the folder itself, or pack the "
                        "files behind its links: tar -h, or zip without -y."
                    )
            elif not stated.endswith(("/", "\\")) and _is_wanted(name):
                files[name] = member.read(size) if (member := opened()) else b""
    except _DAMAGE as error:
        reason = str(error).partition("\n")[0].rstrip(":")
        raise InputError(f"This is not a readable zip file or tarball: {reason}.") from None
    _copy_links(files, links, budget)
    if clash := files.keys() & {folder for name in files for folder in upwards(name)[1:]}:
        raise InputError(f"{min(clash)} is both a file and a folder.")
    tops = {name.partition("/")[0] for name in files}
    if len(tops) == 1 and not tops & files.keys():
        files = {name.partition("/")[2]: content for name, content in files.items()}
    return without_products(SourceTree(files))


def _copy_links(files: dict[str, bytes], links: dict[str, str], budget: _Budget) -> None:
    """Replace links by copies. One to a folder is followed one level deep, which ends each loop."""
    folders: dict[str, list[str]] = {}
    for link in filter(_is_wanted, links):
        target = link
        for _ in range(_LINK_HOPS):
            target = links.get(target, target)
        if target in files:
            budget.spend(len(files[target]))
            files[link] = files[target]
        else:
            folders.setdefault(target, []).append(link)
    for name, content in list(files.items()):
        for parent in PurePosixPath(name).parents:
            for link in folders.get(str(parent), ()):
                budget.spend(len(content))
                files[_plain_path(f"{link}/{PurePosixPath(name).relative_to(parent)}")] = content


def _zip_entries(data: bytes) -> Iterator[_Entry]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    for info in archive.infolist():
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("Pack the zip file with Deflate.")  # others unpack with no bound
        is_link = stat.S_ISLNK(info.external_attr >> 16)
        link = archive.open(info).read(MAX_PATH_LENGTH).decode() if is_link else None
        yield info.filename, info.file_size, link, partial(archive.open, info)


class _BoundedTarInfo(tarfile.TarInfo):
    """tarfile reads a long name or an extended header whole, before its member can be judged."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        if self.size < 0 or self.issparse() or (not self.isreg() and self.size > 1 << 16):
            raise InputError("The tarball has a sparse file, or a header that is too long.")
        return super()._proc_member(archive)  # type: ignore[misc, no-any-return]


def _tar_entries(data: bytes) -> Iterator[_Entry]:
    with tarfile.open(fileobj=io.BytesIO(data), tarinfo=_BoundedTarInfo) as archive:
        for member in archive:
            if member.isdev():
                raise InputError(f"{member.name!r} is a device or a pipe, not a file.")
            link = member.linkname if member.issym() else None
            if member.islnk():  # its target is relative to the archive
                link = "../" * _plain_path(member.name).count("/") + _plain_path(member.linkname)
            name = member.name + "/" * member.isdir()
            yield name, member.size, link, partial(archive.extractfile, member)
