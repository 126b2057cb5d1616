"""What a subject asks of a platform. The platform never asks which subject it serves."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from kembench_core.checking.kem import OPERATIONS, Kem, KemFault
from kembench_core.checking.soak import Lane, soak
from kembench_core.jobs.plan import BatchRequest
from kembench_core.schemes.catalog import Implementation
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.manifest import Sizes
from kembench_core.vocabulary.results import Check, Provenance
from kembench_worker.build.elf import footprint, reached_size
from kembench_worker.build.inspecting import inspect
from kembench_worker.build.linking import NEEDS, stated_coins
from kembench_worker.build.pipeline import resolve
from kembench_worker.build.spec import BuildPlatform, BuildSpec
from kembench_worker.checks.leaks import Suspect
from kembench_worker.checks.places import Locator
from kembench_worker.control import Control
from kembench_worker.harness.kernel_harness import KernelTable
from kembench_worker.readings import Readings
from kembench_worker.settings import RunnerSettings


@dataclass
class Device(ABC):
    """A platform at work on one run. Its methods are about the program that it last loaded."""

    PLATFORM: ClassVar[BuildPlatform]

    run: Readings
    batch: BatchRequest
    control: Control
    settings: RunnerSettings
    session: ExitStack = field(default_factory=ExitStack, kw_only=True)
    """Holds what is to last until the run has been examined."""

    @property
    def implementation(self) -> Implementation:
        """The code, with all that has been found out about it so far."""
        return self.run.request.implementation

    @property
    def sizes(self) -> Sizes:
        return self.implementation.parameters.sizes

    @property
    def sources(self) -> SourceTree:
        return self.batch.sources[self.run.request.source_digest]

    @property
    def spec(self) -> BuildSpec:
        return replace(self._resolved, implementation=self.implementation, kernels=self._kernels)

    def load(self, *, kernels: bool) -> None:
        """Build a program that makes the calls of `api.h`, or those of the table of `kernels`.

        The first program is the one that the run's setup names.
        """
        run, self._kernels = self.run, kernels
        self.control.log(f"{run.label}: building{' the kernels' * kernels}.")
        if is_first := "build_digest" not in run.setup:
            run.note_setup(**self._setup())
            parts = self.implementation, self.sources, run.request.toolchain, self.settings
            self._resolved = resolve(BuildSpec(*parts, self.control, platform=self.PLATFORM))
            run.describe(self._resolved.implementation)
        self._object = self._build()
        if is_first:
            run.describe(inspect(self.spec, self._object))
            self._note_build()

    def check_coins(self) -> None:
        """`kembench build` tells callers these lengths, so a wrong one would overrun a buffer."""
        for name, stated in zip(OPERATIONS, stated_coins(self._object), strict=False):
            if stated != (drawn := self.run.fewest_drawn.get(name, stated)):
                raise KemFault(f"{NEEDS} gives {name} {stated} bytes of coins. It draws {drawn}.")

    def _add_memory(self, stack: Mapping[str, int], provenance: Provenance) -> None:
        self.run.add_bytes("stack", stack, provenance)
        for metric, size in footprint(self._object).items():
            self.run.add(None, metric, size, "bytes", provenance)

    def _add_kernel_memory(
        self, table: KernelTable, name: str, stack: int, provenance: Provenance
    ) -> None:
        size = reached_size(self._object, self.locator.symbol_at(table.entry(name).run))
        self.run.add(name, "stack", stack, "bytes", provenance)
        self.run.add(name, "code_size", size, "bytes", provenance)

    def _soak_in(self, lanes: Sequence[Lane], ours: str | None) -> Check:
        count = self.run.request.soak

        def progress(done: int) -> None:
            self.control.checkpoint()
            self.control.progress(done / count, f"soaking, {done:,} of {count:,} exchanges")

        return soak(lanes, ours, count, self.batch.seed, progress)

    @abstractmethod
    def _setup(self) -> dict[str, str]:
        """Give the fields of the setup that need no build."""

    @abstractmethod
    def _build(self) -> Path:
        """Build the `spec`, or find it in the cache. Give the object of the code under test."""

    @abstractmethod
    def _note_build(self) -> None:
        """Add `build_digest` to the setup, and what else the program shows."""

    @property
    @abstractmethod
    def locator(self) -> Locator: ...

    @abstractmethod
    def running_kem(self) -> AbstractContextManager[Kem]:
        """Start it for the standard checks."""

    @abstractmethod
    def spare(self) -> AbstractContextManager[Kem]:
        """Start another instance, for first calls and for those that may crash it."""

    @abstractmethod
    def affordable_calls(self, wanted: int, sk: bytes, ct: bytes) -> int:
        """Give the `Budget` of the check `rejection`."""

    @abstractmethod
    def measure_kem(self) -> None:
        """Add its figures to the run, or get ready to take turns with the batch's other runs."""

    @abstractmethod
    def check_further(self) -> None: ...

    @property
    @abstractmethod
    def most_kernel_calls(self) -> int:
        """How many calls of a small kernel its checks can afford."""

    @abstractmethod
    def running_kernels(self) -> AbstractContextManager[KernelTable]: ...

    @abstractmethod
    def suspects(self, name: str, inputs: Sequence[bytes]) -> list[Suspect]:
        """Find the instructions that act differently for these inputs, or raise `Unsupported`."""

    @abstractmethod
    def measure_kernels(self, inputs: Mapping[str, Sequence[bytes]], varies: bool = False) -> None:
        """Time each kernel, or get ready to. Those with `inputs` get their stack and size too.

        `varies` says that a time may depend on the input.
        """
