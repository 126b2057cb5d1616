"""A Cortex-M4 as a device: what the emulator and a board share."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

from kembench_core.checking.calls import Caller
from kembench_core.checking.kem import OPERATIONS, Restarting
from kembench_core.checking.kernels import random_input
from kembench_core.errors import KembenchError, Unsupported
from kembench_core.functions.joining import CALLER
from kembench_core.vocabulary.results import FIRMWARE_BIN, FIRMWARE_ELF, Check, Provenance
from kembench_m4.build import GCC, build_firmware, firmware_sources
from kembench_m4.constant_time import FollowedKem, KemTrials, kernel_suspects
from kembench_m4.emulator import Emulator
from kembench_m4.image import Image, Memory
from kembench_m4.kem import PAINTS, FirmwareKem
from kembench_m4.kernels import FirmwareKernels
from kembench_m4.mailbox import Mailbox, Reading
from kembench_m4.memory import check_memory
from kembench_m4.remote import start_emulator
from kembench_m4.runner import M4Readings
from kembench_worker.build.spec import CORTEX_M4
from kembench_worker.checks.further import FurtherChecks
from kembench_worker.checks.leaks import Suspect
from kembench_worker.checks.places import Locator
from kembench_worker.host.hostlock import host_share
from kembench_worker.sandbox import is_confined
from kembench_worker.sandbox.process import tool_version
from kembench_worker.subjects.device import Device

EXCHANGES = 15
"""How many exchanges are timed. They are the same in every job, whatever its seed."""

_TIMED_INSTRUCTIONS = 200_000_000  # a slow scheme gets fewer exchanges
_CALLS_OF_ANY_CODE, _REJECTION_INSTRUCTIONS = 800, 12_000_000_000


@dataclass
class M4Device(Device):
    """The further checks run in the emulator, even if a board does the timing."""

    PLATFORM = CORTEX_M4

    run: M4Readings
    memory: Memory

    @abstractmethod
    def _places(self) -> tuple[Restarting[Mailbox], Restarting[Mailbox]]:
        """Say where the program makes the calls of the standard checks, and where it is timed."""

    @abstractmethod
    def _add_kem_figures(
        self, kem: FirmwareKem, timed: dict[str, list[Reading]], written: dict[str, int]
    ) -> None:
        """`written` has the depth of each operation in a painted stack."""

    def _sharing(self) -> AbstractContextManager[object]:
        """Hold the host for work that pauses while an x86 run is timed. A board's does not."""
        return host_share(self.settings.host_lock, self.control)

    def load(self, *, kernels: bool) -> None:
        """An instance serves as many steps as it can, since a board or a sandbox starts slowly."""
        self.session.close()
        with self._sharing():
            super().load(kernels=kernels)
        self._spare = Restarting(partial(self._emulate, self.image))
        self._traced = Restarting(partial(self._emulate, self.image, traced=True))
        self._checked, self._timed = self._places()
        for instance in (self._spare, self._traced, self._checked, self._timed):
            self.session.enter_context(instance)

    def _setup(self) -> dict[str, str]:
        if (name := self.run.request.toolchain.compiler) != "gcc":
            raise Unsupported(f"Cortex-M4 code is built with {GCC}. Ask for gcc, not {name}.")
        return {"compiler": tool_version(GCC) or "", "harness": firmware_sources().digest[:12]}

    def _build(self) -> Path:
        self.image = build_firmware(self.spec, self.memory)
        return self.image.kem_object

    def _note_build(self) -> None:
        self._keep_firmware(self.memory)

    def _keep_firmware(self, memory: Memory) -> None:
        """Add the firmware for this memory to the run's files, in place of any that it has."""
        run, image = self.run, build_firmware(self.spec, memory)
        about = f"The firmware for {memory.ram >> 10} KiB of RAM"
        for old in [one for one in run.artifacts if one.name in (FIRMWARE_ELF, FIRMWARE_BIN)]:
            run.artifacts.remove(old)
            del run.files[old.sha256]
        run.setup["build_digest"] = hashlib.sha256(image.flash).hexdigest()
        run.keep(FIRMWARE_ELF, f"{about}, with its symbols", image.elf.read_bytes(), self.control)
        run.keep(FIRMWARE_BIN, f"{about}, for flash at 0x08000000", image.flash, self.control)

    @property
    def locator(self) -> Locator:
        spec, memory = self.spec, self.memory
        return Locator(spec, self.image.elf, lambda: build_firmware(spec.with_lines(), memory).elf)

    @contextmanager
    def _emulate(self, image: Image, traced: bool = False) -> Iterator[Mailbox]:
        confined = is_confined(self.implementation, self.settings)
        start = start_emulator(image, self.settings, self.control, traced=traced, confined=confined)
        with self._sharing(), start as mailbox:
            yield mailbox

    @contextmanager
    def running_kem(self) -> Iterator[FirmwareKem]:
        with self._checked.running() as mailbox:
            yield self.run.kem_on(mailbox)

    @contextmanager
    def spare(self) -> Iterator[FirmwareKem]:
        with self._spare.running() as mailbox:
            cast(Emulator, mailbox.core).reset()
            yield self.run.kem_on(Mailbox(mailbox.core, self.image))

    def affordable_calls(self, wanted: int, sk: bytes, ct: bytes) -> int:
        if wanted <= _CALLS_OF_ANY_CODE:
            return wanted
        with self._emulate(self.image, traced=True) as mailbox:
            self.run.kem_on(mailbox).decaps(sk, ct)
            return _REJECTION_INSTRUCTIONS // mailbox.trace.instructions

    def measure_kem(self) -> None:
        run, exchanges, spent = self.run, [], 0
        with self.running_kem() as kem:
            written = kem.stack_depths()
        with self.session, self._timed.running() as mailbox:
            kem, run.timed_on = run.kem_on(mailbox), self._timed
            for count in range(1, 1 + (1 if run.request.quick else EXCHANGES)):
                self.control.progress(0.8, f"timing exchange {count}")
                exchanges.append(run.time_exchange(kem))
                spent += sum(one.trace.instructions for one in exchanges[-1].values())
                if spent > _TIMED_INSTRUCTIONS and count % 2:
                    break
            timed = {op: [exchange[op] for exchange in exchanges] for op in OPERATIONS}
            self._add_kem_figures(kem, timed, written)
            if self.batch.gated and not (run.failure or run.request.quick):
                run.extend_for_gate(kem)

    def check_further(self, **own: Callable[[], Check]) -> None:
        image, locator, seed = self.image, self.locator, self.run.build_seed

        @contextmanager
        def followed() -> Iterator[FollowedKem]:
            with self._emulate(image, traced=True) as mailbox:
                yield FollowedKem(mailbox, self.sizes)

        sanitize = partial(check_memory, self.spec, self._emulate)
        with self._sharing(), self._spare, Restarting(followed) as machines:
            caller = Caller(machines, self.sizes, seed=seed)
            makers = FurtherChecks(self.spare, caller, locator, sanitize).makers()
            makers["constant-time"] = lambda: KemTrials(locator, image, machines, seed).check()
            self.run.check_further(makers | own, self.control)

    @contextmanager
    def running_kernels(self) -> Iterator[FirmwareKernels]:
        with self._checked.running() as mailbox:
            yield FirmwareKernels(mailbox, self.implementation)

    def suspects(self, name: str, inputs: Sequence[bytes]) -> list[Suspect]:
        with self._traced.running() as mailbox:
            return kernel_suspects(FirmwareKernels(mailbox, self.implementation), name, inputs)

    def measure_kernels(self, inputs: Mapping[str, Sequence[bytes]], varies: bool = False) -> None:
        with self._timed.running() as mailbox:
            kernels = FirmwareKernels(mailbox, self.implementation)
            for name in self.implementation.kernels:
                given = inputs.get(name) or [random_input(0, kernels.input_bytes(name))]
                # A trace tells the depth of the stack, and painting would slow it down.
                readings, paint = [], PAINTS[0] if name in inputs and not mailbox.tracer else 0
                for data in given[: EXCHANGES if varies else 1]:
                    kernels.load(name, data)
                    readings.append(kernels.time(name, paint))
                provenance: Provenance = "modelled" if mailbox.tracer else mailbox.provenance
                self.run.add_times(name, list(map(_without_glue, readings)), provenance)
                if name in inputs:
                    depth = self._depth(readings)
                    self._add_kernel_memory(kernels, name, depth, mailbox.provenance)

    def _depth(self, readings: list[Reading]) -> int:
        """Give the most stack that the calls wrote to or reserved, which must fit into it."""
        trace = max((reading.trace for reading in readings), key=lambda one: one.stack)
        symbols = self.image.exported
        if trace.stack > (room := symbols["harness_stack_top"] - symbols["harness_stack_bottom"]):
            raise KembenchError(
                f"{trace.nodes[0].chain[0]} overflowed the stack in {trace.deepest}: it reserves "
                f"{trace.stack:,} bytes, which do not fit into {room:,}."
            )
        return max(trace.stack, *(reading.stack for reading in readings))


def _without_glue(reading: Reading) -> Reading:
    """Leave out our function that passes a single function its arguments, unless it inlined it."""
    nodes = reading.trace.nodes
    if sum(len(node.chain) == 2 for node in nodes) != 1 or nodes[0].chain != (CALLER,):
        return reading
    trace = reading.trace._replace(nodes=nodes[1:])
    return reading._replace(cycles=trace.cycles, trace=trace)
