"""The interface of a platform's runner. Runners register as `kembench.runners` entry points."""

import errno
import os
import shutil
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Protocol, Self

from kembench_core.errors import unknown_name
from kembench_core.jobs.plan import BatchRequest, RunRequest
from kembench_core.jobs.work import PROTOCOL, Presence
from kembench_core.schemes.catalog import Catalog, Implementation
from kembench_core.vocabulary.results import FILES_READ, RunResult
from kembench_worker.build.workspace import UNKNOWN
from kembench_worker.control import Control
from kembench_worker.findings import Findings
from kembench_worker.host.cache import scratch_folder, using_cache
from kembench_worker.sandbox import REMEDY, sandbox_problem
from kembench_worker.sandbox.process import tool_version
from kembench_worker.settings import RunnerSettings

ATTEMPTS = 3

_GROUP = "kembench.runners"
_PAUSE_SECONDS = 0.5
_LEAST_FREE_BYTES = 32 << 20
_NO_ROOM = tuple(map(os.strerror, (errno.ENOSPC, errno.EDQUOT)))


@dataclass(frozen=True)
class Requirement:
    """Something that a target needs from this machine."""

    name: str
    found: str | None
    needed_for: str
    remedy: str
    essential: bool = False

    @classmethod
    def tool(cls, name: str, needed_for: str, remedy: str = "", essential: bool = False) -> Self:
        return cls(name, tool_version(name), needed_for, remedy or f"apt install {name}", essential)


class Runner(Protocol):
    def requirements(self) -> list[Requirement]: ...

    def compilers(self) -> list[str]:
        """Give the compilers that are installed here."""

    def obstacle(self, implementation: Implementation) -> str | None:
        """Say why this machine cannot run the implementation, with the remedy if there is one."""

    def run(self, request: BatchRequest, workdir: Path, control: Control) -> list[RunResult]:
        """Give one result for each run, in order. A fault of one run does not stop the others."""


def sandbox_requirement() -> Requirement:
    problem = sandbox_problem()
    return Requirement("Sandbox", None if problem else "bubblewrap", "your own code", REMEDY)


def installed_targets() -> list[str]:
    return sorted(entry_points(group=_GROUP).names)


def load_runner(target: str, settings: RunnerSettings) -> Runner:
    if target not in installed_targets():
        raise unknown_name("target", target, installed_targets())
    runner: Runner = entry_points(group=_GROUP)[target].load()(settings)
    return runner


def what_is_lacking(runner: Runner) -> str | None:
    """Say why the runner can run nothing at all on this machine, with the remedy."""
    lacking = (need for need in runner.requirements() if need.essential and not need.found)
    return next((f"{need.name} is needed: {need.remedy.rstrip('.')}." for need in lacking), None)


def describe_runner(runner: Runner, target: str, catalog: Catalog) -> Presence:
    suited = (i for i in catalog.implementations.values() if target in i.targets)
    unavailable = {i.name: reason for i in suited if (reason := runner.obstacle(i))}
    compilers = runner.compilers()
    return Presence(target=target, compilers=compilers, unavailable=unavailable, protocol=PROTOCOL)


def run_batch(
    runner: Runner, request: BatchRequest, settings: RunnerSettings, control: Control
) -> list[RunResult]:
    """Run a batch in a work folder. A fault of the host makes a run `unsupported`, never `failed`.

    After such a fault the whole batch is tried again, since its runs are timed together.
    """
    for attempt in range(1, ATTEMPTS):
        results = _attempt(runner, request, settings, control)
        if not any(result.host_fault for result in results):
            return results
        control.log("That was no fault of the code. Trying again.")
        control.stop.wait(attempt * _PAUSE_SECONDS)
        control.checkpoint()
    results = _attempt(runner, request, settings, control)
    for result in results:
        if result.host_fault:
            summary, line_end, output = (result.error or "").partition("\n")
            verdict = f"The worker could not run it, in {ATTEMPTS} attempts."
            result.error = f"{summary} {verdict}{line_end}{output}"
    return results


def _attempt(
    runner: Runner, request: BatchRequest, settings: RunnerSettings, control: Control
) -> list[RunResult]:
    cache = settings.cache_dir
    if _is_full(cache):
        return list(map(_without_room, request.runs))
    first = Findings(request.runs[0])
    with (
        first.ending_on_error(replace(control, log=lambda line: None)),
        using_cache(cache, settings.cache_mib << 20),
        scratch_folder(cache / "work") as folder,  # not in /tmp, which may forbid running programs
    ):
        results = runner.run(request, folder, control := replace(control, opened={}))
        for run, result in zip(request.runs, results, strict=True):
            _list_opened(run, result, control)
        return _unless_full(request, results, cache)
    if len(request.runs) == 1:
        return _unless_full(request, [first.result()], cache)
    control.log(f"The batch ended early, so each run goes alone. {first.error}")
    alone = (run.model_copy(update={"baseline_position": None}) for run in request.runs)
    results = [_attempt(runner, replace(request, runs=[r]), settings, control)[0] for r in alone]
    for result in results:
        result.facts.alone = True
    return results


def _list_opened(run: RunRequest, result: RunResult, control: Control) -> None:
    """Tell a later bundle which files to hold. A failed build may not have come to all of them."""
    opened = control.opened.get((run.implementation.name, run.source_digest))
    if opened and result.checks and UNKNOWN not in opened and not run.quick:
        listing = Findings(run, artifacts=result.artifacts, files=result.files)
        text = "".join(f"{name}\n" for name in sorted(opened))
        listing.keep(FILES_READ, "The files that the build read", text.encode(), control)


def _unless_full(request: BatchRequest, results: list[RunResult], cache: Path) -> list[RunResult]:
    return [
        _without_room(run, result.error)
        if (result.status == "failed" or result.host_fault) and _is_full(cache, result.error)
        else result
        for run, result in zip(request.runs, results, strict=True)
    ]


def _is_full(folder: Path, error: str | None = None) -> bool:
    """A tool may say so, and then remove its files. Or it may have had no room to say it."""
    said_so = any(symptom in (error or "") for symptom in _NO_ROOM)
    return said_so or (folder.exists() and shutil.disk_usage(folder).free < _LEAST_FREE_BYTES)


def _without_room(run: RunRequest, cause: str | None = None) -> RunResult:
    reason = "The work disk is full. Free some space, or run `kembench clean` on that machine."
    return run.result("unsupported", error=f"{reason}\n{cause or ''}".strip())
