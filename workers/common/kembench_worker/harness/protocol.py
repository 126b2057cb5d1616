"""The host's end of the conversation with a harness. harness/common.h is the other end."""

import os
import re
import struct
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from kembench_core.checking.calls import FUNCTIONS
from kembench_core.checking.kem import ErrorCode, KemDied, KemHung, RandomBytes

HARNESS_FOLDER = Path(__file__).parent
MAX_CALLS = 16
MAX_RANDOM_BYTES = 1 << 24
MAX_REPLY_BYTES = 1 << 28
WARM_UP_SECONDS = 0.002
"""For a loop of one function. After other code, an Ice Lake runs it slowly for up to 1.5 ms."""

_LIBRARY = re.compile(r"\n([0-9a-f]{1,16}) (.+)")
_HEADER = struct.Struct("<II")
_SERIES = struct.Struct(f"<{2 * MAX_CALLS + 4 * (MAX_CALLS + 1)}Q")
SERIES_BYTES = _SERIES.size
_BUFFERS = ("public key", "secret key", "ciphertext", "shared secret", "shared secret")
_READY, _DONE, _NEED_RANDOM, _RETURN_CODE, _OVERRUN, _LOST_REGISTERS = range(6)


class ChannelClosed(Exception):
    """The other end is gone. The message completes a sentence such as "The harness ..."."""


class Channel(Protocol):
    """Bytes to and from a harness. Past the `time.monotonic` deadline, raises TimeoutError."""

    def send(self, data: bytes, deadline: float) -> None: ...

    def receive(self, length: int, deadline: float) -> bytes: ...


@dataclass(frozen=True)
class Series:
    """Consecutive readings of one operation, with a probe before the first and after each."""

    totals: list[int]
    confirmed: list[int]
    """The same, but with a second timing in the place of one that was interrupted."""
    overhead: list[int]
    clock: list[int]
    check: list[int]
    width: list[int]
    repeats: int
    """How many calls each total covers."""

    @property
    def least(self) -> int:
        """The time of one call in the fastest reading."""
        return max(1, round(min(self.totals) / self.repeats))


@dataclass
class SeriesRequest:
    readings: int = MAX_CALLS
    repeats: int = 1
    warm_up_seconds: float = WARM_UP_SECONDS

    def pack(self) -> bytes:
        return struct.pack("<III", self.readings, self.repeats, round(1e9 * self.warm_up_seconds))

    def unpack(self, reply: bytes) -> Series:
        numbers = list(_SERIES.unpack(reply))
        totals, confirmed = (numbers[at : at + self.readings] for at in (0, MAX_CALLS))
        probes = numbers[2 * MAX_CALLS :][: 4 * (self.readings + 1)]
        overhead, clock, check, width = (probes[first::4] for first in range(4))
        return Series(totals, confirmed, overhead, clock, check, width, self.repeats)


class Conversation:
    """`activity` names what the harness is doing, for the message if that goes wrong."""

    def __init__(self, channel: Channel, timeout: float) -> None:
        self._channel = channel
        self.timeout = timeout
        self.lost_registers: dict[str, str] = {}
        """By activity, the names of the registers that it did not restore."""
        ready = self.ask("The harness", None, b"", None).decode(errors="replace")
        self.counter = ready.partition("\n")[0]
        self.libraries = {int(at, 16): Path(path) for at, path in _LIBRARY.findall(ready)}
        """By the address at which each is loaded."""

    def ask(
        self,
        activity: str,
        command: int | None,
        payload: bytes,
        length: int | None,
        random: RandomBytes | None = None,
        extra_seconds: float = 0,
    ) -> bytes:
        """Send a command and read its reply, or with none read the harness's greeting.

        `extra_seconds` extends the timeout, for a command that is known to take long.
        With no `length`, the reply may have any.
        """
        message = b"" if command is None else _HEADER.pack(command, len(payload)) + payload
        expected = _READY if command is None else _DONE
        deadline = time.monotonic() + self.timeout + extra_seconds
        try:
            while True:
                self._channel.send(message, deadline)
                kind, size = _HEADER.unpack(self._channel.receive(_HEADER.size, deadline))
                if kind == expected and size <= MAX_REPLY_BYTES and length in (size, None):
                    return self._channel.receive(size, deadline)
                if kind == _RETURN_CODE and 8 <= size <= MAX_REPLY_BYTES:
                    report = self._channel.receive(size, deadline)
                    index, code = struct.unpack_from("<Ii", report)
                    raise ErrorCode([*FUNCTIONS.values()][index % len(FUNCTIONS)], code, report[8:])
                if kind == _LOST_REGISTERS and size < 64:
                    names = self._channel.receive(size, deadline).decode(errors="replace")
                    self.lost_registers[activity], message = names, b""
                    continue
                if (kind, size) == (_OVERRUN, 1):
                    buffer = _BUFFERS[self._channel.receive(size, deadline)[0] % len(_BUFFERS)]
                    raise KemDied(f"{activity} wrote past the end of the {buffer}.")
                if (kind, size) != (_NEED_RANDOM, 8):
                    raise KemDied(f"{activity} corrupted the harness, whose reply makes no sense.")
                (wanted,) = struct.unpack("<Q", self._channel.receive(size, deadline))
                if wanted > MAX_RANDOM_BYTES:
                    raise KemDied(f"{activity} asked for {wanted} random bytes at once.")
                # Decapsulation may draw masks, but its result must not depend on them.
                message = random(wanted) if random else os.urandom(wanted)
        except TimeoutError:
            raise KemHung(f"{activity} hung: no answer within {self.timeout:g} s.") from None
        except ChannelClosed as closed:
            raise KemDied(f"{activity} {closed}") from None

    def ask_numbers(self, activity: str, command: int, payload: bytes, count: int) -> list[int]:
        return list(struct.unpack(f"<{count}Q", self.ask(activity, command, payload, 8 * count)))
