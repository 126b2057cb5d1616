"""Builds, checks and measures a batch of runs on this machine's CPU."""

import hashlib
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from kembench_core import stats
from kembench_core.catalog import Implementation
from kembench_core.checks import run_checks
from kembench_core.errors import KembenchError, Unsupported
from kembench_core.plan import BatchRequest, RunRequest
from kembench_core.results import (
    Check,
    Comparison,
    Measurement,
    Outcome,
    RunResult,
    setup_differences,
)
from kembench_worker.control import Control
from kembench_worker.crates import CARGO_REMEDY
from kembench_worker.hostlock import host_lock
from kembench_worker.runner import Requirement
from kembench_worker.settings import RunnerSettings
from kembench_x86 import host
from kembench_x86.build import Builder, harness_sources, missing_tool
from kembench_x86.footprint import footprint
from kembench_x86.launch import COUNTER_UNITS, Launcher
from kembench_x86.timing import Candidate, time_together

_PREPARING_SHARE = 0.6  # of the progress bar; timing has the rest


@dataclass
class _Entry:
    """What is known about one run so far."""

    request: RunRequest
    status: Outcome = "passed"
    error: str | None = None
    setup: dict[str, str] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    memory: list[Measurement] = field(default_factory=list)
    timing: Candidate | None = None

    @property
    def label(self) -> str:
        return f"{self.request.implementation.name} ({self.request.toolchain})"


class X86Runner:
    def __init__(self, settings: RunnerSettings) -> None:
        self._settings = settings

    def requirements(self) -> list[Requirement]:
        if not host.is_x86_linux():
            return [Requirement("x86-64 Linux", None, "everything", "Use such a machine.", True)]
        cpu = host.this_cpu()
        compilers = ", ".join(self.compilers()) or None
        avx2 = None if cpu.lacks(["avx2"]) else cpu.name
        version = host.tool_version
        return [
            Requirement("C compiler", compilers, "every build", "apt install gcc libc6-dev", True),
            Requirement(
                "binutils", version("objcopy"), "every build", "apt install binutils", True
            ),
            Requirement("gcc", version("gcc"), "--compiler gcc", "apt install gcc"),
            Requirement("clang", version("clang"), "--compiler clang", "apt install clang"),
            Requirement("cargo", version("cargo"), "upstream variants", CARGO_REMEDY),
            Requirement("AVX2", avx2, "avx2 and upstream variants", "Use a newer CPU."),
        ]

    def compilers(self) -> list[str]:
        return host.installed_compilers()

    def obstacle(self, implementation: Implementation) -> str | None:
        if not host.is_x86_linux():
            return "This machine does not run x86-64 Linux."
        if missing := host.this_cpu().lacks(implementation.variant.cpu_features):
            return f"This CPU lacks {', '.join(missing)}."
        return missing_tool(implementation)

    def run(self, request: BatchRequest, workdir: Path, control: Control) -> list[RunResult]:
        settings = self._settings
        launcher = Launcher(workdir, host.timing_cpu(settings.cpu), settings.call_timeout, control)
        entries = {run.position: _Entry(run) for run in request.runs}

        for done, entry in enumerate(entries.values()):
            control.progress(
                _PREPARING_SHARE * done / len(entries), f"Building and checking {entry.label}"
            )
            try:
                with host_lock(settings.host_lock, control, exclusive=False):
                    self._prepare(entry, request, launcher, control)
            except KembenchError as error:
                entry.status = "unsupported" if isinstance(error, Unsupported) else "failed"
                entry.error = str(error)
                control.log(f"{entry.label}: {entry.status}. {error}")

        self._time(list(entries.values()), request.seed, launcher, control)
        return [_result(entry, entries) for entry in entries.values()]

    def _prepare(
        self, entry: _Entry, request: BatchRequest, launcher: Launcher, control: Control
    ) -> None:
        """Build, check, and take the measurements that need no quiet machine."""
        run, implementation = entry.request, entry.request.implementation
        if obstacle := self.obstacle(implementation):
            raise Unsupported(obstacle)
        entry.setup = {
            "source_digest": run.source_digest,
            "tuning": implementation.variant.tuning,
            "compiler": host.compiler_version(run.toolchain.compiler),
            "flags": run.toolchain.flags,
            "variant_flags": " ".join(implementation.variant.flags),
            "hash_backend": implementation.variant.hash_backend,
            "machine": host.this_cpu().name,
            "testbed": self._settings.testbed,
            "system": host.operating_system(),
            "harness": harness_sources().digest[:12],
        }

        control.log(f"{entry.label}: building.")
        sources = request.sources[run.source_digest]
        build = Builder(implementation, sources, run.toolchain, self._settings, control).build()
        if missing := host.this_cpu().lacks(build.features):
            raise Unsupported(f"The flags allow {', '.join(missing)}, which this CPU lacks.")
        entry.setup["build_digest"] = hashlib.sha256(build.kem_object.read_bytes()).hexdigest()

        launch = partial(launcher.launch, build.harness, implementation.parameters.sizes)
        with launch() as harness:
            entry.setup["counter"] = harness.counter
            entry.checks = run_checks(harness, implementation, request.seed)
            for check in entry.checks:
                control.log(f"{entry.label}: {check.name} {check.status}. {check.detail}")
            if failed := next((c for c in entry.checks if c.status == "failed"), None):
                raise KembenchError(f"The {failed.name} check failed. {failed.detail}")
            peaks = harness.memory(request.seed)

        entry.memory = [
            *(_bytes(op, metric, n) for metric, row in peaks.items() for op, n in row.items()),
            *(_bytes(None, metric, n) for metric, n in footprint(build.kem_object).items()),
        ]
        entry.timing = Candidate(launch)

    def _time(self, entries: list[_Entry], seed: int, launcher: Launcher, control: Control) -> None:
        candidates = [entry.timing for entry in entries if entry.timing]
        if not candidates:
            return

        def progress(fraction: float) -> None:
            control.progress(_PREPARING_SHARE + (1 - _PREPARING_SHARE) * fraction, "Timing")

        with host_lock(self._settings.host_lock, control, exclusive=True):
            control.log(f"Timing on CPU {launcher.cpu} with {launcher.counter}, seed {seed}.")
            time_together(candidates, seed, progress)
        for entry in entries:
            if entry.timing and entry.timing.fault:
                entry.status, entry.error, entry.timing = "failed", entry.timing.fault, None
                control.log(f"{entry.label}: failed. {entry.error}")


