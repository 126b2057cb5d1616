"""How to measure a job, or one of its runs, again: as a request, and as shell commands."""

import shlex
from collections.abc import Sequence
from contextlib import suppress

from pydantic import Field
from sqlalchemy.orm import Session

from kembench.errors import Conflict, NotFound
from kembench.store.tables import JobRow, RunRow
from kembench.store.uploads import find_uploaded, get_sources
from kembench_core.custom.archives import read_archive
from kembench_core.custom.uploads import find_uploads
from kembench_core.errors import InputError
from kembench_core.jobs.plan import JobSpec, RunRequest
from kembench_core.jobs.work import API_PREFIX
from kembench_core.schemes.catalog import CUSTOM, Catalog
from kembench_core.vocabulary.results import Model
from kembench_core.vocabulary.targets import can

_OPTIONS = [name for name in JobSpec.model_fields if name in RunRequest.model_fields]
"""A job, each of its runs and the command have these under one name."""


class Recipe(Model):
    request: JobSpec = Field(description="For `POST /jobs`. It has the seed, and no project.")
    commands: list[str] = Field(description="They do the same on your machine.")
    changed: list[str] = Field(description="Built-in code whose sources have changed since.")


def reference_of(request: JobSpec, position: int, runs: Sequence[RunRow] = ()) -> str:
    """Give a request's name for the implementation of a run.

    A whole matrix has it innermost. One with gaps, which `runs` shows, has no namesakes.
    """
    names = request.implementations
    own = [one for one in names if runs and one.partition("@")[0] == runs[position].implementation]
    return own[0] if len(own) == 1 else names[position % len(names)]


def _narrowed(
    request: JobSpec, runs: dict[int, RunRequest], rows: Sequence[RunRow], position: int
) -> JobSpec:
    """Narrow a request to one run and the baseline that it had. AVX-512 can have changed that."""
    own = runs[position]
    used = (c["baseline_position"] for c in rows[position].comparisons)
    base = next((other for other in used if other != own.position), own.baseline_position)
    pair = [own] if base is None else [runs[base], own]
    names = [reference_of(request, run.position, rows) for run in pair]
    if len({run.toolchain for run in pair}) > 1:
        names = names[:1]
    options = {name: getattr(own, name) for name in _OPTIONS}
    return JobSpec(
        implementations=names,
        targets=[own.target],
        compilers=list(dict.fromkeys(run.toolchain.compiler for run in pair)),
        flags=list(dict.fromkeys(run.toolchain.flags for run in pair)),
        baseline=names[0] if len(names) > 1 else None,
        contract=request.contract,
        **options | ({} if can(own.target, "placements") else {"placements": 1}),
    )


def _fetch(path: str, file: str) -> str:
    header = '-H "Authorization: Bearer $KEMBENCH_TOKEN"'
    return f'curl -fsS {header} --create-dirs -o {file} "$KEMBENCH_URL{API_PREFIX}{path}"'


def _download(db: Session, reference: str) -> tuple[str, str]:
    """Give the command that fetches a user's code, and the argument that then names it."""
    stored, digest = find_uploaded(db, [reference])[reference]
    name, _, mark = reference.partition("@")
    file = f"{mark[:8]}/{name.removeprefix(f'{CUSTOM}/')}.zip"
    uploads = find_uploads(read_archive(get_sources(db, digest)), "")
    for upload in uploads:
        if upload.implementation.model_copy(update={"name": name}) == stored:
            choice = f":{upload.choice}" if uploads[1:] else ""
            return _fetch(f"/sources/{digest}", file), f"./{file}{choice}"
    raise InputError(f"The files of {reference} alone would be built in another way.")


def _commands(db: Session, job: JobRow, request: JobSpec) -> list[str]:
    own = [name for name in request.implementations if name.startswith(f"{CUSTOM}/")]
    downloads = None
    if not request.contract and not any(":" in name for name in own):  # single functions
        with suppress(InputError):
            downloads = {name: _download(db, name) for name in dict.fromkeys(own)}
    if downloads is None:  # a bundle has the description too
        file = f"job-{job.id}.zip"
        return [_fetch(f"/jobs/{job.id}/export?format=bundle", file), f"kembench reproduce {file}"]
    arguments = {name: argument for name, (_, argument) in downloads.items()}
    words = ["kembench", "run", *(arguments.get(name, name) for name in request.implementations)]
    words += [f"--target={target}" for target in request.targets]
    if all(can(target, "toolchain") for target in request.targets):
        words += [f"--compiler={compiler}" for compiler in request.compilers]
        words += [f"--flags={flags}" for flags in request.flags]
    if request.baseline:
        words.append(f"--baseline={arguments.get(request.baseline, request.baseline)}")
    for name in (*_OPTIONS, "seed"):
        option, value = f"--{name.replace('_', '-')}", getattr(request, name)
        if value != JobSpec.model_fields[name].default:
            words.append(option if value is True else f"{option}={value}")
    return [*(command for command, _ in downloads.values()), shlex.join(words)]


def recipe(db: Session, catalog: Catalog, job: JobRow, position: int | None) -> Recipe:
    if job.imported_from:
        raise Conflict(f"Job {job.id} was imported, so kembench cannot repeat it.")
    request = JobSpec.model_validate(job.request)
    sent = (RunRequest.model_validate(run) for batch in job.batches for run in batch.requests)
    runs = {run.position: run for run in sent}
    if position is not None:
        if position not in runs:
            raise NotFound(f"Job {job.id} has no run {position}.")
        request = _narrowed(request, runs, job.runs, position)
    unplaced = dict.fromkeys(("project", "branch", "commit"))
    request = request.model_copy(update={"seed": job.seed, **unplaced})
    digests = {run.implementation.name: run.source_digest for run in runs.values()}
    changed = [
        name
        for name in dict.fromkeys(request.implementations)
        if name in catalog.implementations
        and catalog.sources(catalog.implementations[name]).digest != digests.get(name)
    ]
    return Recipe(request=request, commands=_commands(db, job, request), changed=changed)
