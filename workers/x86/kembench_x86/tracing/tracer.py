"""The host's end of platform/trace.c, which traces any function of the program on given buffers."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

import numpy as np

from kembench_core.checking.calls import FUNCTIONS
from kembench_core.checking.kem import KemDied
from kembench_worker.harness.kem_harness import Command
from kembench_worker.harness.kem_meter import KemMeter
from kembench_worker.harness.protocol import Conversation
from kembench_worker.sandbox import PROCESSES
from kembench_x86.build import Build
from kembench_x86.sites import Functions
from kembench_x86.tracing.translation import BlockLogger, CannotTrace, Kind, Translator

BUFFERS, MOST_EVENTS, MOST_REPLACEMENTS = 0x18000000, 1 << 23, 1 << 15
EVENT = np.dtype([("value", "<u8"), ("probe", "<u4")])
_PROBE = np.dtype([("address", "<u8"), ("kind", "U9"), ("bits", "<u8")])
_REPLY = struct.Struct("<QQQqQQ")
_NEEDS_BLOCK, _FINISHED, _STOPPED, _HAS_THREADS = range(4)
_SLOWDOWN = 50
_SEED_BYTES = 64


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[bytes | int, ...]
    """Up to six. Bytes are a buffer as it is before the call, and the function gets its address."""
    seed: int = 1
    """It fixes the random bytes."""
    public_outputs: tuple[int, ...] = ()
    """The positions of the buffers that are public afterwards, and that secrets change."""
    derivable: bytes = b""
    """A public value that the call may derive from its secrets, as a public key from a seed."""
    address: int = 0
    """In the program's file, for a kernel. That has no name of its own there, and draws nothing."""

    @cached_property
    def offsets(self) -> list[int]:
        """Those of the arguments among the buffers, and then their end."""
        rooms = (len(one) + 127 & -64 if isinstance(one, bytes) else 0 for one in self.arguments)
        return list(accumulate(rooms, initial=0))


@dataclass(frozen=True)
class Trace:
    call: Call
    replacements: bytes
    code: int | None
    """None if the call did not return."""
    memory: bytes
    log: np.ndarray
    events: int
    """With those that did not fit into the log."""

    @property
    def is_cut_short(self) -> bool:
        return self.events > len(self.log)

    def buffer(self, position: int) -> bytes:
        before = self.call.arguments[position]
        assert isinstance(before, bytes)
        return self.memory[self.call.offsets[position] :][: len(before)]

    @property
    def public(self) -> list[bytes]:
        return [self.call.derivable, *map(self.buffer, self.call.public_outputs)]


def replacements(own: Trace, reference: Trace) -> bytes:
    """Pair the words of one call's public outputs with those of the reference.

    Seeds lie at either end. A word with few different bytes is left out, as secrets may equal it.
    """
    pairs = {}
    for value, other in zip(own.public, reference.public, strict=True):
        starts = range(0, len(value) - 7, 8)[: MOST_REPLACEMENTS // 8]
        for at in (*starts, *range(len(value) - 8, -1, -8)[: _SEED_BYTES // 8]):
            if len(set(word := value[at : at + 8])) > 5 and word != other[at : at + 8]:
                pairs[word] = other[at : at + 8]
    return b"".join(word + other for word, other in list(pairs.items())[:MOST_REPLACEMENTS])


@dataclass
class Tracer:
    conversation: Conversation
    functions: Functions
    translator: Translator = field(default_factory=Translator)
    program_start: int = 0
    probes: np.ndarray = field(default_factory=lambda: np.empty(0, _PROBE))
    """The translator's as a table, to be indexed by a log's."""

    def trace(
        self,
        call: Call,
        reference: Trace | None = None,
        replaced: bytes = b"",
        forced: tuple[int, int] | None = None,
    ) -> Trace:
        """Make a call. One without a `reference` becomes the reference of those that follow.

        What the code declares public gets the reference's value, and so do the `replaced` words.
        `forced` is the position of a branch's event, and where that branch is to go instead.
        """
        memory, words = bytearray(call.offsets[-1]), [0] * 6
        for position, (argument, at) in enumerate(zip(call.arguments, call.offsets, strict=False)):
            if isinstance(argument, bytes):
                memory[at : at + len(argument)], argument = argument, BUFFERS + at
            words[position] = argument
        stops = reference is not None and bool(forced or not reference.is_cut_short)
        words += [len(memory), len(replaced) // 16, reference is None, stops]
        words += [(forced[0] + 1) * EVENT.itemsize, forced[1]] if forced else [0, 0]
        start = call.address or self.functions.address_of(call.function)
        generator = None if call.address else self.functions.address_of("randombytes")
        request = struct.pack("<14Q", call.seed, start, *words)
        reply = self._ask(call, request + memory + replaced)
        while (head := _REPLY.unpack_from(reply))[0] == _NEEDS_BLOCK:
            _, self.program_start, address, *_ = head
            draws = address - self.program_start == generator
            block = self.translator.copy(address, reply[_REPLY.size :], draws=draws)
            reply = self._ask(call, block)
        if new := [probe[:3] for probe in self.translator.probes[len(self.probes) :]]:
            self.probes = np.append(self.probes, np.array(new, _PROBE))
        state, _, _, code, is_as_reference, left_out = head
        end = _REPLY.size + len(memory)
        own = np.frombuffer(reply, EVENT, -1, end)
        log = reference.log if reference and is_as_reference else own
        if state == _HAS_THREADS:
            raise CannotTrace("it starts threads")
        if not reference and state == _STOPPED:
            raise CannotTrace(f"{call.function} did not return")
        code, events = code if state == _FINISHED else None, len(log) + left_out // EVENT.itemsize
        return Trace(call, replaced, code, reply[_REPLY.size : end], log, events)

    def _ask(self, call: Call, payload: bytes) -> bytes:
        ask, patience = self.conversation.ask, _SLOWDOWN * self.conversation.timeout
        try:
            return ask(call.function, Command.TRACE, payload, None, None, patience)
        except KemDied as death:
            raise CannotTrace(str(death).replace("\n", " ").rstrip(".")) from None

    def events(self, trace: Trace, kind: Kind, address: int | None = None) -> np.ndarray:
        """Give the positions of the events of a kind, or of those at one address of the file."""
        chosen = self.probes["kind"] == kind
        if address is not None:
            chosen &= self.probes["address"] == self.program_start + address
        return np.flatnonzero(chosen[trace.log["probe"]])

    def drawn(self, trace: Trace) -> int:
        return int(trace.log["value"][self.events(trace, "draw")].sum())


@contextmanager
def tracing(build: Build) -> Iterator[Tracer]:
    """Start the harness that is timed, with leave to fork."""
    with build.running(processes=PROCESSES) as conversation:
        yield Tracer(conversation, Functions(build.harness))


def blocks_of_an_exchange(tracer: Tracer, meter: KemMeter) -> Iterator[tuple[str, Trace]]:
    """Trace each operation, with a log of only the blocks that it runs."""
    pk, sk, ct, ss, _ = meter.inputs(1)[0]
    arguments = {"keygen": (pk, sk), "encaps": (ct, ss, pk), "decaps": (ss, ct, sk)}
    meter.exchange(tracer.conversation)  # it does what a library does only once
    tracer.translator = BlockLogger()
    for operation, buffers in arguments.items():
        yield operation, tracer.trace(Call(FUNCTIONS[operation], buffers))
