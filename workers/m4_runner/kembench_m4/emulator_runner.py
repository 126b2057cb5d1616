"""The target m4-emu."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import unicorn

from kembench_core.checking.soak import exchanges_of as soaked_exchanges
from kembench_core.errors import KembenchError
from kembench_core.functions.joining import CALLER
from kembench_core.jobs.plan import DEFAULT_TARGET, BatchRequest
from kembench_core.statistics import stats
from kembench_core.vocabulary.results import Check, Samples, setup_differences
from kembench_m4 import timing_model
from kembench_m4.build import stack_bytes
from kembench_m4.image import STM32F407, STM32L4R5ZI, Image
from kembench_m4.inputs import CYCLES, extend_for_gate, speedups
from kembench_m4.kem import FirmwareKem
from kembench_m4.kernels import FirmwareKernels
from kembench_m4.mailbox import Mailbox, Reading
from kembench_m4.programs import M4Device, M4Kem, M4Kernels
from kembench_m4.remote import HOST_COMPILER
from kembench_m4.runner import M4Runner
from kembench_m4.traced_figures import (
    CYCLE_METRICS,
    EmulatedReadings,
    add_exchanges,
    add_times,
    note_times,
)
from kembench_m4.tracer import CallTree
from kembench_worker.build.spec import BuildError
from kembench_worker.checks.further import HasReference, Makers, new_soak
from kembench_worker.control import Control
from kembench_worker.readings import Readings
from kembench_worker.runner import Requirement, load_runner
from kembench_worker.sandbox.process import tool_version

_INSTRUCTION_BUDGET = 200_000_000  # a slow scheme gets fewer exchanges

_Trace = Callable[[Iterable[tuple[str, Reading]]], list[tuple[str, CallTree]]]
"""Gives the call tree of each of these calls."""


class EmulatorRunner(M4Runner):
    def _own_requirements(self) -> list[Requirement]:
        found, remedy = tool_version(HOST_COMPILER), "apt install gcc libc6-dev"
        return [Requirement(HOST_COMPILER, found, "the timing model's hook", remedy, True)]

    def begin(self, request: BatchRequest, workdir: Path, control: Control) -> list[Readings]:
        return [EmulatedReadings(run) for run in request.runs]

    def device(self, run: Readings, request: BatchRequest, control: Control) -> "_Emulator":
        assert isinstance(run, EmulatedReadings)
        return _Emulator(run, request, control, self._settings, STM32L4R5ZI)

    def interval(
        self, run: Readings, operation: str, baseline: Readings, against: str
    ) -> dict[str, object]:
        """Compare on the larger board, unless both fit the smaller."""
        assert isinstance(run, EmulatedReadings) and isinstance(baseline, EmulatedReadings)
        if not (run.board or baseline.board) or operation not in run.on_the_largest:
            return super().interval(run, operation, baseline, against)
        theirs, ours = baseline.on_the_largest[against], run.on_the_largest[operation]
        return {
            **self._interval([[theirs]], [[ours]], board=-1),
            "metric": CYCLE_METRICS[-1],
            "speedup": stats.quartiles(theirs)[1] / stats.quartiles(ours)[1],
            "statistics": speedups(theirs, ours),
            "setup_differences": sorted(
                set(setup_differences(run.setup, baseline.setup)) - {"counter", "caveat"}
            ),
        }

    def _interval(self, baseline: Samples, own: Samples, board: int = 0) -> dict[str, object]:
        ratio = stats.quartiles(baseline)[1] / stats.quartiles(own)[1]
        spread = (1 + timing_model.WORST_ERRORS[board]) / (1 - timing_model.WORST_ERRORS[board])
        return {"low": ratio / spread, "high": ratio * spread, "interval": "model_error"}


@dataclass
class _Emulator(M4Device):
    run: EmulatedReadings

    def _note_build(self, built: Image, kernels: bool) -> None:
        super()._note_build(built, kernels)
        self.run.setup["machine"] = f"Cortex-M4 on Unicorn {unicorn.__version__}"
        self.note_board()
        self.run.setup |= {"flash_wait_states": "0", "model_error": timing_model.describe_error()}

    def note_board(self) -> None:
        profile = timing_model.PROFILES[self.run.board]
        self.run.setup["counter"] = f"timing model {timing_model.VERSION}, {profile}"

    def build_kem(self) -> "_Kem":
        """Keep the firmware that runs on both boards, if the code fits the smaller."""
        program = _Kem(self, self.build(kernels=False))
        if not (self.run.request.quick or program.lack_on_the_smaller_board(0)):
            self.keep_firmware(STM32F407)
        return program

    def build_kernels(self) -> "_Kernels":
        return _Kernels(self, self.build(kernels=True))


class _Kem(M4Kem):
    device: _Emulator

    @contextmanager
    def running(self) -> Iterator[FirmwareKem]:
        with self._spare, self.emulated() as kem:
            yield kem
            self._written = kem.stack_depths()

    def measure(self) -> None:
        device, image, run = self.device, self.image, self.device.run
        with self._tracing() as (trace, kem):
            traced = _trace_exchanges(trace, kem, self.exchanges, device.control)
            stack = {
                op: max(self._written[op], _reserved_stack(traced[op], image)) for op in traced
            }
            for operation, tree in trace(kem.rejections()):
                stack[operation] = max(stack[operation], _reserved_stack([tree], image))
        if lack := self.lack_on_the_smaller_board(max(stack.values())):
            run.board = 1
            device.keep_firmware(device.memory)
            device.note_board()
            run.setup["caveat"] = f"It has no time for the STM32F407. {lack}"
        for operation, trees in traced.items():
            add_exchanges(run, operation, trees, image)
        run.add_memory(image, stack, "simulated")
        for operation, depth in self._written.items():
            run.add(operation, "stack_written", depth, "bytes", "simulated")
        run.add_random_bytes("simulated")
        for operation, draws in run.draws.items():
            cost = timing_model.generator_cycles(draws.calls, draws.words)
            run.add(operation, "generator_cycles", cost, CYCLES, "modelled")

        run.further_inputs = self._timer
        if device.batch.gated and not (run.failure or run.request.quick):
            with self._timer() as time_exchange:
                extend_for_gate(run.by_input, time_exchange)

    @contextmanager
    def further_checks(self) -> Iterator[tuple[Makers, object]]:
        with super().further_checks() as (makers, host):
            yield makers | {"soak": self._soak}, host

    def lack_on_the_smaller_board(self, stack: int) -> str | None:
        try:
            room = stack_bytes(self.device.spec(kernels=False), STM32F407, self.image.kem_object)
        except BuildError as error:
            return str(error)
        lack = f"It needs {stack:,} bytes of stack, and {room:,} are free there."
        return lack if stack > room else None

    def _soak(self) -> Check:
        device, host = self.device, load_runner(DEFAULT_TARGET, self.device.settings)
        assert isinstance(host, HasReference)
        with self.emulated() as kem, host.reference(device.implementation, device.control) as ours:
            lane = (soaked_exchanges(kem), ours and soaked_exchanges(ours[1]))
            soak = new_soak(device.run.request, device.batch.seed, ours and ours[0], device.control)
            return soak.run([lane])

    @contextmanager
    def _timer(self) -> Iterator[Callable[[int], Mapping[str, int]]]:
        with self._tracing() as (trace, kem):
            yield lambda number: note_times(self.device.run, dict(trace(kem.exchange(number))))

    @contextmanager
    def _tracing(self) -> Iterator[tuple[_Trace, FirmwareKem]]:
        with self.device.emulate(self.image, traced=True) as emulator:
            tracer, kem = emulator.tracer, self.kem_on(Mailbox(emulator, self.image))
            assert tracer

            def trace(calls: Iterable[tuple[str, Reading]]) -> list[tuple[str, CallTree]]:
                return [(operation, tracer.take_call()) for operation, _ in calls]

            trace(kem.warm_up())
            yield trace, kem


class _Kernels(M4Kernels):
    @property
    def most_calls(self) -> int:
        return 0 if self.device.run.request.quick else 256

    @contextmanager
    def running(self) -> Iterator[FirmwareKernels]:
        """A quick look makes too few calls to pay for a second, faster emulator."""
        if self.device.run.request.quick:
            yield self.traced[0]
            return
        with self.device.emulate(self.image) as emulator:
            yield self.kernels_on(Mailbox(emulator, self.image))

    def measure(self, inputs: Mapping[str, Sequence[bytes]], varies: bool = False) -> None:
        kernels, trace = self.traced
        for name, given in self.to_time(kernels, inputs, varies):
            trees = []
            for data in given:
                kernels.load(name, data)
                trace.mark(0, 0)
                kernels.time(name)
                trees.append(trace.take_call())
            own = [
                t.callees[0] if t.function == CALLER and len(t.callees) == 1 else t for t in trees
            ]
            add_times(self.device.run, name, own)
            if name in inputs:
                self.add_memory(kernels, name, _reserved_stack(trees, self.image), "simulated")


def _trace_exchanges(
    trace: _Trace, kem: FirmwareKem, exchanges: int, control: Control
) -> dict[str, list[CallTree]]:
    """Give each operation's call tree in an odd number of exchanges."""
    trees, spent = defaultdict(list), 0
    for number in range(exchanges):
        control.progress(0.8, f"timing exchange {number + 1}")
        for operation, tree in trace(kem.exchange(number)):
            trees[operation].append(tree)
            spent += tree.total_instructions
        if spent > _INSTRUCTION_BUDGET and number % 2 == 0:
            break
    return trees


def _reserved_stack(trees: list[CallTree], image: Image) -> int:
    """Give how far the calls lowered the stack pointer, and refuse it if that left the stack."""
    tree = max(trees, key=lambda one: one.stack)
    room = image.exported["harness_stack_top"] - image.exported["harness_stack_bottom"]
    if tree.stack > room:
        raise KembenchError(
            f"{tree.function} overflowed the stack in {tree.deepest}: it reserves {tree.stack:,} "
            f"bytes, which do not fit into {room:,}."
        )
    return tree.stack
