"""The host's end of the host interface. rtl/kembench_host.sv is the other end."""

import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from kembench_core.checking.kem import KemDied
from kembench_core.vocabulary.subjects import DESIGN_OPERATIONS
from kembench_fpga.model import N, Poly
from kembench_worker.harness.protocol import Channel, ChannelClosed

READ_REGISTERS = b"\x10"
RUN, THROTTLE = 0x30, 0x04

_WRITE_OPERAND = 0x20
_SIMULATED = 1 << 8
_WATCHDOG_CYCLES = 1 << 20
_STUCK = ("", "stopped taking its operands", "never signalled done", "stopped giving its result")

RESYNCHRONISE = bytes(2 * N)
"""Completes any operand that was cut short. What is left over are empty commands."""


@dataclass(frozen=True)
class Reply:
    result: Poly
    cycles: int
    transfer_cycles: int


@dataclass
class Connection:
    """What the host interfaces of a multiplier and of a KEM have in common.

    Every method raises `KemDied` if the design or the connection is lost.
    """

    IDENTITY: ClassVar[bytes]
    REGISTERS: ClassVar[struct.Struct]

    channel: Channel
    build_id: int
    peer: str
    timeout: float
    before_sending: Callable[[bytes], object] = lambda request: None

    def is_simulated(self) -> bool:
        status, *_ = self._ask(READ_REGISTERS, "a first request")
        return bool(status & _SIMULATED)

    def _ask(self, request: bytes, subject: str) -> list[int]:
        """Send a request, and give the registers of its reply from STATUS on."""
        self.before_sending(request)
        with self._watched(subject) as deadline:
            self.channel.send(request, deadline)
        identity, build_id, *others = self.REGISTERS.unpack(
            self._read(self.REGISTERS.size, subject)
        )
        if identity != self.IDENTITY:
            raise KemDied(f"{self.peer} answered {identity!r}, which is not the host interface.")
        if build_id != self.build_id:
            raise KemDied(f"{self.peer} holds build {build_id:08x}, not {self.build_id:08x}.")
        return others

    def _read(self, length: int, subject: str) -> bytes:
        with self._watched(subject) as deadline:
            return self.channel.receive(length, deadline)

    @contextmanager
    def _watched(self, subject: str) -> Iterator[float]:
        try:
            yield time.monotonic() + self.timeout
        except TimeoutError:
            raise KemDied(f"{self.peer} did not answer {subject} in {self.timeout:g} s.") from None
        except ChannelClosed as closed:
            raise KemDied(f"In {subject}, {self.peer.lower()} {closed}") from None


C = TypeVar("C", bound=Connection)


class Link(Connection):
    """The connection to a multiplier."""

    IDENTITY, REGISTERS = b"KEM1", struct.Struct("<4s5I")

    def run(self, operation: str, *operands: Poly, throttled: bool = False) -> Reply:
        request = b"".join(
            bytes([_WRITE_OPERAND + slot]) + operand.astype("<u2").tobytes()
            for slot, operand in enumerate(operands)
        )
        request += bytes([RUN | THROTTLE * throttled | DESIGN_OPERATIONS.index(operation)])
        status, load, run, unload = self._ask(request, operation)
        result = np.frombuffer(self._read(2 * N, operation), "<u2")
        if stuck := _STUCK[status & 3]:
            raise KemDied(
                f"In {operation}, the core {stuck}. It was given {_WATCHDOG_CYCLES:,} cycles."
            )
        return Reply(result.astype(np.int64), run, load + unload)
