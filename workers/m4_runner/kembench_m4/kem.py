"""A KEM's three entry points, called through the mailbox."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, count, product, starmap
from random import Random

from kembench_core.checking.alterations import invalid_ciphertexts
from kembench_core.checking.calls import FUNCTIONS, Manner, Reply
from kembench_core.checking.kem import OPERATIONS, ErrorCode, KemDied, KemFault, RandomBytes
from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_core.vocabulary.manifest import Sizes
from kembench_m4.mailbox import Mailbox, NoRandomBytes, Reading

_FENCE_BYTES = 16
_OUTPUTS = {
    "keygen": ("public_key", "secret_key"),
    "encaps": ("ciphertext", "shared_secret"),
    "decaps": ("shared_secret",),
}
_PAINTS = (0xA5A5A5A5, 0x5A5A5A5A)
_WARM_UP_EXCHANGE = 100_000


def _room(length: int) -> int:
    """Give the room that an operand takes, with its fence and up to the next double word."""
    return (length + _FENCE_BYTES + 7) & ~7


def kem_operand_bytes(sizes: Sizes) -> int:
    return sum(map(_room, sizes.model_dump().values()))


class FirmwareKem:
    """It is a `Machine`, and it also measures."""

    alignment = 8

    def __init__(self, mailbox: Mailbox, sizes: Sizes, *, strict: bool = True) -> None:
        """Unless it is `strict`, it times exchanges that do not agree on their secret too."""
        self._strict = strict
        self._mailbox = mailbox
        self._sizes: dict[str, int] = sizes.model_dump()
        self._fill = 0
        self._warm_data: bytes | None = None
        self._latest = b"", b""

    def keygen(self, random: RandomBytes) -> tuple[bytes, bytes]:
        _, (pk, sk) = self._call("keygen", [], random)
        return pk, sk

    def encaps(self, pk: bytes, random: RandomBytes) -> tuple[bytes, bytes]:
        _, (ct, ss) = self._call("encaps", [pk], random)
        return ct, ss

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        return self._call("decaps", [ct, sk], None)[1][0]

    def make_call(
        self, operation: str, memory: bytes, offsets: Sequence[int], manner: Manner
    ) -> Reply:
        mailbox, name, draws = self._mailbox, FUNCTIONS[operation], count(1)

        def failing(length: int) -> bytes:
            if next(draws) >= manner.failing_draw:
                raise NoRandomBytes
            return Random(manner.seed).randbytes(length)

        a, b, c = (mailbox.operands + offset for offset in (*offsets, 0)[:3])
        random = failing if manner.failing_draw else manner.seed
        function, paint = mailbox.image.exported[name], manner.fill * 0x01010101
        reading = mailbox.call(name, function, (a, b, c), memory, random, paint)
        deepest = mailbox.image.exported["harness_stack_top"] - reading.stack
        left = mailbox.device.read(mailbox.operands, len(memory))
        stack = mailbox.device.read(deepest, reading.stack)
        return Reply(reading.result, left, stack, tuple(mailbox.failed_draws[:1]))

    def warm_up(self) -> Iterator[tuple[str, Reading]]:
        """Let code with static data set that up, in one exchange, and keep a copy of the data."""
        if self._warm_data is None:
            self._warm_data, exported = b"", self._mailbox.image.exported
            start, end = exported["harness_data_start"], exported["harness_code_data_end"]
            if end > start:
                yield from self.exchange(_WARM_UP_EXCHANGE)
                self._warm_data = self._mailbox.device.read(start, end - start)

    def exchange(self, number: int, paint: int = 0) -> Iterator[tuple[str, Reading]]:
        """Give each operation's reading as soon as it is made. `number` fixes the random bytes."""
        list(self.warm_up())
        reading, (pk, sk) = self._measure("keygen", [], 3 * number + 1, paint)
        yield "keygen", reading
        reading, (ct, sent) = self._measure("encaps", [pk], 3 * number + 2, paint)
        yield "encaps", reading
        reading, (received,) = self._measure("decaps", [ct, sk], 3 * number + 3, paint)
        if self._strict and sent != received:
            raise KemFault("A timed decapsulation gave another shared secret.")
        self._latest = ct, sk
        yield "decaps", reading

    def rejections(self, paints: Sequence[int] = (0,)) -> Iterator[tuple[str, Reading]]:
        """Give the readings of invalid ciphertexts for the key of the latest exchange."""
        ct, sk = self._latest
        with suppress(*() if self._strict else (KemDied,)):
            for invalid, paint in product(invalid_ciphertexts(ct), paints):
                yield "decaps", self._measure("decaps", [invalid, sk], 1, paint, True)[0]

    def stack_depths(self) -> dict[str, int]:
        """Two paints, since the deepest word may happen to equal one of them."""
        depths = dict.fromkeys(OPERATIONS, 0)
        for operation, reading in chain(
            *starmap(self.exchange, enumerate(_PAINTS)), self.rejections(_PAINTS)
        ):
            depths[operation] = max(depths[operation], reading.stack)
        return depths

    def _measure(
        self, operation: str, inputs: list[bytes], seed: int, paint: int, may_refuse: bool = False
    ) -> tuple[Reading, list[bytes]]:
        """Put the static data back first, so that the code remembers no key. It has no heap."""
        if self._warm_data:
            start = self._mailbox.image.exported["harness_data_start"]
            self._mailbox.device.write(start, self._warm_data)
        return self._call(operation, inputs, seed, paint, may_refuse)

    def _call(
        self,
        operation: str,
        inputs: list[bytes],
        random: RandomBytes | int | None,
        paint: int = 0,
        may_refuse: bool = False,
    ) -> tuple[Reading, list[bytes]]:
        # A new fill for each call exposes output bytes that are never written.
        self._fill = (self._fill + 1) % 256
        fill, mailbox = bytes([self._fill]), self._mailbox
        blanks = [fill * self._sizes[name] for name in _OUTPUTS[operation]]
        buffers = [data.ljust(_room(len(data)), fill) for data in (*blanks, *inputs)]
        a, b, c = (mailbox.operands + sum(map(len, buffers[:n])) for n in range(3))

        name = ENTRY_POINTS[OPERATIONS.index(operation)]
        function = mailbox.image.exported[name]
        reading = mailbox.call(name, function, (a, b, c), b"".join(buffers), random, paint)
        written = mailbox.device.read(a, sum(map(len, buffers[: len(blanks)])))
        outputs = []
        for output, buffer in zip(_OUTPUTS[operation], buffers, strict=False):
            size = self._sizes[output]
            if written[size : len(buffer)] != buffer[size:]:
                raise KemDied(f"{name} wrote past the end of the {output.replace('_', ' ')}.")
            outputs.append(written[:size])
            written = written[len(buffer) :]
        if reading.result and not may_refuse:
            raise ErrorCode(name, reading.result, outputs[-1])
        return reading, outputs
