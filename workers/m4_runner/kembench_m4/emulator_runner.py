"""The target m4-emu."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import unicorn

from kembench_core.checking.kernels import check_kernels, random_input
from kembench_core.checking.soak import exchanges_of as soaked_exchanges
from kembench_core.errors import KembenchError
from kembench_core.jobs.plan import DEFAULT_TARGET, BatchRequest
from kembench_core.schemes.catalog import Implementation
from kembench_core.statistics import stats
from kembench_core.vocabulary.results import Check, Samples, setup_differences
from kembench_m4 import timing_model
from kembench_m4.build import FirmwareBuilder
from kembench_m4.image import STM32F407, STM32L4R5ZI, Image, Memory
from kembench_m4.inputs import extend_for_gate, speedups
from kembench_m4.kem import FirmwareKem
from kembench_m4.kernels import FirmwareKernels
from kembench_m4.mailbox import Mailbox, Reading
from kembench_m4.runner import CYCLES, M4Runner, exchanges_of, keep_firmware
from kembench_m4.traced_figures import (
    CYCLE_METRICS,
    EmulatedReadings,
    add_exchanges,
    add_times,
    note_times,
)
from kembench_m4.tracer import HOST_COMPILER, CallTree
from kembench_worker.build.errors import BuildError
from kembench_worker.checks.further import HasReference, Makers, new_soak
from kembench_worker.control import Control
from kembench_worker.readings import Readings
from kembench_worker.runner import Requirement, load_runner
from kembench_worker.sandbox.process import tool_version

_INSTRUCTION_BUDGET = 200_000_000  # a slow scheme gets fewer exchanges

_Trace = Callable[[Iterable[tuple[str, Reading]]], list[tuple[str, CallTree]]]
"""Gives the call tree of each of these calls."""


class EmulatorRunner(M4Runner):
    @property
    def _memory(self) -> Memory:
        return STM32L4R5ZI

    def _own_requirements(self) -> list[Requirement]:
        found, remedy = tool_version(HOST_COMPILER), "apt install gcc libc6-dev"
        return [Requirement(HOST_COMPILER, found, "the timing model's hook", remedy, True)]

    def _builder_to_keep(self, run: Readings, builder: FirmwareBuilder) -> FirmwareBuilder:
        """Choose the firmware that runs on both boards, if the code fits the smaller."""
        if run.request.quick or _lack_on_the_smaller_board(builder, builder.build(), 0):
            return builder
        return replace(builder, memory=STM32F407)

    def begin(self, request: BatchRequest, workdir: Path, control: Control) -> list[Readings]:
        return [EmulatedReadings(run) for run in request.runs]

    def _examine_kem(
        self, run: Readings, builder: FirmwareBuilder, image: Image, request: BatchRequest
    ) -> None:
        assert isinstance(run, EmulatedReadings)
        implementation, control = run.request.implementation, builder.control
        run.setup |= {
            "machine": f"Cortex-M4 on Unicorn {unicorn.__version__}",
            "counter": f"timing model {timing_model.VERSION}, {timing_model.PROFILES[0]}",
            "flash_wait_states": "0",
            "model_error": timing_model.describe_error(),
        }
        lenient = run.request.measure_anyway
        with self._emulated_kem(implementation, image, control, lenient) as kem:
            self._check_kem(run, kem, image, request, control)
            written = kem.stack_depths()

        with self._tracing(image, implementation, control, lenient) as (trace, kem):
            traced = _trace_exchanges(trace, kem, exchanges_of(run), control)
            stack = {op: max(written[op], _reserved_stack(traced[op], image)) for op in traced}
            for operation, tree in trace(kem.rejections()):
                stack[operation] = max(stack[operation], _reserved_stack([tree], image))
        if lack := _lack_on_the_smaller_board(builder, image, max(stack.values())):
            run.board = 1
            keep_firmware(run, builder)
            run.setup["counter"] = (
                f"timing model {timing_model.VERSION}, {timing_model.PROFILES[1]}"
            )
            run.setup["caveat"] = f"It has no time for the STM32F407. {lack}"
        for operation, trees in traced.items():
            add_exchanges(run, operation, trees, image)
        run.add_memory(image, stack, "simulated")
        for operation, depth in written.items():
            run.add(operation, "stack_written", depth, "bytes", "simulated")
        run.add_random_bytes("simulated")
        for operation, draws in run.draws.items():
            cost = timing_model.generator_cycles(draws.calls, draws.words)
            run.add(operation, "generator_cycles", cost, CYCLES, "modelled")

        @contextmanager
        def timer() -> Iterator[Callable[[int], Mapping[str, int]]]:
            with self._tracing(image, implementation, control) as (trace, kem):
                yield lambda number: note_times(run, dict(trace(kem.exchange(number))))

        run.further_inputs = timer
        if request.gated and not (run.failure or run.request.quick):
            with timer() as time_exchange:
                extend_for_gate(run.by_input, time_exchange)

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

    def _own_checks(self, run: Readings, image: Image, seed: int, control: Control) -> Makers:
        def soak() -> Check:
            implementation, host = (
                run.request.implementation,
                load_runner(DEFAULT_TARGET, self._settings),
            )
            assert isinstance(host, HasReference)
            with (
                self._emulated_kem(implementation, image, control) as kem,
                host.reference(implementation, control) as ours,
            ):
                lane = (soaked_exchanges(kem), ours and soaked_exchanges(ours[1]))
                return new_soak(run.request, seed, ours and ours[0], control).run([lane])

        return {"soak": soak}

    @contextmanager
    def _tracing(
        self, image: Image, implementation: Implementation, control: Control, lenient: bool = False
    ) -> Iterator[tuple[_Trace, FirmwareKem]]:
        with self._emulate(implementation, image, control, traced=True) as emulator:
            tracer = emulator.tracer
            assert tracer
            sizes = implementation.parameters.sizes
            kem = FirmwareKem(Mailbox(emulator, image), sizes, strict=not lenient)

            def trace(calls: Iterable[tuple[str, Reading]]) -> list[tuple[str, CallTree]]:
                return [(operation, tracer.take_call()) for operation, _ in calls]

            trace(kem.warm_up())
            yield trace, kem

    def _examine_kernels(self, run: Readings, image: Image, control: Control) -> None:
        implementation = run.request.implementation
        with self._emulate(implementation, image, control) as emulator:
            kernels = FirmwareKernels(Mailbox(emulator, image))
            run.accept([check_kernels(kernels, implementation)], control)
        with self._emulate(implementation, image, control, traced=True) as emulator:
            assert emulator.tracer
            kernels = FirmwareKernels(Mailbox(emulator, image))
            for name in implementation.kernels:
                kernels.load(name, random_input(0, kernels.input_bytes(name)))
                emulator.tracer.take_call()
                kernels.time(name)
                add_times(run, name, [emulator.tracer.take_call()])

    def _interval(self, baseline: Samples, own: Samples, board: int = 0) -> dict[str, object]:
        ratio = stats.quartiles(baseline)[1] / stats.quartiles(own)[1]
        spread = (1 + timing_model.WORST_ERRORS[board]) / (1 - timing_model.WORST_ERRORS[board])
        return {"low": ratio / spread, "high": ratio * spread, "interval": "model_error"}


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


def _lack_on_the_smaller_board(builder: FirmwareBuilder, image: Image, stack: int) -> str | None:
    try:
        room = replace(builder, memory=STM32F407).stack_bytes(image.kem_object)
    except BuildError as error:
        return str(error)
    return (
        f"It needs {stack:,} bytes of stack, and {room:,} are free there." if stack > room else None
    )
