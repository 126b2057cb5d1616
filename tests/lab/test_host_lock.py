"""Timing has the host alone, and nobody waits for ever."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from kembench_m4.build import GCC
from kembench_worker.control import Cancelled, Control
from kembench_worker.host import hostlock
from kembench_worker.host.hostlock import host_share, quiet_host
from kembench_worker.sandbox.process import run_command
from kembench_worker.settings import RunnerSettings
from support.firmware import needs
from support.stack import wait_for

HOLDER = """
import sys, time, pathlib
from kembench_worker.control import Control
from kembench_worker.host import hostlock
hostlock.STALE_SECONDS = 1.5
control = Control(log=lambda line: print(line, flush=True), owner="job 7 of the worker a")
with hostlock.quiet_host(pathlib.Path(sys.argv[1]), control):
    print("timing", flush=True)
    while True:
        control.checkpoint()
        time.sleep(0.01)
"""


@pytest.fixture
def lock(tmp_path, monkeypatch):
    monkeypatch.setattr(hostlock, "LEAST_TURN_SECONDS", 0.1)
    return tmp_path / "lock"


@contextmanager
def timing_elsewhere(lock):
    with subprocess.Popen([sys.executable, "-c", HOLDER, lock], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"timing\n"
            yield process
        finally:
            process.kill()


def enter(lock, control):
    with host_share(lock, control):
        return True


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL])
def test_a_holder_keeps_the_lock_only_while_it_makes_progress(lock, fault, monkeypatch):
    monkeypatch.setattr(hostlock, "STALE_SECONDS", 1.5)
    reasons = []
    with ThreadPoolExecutor() as pool, timing_elsewhere(lock) as holder:
        waiting = pool.submit(enter, lock, Control(waiting=reasons.append))
        wait_for(lambda: reasons)
        with pytest.raises(TimeoutError):
            waiting.result(2)  # longer than a holder may stand still
        holder.send_signal(fault)
        assert waiting.result(60)
    assert reasons[0].endswith("job 7 of the worker a is timing")
    assert reasons[-1] is None


def test_a_holder_that_wakes_up_late_waits_for_its_successor(lock, monkeypatch):
    monkeypatch.setattr(hostlock, "STALE_SECONDS", 1.5)
    with timing_elsewhere(lock) as holder:
        holder.send_signal(signal.SIGSTOP)
        with quiet_host(lock, Control(owner="job 8")):
            holder.send_signal(signal.SIGCONT)
            assert holder.stdout.readline().endswith(b"job 8 is timing.\n")


def test_a_long_tool_stands_still_during_timing_and_loses_no_time(lock, tmp_path):
    control = Control()

    def long_run():
        with host_share(lock, control):
            script = "touch began; for i in 1 2 3 4 5 6 7 8; do sleep 0.1; done; echo done"
            return run_command(["sh", "-c", script], cwd=tmp_path, control=control, timeout=2.5)

    with ThreadPoolExecutor() as pool:
        running = pool.submit(long_run)
        wait_for((tmp_path / "began").exists)
        with quiet_host(lock, Control()):
            (group,) = control.activity.process_groups
            with pytest.raises(TimeoutError):
                running.result(2.6)  # longer than the tool may take
            # A shell that is in vfork() waits for its stopped child, and is not stopped itself.
            shell = psutil.Process(group)
            assert psutil.STATUS_STOPPED in [one.status() for one in (shell, *shell.children())]
        assert running.result() == "done"


def test_an_emulator_gives_way_in_the_middle_of_a_run(measure, tmp_path, monkeypatch):
    needs(GCC)
    monkeypatch.setattr(hostlock, "LEAST_TURN_SECONDS", 0)
    settings, lines = RunnerSettings(host_lock=tmp_path / "lock", call_timeout=2), []
    options = {"targets": ["m4-emu"], "settings": settings, "control": Control(lines.append)}

    def pauses_for_timing():
        with quiet_host(settings.host_lock, Control()):
            return any(line.startswith("Pausing") for line in lines)

    with ThreadPoolExecutor() as pool:
        running = pool.submit(measure, "ok", **options)
        wait_for(lambda: running.done() or pauses_for_timing())
        assert pauses_for_timing()
        assert running.result()[0].status == "passed"


def test_timings_never_overlap_anything(lock):
    inside, overlaps = [], []

    def work(exclusive):
        for _ in range(10):
            with hostlock.host_lock(lock, Control(), exclusive=exclusive):
                inside.append(exclusive)
                time.sleep(0.002)
                overlaps.append(len(inside) > 1 and any(inside))
                inside.remove(exclusive)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [True, True, False, False]))
    assert overlaps == [False] * 40
    assert not any(Path(f"{lock}.queue").iterdir())


def test_a_wait_can_be_cancelled(lock):
    stop = threading.Event()
    with quiet_host(lock, Control()), pytest.raises(Cancelled):
        enter(lock, Control(stop=stop, waiting=lambda reason: stop.set()))
