"""What the two Cortex-M4 runners share: the build, the further checks and the comparisons."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from kembench_core.checking.kem import Restarting
from kembench_core.jobs.plan import BatchRequest
from kembench_core.schemes.catalog import Implementation
from kembench_core.vocabulary.checks import skipped
from kembench_core.vocabulary.results import FIRMWARE_BIN, FIRMWARE_ELF, Samples
from kembench_m4.build import GCC, GCC_REMEDY, FirmwareBuilder, compiler_version, firmware_sources
from kembench_m4.constant_time import check_constant_time
from kembench_m4.device import TracedDevice
from kembench_m4.emulator import emulate
from kembench_m4.followed_kem import FollowedKem
from kembench_m4.image import Image, Memory
from kembench_m4.inputs import double_inputs, speedups
from kembench_m4.kem import FirmwareKem
from kembench_m4.mailbox import Mailbox
from kembench_m4.remote import confined_emulator
from kembench_worker.batch import BatchRunner
from kembench_worker.checks.further import Makers, PortableChecks
from kembench_worker.control import Control
from kembench_worker.host.hostlock import host_share
from kembench_worker.readings import Readings, quartile_interval
from kembench_worker.runner import Requirement, sandbox_requirement
from kembench_worker.sandbox import is_confined
from kembench_worker.sandbox.process import tool_version

EXCHANGES = 15
"""How many exchanges are timed. They are the same in every job, whatever its seed."""

CYCLES = "core_cycles"
_CALLS_OF_ANY_CODE, _INSTRUCTION_BUDGET = 800, 12_000_000_000  # for `rejection`


def exchanges_of(run: Readings) -> int:
    return 1 if run.request.quick else EXCHANGES


def keep_firmware(run: Readings, builder: FirmwareBuilder) -> None:
    """Add the firmware to the run's files, in place of any that it has."""
    image, about = builder.build(), f"The firmware for {builder.memory.ram >> 10} KiB of RAM"
    for old in [one for one in run.artifacts if one.name in (FIRMWARE_ELF, FIRMWARE_BIN)]:
        run.artifacts.remove(old)
        del run.files[old.sha256]
    run.setup["build_digest"] = hashlib.sha256(image.flash).hexdigest()
    run.keep(FIRMWARE_ELF, f"{about}, with its symbols", image.elf.read_bytes(), builder.control)
    run.keep(FIRMWARE_BIN, f"{about}, for flash at 0x08000000", image.flash, builder.control)


