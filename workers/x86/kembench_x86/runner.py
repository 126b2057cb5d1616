"""The target x86: what it needs, and how a batch takes turns on a quiet core."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from kembench_core.checking.kem import OPERATIONS
from kembench_core.jobs.plan import BatchRequest
from kembench_core.schemes.catalog import Implementation
from kembench_core.statistics import stats
from kembench_core.statistics.gate import is_same_build
from kembench_core.vocabulary.results import Statistic
from kembench_worker.build.crates import CARGO_REMEDY
from kembench_worker.control import Control
from kembench_worker.host.hostlock import host_share, quiet_host
from kembench_worker.runner import Requirement, sandbox_requirement
from kembench_worker.sandbox import is_confined, sandbox_problem
from kembench_worker.sandbox.process import tool_version
from kembench_worker.settings import RunnerSettings
from kembench_worker.subjects import DeviceRunner
from kembench_x86 import host, standalone, timing
from kembench_x86.device import X86Device
from kembench_x86.launch import Launcher
from kembench_x86.memcheck import VALGRIND
from kembench_x86.profiling import add_profile, runs_to_profile
from kembench_x86.quiet import Core
from kembench_x86.summary import X86Readings, settle
from kembench_x86.throughput import RUNS
from kembench_x86.times import need_more_readings

_QUICK_PATIENCE_SECONDS = 0.5


class X86Runner(DeviceRunner[X86Readings]):
    EXAMINING_SHARE = 0.6
    reference = staticmethod(standalone.reference)
    """For the soak of another target."""

    def __init__(self, settings: RunnerSettings) -> None:
        super().__init__(settings)
        if host.is_x86_linux():
            host.timing_cpu(settings.cpu)  # refuses a wrong setting before it can fail a run

    def requirements(self) -> list[Requirement]:
        if not host.is_x86_linux():
            return [Requirement("x86-64 Linux", None, "everything", "Use such a machine.", True)]
        cpu, tool = host.this_cpu(), Requirement.tool
        compilers, objcopy = ", ".join(self.compilers()) or None, tool_version("objcopy")
        avx2 = None if cpu.lacks(["avx2"]) else cpu.name
        counter, remedy = host.find_counter(timed := host.timing_cpu(self._settings.cpu))
        known = f"Those of CPU {timed}." if host.core_width(timed) else None
        unknown = "kembench does not know this kind of core. With no counter, times are in ticks."
        return [
            Requirement("C compiler", compilers, "every build", "apt install gcc libc6-dev", True),
            Requirement("binutils", objcopy, "every build", "apt install binutils", True),
            *(tool(name, f"--compiler {name}") for name in ("gcc", "clang")),
            tool("g++", "rings and NFLLWE"),
            tool("cargo", "upstream variants and crates", CARGO_REMEDY),
            *(tool(name, "projects that use it") for name in ("make", "cmake")),
            Requirement("AVX2", avx2, "avx2 and upstream variants", "Use a newer CPU."),
            tool(VALGRIND, "following secrets bit by bit"),
            sandbox_requirement(),
            Requirement("Cycle counter", counter, "counted core cycles", remedy),
            Requirement("Known latencies", known, "calibrated core cycles", unknown),
        ]

    def compilers(self) -> list[str]:
        return host.installed_compilers()

    def obstacle(self, implementation: Implementation) -> str | None:
        return standalone.obstacle(implementation)

    def begin(self, request: BatchRequest, workdir: Path, control: Control) -> list[X86Readings]:
        settings = self._settings
        launcher = Launcher(workdir, host.timing_cpu(settings.cpu), settings.call_timeout, control)
        if any(run.ticks for run in request.runs):
            launcher.counter = "rdtsc"
        if settings.sandboxed and not all(run.implementation.trusted for run in request.runs):
            launcher.confined = not sandbox_problem()
        return [X86Readings(run, launcher=launcher) for run in request.runs]

    def device(self, run: X86Readings, request: BatchRequest, control: Control) -> X86Device:
        assert run.launcher
        is_confined(run.request.implementation, self._settings)  # which may refuse the code
        device = X86Device(run, request, control, self._settings, run.launcher)
        device.session.enter_context(host_share(self._settings.host_lock, control))
        return device

    def interval(
        self, run: X86Readings, operation: str, baseline: X86Readings, against: str
    ) -> dict[str, object]:
        """Give the ratio with its confidence interval, and for a KEM that of the means too."""
        speedup = partial(run.times[operation].speedup, baseline.times[against])
        judged: tuple[Statistic, ...] = ("median", "mean") if operation in OPERATIONS else ()
        return {
            **speedup("median").as_speedup().model_dump(),
            "confidence": stats.CONFIDENCE,
            "statistics": {name: speedup(name).as_speedup() for name in judged},
        }

    def time_together(
        self, runs: list[X86Readings], request: BatchRequest, control: Control
    ) -> None:
        for run in runs:
            run.untimed, run.measurements = run.measurements, []
        if not runs or not (launcher := runs[0].launcher) or _needs_no_times(runs, request):
            return
        for run in runs:
            run.settle_baseline({one.request.position for one in runs})
        lock, seed = self._settings.host_lock, request.seed
        ticks = any(run.ticks for run in request.runs)
        core = Core(launcher.counter == "perf_event", host.core_width(launcher.cpu), ticks)
        launches, patience = timing.LAUNCHES, self._settings.quiet_timeout
        if any(run.quick for run in request.runs):
            launches, patience = timing.QUICK_LAUNCHES, min(patience, _QUICK_PATIENCE_SECONDS)
        kems: list[timing.Candidate] = [run.kem for run in runs if run.kem]
        kernels: list[timing.Candidate] = [run.kernels for run in runs if run.kernels]
        rates: list[timing.Candidate] = [one for run in runs for one in run.throughputs]
        every = {"Timing": kems, "Timing the kernels": kernels, "Measuring throughput": rates}
        stages = [stage for stage in every.items() if stage[1]]
        with quiet_host(lock, control):
            control.log(f"Timing on CPU {launcher.cpu} with {launcher.counter}, seed {seed}.")
            for done, (stage, candidates) in enumerate(stages):
                part = control.part(done / len(stages), (done + 1) / len(stages), stage)
                wants_more = partial(need_more_readings, candidates, core)
                count = RUNS if candidates is rates else launches
                timing.Turns(candidates, seed, part).plan(count, wants_more, patience)
        settle(runs, core, control)

        @contextmanager
        def sampler() -> Iterator[Callable[[float], bool]]:
            turns = timing.Turns(kems or kernels, seed + 1, control)
            with quiet_host(lock, control):
                yield lambda deadline: turns.double(deadline) and settle(runs, core, control)

        self.sample_until_decided(runs, request, control, sampler())
        for run in runs_to_profile(runs, request.gated):
            control.progress(1, f"Profiling {run.label}")
            with run.ending_on_error(control), host_share(lock, control):
                add_profile(run)


def _needs_no_times(runs: list[X86Readings], request: BatchRequest) -> bool:
    """Say whether only a gate's verdict is wanted, and each toolchain has made only one build."""
    first = {run.request.toolchain: run for run in reversed(runs)}
    is_same = all(is_same_build(run.setup, first[run.request.toolchain].setup) for run in runs)
    has_more = len(runs) < len(request.runs) or any(r.failure or r.request.profile for r in runs)
    return request.only_verdict and is_same and not has_more
