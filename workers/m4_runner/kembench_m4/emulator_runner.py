"""The target m4-emu, whose figures come from the emulator's traces."""

from collections import Counter
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import unicorn

from kembench_core.checking.kem import Restarting
from kembench_core.checking.soak import exchanges_of
from kembench_core.jobs.plan import DEFAULT_TARGET, BatchRequest
from kembench_core.vocabulary.results import Check, setup_differences
from kembench_m4 import timing_model
from kembench_m4.build import stack_bytes
from kembench_m4.device import M4Device
from kembench_m4.image import STM32F407, STM32L4R5ZI
from kembench_m4.kem import FirmwareKem
from kembench_m4.mailbox import Mailbox, Reading
from kembench_m4.remote import HOST_COMPILER
from kembench_m4.runner import CYCLE_METRICS, CYCLES, M4Readings, M4Runner
from kembench_m4.tracer import Trace
from kembench_worker.build.spec import BuildError
from kembench_worker.control import Control
from kembench_worker.readings import Chain, call_tree
from kembench_worker.runner import Requirement, load_runner, sandbox_requirement


class EmulatorRunner(M4Runner):
    def requirements(self) -> list[Requirement]:
        remedy = "apt install gcc libc6-dev"
        hook = Requirement.tool(HOST_COMPILER, "the timing model's hook", remedy, essential=True)
        return [*super().requirements(), hook, sandbox_requirement()]

    def device(self, run: M4Readings, request: BatchRequest, control: Control) -> M4Device:
        return _Emulator(run, request, control, self._settings, STM32L4R5ZI)

    def interval(
        self, run: M4Readings, operation: str, baseline: M4Readings, against: str
    ) -> dict[str, object]:
        fields = super().interval(run, operation, baseline, against)
        board = max(run.board, baseline.board) if "statistics" in fields else 0
        metric, error = CYCLE_METRICS[board], timing_model.WORST_ERRORS[board]
        theirs, ours = baseline.figure(metric, against), run.figure(metric, operation)
        assert theirs and ours
        ratio, spread = theirs.value / ours.value, (1 + error) / (1 - error)
        if board:
            differences = set(setup_differences(run.setup, baseline.setup)) - {"counter", "caveat"}
            fields |= {"metric": metric, "speedup": ratio, "setup_differences": sorted(differences)}
        return fields | {"low": ratio / spread, "high": ratio * spread, "interval": "model_error"}


class _Emulator(M4Device):
    @property
    def most_kernel_calls(self) -> int:
        return 0 if self.run.request.quick else 256

    def _places(self) -> tuple[Restarting[Mailbox], Restarting[Mailbox]]:
        """A quick look at kernels makes too few calls to pay for a second, faster emulator."""
        if self.spec.kernels and self.run.request.quick:
            return self._traced, self._traced
        return Restarting(partial(self._emulate, self.image)), self._traced

    def _note_build(self) -> None:
        """Keep the firmware of a KEM that runs on both boards, if the code fits the smaller."""
        fits = not (self.spec.kernels or self.run.request.quick or self._lack_on_the_f407(0))
        self._keep_firmware(STM32F407 if fits else self.memory)
        self.run.setup["machine"] = f"Cortex-M4 on Unicorn {unicorn.__version__}"
        self._note_board(0)
        self.run.setup |= {"flash_wait_states": "0", "model_error": timing_model.STATED_ERROR}

    def _note_board(self, board: int) -> None:
        self.run.board, profile = board, timing_model.PROFILES[board]
        self.run.setup["counter"] = f"timing model {timing_model.VERSION}, {profile}"

    def _lack_on_the_f407(self, stack: int) -> str | None:
        try:
            room = stack_bytes(self.spec, STM32F407, self.image.kem_object)
        except BuildError as error:
            return str(error)
        lack = f"It needs {stack:,} bytes of stack, and {room:,} are free there."
        return lack if stack > room else None

    def check_further(self, **own: Callable[[], Check]) -> None:
        super().check_further(soak=self._soak)

    def _soak(self) -> Check:
        host: Any = load_runner(DEFAULT_TARGET, self.settings)  # runners import no other runner
        reference = host.reference(self.implementation, self.settings, self.control, 1)
        with self._emulate(self.image) as mailbox, reference as (name, ours):
            lane = exchanges_of(self.run.kem_on(mailbox)), exchanges_of(ours[0]) if ours else None
            return self._soak_in([lane], name)

    def _add_kem_figures(
        self, kem: FirmwareKem, timed: dict[str, list[Reading]], written: dict[str, int]
    ) -> None:
        run, deepest = self.run, timed | {"decaps": timed["decaps"] + kem.rejections()}
        stack = {op: max(written[op], self._depth(deepest[op])) for op in timed}
        if lack := self._lack_on_the_f407(max(stack.values())):
            self._keep_firmware(self.memory)
            self._note_board(1)
            run.setup["caveat"] = f"It has no time for the STM32F407. {lack}"
        for operation, readings in timed.items():
            run.add_times(operation, readings, "modelled")
            run.samples[operation] = [[run.by_input(operation, run.board)]]
            if not run.board:
                run.add_mean(operation, "modelled")
            median = sorted(readings, key=lambda one: one.cycles[run.board :])[len(readings) // 2]
            self._add_hashing(operation, median.trace)
            self._add_profile(operation, median.trace)
        self._add_memory(stack, "simulated")
        run.add_bytes("stack_written", written, "simulated")
        run.add_random_bytes("simulated")
        for operation, draws in run.draws.items():
            cost = timing_model.GENERATOR_CALL * draws.calls
            cost += timing_model.GENERATOR_WORD * draws.words
            run.add(operation, "generator_cycles", cost, CYCLES, "modelled")

    def _add_hashing(self, operation: str, trace: Trace) -> None:
        """Add the shares of hashing. There is no figure for a function that was inlined."""
        run, variant = self.run, self.implementation.variant

        def add_share(metric: str, names: Collection[str]) -> None:
            cycles = sum(
                node.cycles[run.board] for node in trace.nodes if _passes(node.chain, names)
            )
            share = round(100 * cycles / trace.cycles[run.board], 1)
            run.add(operation, metric, share, "percent", "modelled")

        linked = {form for _, name in self.image.functions for form in (name, name.split(".")[0])}
        if variant.permutations and variant.permutations.keys() <= linked:
            count = sum(
                node.calls * states
                for name, states in variant.permutations.items()
                for node in trace.nodes
                if _passes(node.chain, [name]) and not _passes(node.chain[:-1], [name])
            )
            run.add(operation, "keccak_permutations", count, "permutations", "simulated")
            add_share("keccak_share", variant.permutations)
        if variant.hash_functions and "-flto" not in run.request.toolchain.flags:
            add_share("hashing_share", [*variant.hash_functions, *variant.permutations])

    def _add_profile(self, operation: str, trace: Trace) -> None:
        cycles, calls, instructions = (Counter[Chain]() for _ in range(3))
        for node in trace.nodes:
            cycles[node.chain] += node.cycles[self.run.board]
            calls[node.chain] += node.calls
            instructions[node.chain] += node.instructions
        self.run.profile += call_tree(operation, cycles, calls, instructions)


def _passes(chain: Chain, patterns: Collection[str]) -> bool:
    """Say whether a chain has one of these functions, or a clone such as `f.constprop.0`."""
    pairs = ((name, pattern) for name in chain for pattern in patterns)
    return any(name == one or fnmatchcase(name.partition(".")[0], one) for name, one in pairs)
