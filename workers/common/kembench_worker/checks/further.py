"""The further checks that are the same on every platform, for a runner to offer."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from kembench_core.checking.calls import Caller, Machine
from kembench_core.checking.edge_cases import check_edge_cases
from kembench_core.checking.kem import Kem, Restarting
from kembench_core.checking.key_checks import check_keys
from kembench_core.checking.residue import check_residue
from kembench_core.checking.soak import Soak
from kembench_core.checking.unfriendly import UnfriendlyCaller
from kembench_core.jobs.plan import RunRequest
from kembench_core.schemes.catalog import Implementation
from kembench_core.vocabulary.checks import conclude
from kembench_core.vocabulary.results import Check, Finding
from kembench_worker.checks.places import Locator
from kembench_worker.control import Control

Makers = dict[str, Callable[[], Check]]


@runtime_checkable
class HasReference(Protocol):
    """A runner that can run our own code on the host, for the soak of any target."""

    def reference(
        self, implementation: Implementation, control: Control
    ) -> AbstractContextManager[tuple[str, Kem] | None]: ...


def new_soak(request: RunRequest, seed: int, reference: str | None, control: Control) -> Soak:
    def progress(done: int) -> None:
        control.checkpoint()
        control.progress(done / request.soak, f"soaking, {done:,} of {request.soak:,} exchanges")

    return Soak(request.soak, seed, progress, reference)


@dataclass
class PortableChecks:
    start: Callable[[], AbstractContextManager[Kem]]
    machines: Restarting[Machine]
    """These also watch each call, which may make them slower than what `start` gives."""
    locator: Locator
    seed: int
    sanitize: Callable[[int], Check]
    """Runs the platform's sanitizers, with the buffers this many bytes off their alignment."""
    optional: Sequence[str] = ()
    """The optional operations that the code has."""

    def makers(self) -> Makers:
        implementation, locate = self.locator.spec.implementation, self.locator.finding
        caller = Caller(self.machines, implementation.parameters.sizes, self.optional)
        public = implementation.parameters.public_in_secret_key
        unfriendly = UnfriendlyCaller(caller, locate, self.locator.symbol_at, self.seed)

        def edge_cases() -> Check:
            with self.start() as kem:
                return check_edge_cases(kem, implementation)

        return {
            "edge-cases": edge_cases,
            "memory": lambda: self._memory(unfriendly),
            "key-checks": lambda: check_keys(self.start, locate, implementation, self.seed),
            "alignment": lambda: unfriendly.alignment(self._misaligned_accesses),
            "reentrancy": unfriendly.reentrancy,
            "generator-failure": unfriendly.generator_failure,
            "residue": lambda: check_residue(caller, locate, public, self.seed),
        }

    def _misaligned_accesses(self) -> list[Finding]:
        """Find accesses that are undefined in C, although they work in this build."""
        return [one for one in self.sanitize(1).findings if "misaligned" in one.what]

    def _memory(self, unfriendly: UnfriendlyCaller) -> Check:
        if (sanitized := self.sanitize(0)).status == "failed":
            return sanitized
        method = (
            "Calls were repeated on other leftovers in memory, and watched for writes to their "
            "inputs and for registers that they do not restore."
        )
        is_partial = sanitized.status == "skipped" or sanitized.partial
        method = f"{method} {sanitized.detail}"
        return conclude("memory", unfriendly.memory_faults(), method, partial=is_partial)
