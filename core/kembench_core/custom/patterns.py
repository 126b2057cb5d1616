"""The paths of a user's files, and a manifest's patterns, which work as in a shell."""

import glob
import posixpath
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase


def is_within(name: str, folder: str) -> bool:
    return not folder or name.startswith(f"{folder}/")


def upwards(path: str) -> list[str]:
    """List a path and the folders above it. The top is ""."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


class FileIndex:
    """A pattern's time grows with the folders that it leads into, and not with all files."""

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
