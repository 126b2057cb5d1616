"""A Cortex-M4 as a device: what the emulator and a board share."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

from kembench_core.checking.kem import Restarting
from kembench_core.checking.kernels import random_input
from kembench_core.vocabulary.checks import skipped
from kembench_core.vocabulary.results import FIRMWARE_BIN, FIRMWARE_ELF, Check, Provenance
from kembench_m4.build import build_firmware, compiler_version, firmware_sources, locator_of
from kembench_m4.constant_time import check_constant_time, kernel_suspects
from kembench_m4.device import Trace, TracedDevice
from kembench_m4.followed_kem import FollowedKem
from kembench_m4.image import Image, Memory
from kembench_m4.kem import FirmwareKem
from kembench_m4.kernels import FirmwareKernels
from kembench_m4.mailbox import Mailbox
from kembench_m4.memory import check_memory
from kembench_m4.remote import start_emulator
from kembench_worker.build.elf import reached_size
from kembench_worker.build.spec import CORTEX_M4
from kembench_worker.checks.further import Makers, PortableChecks
from kembench_worker.checks.leaks import Suspect
from kembench_worker.checks.places import Locator
from kembench_worker.host.hostlock import host_share
from kembench_worker.sandbox import is_confined
from kembench_worker.subjects.device import Device

EXCHANGES = 15
"""How many exchanges are timed. They are the same in every job, whatever its seed."""

_CALLS_OF_ANY_CODE, _INSTRUCTION_BUDGET = 800, 12_000_000_000  # for `rejection`


@dataclass
class M4Device(Device[Image]):
    PLATFORM = CORTEX_M4

    memory: Memory

    def sharing(self) -> AbstractContextManager[object]:
        """Hold the host for work that pauses while an x86 run is timed. A board's does not."""
        return host_share(self.settings.host_lock, self.control)

    def _setup(self) -> dict[str, str]:
        compiler = compiler_version(self.run.request.toolchain.compiler)
        return {"compiler": compiler, "harness": firmware_sources().digest[:12]}

    def _link(self, kernels: bool) -> Image:
        with self.sharing():
            return build_firmware(self.spec(kernels), self.memory)

    def _note_build(self, built: Image, kernels: bool) -> None:
        self.keep_firmware(self.memory, kernels)

    def keep_firmware(self, memory: Memory, kernels: bool = False) -> None:
        """Add the firmware for this memory to the run's files, in place of any that it has."""
        with self.sharing():
            image = build_firmware(self.spec(kernels), memory)
        run, about = self.run, f"The firmware for {memory.ram >> 10} KiB of RAM"
        for old in [one for one in run.artifacts if one.name in (FIRMWARE_ELF, FIRMWARE_BIN)]:
            run.artifacts.remove(old)
            del run.files[old.sha256]
        run.setup["build_digest"] = hashlib.sha256(image.flash).hexdigest()
        run.keep(FIRMWARE_ELF, f"{about}, with its symbols", image.elf.read_bytes(), self.control)
        run.keep(FIRMWARE_BIN, f"{about}, for flash at 0x08000000", image.flash, self.control)

    @contextmanager
    def emulate(self, image: Image, *, traced: bool = False) -> Iterator[TracedDevice]:
        confined = is_confined(self.implementation, self.settings)
        start = start_emulator(image, self.settings, self.control, traced=traced, confined=confined)
        with self.sharing(), start as emulator:
            yield emulator


@dataclass
class M4Kem:
    """The parts of a `KemProgram` that run in the emulator, even if a board does the timing."""

    device: M4Device
    image: Image

    def __post_init__(self) -> None:
        spare = Restarting(partial(self.device.emulate, self.image))
        self._spare = self.device.session.enter_context(spare)

    @property
    def exchanges(self) -> int:
        return 1 if self.device.run.request.quick else EXCHANGES

    def kem_on(self, mailbox: Mailbox) -> FirmwareKem:
        strict = not self.device.run.request.measure_anyway
        return FirmwareKem(mailbox, self.device.implementation.parameters.sizes, strict=strict)

    @contextmanager
    def emulated(self) -> Iterator[FirmwareKem]:
        with self.device.emulate(self.image) as emulator:
            yield self.kem_on(Mailbox(emulator, self.image))

    @contextmanager
    def spare(self) -> Iterator[FirmwareKem]:
        """Reset one emulator each time, which `running` ends. A sandboxed one is slow to start."""
        with self._spare.running() as emulator:
            emulator.reset()
            yield self.kem_on(Mailbox(emulator, self.image))

    def affordable_calls(self, wanted: int, sk: bytes, ct: bytes) -> int:
        if wanted <= _CALLS_OF_ANY_CODE:
            return wanted
        with self.device.emulate(self.image, traced=True) as emulator:
            assert emulator.tracer
            self.kem_on(Mailbox(emulator, self.image)).decaps(sk, ct)
            return _INSTRUCTION_BUDGET // emulator.tracer.take_call().total_instructions

    @contextmanager
    def further_checks(self) -> Iterator[tuple[Makers, object]]:
        device, image = self.device, self.image
        spec, seed = device.spec(kernels=False), device.run.build_seed

        @contextmanager
        def followed() -> Iterator[FollowedKem]:
            with device.emulate(image, traced=True) as emulator:
                yield FollowedKem(emulator, image, device.implementation.parameters.sizes)

        def sanitize(offset: int) -> Check:
            if offset:  # the emulator itself sees what is misaligned
                return skipped("memory", "UBSan runs only on x86.")
            return check_memory(spec, device.emulate)

        with device.sharing(), Restarting(followed) as machines:
            locator = locator_of(spec, image, device.memory)
            makers = PortableChecks(self.emulated, machines, locator, seed, sanitize).makers()
            makers["constant-time"] = partial(check_constant_time, locator, image, machines, seed)
            yield makers, None


@dataclass
class M4Kernels:
    """The parts of a `KernelProgram` that run in the emulator, even if a board does the timing."""

    device: M4Device
    image: Image

    @cached_property
    def locator(self) -> Locator:
        return locator_of(self.device.spec(kernels=True), self.image, self.device.memory)

    @cached_property
    def traced(self) -> tuple[FirmwareKernels, Trace]:
        """One emulator serves all tracing, since a sandboxed one is slow to start."""
        emulator = self.device.session.enter_context(self.device.emulate(self.image, traced=True))
        assert emulator.tracer
        return self.kernels_on(Mailbox(emulator, self.image)), emulator.tracer

    def kernels_on(self, mailbox: Mailbox) -> FirmwareKernels:
        return FirmwareKernels(mailbox, self.device.implementation)

    def suspects(self, name: str, inputs: Sequence[bytes]) -> list[Suspect]:
        return kernel_suspects(*self.traced, name, inputs)

    def to_time(
        self, kernels: FirmwareKernels, inputs: Mapping[str, Sequence[bytes]], varies: bool
    ) -> Iterator[tuple[str, Sequence[bytes]]]:
        """Give each kernel with the inputs that it is timed on."""
        for name in self.device.implementation.kernels:
            given = inputs.get(name) or [random_input(0, kernels.input_bytes(name))]
            yield name, given[: EXCHANGES if varies else 1]

    def add_memory(
        self, kernels: FirmwareKernels, name: str, stack: int, provenance: Provenance
    ) -> None:
        size = reached_size(self.image.kem_object, self.locator.symbol_at(kernels.entry(name).run))
        for metric, value in (("stack", stack), ("code_size", size)):
            self.device.run.add(name, metric, value, "bytes", provenance)
