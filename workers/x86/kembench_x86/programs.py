"""This machine's processor as a device: it builds a run's programs, and calls and measures them."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from kembench_core.checking.calls import FUNCTIONS, Caller, Machine
from kembench_core.checking.kem import Restarting
from kembench_core.checking.optional_calls import OptionalCalls
from kembench_core.errors import KembenchError, Unsupported
from kembench_core.vocabulary.checks import conclude, skipped
from kembench_core.vocabulary.results import Check
from kembench_worker.build.elf import reached_size
from kembench_worker.build.spec import X86, BuildSpec
from kembench_worker.checks.further import Makers, PortableChecks
from kembench_worker.checks.leaks import Suspect
from kembench_worker.checks.places import Locator
from kembench_worker.harness.kem_harness import KemHarness
from kembench_worker.harness.kem_meter import KemMeter
from kembench_worker.harness.kernel_harness import KernelHarness
from kembench_worker.harness.protocol import Conversation
from kembench_worker.sandbox.process import tool_version
from kembench_worker.subjects.device import Device
from kembench_x86 import cores, host
from kembench_x86.build import Build, build_harness, harness_sources
from kembench_x86.constant_time import check_constant_time, kernel_suspects
from kembench_x86.launch import Launcher
from kembench_x86.memcheck import VALGRIND
from kembench_x86.memory import check_memory
from kembench_x86.permutations import count_permutations
from kembench_x86.profiling import add_profile
from kembench_x86.soaking import check_soak, running
from kembench_x86.summary import X86Readings
from kembench_x86.throughput import LONGEST_CALL_SECONDS, prepare_throughput
from kembench_x86.timers import KemTimer, KernelTimer
from kembench_x86.timing import Candidate
from kembench_x86.tracing.tracer import affordable_calls
from kembench_x86.vectors import widest_vectors

_OF_C = re.compile(r"ld-|lib(c|m|dl|rt|pthread|gcc_s)[.-]")
"""The libraries that the setup's `system` stands for."""


@dataclass
class X86Device(Device[Build]):
    PLATFORM = X86

    run: X86Readings
    launcher: Launcher
    libraries: list[Path] = field(default_factory=list)
    """The shared ones that its first program has loaded."""

    def build_kem(self) -> "X86Kem":
        return X86Kem(self, self.build(kernels=False), kernels=False)

    def build_kernels(self) -> "X86Kernels":
        return X86Kernels(self, self.build(kernels=True), kernels=True)

    def _setup(self) -> dict[str, str]:
        core = cores.hybrid_core(self.launcher.cpu)
        return {
            "compiler": host.compiler_version(self.run.request.toolchain.compiler),
            "machine": host.this_cpu().name,
            "testbed": self.settings.testbed,
            "system": host.operating_system(),
            "harness": harness_sources().digest[:12],
            **({"core_type": f"{core.core_type} ({core.pmu})"} if core else {}),
        }

    def _link(self, kernels: bool) -> Build:
        return build_harness(self.spec(kernels))

    def _note_build(self, build: Build, kernels: bool) -> None:
        run = self.run
        self.launcher.installed += self.spec(kernels).linkage.folders
        if missing := host.this_cpu().lacks(build.features):
            raise Unsupported(f"The flags allow {', '.join(missing)}, which this CPU lacks.")
        run.setup["build_digest"] = hashlib.sha256(build.kem_object.read_bytes()).hexdigest()
        with self.launcher.launch(build.harness) as conversation:
            run.setup["counter"] = conversation.counter
        self.libraries = [p for p in map(Path, conversation.libraries) if not _OF_C.match(p.name)]
        if self.libraries:
            run.setup["libraries"] = " ".join(path.name for path in self.libraries)


@dataclass
class _Program:
    device: X86Device
    build: Build
    kernels: bool

    @property
    def spec(self) -> BuildSpec:
        return self.device.spec(self.kernels)

    @property
    def locator(self) -> Locator:
        spec = self.spec
        return Locator(spec, self.build.harness, lambda: build_harness(spec.with_lines()).harness)

    def launch(self) -> AbstractContextManager[Conversation]:
        return self.device.launcher.launch(self.build.harness)


