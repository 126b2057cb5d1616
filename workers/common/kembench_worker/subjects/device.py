"""What a subject asks of a platform. The platform never asks which subject it serves."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from kembench_core.checking.kem import Kem
from kembench_core.jobs.plan import BatchRequest
from kembench_core.schemes.catalog import Implementation
from kembench_core.schemes.sources import SourceTree
from kembench_worker.build.inspecting import inspect
from kembench_worker.build.resolving import resolve
from kembench_worker.build.spec import BuildPlatform, BuildSpec
from kembench_worker.checks.further import Makers
from kembench_worker.checks.leaks import Suspect
from kembench_worker.checks.places import Locator
from kembench_worker.control import Control
from kembench_worker.harness.kernel_harness import KernelTable
from kembench_worker.readings import Built, Readings
from kembench_worker.settings import RunnerSettings

B = TypeVar("B", bound=Built)


class KemProgram(Protocol):
    """A build that makes the calls of `api.h`."""

    def running(self) -> AbstractContextManager[Kem]:
        """Start it where it is timed."""

    def spare(self) -> AbstractContextManager[Kem]:
        """Start another instance, for first calls and for those that may crash it."""

    def affordable_calls(self, wanted: int, sk: bytes, ct: bytes) -> int:
        """Give the `Budget` of the check `rejection`."""

    def measure(self) -> None:
        """Add its figures to the run, or get ready to take turns with the batch's other runs."""

    def further_checks(self) -> AbstractContextManager[tuple[Makers, object]]:
        """Give the checks that it can make, and what their verdicts depend on besides the setup."""


class KernelProgram(Protocol):
    """A build that calls the table of kembench_kernel.h."""

    @property
    def most_calls(self) -> int:
        """How many calls of a small kernel its checks can afford."""

    @property
    def locator(self) -> Locator: ...

    def running(self) -> AbstractContextManager[KernelTable]: ...

    def suspects(self, name: str, inputs: Sequence[bytes]) -> list[Suspect]:
        """Find the instructions that act differently for these inputs, or raise `Unsupported`."""

    def measure(self, inputs: Mapping[str, Sequence[bytes]], varies: bool = False) -> None:
        """Time each kernel, or get ready to. Those with `inputs` get their stack and size too.

        `varies` says that a time may depend on the input.
        """


@dataclass
class Device(ABC, Generic[B]):
    """A platform at work on one run. Its first build fills in the run's setup."""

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
    def sources(self) -> SourceTree:
        return self.batch.sources[self.run.request.source_digest]

    @cached_property
    def _resolved(self) -> BuildSpec:
        parts = self.implementation, self.sources, self.run.request.toolchain
        spec = resolve(BuildSpec(*parts, self.settings, self.control, platform=self.PLATFORM))
        self.run.describe(spec.implementation)
        return spec

    def spec(self, kernels: bool) -> BuildSpec:
        return replace(self._resolved, implementation=self.implementation, kernels=kernels)

    def build(self, kernels: bool) -> B:
        """Build a program, or find it in the cache. The first is the one that the setup names."""
        run, is_first = self.run, "build_digest" not in self.run.setup
        self.control.log(f"{run.label}: building{' the kernels' * kernels}.")
        if is_first:
            run.note_setup(**self._setup())
        built = self._link(kernels)
        if is_first:
            run.describe(inspect(self.spec(kernels), built.kem_object))
            self._note_build(built, kernels)
        return built

    @abstractmethod
    def _setup(self) -> dict[str, str]:
        """Give the fields of the setup that need no build."""

    @abstractmethod
    def _link(self, kernels: bool) -> B: ...

    @abstractmethod
    def _note_build(self, built: B, kernels: bool) -> None:
        """Add `build_digest` to the setup, and what else the program shows."""

    @abstractmethod
    def build_kem(self) -> KemProgram: ...

    @abstractmethod
    def build_kernels(self) -> KernelProgram: ...


AnyDevice = Device[Any]
