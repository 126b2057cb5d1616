"""The host's end of firmware/main.c."""

import os
import struct
from collections.abc import Callable
from typing import NamedTuple, Protocol

from kembench_core.checking.kem import KemDied, KemHung
from kembench_core.vocabulary.results import Provenance
from kembench_m4.image import RAM, Image
from kembench_m4.tracer import Trace, Tracer

Randomness = Callable[[int], bytes | None] | int
"""A function that gives random bytes, or None to make `randombytes` fail. Or else a seed other
than 0, from which the firmware makes them beforehand."""

_WORDS = struct.Struct("<6I")  # a reply, or a request
_READY, _DONE, _NEED_RANDOM, _FAULT = range(1, 5)
_KEPT_REGISTERS = [*(f"r{n}" for n in range(4, 12)), *(f"s{n}" for n in range(16, 32))]
_MOST_FAILED_DRAWS = 1000
_STACKING_ERRORS = 1 << 4 | 1 << 12
_FAULT_CAUSES = {  # by the bits of the Configurable Fault Status Register
    1 << 0 | 1 << 8: "a jump to memory that holds no code",
    1 << 9 | 1 << 10: "an invalid memory access",
    1 << 16: "a trap or an undefined instruction",
    1 << 17: "a jump to an address without the Thumb bit",
    1 << 24: "an unaligned access of several words",
}


class Core(Protocol):
    """A Cortex-M4, emulated or on a bench. It starts halted at reset, with its flash written."""

    def write(self, address: int, data: bytes) -> None: ...

    def read(self, address: int, length: int) -> bytes: ...

    def resume(self) -> tuple[str, int, int] | None:
        """Run to the firmware's breakpoint. Or else give what the code did, with `pc` and `lr`."""


class Reading(NamedTuple):
    result: int
    cycles: tuple[int, ...]
    """The core's own count, or else one for each profile of the timing model."""
    stack: int
    """The deepest word that was written, if the stack was painted."""
    trace: Trace


class Mailbox:
    """A running firmware. `activity` names a call, for the message if that goes wrong."""

    provenance: Provenance = "simulated"

    def __init__(self, core: Core, image: Image, tracer: Tracer | None = None) -> None:
        self.core, self.image, self.tracer = core, image, tracer
        self._address = image.exported["harness_mailbox"]
        self.operands = self._address + 2 * _WORDS.size
        self.failed_draws: list[int] = []
        """The addresses that called `randombytes` when it failed, in the last call."""
        self.trace = Trace()
        """That of the last call."""
        core.write(self._address, bytes(_WORDS.size))
        self._await("The firmware", _READY, os.urandom)

    def call(
        self,
        activity: str,
        function: int,
        arguments: tuple[int, ...] = (),
        operands: bytes = b"",
        random: Randomness = os.urandom,
        paint: int = 0,
    ) -> Reading:
        """Write the `operands`, and call a function of the firmware."""
        seed, source = (random, os.urandom) if isinstance(random, int) else (0, random)
        self.failed_draws = []
        request = _WORDS.pack(*(*arguments, 0, 0, 0)[:3], function, seed, paint)
        self.core.write(self._address, bytes(_WORDS.size) + request + operands)
        result, cycles, stack, clobbered, _ = self._await(activity, _DONE, source)
        if lost := [name for bit, name in enumerate(_KEPT_REGISTERS) if clobbered >> bit & 1]:
            raise KemDied(f"{activity} did not restore {', '.join(lost)}.")
        self.trace = trace = self.tracer.take_trace() if self.tracer else Trace()
        return Reading(result - (result >> 31 << 32), trace.cycles or (cycles,), stack, trace)

    def timed(self, reading: Reading) -> Reading:
        """Make the last call's reading fit to be a figure, which only a board needs."""
        return reading

    def _await(self, activity: str, wanted: int, draw: Callable[[int], bytes | None]) -> list[int]:
        while not (stop := self.core.resume()):
            status, *values = _WORDS.unpack(self.core.read(self._address, _WORDS.size))
            if status == wanted:
                return values
            if status == _FAULT:
                raise self._death(activity, *self._fault(*values[:2]))
            if status != _NEED_RANDOM:
                raise KemDied(f"{activity} corrupted the firmware, whose reply makes no sense.")
            to, size, returns_to = values[:3]
            if size and not (to in RAM and to + size <= RAM.stop):
                what = f"{size:,} random bytes at {to:#x}"
                raise KemDied(f"{activity} asked for {what}, outside RAM.")
            if (drawn := draw(size)) is not None:
                self.core.write(to, drawn)
                self.core.write(self._address, bytes(4))
            elif len(self.failed_draws) > _MOST_FAILED_DRAWS:
                raise self._death(activity, "hung", self.failed_draws[0], 0)
            else:
                self.failed_draws.append((returns_to & ~1) - 2)
                self.core.write(self._address, _WORDS.pack(0, 0, 0, 0, 0, 0xFFFFFFFF))
        raise self._death(activity, *stop)

    def _fault(self, frame: int, status: int) -> tuple[str, int, int]:
        if status & _STACKING_ERRORS or frame not in RAM:  # the core could not say where it was
            return "overflowed the stack", 0, 0
        causes = (cause for bits, cause in _FAULT_CAUSES.items() if status & bits)
        lr, pc = struct.unpack("<2I", self.core.read(frame + 5 * 4, 8))
        return f"had a hard fault ({next(causes, f'CFSR {status:#x}')})", pc, lr

    def _death(self, activity: str, what: str, pc: int, lr: int) -> KemDied:
        inner, outer = map(self.image.function_at, (pc, lr))
        where = f" in {inner}" if inner else ""
        if outer not in ("", inner, "harness_call"):
            where += f", called from {outer}" if inner else f" after a call from {outer}"
        death = (KemHung if what.startswith("hung") else KemDied)(f"{activity} {what}{where}.")
        death.addresses = tuple(filter(self.image.function_at, (pc, (lr & ~1) - 2)))
        return death
