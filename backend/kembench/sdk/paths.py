"""Makes a job's request, in which each path has become the implementations that it holds."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from kembench.schemas import UploadEntry
from kembench.sdk.display import note
from kembench.sdk.git import is_revision, read_at
from kembench.sdk.job import Code
from kembench.sdk.sharing import shareable
from kembench_core.custom.layouts import COLLECTION
from kembench_core.custom.projects import CARGO_MANIFEST
from kembench_core.custom.uploads import find_uploads, is_chosen
from kembench_core.errors import InputError, input_errors
from kembench_core.functions.finding import SUFFIXES, find_code, is_source
from kembench_core.jobs.plan import JobSpec, Plan, plan_job
from kembench_core.schemes.catalog import CUSTOM, Catalog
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
    may_be_both = argument.count("/") == 1 and Path(argument).exists()
    if may_be_both and argument in Catalog.load().implementations:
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


def _label(place: Place) -> str:
    """Name the code in a folder. A folder such as `ref` has the scheme's name one level up."""
    if is_source(path := place.path):
        name = path.name if path.is_absolute() else "-".join(p for p in path.parts if p != "..")
    else:
        path = path.resolve()
        is_variant = _VARIANT.fullmatch(path.name) or path.parent.parent.name == COLLECTION
        name = f"{path.parent.name}-{path.name}" if is_variant else path.name
    return " ".join(filter(None, (name, place.revision)))[-200:] or "kem"


def plan(implementations: Sequence[Code], *, quick: bool = False, **options: Any) -> Plan:
    """Plan a job that runs here. The options are those of `job_spec`."""
    uploads = {}

    def keep(tree: SourceTree, label: str) -> list[UploadEntry]:
        found = find_code(tree, label)
        uploads.update({one.reference: (one.implementation, one.sources) for one in found})
        return list(map(UploadEntry.of, found))

    spec = job_spec(implementations, keep, **options)
    return plan_job(spec, Catalog.load().including(uploads), quick=quick)


@input_errors()
def job_spec(
    implementations: Sequence[Code],
    find: Callable[[SourceTree, str], list[UploadEntry]],
    *,
    base: Code | None = None,
    most: int = _MOST_FROM_ONE_PATH,
    sharing: bool = False,
    verbose: bool = False,
    **options: Any,
) -> JobSpec:
    """Make a job's request. A path stands for all in it that suits the targets, up to `most`.

    `find` gets the files of each path, without the private ones if they are for `sharing`.
    A `base` goes first, and makes the job a gate. None leaves an option out.
    """
    given = {name: value for name, value in options.items() if value is not None}
    given |= {n: [given[n]] for n in ("targets", "compilers", "flags") if type(given.get(n)) is str}
    if (baseline := given.pop("baseline", None)) and base:
        raise InputError("The base is the baseline too, so give only one of them.")
    if base:
        given.setdefault("fail_above", DEFAULT_THRESHOLD)
    wanted = JobSpec(implementations=["any"], **given)  # refuses before anything is sent

    def tell(lines: list[str]) -> None:
        if lines[1:] and not verbose:
            lines = [f"{lines[0]} Add -v for {len(lines) - 1:,} more."]
        for line in lines:
            note(line)

    @cache  # a path may be named twice
    def read(place: Place) -> list[UploadEntry]:
        tree, label = read_at(*place), _label(place)
        if sharing:
            tree, left_out = shareable(tree, label)
            tell([f"Left out {name}, because {why}." for name, why in sorted(left_out.items())])
        suited, skipped = _choose(find(_with_crates(tree, label), label), place, wanted)
        tell([f"Skipped {line}" for line in skipped])
        return suited

    def names(code: Code, limit: int) -> list[str]:
        if not (place := place_of(os.fspath(code))):
            return [os.fspath(code)]
        if len(entries := read(place)) > limit:
            choices = ", ".join(entry.choice for entry in entries)
            raise InputError(f"{code} holds several. Add a colon and one of these: {choices}.")
        return [entry.reference for entry in entries]

    if named := base or baseline:
        (given["baseline"],) = names(named, 1)
    every = [name for code in implementations for name in names(code, most)]
    return JobSpec(implementations=[given["baseline"], *every] if base else every, **given)


def _choose(
    entries: list[UploadEntry], place: Place, job: JobSpec
) -> tuple[list[UploadEntry], list[str]]:
    """Give those that the path names and that suit the targets, and why others are left out."""
    path, _, choice = place
    chosen = [entry for entry in entries if is_source(path) or is_chosen(choice, entry.choice)]
    chosen = chosen or [
        entry.model_copy(update={"reference": f"{entry.reference}:{choice}"})
        for entry in entries
        if choice in entry.kernels
    ]
    if not chosen:
        choices = ", ".join(entry.choice for entry in entries)
        raise InputError(f"{path} has no {choice!r}. It has: {choices}.")
    suits = all if job.fail_above is not None or job.project else any
    suited = [one for one in chosen if suits(t in one.targets for t in job.targets)] or chosen[:1]
    skipped = [line for entry in entries for line in entry.skipped if choice is None]
    others = (entry for entry in chosen if entry not in suited)
    skipped += [f"{one.choice}: it runs only on {', '.join(one.targets)}." for one in others]
    return suited, skipped


def _with_crates(tree: SourceTree, label: str) -> SourceTree:
    """Fetch the dependencies of code that Cargo builds, since the sandbox has no network."""
    if not any(name.endswith(CARGO_MANIFEST) for name in tree.files):
        return tree
    commands = (upload.implementation.variant.build for upload in find_uploads(tree, label))
    if not any("cargo" in (command or "") for command in commands):
        return tree
    return with_dependencies(tree, RunnerSettings(), Control(log=note))
