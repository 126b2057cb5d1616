"""Hybrid processors and refused counters, on a made-up sysfs tree."""

import os

import pytest

from kembench_worker.settings import RunnerSettings
from kembench_x86 import host
from kembench_x86.runner import X86Runner

HYBRID = {
    "sys/devices/cpu_core/cpus": "0-3\n",
    "sys/devices/cpu_core/type": "4\n",
    "sys/devices/cpu_atom/cpus": "4-6,7\n",
    "sys/devices/cpu_atom/type": "10\n",
}
PARANOID = "proc/sys/kernel/perf_event_paranoid"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def make(files, cpus=None):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.setattr(host, "ROOT", tmp_path)
        monkeypatch.setattr(os, "geteuid", lambda: 1000)
        if cpus:
            monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(cpus))

    return make


def counter_row():
    return next(r for r in X86Runner(RunnerSettings()).requirements() if r.name == "Cycle counter")


def test_timing_takes_the_last_performance_core(machine):
    machine(HYBRID, range(8))
    assert (host.timing_cpu(None), host.timing_cpu(6)) == (3, 6)
    assert (host.hybrid_core(3).pmu_type, host.hybrid_core(7).pmu_type) == (4, 10)
    assert "cpu_core for CPU 3" in counter_row().found


def test_an_efficiency_core_is_not_calibrated_with_a_large_cores_latencies(machine):
    machine(HYBRID, [5, 6])
    assert (host.timing_cpu(None), host.core_width(6)) == (6, None)


@pytest.mark.parametrize(
    ("files", "remedy"),
    [
        (HYBRID | {PARANOID: "4\n"}, "is 4: sudo sysctl kernel.perf_event_paranoid=2"),
        ({PARANOID: "4\n"}, "The kernel offers none"),
    ],
)
def test_doctor_says_why_there_is_no_counter(machine, files, remedy):
    machine(files, range(8))
    assert (counter_row().found, remedy in counter_row().remedy) == (None, True)


def test_a_run_records_its_core_and_throughput_passes_on_both_kinds(machine, measure, monkeypatch):
    first, *others = sorted(os.sched_getaffinity(0))
    if len(host.physical_cores(first)) < 2:
        pytest.skip("this machine has one core")
    small = ",".join(map(str, others))
    machine(HYBRID | {"sys/devices/cpu_core/cpus": str(first), "sys/devices/cpu_atom/cpus": small})
    for name, value in (("throughput.RUN_SECONDS", 0.02), ("timing.LAUNCHES", 3)):
        monkeypatch.setattr(f"kembench_x86.{name}", value)
    (run,) = measure("ok", throughput=True)
    assert run.status == "passed", run.error
    assert run.setup["core_type"] == "performance (cpu_core)"
    assert int(run.setup["efficiency_cores"]) == int(run.setup["physical_cores"]) - 1


@pytest.mark.parametrize(
    ("processor", "width"),
    [
        (("GenuineIntel", 6, 106), 5),
        (("AuthenticAMD", 25, 1), 6),
        (("GenuineIntel", 6, 0xCC), 6),
        (("GenuineIntel", 6, 0xD7), 6),
        (("HygonGenuine", 0x18, 2), 4),
        (("GenuineIntel", 6, 0xAF), None),
        (("CentaurHauls", 6, 106), None),
    ],
)
def test_only_known_processors_have_a_width(processor, width):
    assert host.known_width(*processor) == width
