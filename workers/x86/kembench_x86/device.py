"""This machine's processor as a device: it builds a run's programs, and calls and measures them."""

import hashlib
import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from statistics import median_low

from kembench_core.checking.calls import FUNCTIONS, Caller, Machine
from kembench_core.checking.kem import OPERATIONS, Restarting
from kembench_core.checking.optional_calls import OptionalCalls
from kembench_core.errors import KembenchError, Unsupported
from kembench_core.vocabulary.checks import conclude, skipped
from kembench_core.vocabulary.results import Check
from kembench_core.vocabulary.subjects import BATCH, BATCHES
from kembench_worker.build.elf import footprint, read_symbols, symbol_sizes
from kembench_worker.build.linking import USUAL_OBJECT
from kembench_worker.build.spec import X86
from kembench_worker.checks.further import FurtherChecks
from kembench_worker.checks.leaks import CONSTANT_TIME, Suspect
from kembench_worker.checks.places import Locator
from kembench_worker.harness.kem_harness import KemHarness
from kembench_worker.harness.kem_meter import KemMeter
from kembench_worker.harness.kernel_harness import KernelHarness
from kembench_worker.sandbox.process import tool_version
from kembench_worker.subjects.device import Device
from kembench_x86 import host, standalone
from kembench_x86.build import Build, build_harness, harness_sources
from kembench_x86.constant_time import check_constant_time, kernel_suspects
from kembench_x86.launch import Launcher
from kembench_x86.memcheck import VALGRIND
from kembench_x86.memory import check_memory
from kembench_x86.summary import X86Readings
from kembench_x86.throughput import LONGEST_CALL_SECONDS, prepare_throughput
from kembench_x86.timers import KemTimer, KernelTimer, Permutation
from kembench_x86.tracing.tracer import Call, blocks_of_an_exchange, tracing
from kembench_x86.tracing.translation import CannotTrace
from kembench_x86.vectors import WIDEST_FIRST, kind_of, widest_vectors

_OF_C = re.compile(r"ld-|lib(c|m|dl|rt|pthread|gcc_s)[.-]")
"""The libraries that the setup's `system` stands for."""
_OF_CODE = ("STT_FUNC", "STT_NOTYPE")  # assembly may state no type
_SOAKED_IN_A_LANE, _MOST_LANES = 20_000, 16
_CALLS_OF_ANY_CODE, _EVENT_BUDGET = 6000, 100_000_000_000  # an event is a few instructions


