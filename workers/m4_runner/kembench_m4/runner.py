"""What the emulator and a board share, as runners and as devices."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from kembench_core.checking.kem import OPERATIONS, Restarting
from kembench_core.checking.kernels import random_input
from kembench_core.jobs.plan import BatchRequest
from kembench_core.vocabulary.checks import skipped
from kembench_core.vocabulary.results import FIRMWARE_BIN, FIRMWARE_ELF, Check, Provenance
from kembench_m4 import build
from kembench_m4.constant_time import FollowedKem, KemTrials, kernel_suspects
from kembench_m4.emulator import Emulator
from kembench_m4.image import Image, Memory
from kembench_m4.inputs import M4Readings, double_inputs, speedups
from kembench_m4.kem import FirmwareKem
from kembench_m4.kernels import FirmwareKernels
from kembench_m4.mailbox import Mailbox, Reading, TracedMailbox
from kembench_m4.memory import check_memory
from kembench_m4.remote import start_emulator
from kembench_worker.build.spec import CORTEX_M4
from kembench_worker.checks.further import PortableChecks
from kembench_worker.checks.leaks import Suspect
from kembench_worker.checks.places import Locator
from kembench_worker.control import Control
from kembench_worker.host.hostlock import host_share
from kembench_worker.runner import Requirement, sandbox_requirement
from kembench_worker.sandbox import is_confined
from kembench_worker.sandbox.process import tool_version
from kembench_worker.subjects import DeviceRunner
from kembench_worker.subjects.device import Device

EXCHANGES = 15
"""How many exchanges are timed. They are the same in every job, whatever its seed."""

_TIMED_INSTRUCTIONS = 200_000_000  # a slow scheme gets fewer exchanges
_CALLS_OF_ANY_CODE, _REJECTION_INSTRUCTIONS = 800, 12_000_000_000


class M4Runner(DeviceRunner[M4Readings]):
    @abstractmethod
    def _own_requirements(self) -> list[Requirement]: ...

    def requirements(self) -> list[Requirement]:
        compiler = Requirement.tool(build.GCC, "every build", build.GCC_REMEDY, essential=True)
        return [compiler, *self._own_requirements(), sandbox_requirement()]

    def compilers(self) -> list[str]:
        return ["gcc"] if tool_version(build.GCC) else []

    def begin(self, request: BatchRequest, workdir: Path, control: Control) -> list[M4Readings]:
        return list(map(M4Readings, request.runs))

    def time_together(
        self, runs: list[M4Readings], request: BatchRequest, control: Control
    ) -> None:
        self.sample_until_decided(runs, request, control, nullcontext(partial(double_inputs, runs)))

    def interval(
        self, run: M4Readings, operation: str, baseline: M4Readings, against: str
    ) -> dict[str, object]:
        """Compare on the larger board, unless both fit the smaller."""
        fields = dict(super().interval(run, operation, baseline, against) or {})
        if run.exchanges and operation in OPERATIONS:
            board = max(run.board, baseline.board)
            times = baseline.by_input(against, board), run.by_input(operation, board)
            fields["statistics"] = speedups(*times)
        return fields


@dataclass
class M4Device(Device):
    """The further checks run in the emulator, even if a board does the timing."""

    PLATFORM = CORTEX_M4
    PAINT: ClassVar[int]
    """For the stack of a kernel that is timed, or 0 if its trace tells the depth."""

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

    @abstractmethod
    def _add_kernel_times(self, name: str, readings: list[Reading]) -> tuple[int, Provenance]:
        """Add them, and give the depth of the kernel's stack."""

    def _sharing(self) -> AbstractContextManager[object]:
        """Hold the host for work that pauses while an x86 run is timed. A board's does not."""
        return host_share(self.settings.host_lock, self.control)

    def load(self, *, kernels: bool) -> None:
        """An instance serves as many steps as it can, since a board or a sandbox starts slowly."""
        self.session.close()
        with self._sharing():
            super().load(kernels=kernels)
        self._spare = Restarting(partial(self._emulator, self.image))
        self._traced = Restarting(partial(self._traced_mailbox, self.image))
        self._checked, self._timed = self._places()
        for instance in (self._spare, self._traced, self._checked, self._timed):
            self.session.enter_context(instance)

    def _setup(self) -> dict[str, str]:
        compiler = build.compiler_version(self.run.request.toolchain.compiler)
        return {"compiler": compiler, "harness": build.firmware_sources().digest[:12]}

    def _build(self) -> Path:
        self.image = build.build_firmware(self.spec, self.memory)
        return self.image.kem_object

    def _note_build(self) -> None:
        self._keep_firmware(self.memory)

    def _keep_firmware(self, memory: Memory) -> None:
        """Add the firmware for this memory to the run's files, in place of any that it has."""
        run, image = self.run, build.build_firmware(self.spec, memory)
        about = f"The firmware for {memory.ram >> 10} KiB of RAM"
        for old in [one for one in run.artifacts if one.name in (FIRMWARE_ELF, FIRMWARE_BIN)]:
            run.artifacts.remove(old)
            del run.files[old.sha256]
        run.setup["build_digest"] = hashlib.sha256(image.flash).hexdigest()
        run.keep(FIRMWARE_ELF, f"{about}, with its symbols", image.elf.read_bytes(), self.control)
        run.keep(FIRMWARE_BIN, f"{about}, for flash at 0x08000000", image.flash, self.control)

    @property
    def locator(self) -> Locator:
        return build.locator_of(self.spec, self.image, self.memory)

    @contextmanager
    def _emulator(self, image: Image, traced: bool = False) -> Iterator[Emulator]:
        confined = is_confined(self.implementation, self.settings)
        start = start_emulator(image, self.settings, self.control, traced=traced, confined=confined)
        with self._sharing(), start as emulator:
            yield emulator

    @contextmanager
    def _mailbox(self, image: Image) -> Iterator[Mailbox]:
        with self._emulator(image) as emulator:
            yield Mailbox(emulator, image)

    @contextmanager
    def _traced_mailbox(self, image: Image) -> Iterator[TracedMailbox]:
        with self._emulator(image, traced=True) as emulator:
            yield TracedMailbox(emulator, image)

    @contextmanager
    def _kem(self, start: AbstractContextManager[Mailbox]) -> Iterator[FirmwareKem]:
        with start as mailbox:
            yield FirmwareKem(mailbox, self.sizes, strict=not self.run.request.measure_anyway)

    def _emulated_kem(self) -> AbstractContextManager[FirmwareKem]:
        return self._kem(self._mailbox(self.image))

    def running_kem(self) -> AbstractContextManager[FirmwareKem]:
        return self._kem(self._checked.running())

    @contextmanager
    def spare(self) -> Iterator[FirmwareKem]:
        with self._spare.running() as emulator:
            emulator.reset()
            yield FirmwareKem(Mailbox(emulator, self.image), self.sizes)

    def affordable_calls(self, wanted: int, sk: bytes, ct: bytes) -> int:
        if wanted <= _CALLS_OF_ANY_CODE:
            return wanted
        with self._kem(self._traced_mailbox(self.image)) as kem:
            kem.decaps(sk, ct)
            return _REJECTION_INSTRUCTIONS // kem.mailbox.trace.instructions

    def measure_kem(self) -> None:
        run, place, exchanges, spent = self.run, self._timed, [], 0

        @contextmanager
        def restart() -> Iterator[FirmwareKem]:
            with place, self._kem(place.running()) as kem:
                yield kem

        with self.running_kem() as kem:
            written = kem.stack_depths()
        with self.session, restart() as kem:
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
        run.restart = restart

    def check_further(self, **own: Callable[[], Check]) -> None:
        image, locator, seed = self.image, self.locator, self.run.build_seed

        @contextmanager
        def followed() -> Iterator[FollowedKem]:
            with self._traced_mailbox(image) as mailbox:
                yield FollowedKem(mailbox, self.sizes)

        def sanitize(offset: int) -> Check:
            if offset:  # the emulator itself sees what is misaligned
                return skipped("memory", "UBSan runs only on x86.")
            return check_memory(self.spec, self._mailbox)

        with self._sharing(), Restarting(followed) as machines:
            makers = PortableChecks(self._emulated_kem, machines, locator, seed, sanitize).makers()
            makers["constant-time"] = lambda: KemTrials(locator, image, machines, seed).check()
            self.run.check_further(makers | own, self.control)

    @contextmanager
    def running_kernels(self) -> Iterator[FirmwareKernels]:
        with self._checked.running() as mailbox:
            yield FirmwareKernels(mailbox, self.implementation)

    def suspects(self, name: str, inputs: Sequence[bytes]) -> list[Suspect]:
        with self._traced.running() as mailbox:
            kernels = FirmwareKernels(mailbox, self.implementation)
            return kernel_suspects(mailbox, kernels, name, inputs)

    def measure_kernels(self, inputs: Mapping[str, Sequence[bytes]], varies: bool = False) -> None:
        with self._timed.running() as mailbox:
            kernels = FirmwareKernels(mailbox, self.implementation)
            for name in self.implementation.kernels:
                given = inputs.get(name) or [random_input(0, kernels.input_bytes(name))]
                readings = []
                for data in given[: EXCHANGES if varies else 1]:
                    kernels.load(name, data)
                    readings.append(kernels.time(name, self.PAINT * (name in inputs)))
                stack, provenance = self._add_kernel_times(name, readings)
                if name in inputs:
                    self._add_kernel_memory(kernels, name, stack, provenance)
