"""The host's end of the conversation with harness/harness.c."""

import os
import struct
import time
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Protocol

from kembench_core.catalog import ENTRY_POINTS
from kembench_core.kem import OPERATIONS, KemDied, KemFault, RandomBytes
from kembench_core.manifest import Sizes

HARNESS_FOLDER = Path(__file__).parent / "harness"
MAX_CALLS = 16
MAX_RANDOM_BYTES = 1 << 24

_HEADER = struct.Struct("<II")
_BUFFERS = ("public key", "secret key", "ciphertext", "shared secret", "shared secret")


class _Command(IntEnum):
    KEYGEN, ENCAPS, DECAPS, TIME, MEMORY = range(5)


class _Reply(IntEnum):
    READY, DONE, NEED_RANDOM, RETURN_CODE, OVERRUN = range(5)


_ACTIVITY = dict(
    zip(_Command, (*ENTRY_POINTS, "A timed call", "A call on the measured stack"), strict=True)
)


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
    overhead: list[int]


def size_defines(sizes: Sizes) -> list[str]:
    """The compiler options that harness.c needs."""
    return [
        f"-DPK_BYTES={sizes.public_key}",
        f"-DSK_BYTES={sizes.secret_key}",
        f"-DCT_BYTES={sizes.ciphertext}",
        f"-DSS_BYTES={sizes.shared_secret}",
    ]


class Harness:
    """A running harness. It is a `Kem`, and it also measures."""

    def __init__(self, channel: Channel, sizes: Sizes, timeout: float) -> None:
        self._channel = channel
        self._sizes = sizes
        self._timeout = timeout
        self.counter = self._exchange("The harness", b"", _Reply.READY, None).decode()

    def keygen(self, random: RandomBytes) -> tuple[bytes, bytes]:
        split = self._sizes.public_key
        reply = self._ask(_Command.KEYGEN, b"", split + self._sizes.secret_key, random)
        return reply[:split], reply[split:]

    def encaps(self, pk: bytes, random: RandomBytes) -> tuple[bytes, bytes]:
        split = self._sizes.ciphertext
        reply = self._ask(_Command.ENCAPS, pk, split + self._sizes.shared_secret, random)
        return reply[:split], reply[split:]

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        return self._ask(_Command.DECAPS, sk + ct, self._sizes.shared_secret)

    def time_block(self, seed: int, calls: int) -> Block:
        """Time `calls` exchanges, and check that each of them agreed on its secret."""
        table = struct.Struct(f"<{(len(OPERATIONS) + 1) * calls}Q")
        size = self._sizes.shared_secret
        request = struct.pack("<QQ", seed, calls)
        reply = self._ask(_Command.TIME, request, table.size + 2 * size * calls)

        secrets = [reply[at : at + size] for at in range(table.size, len(reply), size)]
        if secrets[::2] != secrets[1::2]:
            raise KemFault("A timed decapsulation gave another shared secret.")
        if len(set(secrets)) != calls:
            raise KemFault("Timed calls with different random bytes gave the same shared secret.")
        readings = table.unpack_from(reply)
        *rows, overhead = (list(readings[at : at + calls]) for at in range(0, len(readings), calls))
        return Block(dict(zip(OPERATIONS, rows, strict=True)), overhead)

    def memory(self, seed: int) -> dict[str, dict[str, int]]:
        """The peak use in bytes, by metric (`stack`, `heap`) and operation."""
        table = struct.Struct(f"<{2 * len(OPERATIONS)}Q")
        values = iter(table.unpack(self._ask(_Command.MEMORY, struct.pack("<Q", seed), table.size)))
        return {metric: {op: next(values) for op in OPERATIONS} for metric in ("stack", "heap")}

    def _ask(
        self, command: _Command, payload: bytes, length: int, random: RandomBytes | None = None
    ) -> bytes:
        message = _HEADER.pack(command, len(payload)) + payload
        return self._exchange(_ACTIVITY[command], message, _Reply.DONE, length, random)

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