@dataclass
class X86Device(Device):
    PLATFORM = X86
    most_kernel_calls = 1 << 16

    run: X86Readings
    launcher: Launcher

    def _setup(self) -> dict[str, str]:
        core = host.hybrid_core(self.launcher.cpu)
        return {
            "compiler": host.compiler_version(self.run.request.toolchain.compiler),
            "machine": host.this_cpu().name,
            "testbed": self.settings.testbed,
            "system": f"Linux {platform.release()}, {' '.join(platform.libc_ver())}",
            "harness": harness_sources().digest[:12],
            **({"core_type": f"{core.core_type} ({core.pmu})"} if core else {}),
        }

    def _build(self) -> Path:
        self._folder = build_harness(self.spec).folder
        self._launch = partial(self.launcher.launch, self.build.harness)
        return self.build.kem_object

    @property
    def build(self) -> Build:
        return Build(self.spec, self._folder)

    def _note_build(self) -> None:
        setup = self.run.setup
        self.launcher.installed += self.spec.linkage.folders
        if missing := host.this_cpu().lacks(self.build.features):
            raise Unsupported(f"The flags allow {', '.join(missing)}, which this CPU lacks.")
        with self._launch() as conversation:
            setup["counter"] = conversation.counter
        self._libraries = [p for p in conversation.libraries.values() if not _OF_C.match(p.name)]
        if self._libraries:
            setup["libraries"] = " ".join(path.name for path in self._libraries)
        code = [self.build.kem_object, *self.spec.linkage.files]  # the object may be an adapter
        if self.spec.linkage.files:
            code += filter(Path.is_file, self._libraries)
        setup["build_digest"] = hashlib.sha256(b"".join(map(Path.read_bytes, code))).hexdigest()

    @property
    def locator(self) -> Locator:
        return self.build.locator

    @contextmanager
    def running_kem(self) -> Iterator[KemHarness]:
        with self._launch() as conversation:
            yield KemHarness(conversation, self.sizes)
        if lost := conversation.lost_registers:  # a timed call would wreck the harness
            findings = [
                self.locator.finding(f"a change of {lost[name]} that is not undone", operation, ())
                for operation, name in FUNCTIONS.items()
                if name in lost
            ]
            summary = "; ".join(f"{name} did not restore {names}" for name, names in lost.items())
            verdict = conclude("memory", findings, f"{summary}.", partial=True)
            self.run.accept([verdict], self.control)
            raise KembenchError("Code that does not restore registers cannot be timed.")

    def spare(self) -> AbstractContextManager[KemHarness]:
        return self.launcher.kem(self.build.harness, self.sizes)

    def affordable_calls(self, wanted: int, sk: bytes, ct: bytes) -> int:
        if wanted <= _CALLS_OF_ANY_CODE:
            return wanted
        call = Call(FUNCTIONS["decaps"], (bytes(self.sizes.shared_secret), ct, sk))
        with tracing(self.build) as tracer, suppress(CannotTrace):
            return _EVENT_BUDGET // tracer.trace(call).events
        return _CALLS_OF_ANY_CODE

    def measure_kem(self) -> None:
        """Take the figures that need no quiet machine, and prepare the others."""
        build, run, optional = self.build, self.run, self._checked_optional_calls()
        meter = KemMeter(self._launch, self.sizes, self.batch.seed, not run.request.measure_anyway)
        is_outside = self.spec.linkage.holds_the_kem
        is_go = "crosscall2" in symbol_sizes(build.kem_object)  # it has its own stacks and heap
        unseen = ("stack", "heap") if is_go else ("heap",) if is_outside else ()
        for metric, row in meter.memory().items():
            run.add_bytes(metric, {} if metric in unseen else row, "measured")
        run.build, run.kem = build, KemTimer(run, meter, optional)
        try:
            self._count_permutations(run.kem)
        except Unsupported as obstacle:
            self.control.log(f"{run.label}: no Keccak figures. {obstacle}")
        self._note_vectors(run.kem)
        if not is_outside:
            usual = build.folder / USUAL_OBJECT  # so that optional calls cost no code any size
            for metric, size in footprint(usual if usual.exists() else build.kem_object).items():
                run.add(None, metric, size, "bytes", "measured")
        run.add_random_bytes("measured")
        if set(optional) & set(BATCHES):
            run.setup["batch"] = f"{BATCH} fresh keys, with the time of one operation"
        if run.request.throughput and run.kem.costs["decaps"] > LONGEST_CALL_SECONDS:
            reason = f"a decapsulation takes over {1000 * LONGEST_CALL_SECONDS:g} ms"
            self.control.log(f"{run.label}: no throughput, since {reason}.")
        elif run.request.throughput:
            run.throughputs = prepare_throughput(run, build, self.launcher, self.batch.seed)

    def _note_vectors(self, timer: KemTimer) -> None:
        """Name the widest that the code or its libraries execute, unless the KEM hides them."""
        kinds = {widest_vectors(self.build.harness, self.launcher, timer.exercise)}
        try:
            kinds.update(self._vectors_of_libraries(timer.meter) if self._libraries else ())
        except CannotTrace:
            if self.spec.linkage.holds_the_kem:
                return
        self.run.note_vectors(min(kinds, key=WIDEST_FIRST.index))

    def _vectors_of_libraries(self, meter: KemMeter) -> Iterator[str]:
        """They are traced, since breakpoints would spoil the constants among their code."""
        with tracing(self.build) as tracer:
            list(blocks_of_an_exchange(tracer, meter))
        loaded = tracer.conversation.libraries
        for start, block in tracer.translator.blocks.items():
            if loaded.get(max((at for at in loaded if at <= start), default=0)) in self._libraries:
                yield from map(kind_of, block)

    def _checked_optional_calls(self) -> tuple[str, ...]:
        if not (optional := self.build.optional_operations):
            return ()
        with Restarting[Machine](self.spare) as machines:
            caller = Caller(machines, self.sizes, optional, self.batch.seed)
            verdict = OptionalCalls(caller, self.locator.finding).check()
        self.run.accept([verdict], self.control)
        return () if verdict.fails_the_run else optional

    def _count_permutations(self, timer: KemTimer) -> None:
        """Count Keccak calls in the timed binary. Raises `Unsupported` if some could be missed."""
        if not (declared := self.implementation.variant.permutations):
            return
        symbols = (s for s in read_symbols(self.build.harness) if s["st_info"]["type"] in _OF_CODE)
        addresses, counted = [(symbol.name, symbol["st_value"]) for symbol in symbols], {}
        for symbol in declared:
            # A compiler's clone has a suffix such as .constprop.0, and may take other arguments.
            found = [(name, at) for name, at in addresses if symbol in (name, name.split(".")[0])]
            if [name for name, _ in found] != [symbol]:
                raise Unsupported(f"This build inlined, cloned or dropped {symbol}.")
            function = found[0][1] - dict(addresses)["harness_serve"]
            calls = {op: median_low(n) for op, n in timer.meter.count_calls(function).items()}
            counted[symbol] = Permutation(function, calls)
        for operation in OPERATIONS:
            states = sum(declared[symbol] * one.calls[operation] for symbol, one in counted.items())
            self.run.add(operation, "keccak_permutations", states, "permutations", "measured")
        if not self.implementation.found_permutations:  # no operation has a space in its name
            timer.permutations = {f"permutation {symbol}": one for symbol, one in counted.items()}

    def check_further(self) -> None:
        spec, build, run, seed = self.spec, self.build, self.run, self.run.build_seed
        tools = [tool_version(VALGRIND), tool_version("gcc")] if run.gets_all_checks else []
        changed = [path.stat().st_mtime for path in self._libraries if path.is_file()]
        with Restarting[Machine](self.spare) as machines:
            caller = Caller(machines, self.sizes, build.optional_operations, seed)
            sanitize = partial(check_memory, spec, seed)
            makers = FurtherChecks(self.spare, caller, self.locator, sanitize).makers()
            makers["soak"] = self._soak
            makers[CONSTANT_TIME] = partial(check_constant_time, build, seed)
            if spec.linkage.holds_the_kem:
                reason = "The static data of a shared library cannot be watched."
                makers["reentrancy"] = partial(skipped, "reentrancy", reason)
            features = sorted(host.this_cpu().features)
            run.check_further(makers, self.control, [tools, changed, features], [CONSTANT_TIME])

    def _soak(self) -> Check:
        most = min(1 + self.run.request.soak // _SOAKED_IN_A_LANE, _MOST_LANES)
        reference = standalone.reference(self.implementation, self.settings, self.control, most)
        with reference as (name, ours), standalone.lanes(self.build, most) as theirs:
            own, known = ([lane.exchanges for lane in lanes] for lanes in (theirs, ours))
            return self._soak_in(list(zip_longest(own, known)), name)

    @contextmanager
    def running_kernels(self) -> Iterator[KernelHarness]:
        with self._launch() as conversation:
            yield KernelHarness(conversation, self.implementation)

    def suspects(self, name: str, inputs: Sequence[bytes]) -> list[Suspect]:
        return kernel_suspects(self.build, name, inputs)

    def measure_kernels(self, inputs: Mapping[str, Sequence[bytes]], varies: bool = False) -> None:
        run = self.run
        for name, given in inputs.items():
            with self.running_kernels() as kernels:
                self._add_kernel_memory(kernels, name, kernels.stack(name, given), "measured")
            run.setup["calls"] = "one at a time, each on another input" if varies else "in a loop"
        run.kernels = KernelTimer(run, self._launch, inputs, singly=varies)
        if not run.kem:
            exercise = partial(run.kernels.time_block, block=0, seed=0)
            run.note_vectors(widest_vectors(self.build.harness, self.launcher, exercise))
