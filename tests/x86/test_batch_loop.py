"""The loop that all runners share, and a build with another step."""

import math
import subprocess

import pytest

from kembench_core.errors import HostFault, KembenchError
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_core.schemes.catalog import Catalog
from kembench_core.vocabulary.results import Check
from kembench_worker.batch import BatchRunner
from kembench_worker.control import Cancelled, Control
from kembench_worker.runner import run_batch
from kembench_worker.settings import RunnerSettings
from kembench_x86.timers import KemTimer

NAMES = ["toy/ok", "toy/slow", "toy/heap"]


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("kembench_worker.runner._PAUSE_SECONDS", 0)


class Counting(BatchRunner):
    """Raises `error` for the run at position `at`, after that run has got its figures."""

    error, at, times = None, None, math.inf

    def examine(self, run, request, control):
        run.accept([Check(name="kat", status="passed")], control)
        run.add_readings("keygen", "cycles", [100 * (run.request.position + 1)], "c", "simulated")
        if run.request.position == self.at and self.times:
            self.times -= 1
            raise self.error


def run_with(toy_root, **planted):
    plan, settings = (
        plan_job(JobSpec(implementations=NAMES), Catalog.load(toy_root)),
        RunnerSettings(),
    )
    runner = Counting(settings)
    vars(runner).update(planted)
    return run_batch(runner, plan.batch(plan.runs), settings, Control())


@pytest.mark.parametrize(
    "error",
    [ValueError("embedded null byte"), KeyError(1), MemoryError(), subprocess.SubprocessError()],
)
def test_an_error_of_any_kind_ends_one_run_alone(toy_root, error):
    first, broken, last = run_with(toy_root, error=error, at=1)
    assert (first.status, broken.status, last.status) == ("passed", "unsupported", "passed")
    assert (type(error).__name__ in broken.error, broken.measurements) == (True, [])
    assert [c.speedup for c in last.comparisons] == [pytest.approx(1 / 3)]


@pytest.mark.parametrize(
    ("error", "times", "status", "message"),
    [
        (HostFault("No threads."), 2, "passed", None),
        (
            HostFault("No threads."),
            3,
            "unsupported",
            "No threads. The worker could not run it, in 3 attempts.",
        ),
        (KembenchError("Wrong."), 1, "failed", "Wrong."),
    ],
)
def test_only_a_fault_of_the_host_is_tried_again(toy_root, error, times, status, message):
    _, run, _ = run_with(toy_root, error=error, at=1, times=times)
    assert (run.status, run.error) == (status, message)
    assert bool(run.comparisons) == (status == "passed")


def test_a_runner_that_lets_an_error_out_gets_each_run_alone(toy_root):
    def run(request, folder, control):
        if any(one.position == 1 for one in request.runs):
            raise ValueError("embedded null byte")
        return [one.result("failed", error="Its own verdict.") for one in request.runs]

    first, *_, last = results = run_with(toy_root, run=run)
    assert [result.status for result in results] == ["failed", "unsupported", "failed"]
    assert not first.shares_a_batch_with(last)


def test_nothing_is_compared_with_a_baseline_that_failed(toy_root):
    _, *others = run_with(toy_root, error=OSError("gone"), at=0)
    assert [(run.status, run.comparisons) for run in others] == [("passed", [])] * 2


def test_a_cancellation_is_no_error_of_a_run(toy_root):
    with pytest.raises(Cancelled):
        run_with(toy_root, error=Cancelled(), at=1)


def test_an_error_while_one_x86_run_is_timed_leaves_the_other(measure, monkeypatch):
    real = KemTimer.time_block

    def time_block(timer, *arguments):
        return real(timer, *arguments) if timer.run.request.position else 1 / 0

    monkeypatch.setattr(KemTimer, "time_block", time_block)
    broken, sound = measure("ok", "slow")
    assert (broken.status, "ZeroDivisionError" in broken.error) == ("unsupported", True)
    assert (sound.status, list(sound.samples)) == ("passed", ["keygen", "encaps", "decaps"])
