"""The further checks that are the same on every platform, for a runner to offer."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol, runtime_checkable

from kembench_core.checking.calls import Caller
from kembench_core.checking.edge_cases import check_edge_cases
from kembench_core.checking.kem import Kem
from kembench_core.checking.key_checks import check_keys
from kembench_core.checking.residue import check_residue
from kembench_core.checking.roundtrip import Start
from kembench_core.checking.unfriendly import UnfriendlyCaller
from kembench_core.schemes.catalog import Implementation
from kembench_core.vocabulary.results import Check
from kembench_worker.checks.places import Locator
from kembench_worker.control import Control


@runtime_checkable
class HasReference(Protocol):
    """A runner that can run our own code on the host, for the soak of any target."""

    def reference(
        self, implementation: Implementation, control: Control
    ) -> AbstractContextManager[tuple[str, Kem] | None]: ...


def portable_checks(
    start: Start, caller: Caller, locator: Locator, sanitize: Callable[[int], Check]
) -> dict[str, Callable[[], Check]]:
    """The `caller`'s machines watch each call, so they may be slower than what `start` gives."""
    implementation, locate = locator.spec.implementation, locator.finding
    public = implementation.parameters.public_in_secret_key
    unfriendly = UnfriendlyCaller(caller, locate, locator.symbol_at, sanitize)

    def started(check: Callable[..., Check], *arguments: object) -> Check:
        with start() as kem:
            return check(kem, implementation, *arguments)

    return {
        "edge-cases": lambda: started(check_edge_cases),
        "memory": unfriendly.memory,
        "key-checks": lambda: started(check_keys, locate, caller.seed),
        "alignment": unfriendly.alignment,
        "reentrancy": unfriendly.reentrancy,
        "generator-failure": unfriendly.generator_failure,
        "residue": lambda: check_residue(caller, locate, public),
    }