def _bytes(operation: str | None, metric: str, value: int) -> Measurement:
    return Measurement(
        operation=operation, metric=metric, value=value, unit="bytes", provenance="measured"
    )


def _summary(operation: str | None, metric: str, samples: list[int], unit: str) -> Measurement:
    q1, median, q3 = stats.quartiles(samples)
    return Measurement(
        operation=operation,
        metric=metric,
        value=median,
        unit=unit,
        provenance="measured",
        q1=q1,
        q3=q3,
        sample_count=len(samples),
    )


def _comparisons(entry: _Entry, baseline: _Entry) -> list[Comparison]:
    if not (entry.timing and baseline.timing):
        return []
    comparisons = []
    for operation, samples in entry.timing.samples.items():
        interval = stats.paired_speedup(baseline.timing.samples[operation], samples)
        comparisons.append(
            Comparison(
                operation=operation,
                metric="cycles",
                baseline=baseline.request.implementation.name,
                baseline_position=baseline.request.position,
                speedup=interval.estimate,
                low=interval.low,
                high=interval.high,
                confidence=stats.CONFIDENCE,
                setup_differences=setup_differences(entry.setup, baseline.setup),
            )
        )
    return comparisons


def _result(entry: _Entry, entries: dict[int, _Entry]) -> RunResult:
    known = {"error": entry.error, "setup": entry.setup, "checks": entry.checks}
    if not entry.timing:
        return entry.request.result(entry.status, **known)
    unit = COUNTER_UNITS[entry.setup["counter"]]
    cycles = [
        _summary(op, "cycles", [n for launch in samples for block in launch for n in block], unit)
        for op, samples in entry.timing.samples.items()
    ]
    overhead = _summary(None, "counter_overhead", entry.timing.overhead, unit)
    against = entry.request.baseline_position
    return entry.request.result(
        "passed",
        **known,
        measurements=[*cycles, *entry.memory, overhead],
        comparisons=[] if against is None else _comparisons(entry, entries[against]),
        samples=entry.timing.samples,
    )