class M4Runner(BatchRunner[Readings]):
    @property
    @abstractmethod
    def _memory(self) -> Memory: ...

    @abstractmethod
    def _own_requirements(self) -> list[Requirement]: ...

    @abstractmethod
    def _examine_kem(
        self, run: Readings, builder: FirmwareBuilder, image: Image, request: BatchRequest
    ) -> None:
        """Check the KEM, and then measure it."""

    @abstractmethod
    def _examine_kernels(self, run: Readings, image: Image, control: Control) -> None: ...

    def _builder_to_keep(self, run: Readings, builder: FirmwareBuilder) -> FirmwareBuilder:
        return builder

    def _interval(self, baseline: Samples, own: Samples) -> dict[str, object]:
        """Give the fields `low`, `high` and `interval` of a comparison."""
        return quartile_interval(baseline, own)

    def requirements(self) -> list[Requirement]:
        compiler = Requirement(GCC, tool_version(GCC), "every build", GCC_REMEDY, True)
        return [compiler, *self._own_requirements(), sandbox_requirement()]

    def compilers(self) -> list[str]:
        return ["gcc"] if tool_version(GCC) else []

    def examine(self, run: Readings, request: BatchRequest, control: Control) -> None:
        asked = run.request
        run.note_setup(
            compiler=compiler_version(asked.toolchain.compiler),
            harness=firmware_sources().digest[:12],
        )
        sources = request.sources[asked.source_digest]
        builder = FirmwareBuilder(
            asked.implementation,
            sources,
            asked.toolchain,
            self._settings,
            control,
            memory=self._memory,
        )
        control.log(f"{run.label}: building.")
        with host_share(self._settings.host_lock, control):
            builder = builder.described()
            image = builder.build()
        run.describe(builder.implementation_of(image.kem_object))
        with host_share(self._settings.host_lock, control):
            keep_firmware(run, self._builder_to_keep(run, builder))
        self._examine_kem(run, builder, image, request)
        recognised = replace(builder, implementation=run.request.implementation)

        with host_share(self._settings.host_lock, control):
            self._check_further(run, recognised, image, request.seed)
        if asked.kernels:
            control.log(f"{run.label}: building the kernels.")
            with host_share(self._settings.host_lock, control):
                kernels = replace(builder, kernels=True).build()
            self._examine_kernels(run, kernels, control)

    def _check_further(
        self, run: Readings, builder: FirmwareBuilder, image: Image, seed: int
    ) -> None:
        """Make the further checks in the emulator, even if the code is timed on a board."""
        implementation, control = builder.implementation, builder.control
        traced = partial(self._emulate, implementation, image, control, traced=True)
        plain = partial(self._emulated_kem, implementation, image, control)

        @contextmanager
        def start() -> Iterator[FollowedKem]:
            with traced() as emulator:
                yield FollowedKem(emulator, image, implementation.parameters.sizes)

        with Restarting(start) as machines:
            lacking = skipped("memory", "Sanitizers run only on x86.")
            makers = PortableChecks(
                plain, machines, builder.locator(image), run.build_seed, lambda _: lacking
            ).makers()
            makers["constant-time"] = partial(
                check_constant_time, builder, image, machines, run.build_seed
            )
            run.check_further(makers | self._own_checks(run, image, seed, control), control)

    def _check_kem(
        self, run: Readings, kem: FirmwareKem, image: Image, request: BatchRequest, control: Control
    ) -> None:
        """Make the checks of every run. A fresh instance is an emulator, even beside a board."""
        implementation = run.request.implementation

        def budget(wanted: int, sk: bytes, ct: bytes) -> int:
            if wanted <= _CALLS_OF_ANY_CODE:
                return wanted
            with self._emulate(implementation, image, control, traced=True) as emulator:
                assert emulator.tracer
                FirmwareKem(Mailbox(emulator, image), implementation.parameters.sizes).decaps(
                    sk, ct
                )
                return _INSTRUCTION_BUDGET // emulator.tracer.take_call().total_instructions

        @contextmanager
        def start() -> Iterator[FirmwareKem]:
            with spare.running() as emulator:
                emulator.reset()
                yield FirmwareKem(Mailbox(emulator, image), implementation.parameters.sizes)

        with Restarting(partial(self._emulate, implementation, image, control)) as spare:
            sources = request.sources[run.request.source_digest]
            run.check_kem(kem, sources, request.seed, control, start, budget)

    def _own_checks(self, run: Readings, image: Image, seed: int, control: Control) -> Makers:
        return {}

    @contextmanager
    def _emulated_kem(
        self, implementation: Implementation, image: Image, control: Control, lenient: bool = False
    ) -> Iterator[FirmwareKem]:
        with self._emulate(implementation, image, control) as emulator:
            sizes = implementation.parameters.sizes
            yield FirmwareKem(Mailbox(emulator, image), sizes, strict=not lenient)

    @contextmanager
    def _emulate(
        self,
        implementation: Implementation,
        image: Image,
        control: Control,
        *,
        traced: bool = False,
    ) -> Iterator[TracedDevice]:
        """Start an emulator, whose work pauses while an x86 run is timed. A board's does not."""
        start = confined_emulator if is_confined(implementation, self._settings) else emulate
        with (
            host_share(self._settings.host_lock, control),
            start(image, self._settings, control, traced=traced) as emulator,
        ):
            yield emulator

    def time_together(self, runs: list[Readings], request: BatchRequest, control: Control) -> None:
        self.sample_until_decided(runs, request, control, nullcontext(partial(double_inputs, runs)))

    def interval(
        self, run: Readings, operation: str, baseline: Readings, against: str
    ) -> dict[str, object]:
        fields = self._interval(baseline.samples[against], run.samples[operation])
        if operation in run.by_input:
            fields["statistics"] = speedups(baseline.by_input[against], run.by_input[operation])
        return fields
