"""A KEM's three entry points, called through the mailbox."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, count, product
from random import Random

from kembench_core.checking.alterations import invalid_ciphertexts
from kembench_core.checking.calls import (
    CT,
    FUNCTIONS,
    INPUTS,
    OUTPUTS,
    SS,
    Buffers,
    Manner,
    Reply,
    UniformKem,
)
from kembench_core.checking.kem import OPERATIONS, ErrorCode, KemDied, KemFault, RandomBytes
from kembench_core.vocabulary.manifest import Sizes
from kembench_m4.mailbox import Mailbox, Randomness, Reading

PAINTS = (0xA5A5A5A5, 0x5A5A5A5A)
"""For the stack. There are two, since the deepest word may happen to equal one of them."""

_FENCE_BYTES = 16
_WARM_UP_EXCHANGE = 100_000


def _room(length: int) -> int:
    """Give the room that an operand takes, with its fence and up to the next double word."""
    return (length + _FENCE_BYTES + 7) & ~7


def kem_operand_bytes(sizes: Sizes) -> int:
    return sum(map(_room, sizes.model_dump().values()))


class FirmwareKem(UniformKem):
    """It is a `Machine`, and it also measures."""

    alignment = 8

    def __init__(self, mailbox: Mailbox, sizes: Sizes, *, strict: bool = True) -> None:
        """Unless it is `strict`, it times exchanges that do not agree on their secret too."""
        super().__init__(sizes)
        self.mailbox, self._strict = mailbox, strict
        self._fills = count(1)
        self._warm_data: bytes | None = None
        self._buffers: dict[str, bytes] = {}
        """A call takes its inputs from here, and leaves its outputs here."""

    def _perform(self, operation: str, inputs: Buffers, random: RandomBytes | None) -> bytes:
        self._buffers |= inputs
        self._call(operation, random or os.urandom)
        return b"".join(self._buffers[name] for name in OUTPUTS[operation])

    def make_call(
        self, operation: str, memory: bytes, offsets: Sequence[int], manner: Manner
    ) -> Reply:
        mailbox, name, draws = self.mailbox, FUNCTIONS[operation], count(1)

        def failing(length: int) -> bytes | None:
            works = next(draws) < manner.failing_draw
            return Random(manner.seed).randbytes(length) if works else None

        arguments = tuple(mailbox.operands + offset for offset in offsets)
        random = failing if manner.failing_draw else manner.seed
        function, paint = mailbox.image.exported[name], manner.fill * 0x01010101
        code, _, depth, trace = mailbox.call(name, function, arguments, memory, random, paint)
        left = mailbox.core.read(mailbox.operands, len(memory))
        stack = mailbox.core.read(mailbox.image.exported["harness_stack_top"] - depth, depth)
        writes = ((s.places, s.first_value) for s in trace.sites if s.kind == "static write")
        return Reply(code, left, stack, tuple(mailbox.failed_draws[:1]), *next(writes, ((), 0)))

    def exchange(self, number: int, paint: int = 0) -> dict[str, Reading]:
        """Measure each operation. `number` fixes the random bytes."""
        if self._warm_data is None:
            self._warm_up()
        readings = {}
        for seed, operation in enumerate(OPERATIONS, 3 * number + 1):
            sent = self._buffers.get(SS)
            readings[operation] = self._measure(operation, seed, paint)
        if self._strict and sent != self._buffers[SS]:
            raise KemFault("A timed decapsulation gave another shared secret.")
        return readings

    def rejections(self, paints: Sequence[int] = (0,)) -> list[Reading]:
        """Measure decapsulations of invalid ciphertexts, for the key of the latest exchange."""
        readings = []
        with suppress(*() if self._strict else (KemDied,)):
            for invalid, paint in product(invalid_ciphertexts(self._buffers[CT]), paints):
                self._buffers[CT] = invalid
                readings.append(self._measure("decaps", 1, paint, may_refuse=True))
        return readings

    def stack_depths(self) -> dict[str, int]:
        exchanges = [self.exchange(number, paint) for number, paint in enumerate(PAINTS)]
        depths = {op: max(exchange[op].stack for exchange in exchanges) for op in OPERATIONS}
        depths["decaps"] = max([depths["decaps"], *(r.stack for r in self.rejections(PAINTS))])
        return depths

    def _warm_up(self) -> None:
        """Let code with static data set that up, in one exchange, and keep a copy of the data."""
        self._warm_data, data = b"", self.mailbox.image.static_data
        if data:
            self.exchange(_WARM_UP_EXCHANGE)
            self._warm_data = self.mailbox.core.read(data.start, len(data))

    def _measure(self, operation: str, seed: int, paint: int, may_refuse: bool = False) -> Reading:
        """Put the static data back first, so that the code remembers no key. It has no heap."""
        if self._warm_data:
            self.mailbox.core.write(self.mailbox.image.static_data.start, self._warm_data)
        return self.mailbox.timed(self._call(operation, seed, paint, may_refuse))

    def _call(
        self, operation: str, random: Randomness, paint: int = 0, may_refuse: bool = False
    ) -> Reading:
        mailbox, name, outputs = self.mailbox, FUNCTIONS[operation], OUTPUTS[operation]
        fill = bytes([next(self._fills) % 256])  # a new one exposes bytes that are never written
        given = [fill * self.lengths[output] for output in outputs]
        given += [self._buffers[one] for one in INPUTS[operation]]
        given = [data.ljust(_room(len(data)), fill) for data in given]
        starts = tuple(accumulate(map(len, given[:2]), initial=mailbox.operands))
        function = mailbox.image.exported[name]
        reading = mailbox.call(name, function, starts, b"".join(given), random, paint)
        for output, start, before in zip(outputs, starts, given, strict=False):
            size, after = self.lengths[output], mailbox.core.read(start, len(before))
            if after[size:] != before[size:]:
                raise KemDied(f"{name} wrote past the end of the {output}.")
            self._buffers[output] = after[:size]
        if reading.result and not may_refuse:
            raise ErrorCode(name, reading.result, self._buffers[outputs[-1]])
        return reading
