"""The host's end of harness/kem.c."""

import struct
from enum import IntEnum

from kembench_core.catalog import ENTRY_POINTS
from kembench_core.kem import OPERATIONS, KemFault, RandomBytes
from kembench_core.manifest import Sizes
from kembench_worker.protocol import MAX_CALLS, Block, Conversation

COUNTING_TRIALS = 15
_CANNOT_COUNT = (1 << 64) - 1
_FUNCTION_REPEATS = 16


class _Command(IntEnum):
    KEYGEN, ENCAPS, DECAPS, TIME, MEMORY, COUNT_CALLS, TIME_FUNCTION = range(7)


def size_defines(sizes: Sizes) -> list[str]:
    """The compiler options that kem.c needs."""
    return [
        f"-DPK_BYTES={sizes.public_key}",
        f"-DSK_BYTES={sizes.secret_key}",
        f"-DCT_BYTES={sizes.ciphertext}",
        f"-DSS_BYTES={sizes.shared_secret}",
    ]


def _rows(numbers: list[int], length: int) -> list[list[int]]:
    return [numbers[at : at + length] for at in range(0, len(numbers), length)]


class KemHarness:
    """A running harness. It is a `Kem`, and it also measures.

    A function of the code under test is named by its distance in bytes from `harness_serve`.
    """

    def __init__(self, conversation: Conversation, sizes: Sizes) -> None:
        self._conversation = conversation
        self._sizes = sizes

    def keygen(self, random: RandomBytes) -> tuple[bytes, bytes]:
        split = self._sizes.public_key
        reply = self._call(_Command.KEYGEN, b"", split + self._sizes.secret_key, random)
        return reply[:split], reply[split:]

    def encaps(self, pk: bytes, random: RandomBytes) -> tuple[bytes, bytes]:
        split = self._sizes.ciphertext
        reply = self._call(_Command.ENCAPS, pk, split + self._sizes.shared_secret, random)
        return reply[:split], reply[split:]

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        return self._call(_Command.DECAPS, sk + ct, self._sizes.shared_secret)

    def time_block(self, seed: int) -> Block:
        """Time MAX_CALLS exchanges, and check that each of them agreed on its secret."""
        table = struct.Struct(f"<{(len(OPERATIONS) + 1) * MAX_CALLS}Q")
        size = self._sizes.shared_secret
        request, length = struct.pack("<QQ", seed, MAX_CALLS), table.size + 2 * size * MAX_CALLS
        reply = self._conversation.ask("A timed call", _Command.TIME, request, length)

        secrets = [reply[at : at + size] for at in range(table.size, len(reply), size)]
        if secrets[::2] != secrets[1::2]:
            raise KemFault("A timed decapsulation gave another shared secret.")
        if len(set(secrets)) != MAX_CALLS:
            raise KemFault("Timed calls with different random bytes gave the same shared secret.")
        *rows, overhead = _rows(list(table.unpack_from(reply)), MAX_CALLS)
        return Block(dict(zip(OPERATIONS, rows, strict=True)), overhead)

    def memory(self, seed: int) -> dict[str, dict[str, int]]:
        """The peak use in bytes, by metric (`stack`, `heap`) and operation."""
        activity, request = "A call on the measured stack", struct.pack("<Q", seed)
        count = 2 * len(OPERATIONS)
        values = iter(self._conversation.ask_numbers(activity, _Command.MEMORY, request, count))
        return {metric: {op: next(values) for op in OPERATIONS} for metric in ("stack", "heap")}

    def count_calls(self, function: int, seed: int) -> dict[str, list[int]] | None:
        """How often each operation calls the function, by trial. None if that cannot be watched."""
        request, count = struct.pack("<qQ", function, seed), len(OPERATIONS) * COUNTING_TRIALS
        calls = self._conversation.ask_numbers(
            "A call under a breakpoint", _Command.COUNT_CALLS, request, count
        )
        rows = dict(zip(OPERATIONS, _rows(calls, COUNTING_TRIALS), strict=True))
        return None if _CANNOT_COUNT in calls else rows

    def time_permutation(self, function: int) -> list[int]:
        activity, request = "A permutation that was timed alone", struct.pack("<q", function)
        return self._conversation.time_repeatedly(
            activity, _Command.TIME_FUNCTION, request, MAX_CALLS, _FUNCTION_REPEATS
        )

    def _call(
        self, command: _Command, payload: bytes, length: int, random: RandomBytes | None = None
    ) -> bytes:
        return self._conversation.ask(ENTRY_POINTS[command], command, payload, length, random)
