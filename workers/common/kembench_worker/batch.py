"""The loop over a batch's runs, which leaves a runner only what is particular to its platform."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Generic, TypeVar, cast

from kembench_core.errors import Unsupported
from kembench_core.jobs.plan import BatchRequest
from kembench_core.schemes.catalog import Implementation
from kembench_core.statistics import stats
from kembench_core.statistics.gate import needs_more_samples
from kembench_core.vocabulary.results import Comparison, RunResult, setup_differences
from kembench_worker.control import Cancelled, Control
from kembench_worker.readings import Readings
from kembench_worker.runner import Requirement, what_is_lacking
from kembench_worker.settings import RunnerSettings

R = TypeVar("R", bound=Readings)
_FIGURES = ("measurements", "samples", "profile", "modules", "probes")


class BatchRunner(ABC, Generic[R]):
    """A `Runner` that needs only `examine`. An error of any kind in one run ends that run alone."""

    EXAMINING_SHARE: ClassVar[float] = 1
    """The part of the progress bar that comes before `time_together`."""

    def __init__(self, settings: RunnerSettings) -> None:
        self._settings = settings

    @abstractmethod
    def examine(self, run: R, request: BatchRequest, control: Control) -> None:
        """Build and check one run, and add the figures that need no other run."""

    def begin(self, request: BatchRequest, workdir: Path, control: Control) -> list[R]:
        """Give an empty record for each run. A platform may keep state of its own in it."""
        return [cast(R, Readings(run)) for run in request.runs]

    def time_together(self, runs: list[R], request: BatchRequest, control: Control) -> None:
        """Add the figures for which the runs that have passed must take turns."""

    def interval(
        self, run: R, operation: str, baseline: R, against: str
    ) -> Mapping[str, object] | None:
        """Give a `Comparison`'s `low`, `high` and any other fields, or None to make none."""
        base_q1, _, base_q3 = stats.quartiles(baseline.samples[against])
        q1, _, q3 = stats.quartiles(run.samples[operation])
        return {"low": base_q1 / q3, "high": base_q3 / q1, "interval": "quartiles"}

    def sample_until_decided(
        self,
        runs: list[R],
        request: BatchRequest,
        control: Control,
        sampler: AbstractContextManager[Callable[[float], bool]],
    ) -> None:
        """Go on while a gate on these timed runs is undecided, for at most the gate's timeout.

        `sampler` is entered only then. Its function adds samples until at most a deadline, brings
        the figures up to date, and says whether it can be called again.
        """

        def is_undecided() -> bool:
            if request.fail_above is None or len(runs) < len(request.runs):
                return False
            batch = {run.request.position: run for run in runs}
            results = [self.result_of(run, batch, control) for run in runs]
            return needs_more_samples(results, request.fail_above)

        if self._settings.gate_timeout and is_undecided():
            control.log("The gate cannot decide yet, so sampling goes on.")
            control.progress(1, "Sampling further, since the gate cannot decide yet")
            with sampler as sample:
                deadline = time.monotonic() + self._settings.gate_timeout
                while sample(deadline) and time.monotonic() < deadline and is_undecided():
                    control.checkpoint()

    def requirements(self) -> list[Requirement]:
        return []

    def compilers(self) -> list[str]:
        return []

    def obstacle(self, implementation: Implementation) -> str | None:
        return self._lack

    @cached_property
    def _lack(self) -> str | None:
        return what_is_lacking(self)

    def run(self, request: BatchRequest, workdir: Path, control: Control) -> list[RunResult]:
        runs = self.begin(request, workdir, control)
        by_position = {run.request.position: run for run in runs}
        share = self.EXAMINING_SHARE / len(runs)
        for done, run in enumerate(runs):
            run.settings, at = self._settings, run.request.baseline_position
            run.baseline = None if at is None else by_position[at]
            control.progress(done * share, f"Building and checking {run.label}")
            control.working_on(run.request.position)
            with run.ending_on_error(control):
                if obstacle := self.obstacle(run.request.implementation):
                    raise Unsupported(obstacle)
                part = control.part(done * share, (done + 1) * share, f"{run.label}: ")
                self.examine(run, request, part)
                run.check_further({}, control)
            if (run.status != "passed" or run.failure) and not run.host_fault:
                control.verdict(run.result())

        control.working_on(None)
        passed = [run for run in runs if run.status == "passed"]
        try:
            self.time_together(passed, request, control.part(self.EXAMINING_SHARE, 1))
        except Cancelled:
            raise
        except Exception as error:  # it belongs to no run, so it ends all that were being timed
            for run in passed:
                with run.ending_on_error(control):
                    raise error

        return [self.result_of(run, by_position, control) for run in runs]

    def result_of(self, run: R, batch: Mapping[int, R], control: Control) -> RunResult:
        """Give a run's result, with its comparisons. `batch` has all runs by their position."""
        with run.ending_on_error(control):
            if run.status == "passed":
                figures = {name: getattr(run, name) for name in _FIGURES}
                return run.result(comparisons=list(self._comparisons(run, batch)), **figures)
        return run.result()

    def _comparisons(self, run: R, batch: Mapping[int, R]) -> Iterator[Comparison]:
        """First comes the baseline, and then each alternative kernel with the one that is used."""
        code, pairs = run.request.implementation, []
        if run.request.baseline_position is not None:
            baseline = batch[run.request.baseline_position]
            is_same_set = run.facts.is_same_set(baseline.facts)
            shared = run.samples if is_same_set else code.subject.operations
            pairs = [(operation, baseline, operation) for operation in shared]
        for name, kernel in code.kernels.items():
            if kernel.computes and kernel.computes != name:
                pairs.append((name, run, kernel.computes))
        for operation, baseline, against in pairs:
            theirs, ours = baseline.samples.get(against), run.samples.get(operation)
            is_sound = baseline.status == "passed" and not (run.failure or baseline.failure)
            if not (theirs and ours and is_sound):
                continue
            if interval := self.interval(run, operation, baseline, against):
                usual = {
                    "operation": operation,
                    "metric": run.time_metric,
                    "baseline": baseline.request.implementation.name,
                    "baseline_position": baseline.request.position,
                    "baseline_operation": against,
                    "speedup": stats.quartiles(theirs)[1] / stats.quartiles(ours)[1],
                    "confidence": None,
                    "setup_differences": setup_differences(run.setup, baseline.setup),
                }
                yield Comparison.model_validate({**usual, **interval})
