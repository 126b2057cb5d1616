"""The host's end of the conversation with a harness. harness/common.h is the other end."""

import os
import struct
import time
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Protocol

from kembench_core.catalog import ENTRY_POINTS
from kembench_core.kem import KemDied, KemFault, RandomBytes

HARNESS_FOLDER = Path(__file__).parent / "harness"
MAX_CALLS = 16
MAX_RANDOM_BYTES = 1 << 24

_HEADER = struct.Struct("<II")
_BUFFERS = ("public key", "secret key", "ciphertext", "shared secret", "shared secret")


class _Reply(IntEnum):
    READY, DONE, NEED_RANDOM, RETURN_CODE, OVERRUN = range(5)


class ChannelClosed(Exception):
    """The other end is gone. The message completes a sentence such as "The harness ..."."""


class Channel(Protocol):
    """Bytes to and from a harness. Past the `time.monotonic` deadline, raises TimeoutError."""

    def send(self, data: bytes, deadline: float) -> None: ...

    def receive(self, length: int, deadline: float) -> bytes: ...


@dataclass(frozen=True)
class Block:
    """Counter readings of consecutive calls."""

    operations: dict[str, list[int]]
    overhead: list[int] = field(default_factory=list)


class Conversation:
    """`activity` names what the harness is doing, for the message if that goes wrong."""

    def __init__(self, channel: Channel, timeout: float) -> None:
        self._channel = channel
        self._timeout = timeout
        self.counter = self._exchange("The harness", b"", _Reply.READY, None).decode()

    def ask(
        self,
        activity: str,
        command: int,
        payload: bytes,
        length: int,
        random: RandomBytes | None = None,
    ) -> bytes:
        message = _HEADER.pack(command, len(payload)) + payload
        return self._exchange(activity, message, _Reply.DONE, length, random)

    def ask_numbers(self, activity: str, command: int, payload: bytes, count: int) -> list[int]:
        return list(struct.unpack(f"<{count}Q", self.ask(activity, command, payload, 8 * count)))

    def time_repeatedly(
        self, activity: str, command: int, payload: bytes, readings: int, repeats: int
    ) -> list[int]:
        """Each reading is the mean of `repeats` calls in a row, rounded."""
        payload += struct.pack("<II", readings, repeats)
        totals = self.ask_numbers(activity, command, payload, readings)
        return [max(1, round(total / repeats)) for total in totals]

    def _exchange(
        self,
        activity: str,
        message: bytes,
        expected: _Reply,
        length: int | None,
        random: RandomBytes | None = None,
    ) -> bytes:
        deadline = time.monotonic() + self._timeout
        try:
            while True:
                self._channel.send(message, deadline)
                kind, size = _HEADER.unpack(self._channel.receive(_HEADER.size, deadline))
                if kind == expected and length in (size, None):
                    return self._channel.receive(size, deadline)
                if (kind, size) == (_Reply.RETURN_CODE, 8):
                    index, code = struct.unpack("<Ii", self._channel.receive(size, deadline))
                    raise KemFault(f"{ENTRY_POINTS[index % 3]} returned {code} instead of 0.")
                if (kind, size) == (_Reply.OVERRUN, 1):
                    buffer = _BUFFERS[self._channel.receive(size, deadline)[0] % len(_BUFFERS)]
                    raise KemDied(f"{activity} wrote past the end of the {buffer}.")
                if (kind, size) != (_Reply.NEED_RANDOM, 8):
                    raise KemDied(f"{activity} corrupted the harness, whose reply makes no sense.")
                (wanted,) = struct.unpack("<Q", self._channel.receive(size, deadline))
                if wanted > MAX_RANDOM_BYTES:
                    raise KemDied(f"{activity} asked for {wanted} random bytes at once.")
                # Decapsulation may draw masks, but its result must not depend on them.
                message = random(wanted) if random else os.urandom(wanted)
        except TimeoutError:
            raise KemDied(f"{activity} hung: no answer within {self._timeout:g} s.") from None
        except ChannelClosed as closed:
            raise KemDied(f"{activity} {closed}") from None
