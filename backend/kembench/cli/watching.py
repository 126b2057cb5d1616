"""Repeats a quick look whenever a file of the user's code is saved."""

import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

import typer

from kembench.cli.options import BasicOptions
from kembench.cli.verdict import save_artifacts
from kembench.report.answer import answer, build_of
from kembench.sdk.display import note, print_tables, say
from kembench.sdk.git import read_at
from kembench.sdk.local import measure
from kembench.sdk.paths import Place, place_of, plan
from kembench_core.errors import InputError, KembenchError
from kembench_core.vocabulary.results import Run

_POLL_SECONDS = 0.1
_WAITING = "Waiting for a save; Ctrl-C ends."


def _stamps(paths: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    """Give the time and the size of each, or of what it links to."""
    found = {}
    for path in paths:
        with suppress(OSError):  # an editor is replacing it
            found[path] = ((status := path.stat()).st_mtime_ns, status.st_size)
    return found


def watched_paths(place: Place) -> set[Path]:
    """List every file that a build can read, and their folders, which show a new file."""
    files = read_at(*place).origins.values()
    return {*files, *(file.parent for file in files)}


def watch_code(
    code: list[str], given: BasicOptions, sandbox: bool, writes: bool = False
) -> NoReturn:
    if given.as_json or given.reports or writes:
        raise InputError("--watch only prints tables, so it writes no JSON, reports or bundle.")
    if not (places := [place for place in map(place_of, code) if place and not place.revision]):
        raise InputError(
            "--watch needs a folder. `kembench init --from NAME` copies built-in code."
        )
    with suppress(KeyboardInterrupt):
        _watch(code, places, given, sandbox)
    raise typer.Exit


def _watch(code: list[str], places: list[Place], given: BasicOptions, sandbox: bool) -> None:
    """Look until Ctrl-C, whatever goes wrong in one look."""
    planned = partial(plan, code, quick=True, **given.keywords)
    looked_at = planned().runs[:0]  # wrong usage ends it here
    passed: dict[object, Run] = {}
    paths = {place.path for place in places}
    while True:
        began = time.monotonic()
        with suppress(KembenchError):  # the look says what is wrong
            paths = paths.union(*map(watched_paths, places))
        seen = _stamps(paths)
        try:
            if (latest := planned()).runs != looked_at:
                looked_at = latest.runs
                save_artifacts(job := measure(latest, sandbox, given.verbose), given)
                print_tables(answer=answer(job.runs, earlier=list(passed.values())))
                passed |= {build_of(run): run for run in job.runs if run.status == "passed"}
                note(f"That took {time.monotonic() - began:.1f} s. {_WAITING}")
        except KembenchError as error:
            say(f"Error: {error}", "red")
            note(_WAITING)
        while _stamps(paths) == seen:
            time.sleep(_POLL_SECONDS)
        time.sleep(_POLL_SECONDS / 2)  # an editor may save in two steps
