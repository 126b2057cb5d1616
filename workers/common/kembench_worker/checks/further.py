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
from kembench_core.vocabulary.results import Check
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
    optional: Sequence[str] = ()
    """The optional operations that the code has."""

    def makers(self) -> Makers:
        implementation, locate = self.locator.spec.implementation, self.locator.finding
        caller = Caller(self.machines, implementation.parameters.sizes, self.optional)
        public = implementation.parameters.public_in_secret_key
        unfriendly = UnfriendlyCaller(
            caller, locate, self.locator.symbol_at, self.seed, self.sanitize
        )

        def edge_cases() -> Check:
            with self.start() as kem:
                return check_edge_cases(kem, implementation)

        return {
            "edge-cases": edge_cases,
            "memory": unfriendly.memory,
            "key-checks": lambda: check_keys(self.start, locate, implementation, self.seed),
            "alignment": unfriendly.alignment,
            "reentrancy": unfriendly.reentrancy,
            "generator-failure": unfriendly.generator_failure,
            "residue": lambda: check_residue(caller, locate, public, self.seed),
        }
