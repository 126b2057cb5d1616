"""Turns the paths among a command's arguments into implementations that a job can name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kembench.cli.display import note
from kembench.cli.revisions import read_revision
from kembench.cli.sharing import shareable
from kembench.uploads.schemas import UploadEntry
from kembench_core.custom.layouts import COLLECTION
from kembench_core.custom.projects import CARGO_MANIFEST
from kembench_core.custom.surroundings import read_code
from kembench_core.custom.uploads import Upload, find_uploads, is_chosen
from kembench_core.errors import InputError
from kembench_core.jobs.plan import DEFAULT_TARGET
from kembench_core.schemes.catalog import Catalog
from kembench_core.schemes.sources import SourceTree
from kembench_worker.build.crates import with_dependencies
from kembench_worker.control import Control
from kembench_worker.settings import RunnerSettings

_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".xz", ".bz2")
_VARIANT = re.compile(r"ref|clean|opt|avx\d*|m4\w*|src")
_MOST_FROM_ONE_PATH = 16


class Place(NamedTuple):
    """What PATH@REVISION:CHOICE says. Only the path is needed."""

    path: Path
    revision: str | None = None
    choice: str | None = None


def place_of(argument: str) -> Place | None:
    """Read a path. A built-in name wins over a folder of that name: write ./ for the folder."""
    if Path(argument).exists() and argument in Catalog.load().implementations:
        return None
    rest, colon, choice = argument.rpartition(":")
    for text, chosen in ((argument, None), *([(rest, choice.strip("/"))] if colon else [])):
        if Path(text).exists():
            return Place(Path(text), None, chosen)
        for at in re.finditer("@", text) if ":" not in text.rpartition("@")[2] else ():
            if at.start() and Path(text[: at.start()]).is_dir():
                return Place(Path(text[: at.start()]), text[at.end() :], chosen)
    if argument.startswith(("/", ".", "~")) or argument.endswith(_ARCHIVES):
        raise InputError(f"There is no file or folder {argument}.")
    return None


def _label(path: Path) -> str:
    """Name the code in a folder. A folder such as `ref` has the scheme's name one level up."""
    path = path.resolve()
    is_variant = _VARIANT.fullmatch(path.name) or path.parent.parent.name == COLLECTION
    return f"{path.parent.name}-{path.name}" if is_variant else path.name


@dataclass
class Resolver:
    find: Callable[[SourceTree, str], list[UploadEntry]]
    targets: Sequence[str] | None
    sharing: bool = False
    """The files are to leave this machine."""
    verbose: bool = False
    _found: dict[str, list[UploadEntry]] = field(default_factory=dict)
    _skipped: dict[str, list[str]] = field(default_factory=dict)
    log: Callable[[str], None] = note

    def every(self, arguments: Sequence[str]) -> list[str]:
        """Resolve names and paths.

        A path stands for all the implementations in it that suit the targets.
        """
        return [
            name for argument in arguments for name in self._at_most(_MOST_FROM_ONE_PATH, argument)
        ]

    def one(self, argument: str) -> str:
        return self._at_most(1, argument)[0]

    def _at_most(self, count: int, argument: str) -> list[str]:
        names = self._names(argument)
        if len(names) > count:
            choices = ", ".join(entry.choice for entry in self._found[argument])
            raise InputError(f"{argument} holds several. Add a colon and one of these: {choices}.")
        self._tell([f"Skipped {line}" for line in self._skipped.pop(argument, ())])
        return names

    def _tell(self, lines: list[str]) -> None:
        if lines[1:] and not self.verbose:
            lines = [f"{lines[0]} Add -v for {len(lines) - 1:,} more."]
        for line in lines:
            self.log(line)

    def _names(self, argument: str) -> list[str]:
        if argument not in self._found:
            found = self._entries(*place) if (place := place_of(argument)) else ([], [])
            self._found[argument], self._skipped[argument] = found
        return [entry.reference for entry in self._found[argument]] or [argument]

    def _entries(
        self, path: Path, revision: str | None, choice: str | None
    ) -> tuple[list[UploadEntry], list[str]]:
        """Give the implementations that suit the targets, and why others are left out."""
        tree = (
            read_code(path, choice) if revision is None else read_revision(path, revision, choice)
        )
        label = " ".join(filter(None, (_label(path), revision)))[-200:] or "kem"
        if self.sharing:
            tree, left_out = shareable(tree, label)
            self._tell(
                [f"Left out {name}, because {why}." for name, why in sorted(left_out.items())]
            )
        entries = self.find(_with_crates(tree, label), label)
        chosen = [entry for entry in entries if is_chosen(choice, entry.choice)]
        if not chosen:
            choices = ", ".join(entry.choice for entry in entries)
            raise InputError(f"{path} has no {choice!r}. It has: {choices}.")
        targets = set(self.targets or [DEFAULT_TARGET])
        suited = [entry for entry in chosen if targets <= set(entry.targets)] or chosen[:1]
        skipped = [line for entry in entries for line in entry.skipped if choice is None]
        skipped += [
            f"{entry.choice}: it runs only on {', '.join(entry.targets)}."
            for entry in chosen
            if entry not in suited
        ]
        return suited, skipped


def _with_crates(tree: SourceTree, label: str) -> SourceTree:
    """Fetch the dependencies of code that Cargo builds, since the sandbox has no network."""
    if not any(name.endswith(CARGO_MANIFEST) for name in tree.files):
        return tree
    commands = (upload.implementation.variant.build for upload in find_uploads(tree, label))
    if not any("cargo" in (command or "") for command in commands):
        return tree
    return with_dependencies(tree, RunnerSettings(), Control(log=note))


class LocalCode:
    """Keeps what a `Resolver` finds, for a job that runs here."""

    def __init__(
        self, targets: Sequence[str] | None = None, sharing: bool = False, verbose: bool = False
    ) -> None:
        self._uploads: list[Upload] = []
        self.resolver = Resolver(self._find, targets, sharing, verbose)

    @property
    def catalog(self) -> Catalog:
        uploads = {u.reference: (u.implementation, u.sources) for u in self._uploads}
        return Catalog.load().including(uploads)

    def _find(self, tree: SourceTree, label: str) -> list[UploadEntry]:
        uploads = find_uploads(tree, label)
        self._uploads += uploads
        return list(map(UploadEntry.of, uploads))