class X86Kem(_Program):
    @contextmanager
    def running(self) -> Iterator[KemHarness]:
        with self.launch() as conversation:
            yield KemHarness(conversation, self.device.implementation.parameters.sizes)
        if lost := conversation.lost_registers:  # a timed call would wreck the harness
            self.device.run.accept([_lost_registers(lost, self.locator)], self.device.control)
            raise KembenchError("Code that does not restore registers cannot be timed.")

    def spare(self) -> AbstractContextManager[KemHarness]:
        sizes = self.device.implementation.parameters.sizes
        return running(self.device.launcher, self.build, sizes)

    def affordable_calls(self, wanted: int, sk: bytes, ct: bytes) -> int:
        return affordable_calls(self.spec, self.build, wanted, sk, ct)

    def measure(self) -> None:
        """Take the figures that need no quiet machine, and prepare the others."""
        device, build, run = self.device, self.build, self.device.run
        implementation, optional = device.implementation, self._checked_optional_calls()
        sizes, strict = implementation.parameters.sizes, not run.request.measure_anyway
        meter = KemMeter(self.launch, sizes, device.batch.seed, strict)
        is_outside = self.spec.linkage.holds_the_kem
        unseen = ("stack", "heap") if build.is_go else ("heap",) if is_outside else ()
        run.memory = {metric: row for metric, row in meter.memory().items() if metric not in unseen}
        run.footprint = {} if is_outside else build.footprint
        try:
            declared = implementation.variant.permutations
            run.permutations = count_permutations(meter, build.harness, declared)
        except Unsupported as reason:
            device.control.log(f"{run.label}: no Keccak figures. {reason}")
        timed_alone = [] if implementation.found_permutations else run.permutations
        run.timer = KemTimer(meter, timed_alone, device.launcher.timeout, optional)
        run.timing = Candidate(self.launch, run.timer, most_blocks=run.timer.blocks)
        run.profiler = partial(add_profile, run, self.spec, build)
        if not is_outside:
            run.note_vectors(widest_vectors(build.harness, device.launcher, meter.exchange))
        if run.request.throughput:
            self._prepare_throughput(run.timer.seconds["decaps"])

    def _checked_optional_calls(self) -> tuple[str, ...]:
        if not (optional := self.build.optional_operations):
            return ()
        with Restarting[Machine](self.spare) as machines:
            caller = Caller(machines, self.device.implementation.parameters.sizes, optional)
            verdict = OptionalCalls(caller, self.locator.finding, self.device.batch.seed).check()
        self.device.run.accept([verdict], self.device.control)
        return () if verdict.fails_the_run else optional

    def _prepare_throughput(self, seconds: float) -> None:
        device, run = self.device, self.device.run
        if seconds > LONGEST_CALL_SECONDS:
            reason = f"a decapsulation takes over {1000 * LONGEST_CALL_SECONDS:g} ms"
            device.control.log(f"{run.label}: no throughput, since {reason}.")
            return
        run.throughputs = prepare_throughput(self.spec, device.batch.seed, device.launcher)
        cpus = host.physical_cores(device.launcher.cpu)
        run.setup["physical_cores"] = str(len(cpus))
        if small := sum(map(cores.is_efficiency_core, cpus)):
            run.setup["efficiency_cores"] = str(small)

    @contextmanager
    def further_checks(self) -> Iterator[tuple[Makers, object]]:
        device, spec, build, run = self.device, self.spec, self.build, self.device.run
        tools = [tool_version(VALGRIND), tool_version("gcc")] if run.gets_all_checks else []
        changed = [path.stat().st_mtime for path in device.libraries if path.is_file()]
        with Restarting[Machine](self.spare) as machines:
            seed, optional = run.build_seed, build.optional_operations
            sanitize = partial(check_memory, spec, seed)
            portable = PortableChecks(self.spare, machines, self.locator, seed, sanitize, optional)
            makers = portable.makers()
            if spec.linkage.holds_the_kem:
                reason = "The static data of a shared library cannot be watched."
                makers["reentrancy"] = partial(skipped, "reentrancy", reason)
            makers["constant-time"] = partial(check_constant_time, spec, build, seed)
            makers["soak"] = partial(
                check_soak, run.request, device.batch.seed, build, device.launcher, spec
            )
            yield makers, [tools, changed, sorted(host.this_cpu().features)]


def _lost_registers(lost: Mapping[str, str], locator: Locator) -> Check:
    findings = (
        locator.finding(f"a change of {lost[function]} that is not undone", operation, ())
        for operation, function in FUNCTIONS.items()
        if function in lost
    )
    summary = "; ".join(f"{function} did not restore {names}" for function, names in lost.items())
    return conclude("memory", findings, f"{summary}.", partial=True)


class X86Kernels(_Program):
    most_calls = 1 << 16

    @contextmanager
    def running(self) -> Iterator[KernelHarness]:
        with self.launch() as conversation:
            yield KernelHarness(conversation, self.device.implementation)

    def suspects(self, name: str, inputs: Sequence[bytes]) -> list[Suspect]:
        return kernel_suspects(self.spec, self.build, name, inputs)

    def measure(self, inputs: Mapping[str, Sequence[bytes]], varies: bool = False) -> None:
        device, build, run = self.device, self.build, self.device.run
        with self.launch() as conversation:
            kernels = KernelHarness(conversation, device.implementation)
            for name, given in inputs.items():
                size = reached_size(
                    build.kem_object, self.locator.symbol_at(kernels.entry(name).run)
                )
                run.memory.setdefault("stack", {})[name] = kernels.stack(name, given)
                run.memory.setdefault("code_size", {})[name] = size
            timer = KernelTimer(conversation, device.implementation, inputs, singly=varies)
        run.kernel_timing = Candidate(self.launch, timer, most_blocks=timer.blocks)
        if inputs:
            run.setup["calls"] = "one at a time, each on another input" if varies else "in a loop"
        if not run.timing:
            launcher = device.launcher
            run.note_vectors(widest_vectors(build.harness, launcher, lambda one: timer(one, 0, 0)))
