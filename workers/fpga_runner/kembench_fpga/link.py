"""The host's end of the host interface. rtl/kembench_host.sv is the other, and has the protocol."""

import struct
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kembench_core.checking.kem import KemDied
from kembench_core.errors import HostFault
from kembench_worker.harness.protocol import Channel, ChannelClosed

MOST_RANDOM_BYTES, MOST_DRAWS = 4095, 64
"""For one operation."""
LONGEST_PACKET = (1 << 16) - 2
BUSY, FIRST_ACTIVITY = 0, 8
"""What the host interface can watch: `busy_o`, or a bit of `activity_o`."""
READ_REGISTERS = b"\x10"

_IDENTITY, _REGISTERS = b"KEM3", struct.Struct("<4s6I2H")
_INPUT, _RANDOM, _HURRY, _RUN, _THROTTLE, _WATCH = 0x20, 0x21, 0x02, 0x30, 0x04, 0x40
_WANTS_RANDOM, _REFUSED, _SIMULATED = 1, 8, 1 << 8
_FAULTS = {
    2: "did not take the operation in 4,194,304 cycles",
    3: "did not end in 4,194,304 cycles. Data moved in {:,} of them, and it gave {:,} bytes",
    4: "changed or withdrew what it offered on `out` or `draw` before it was taken",
    5: "ended before it had taken all of its input and its random bytes",
    6: "gave more bytes than any result has, without `out_tlast_o`",
}


@dataclass(frozen=True)
class Call:
    operation: str
    given: bytes
    draws: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Outcome:
    call: Call
    output: bytes
    refused: bool
    total: int
    moved: int
    """The cycles in which a beat went in or out."""
    watched: int
    recovery: int
    wanted: int | None
    """The length of a draw that the call lacked, at which the core was stopped."""


@dataclass(frozen=True)
class Streams:
    """How a design's data moves."""

    operations: tuple[str, ...]
    """In the order of their codes."""
    bits: int
    longest: int
    """The bytes of the longest input or result."""
    socket: str = ""
    """Our module that fits a design with other ports to the streams."""

    @property
    def width(self) -> int:
        return -(-self.bits // 8)

    @property
    def keep_bits(self) -> int:
        return 0 if self.socket or self.width == 1 else self.width

    @property
    def beat_bytes(self) -> int:
        """On the way to and from the host."""
        return self.width + bool(self.keep_bits)

    @property
    def buffer_bits(self) -> int:
        return self.address_bits(self.longest + 1)

    def address_bits(self, length: int) -> int:
        """Size a buffer for this many bytes, in beats that are on average at least half full."""
        return max(9, ((1 + bool(self.keep_bits)) * length // self.width).bit_length())

    def packet(self, command: int, data: bytes) -> bytes:
        beats = [data[at : at + self.width] for at in range(0, len(data), self.width)]
        if self.keep_bits:
            data = b"".join(b.ljust(self.width, b"\0") + bytes([2 ** len(b) - 1]) for b in beats)
        return struct.pack("<BH", command, len(beats)) + data

    def kept_bytes(self, beats: bytes) -> bytes:
        if not self.keep_bits:
            return beats
        rows = np.frombuffer(beats, np.uint8).reshape(-1, self.beat_bytes)
        keep = np.unpackbits(rows[:, -1:], axis=1, count=self.width, bitorder="little")
        return bytes(rows[:, :-1][keep == 1])

    def request(
        self, call: Call, *, throttled: bool = False, watch: int = BUSY, hurried: bool = False
    ) -> bytes:
        """Give the bytes that make a call. A `hurried` core gets no idle cycles in a simulator."""
        packets = [self.packet(_INPUT | _HURRY * hurried, call.given)]
        packets += [self.packet(_RANDOM, draw) for draw in call.draws]
        command = _RUN | _THROTTLE * throttled | self.operations.index(call.operation)
        return b"".join(packets) + bytes([_WATCH | watch, command])


@dataclass
class Link:
    """Makes calls on one build of a core. It raises `KemDied` if that or the connection is lost."""

    channel: Callable[[], Channel]
    streams: Streams
    build_id: int
    peer: str
    timeout: float
    up_to_fault: bytes = b""
    """Every request up to the first that went wrong, from which its waveform can be made."""
    _sent: list[bytes] = field(default_factory=list)

    def ask(self, request: bytes, subject: str) -> bytes:
        """Give a request's whole reply. `subject` names the request in an error."""
        channel = self.channel()
        try:
            channel.send(request, time.monotonic() + self.timeout)
            registers = channel.receive(_REGISTERS.size, time.monotonic() + self.timeout)
            identity, build_id, *_, beats, _ = _REGISTERS.unpack(registers)
            if identity != _IDENTITY:
                raise KemDied(f"{self.peer} answered {identity!r}, and so is no host interface.")
            if build_id != self.build_id:
                raise KemDied(f"{self.peer} holds build {build_id:08x}, not {self.build_id:08x}.")
            length = beats * self.streams.beat_bytes
            return registers + channel.receive(length, time.monotonic() + self.timeout)
        except TimeoutError:
            raise KemDied(f"{self.peer} did not answer {subject} in {self.timeout:g} s.") from None
        except ChannelClosed as closed:
            raise KemDied(f"In {subject}, {self.peer.lower()} {closed}") from None

    def is_simulated(self) -> bool:
        """Ask the host interface, which is ours. If it does not answer, the bench is at fault."""
        try:
            reply = self.ask(READ_REGISTERS, "a first request")
        except KemDied as fault:
            raise HostFault(str(fault)) from None
        return bool(_REGISTERS.unpack(reply)[2] & _SIMULATED)

    def note_fault(self) -> None:
        self.up_to_fault = self.up_to_fault or b"".join(self._sent)

    def run(self, call: Call, **manner: Any) -> Outcome:
        """`manner` has the options of `Streams.request`."""
        self._sent.append(request := self.streams.request(call, **manner))
        try:
            reply = self.ask(request, call.operation)
            _, _, status, total, moved, watched, recovery, _, wanted = _REGISTERS.unpack_from(reply)
            output = self.streams.kept_bytes(reply[_REGISTERS.size :])
            if fault := _FAULTS.get(status & 7):
                raise KemDied(f"In {call.operation}, the core {fault.format(moved, len(output))}.")
        except KemDied:
            self.note_fault()
            raise
        refused, lacked = bool(status & _REFUSED), wanted if status & 7 == _WANTS_RANDOM else None
        return Outcome(call, output, refused, total, moved, watched, recovery, lacked)
