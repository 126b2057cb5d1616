"""A set of source files, addressed by its content, and the paths and patterns that lead into it."""

import glob
import hashlib
import io
import posixpath
import re
import tomllib
import zipfile
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from kembench_core.errors import InputError

# tomllib takes quadratic time for such a key.
_DEEP_KEY = re.compile(r"^[^=\n.,#]*+(?:\.[^=\n.,#]*+){64}", re.MULTILINE)


def parse_toml(content: str | bytes) -> dict[str, Any]:
    """Read a user's file. Every fault of it is a `ValueError`."""
    if _DEEP_KEY.search(
        text := content if isinstance(content, str) else content.decode("utf-8-sig")
    ):
        raise ValueError("A key has over 64 parts.")
    try:
        return tomllib.loads(text)
    except RecursionError as error:
        raise ValueError(error) from None


def is_within(name: str, folder: str) -> bool:
    return not folder or name.startswith(f"{folder}/")


def upwards(path: str) -> list[str]:
    """List a path and the folders above it. The top is ""."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


class FileIndex:
    """Matches patterns as a shell does, in a time that grows with the folders they lead into."""

    def __init__(self, names: Iterable[str]) -> None:
        self.files = set(names)
        self._children: dict[str, set[str]] = defaultdict(set)
        for name in self.files:
            while name and name not in self._children[parent := posixpath.dirname(name)]:
                self._children[parent].add(name)
                name = parent

    def is_folder(self, path: str) -> bool:
        return path in self._children

    def matches(self, pattern: str) -> list[str]:
        """Give the files in order of name. `**` stands for any number of folders, or for none."""
        reached = {""}
        for part in pattern.split("/"):
            if part == "**":
                unvisited = list(reached)
                while unvisited:
                    further = self._children.get(unvisited.pop(), set()) - reached
                    reached |= further
                    unvisited += further
            elif glob.has_magic(part):
                children = (child for path in reached for child in self._children.get(path, ()))
                reached = {c for c in children if fnmatchcase(posixpath.basename(c), part)}
            else:
                named = (posixpath.join(path, part) for path in reached)
                reached = {path for path in named if path in self.files or self.is_folder(path)}
        return sorted(reached & self.files)

    def matching(self, patterns: Iterable[str]) -> set[str]:
        return {name for pattern in patterns for name in self.matches(pattern)}


def matching_files(folder: Path, patterns: Iterable[str]) -> list[str]:
    """Relative paths, each once, in the order of the patterns."""
    matches = (path for pattern in patterns for path in sorted(folder.glob(pattern)))
    return list(dict.fromkeys(str(path.relative_to(folder)) for path in matches))


@dataclass(frozen=True)
class SourceTree:
    files: Mapping[str, bytes]
    """In order of name, so that trees with one digest are built alike."""
    origins: Mapping[str, Path] = field(default_factory=dict, compare=False, repr=False)
    """Where each file was found, if on this machine. Links below the top are not resolved."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "files", dict(sorted(self.files.items())))
        for name in self.files:
            path = PurePosixPath(name)
            if path.is_absolute() or ".." in path.parts:
                raise InputError(f"The source path {name!r} leaves its folder.")

    @cached_property
    def digest(self) -> str:
        """SHA-256 of what `sha256sum` prints for the files, in order of name."""
        listing = "".join(
            f"{hashlib.sha256(content).hexdigest()}  {name}\n"
            for name, content in self.files.items()
        )
        return hashlib.sha256(listing.encode()).hexdigest()

    def only(self, names: Container[str]) -> "SourceTree":
        files = {name: content for name, content in self.files.items() if name in names}
        return SourceTree(files, {n: path for n, path in self.origins.items() if n in files})

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def to_zip(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in self.files.items():  # undated, so equal files give equal bytes
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()

    @classmethod
    def from_zip(cls, data: bytes) -> "SourceTree":
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return cls({name: archive.read(name) for name in archive.namelist()})
