"""What the mailbox needs from a Cortex-M4, be it emulated or on a bench."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from kembench_m4.following import Forced, Site
from kembench_m4.tracer import CallTree, Mark


@dataclass
class Derailed(Exception):
    """The core did not reach the firmware's breakpoint."""

    what: str
    """Completes a sentence such as "crypto_kem_enc ..."."""
    pc: int | None
    lr: int | None


class Device(Protocol):
    """It starts out halted at reset, with the firmware in flash."""

    def write(self, address: int, data: bytes) -> None: ...

    def read(self, address: int, length: int) -> bytes: ...

    def resume(self) -> None:
        """Run to the firmware's breakpoint, or raise `Derailed`."""


class Trace(Protocol):
    """The part of a `Tracer` that a runner uses."""

    def take_call(self) -> CallTree: ...

    def mark(self, first: int, every: int) -> None: ...

    def marks(self) -> list[Mark]: ...

    def follow(
        self, secret: Sequence[tuple[int, int]], public: Sequence[bytes], forced: Forced
    ) -> None: ...

    def sites(self) -> list[Site]: ...


class TracedDevice(Device, Protocol):
    def reset(self) -> None:
        """Start again as the reset button does, from the firmware's breakpoint."""

    @property
    def tracer(self) -> Trace | None: ...
