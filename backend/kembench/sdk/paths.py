"""Turns the paths among a job's arguments into implementations that a job can name."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from kembench.schemas import UploadEntry
from kembench.sdk.display import note
from kembench.sdk.job import Code, job_spec
from kembench.sdk.revisions import is_revision, read_place, read_revision
from kembench.sdk.sharing import shareable
from kembench_core.custom.layouts import COLLECTION
from kembench_core.custom.projects import CARGO_MANIFEST
from kembench_core.custom.uploads import find_uploads, is_chosen
from kembench_core.errors import InputError
from kembench_core.functions.finding import SUFFIXES, find_code, is_source
from kembench_core.jobs.plan import JobSpec
from kembench_core.schemes.catalog import CUSTOM, Catalog, Implementation
from kembench_core.schemes.sources import SourceTree
from kembench_core.statistics.gate import DEFAULT_THRESHOLD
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
            path = Path(text[: at.start()])
            if at.start() and (path.is_dir() or is_source(path)):
                return Place(path, text[at.end() :], chosen)
    if argument.startswith(("/", ".", "~")) or argument.endswith(_ARCHIVES):
        raise InputError(f"There is no file or folder {argument}.")
    if rest.endswith(SUFFIXES) and not rest.startswith(f"{CUSTOM}/"):
        raise InputError(f"There is no file {rest}.")
    return None


def or_revision(code: Code) -> str:
    """Read a git revision alone as the current folder at that revision."""
    argument = os.fspath(code)
    is_taken = argument in Catalog.load().implementations or place_of(argument)
    return f".@{argument}" if not is_taken and is_revision(Path(), argument) else argument


def _label(path: Path) -> str:
    """Name the code in a folder. A folder such as `ref` has the scheme's name one level up."""
    if is_source(path):
        return path.name if path.is_absolute() else "-".join(p for p in path.parts if p != "..")
    path = path.resolve()
    is_variant = _VARIANT.fullmatch(path.name) or path.parent.parent.name == COLLECTION
    return f"{path.parent.name}-{path.name}" if is_variant else path.name


class Resolver:
    """`send` uploads a folder's files to a server. Without it they are kept for a job here.

    With `sharing`, the files are to leave this machine, so private ones are left out.
    """

    def __init__(
        self,
        send: Callable[[SourceTree, str], list[UploadEntry]] | None = None,
        *,
        sharing: bool = False,
        verbose: bool = False,
    ) -> None:
        self._find, self.sharing, self.verbose = send or self.keep, sharing, verbose
        self.uploads: dict[str, tuple[Implementation, SourceTree]] = {}

    @property
    def catalog(self) -> Catalog:
        return Catalog.load().including(self.uploads)

    def keep(self, tree: SourceTree, label: str) -> list[UploadEntry]:
        found = find_code(tree, label)
        self.uploads |= {one.reference: (one.implementation, one.sources) for one in found}
        return list(map(UploadEntry.of, found))

    def spec(
        self,
        implementations: Sequence[Code],
        base: Code | None = None,
        most: int = _MOST_FROM_ONE_PATH,
        **options: Any,
    ) -> JobSpec:
        """Make a job's request. A path stands for all in it that suits the targets, up to `most`.

        A `base` goes first, and makes the job a gate.
        """
        chosen = options.pop("baseline", None)
        if base and chosen:
            raise InputError("The base is the baseline too, so give only one of them.")
        if base and options.get("fail_above") is None:
            options["fail_above"] = DEFAULT_THRESHOLD
        targets = job_spec(["any"], **options).targets  # refuses before anything is sent
        is_whole = options.get("fail_above") is not None or options.get("project")
        read = cache(lambda argument: self._read(argument, targets, all if is_whole else any))

        def names(code: Code, limit: int) -> list[str]:
            entries, skipped = read(argument := os.fspath(code))
            if len(entries) > limit:
                choices = ", ".join(entry.choice for entry in entries)
                raise InputError(
                    f"{argument} holds several. Add a colon and one of these: {choices}."
                )
            self._tell([f"Skipped {line}" for line in skipped])
            skipped.clear()  # a path may be named twice
            return [entry.reference for entry in entries] or [argument]

        baseline = names(base or chosen, 1) if base or chosen else []
        every = [name for code in implementations for name in names(code, most)]
        every = baseline + every if base else every
        return job_spec(every, baseline=next(iter(baseline), None), **options)

    def _tell(self, lines: list[str]) -> None:
        if lines[1:] and not self.verbose:
            lines = [f"{lines[0]} Add -v for {len(lines) - 1:,} more."]
        for line in lines:
            note(line)

    def _read(
        self, argument: str, targets: list[str], suits: Callable[[Iterable[bool]], bool]
    ) -> tuple[list[UploadEntry], list[str]]:
        """Give a path's implementations that suit the targets, and why others are left out."""
        if not (place := place_of(argument)):
            return [], []
        path, revision, choice = place
        tree = (
            read_place(path, choice) if revision is None else read_revision(path, revision, choice)
        )
        label = " ".join(filter(None, (_label(path), revision)))[-200:] or "kem"
        if self.sharing:
            tree, left_out = shareable(tree, label)
            self._tell(
                [f"Left out {name}, because {why}." for name, why in sorted(left_out.items())]
            )
        entries = self._find(_with_crates(tree, label), label)
        chosen = [entry for entry in entries if is_source(path) or is_chosen(choice, entry.choice)]
        chosen = chosen or [
            entry.model_copy(update={"reference": f"{entry.reference}:{choice}"})
            for entry in entries
            if choice in entry.kernels
        ]
        if not chosen:
            choices = ", ".join(entry.choice for entry in entries)
            raise InputError(f"{path} has no {choice!r}. It has: {choices}.")
        suited = [
            one for one in chosen if suits(name in one.targets for name in targets)
        ] or chosen[:1]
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
