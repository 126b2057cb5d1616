"""The host's end of harness/kem.c."""

import re
import struct
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from kembench_core.checking.calls import FUNCTIONS, OUTPUTS, Buffers, Manner, Reply, UniformKem
from kembench_core.checking.kem import KemDied, RandomBytes
from kembench_core.vocabulary.manifest import Sizes
from kembench_worker.harness.protocol import Conversation

_REPORT = struct.Struct("<q5Q")
_STOPPED = re.compile(r"kembench: stopped at (\d{1,18}) (\d{1,18})")


class Command(IntEnum):
    KEYGEN, ENCAPS, DECAPS, TIME, OBSERVE, TIME_FUNCTION, WATCH, SOAK, TRACE = range(9)


def size_defines(sizes: Sizes) -> list[str]:
    """Give the compiler options that kem.c needs."""
    lengths = zip(("PK", "SK", "CT", "SS"), sizes.model_dump().values(), strict=True)
    return [f"-D{name}_BYTES={length}" for name, length in lengths]


class KemHarness(UniformKem):
    """A running harness. It is a `Machine`."""

    alignment = 64

    def __init__(self, conversation: Conversation, sizes: Sizes) -> None:
        super().__init__(sizes)
        self._conversation = conversation

    def _perform(self, operation: str, inputs: Buffers, random: RandomBytes | None) -> bytes:
        command, payload = Command[operation.upper()], b"".join(inputs.values())
        length = sum(self.lengths[name] for name in OUTPUTS[operation])
        return self._conversation.ask(FUNCTIONS[operation], command, payload, length, random)

    def make_call(
        self, operation: str, memory: bytes, offsets: Sequence[int], manner: Manner
    ) -> Reply:
        function, count = FUNCTIONS[operation], 1 if manner.count is None else manner.count
        numbers = (list(FUNCTIONS).index(operation), manner.seed, manner.fill, manner.failing_draw)
        lengths, places = (count, len(memory), len(manner.first_random)), (*offsets, 0, 0, 0)[:3]
        request = struct.pack("<10I", *numbers, *lengths, *places) + memory + manner.first_random
        patience = max(count - 1, 0) * self._conversation.timeout
        try:
            reply = self._conversation.ask(function, Command.WATCH, request, None, None, patience)
        except KemDied as death:
            if stopped := _STOPPED.search(str(death)):
                death.addresses = tuple(filter(None, map(int, stopped.groups())))
            raise
        if len(reply) < (end := _REPORT.size + len(memory)):
            raise KemDied(f"{function} corrupted the harness.")
        code, _, draw, *write, written = _REPORT.unpack_from(reply)
        left, stack = reply[_REPORT.size : end], reply[end:]
        drawing, writing = (tuple(filter(None, addresses)) for addresses in ([draw], write))
        lost = self._conversation.lost_registers.get(function, "")
        return Reply(code, left, stack, drawing, writing, written, lost=lost)

    def exchanges(self, first_seed: int, count: int, decapsulates: bool) -> NDArray[np.uint64]:
        """Make exchanges inside the harness, as a soak's `Exchanges`."""
        request = struct.pack("<QII", first_seed, count, 2 + decapsulates)
        reply = self._conversation.ask("a call", Command.SOAK, request, 32 * count)
        return np.frombuffer(reply, np.uint64).reshape(count, 4)
