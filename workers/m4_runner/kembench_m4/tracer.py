"""The Python end of tracer.c."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, get_args

import unicorn
from cffi import FFI
from unicorn import Uc

from kembench_core.errors import KembenchError
from kembench_m4 import timing_model
from kembench_m4.decoding import Instruction, instructions_of
from kembench_m4.following import Flow, Following, Site, SiteKind, unicorn_register
from kembench_m4.image import FLASH, Image

SOURCE = Path(__file__).with_suffix(".c")
UNICORN = Path(unicorn.__file__).parent

_PROBLEMS = (
    None,
    "jumped to memory that holds no code",
    "made an unaligned access of several words, which faults on silicon,",
)


class Node(NamedTuple):
    """A place in a call tree. The figures are the function's own, without its callees."""

    chain: tuple[str, ...]
    """The function, after those that led to it."""
    cycles: tuple[int, ...]
    """For each profile of the timing model."""
    calls: int
    instructions: int
    unmodelled: int
    digest: int
    """Of every address that it ran, read or wrote."""


class Trace(NamedTuple):
    """What one call did. It is empty if nothing traced the call."""

    nodes: Sequence[Node] = ()
    """In the order in which they were first reached."""
    stack: int = 0
    """How far it lowered the stack pointer."""
    deepest: str = ""
    """The function that did so."""
    sites: Sequence[Site] = ()
    """What its secrets reached, and its writes to static data, if it was followed."""

    @property
    def cycles(self) -> tuple[int, ...]:
        return tuple(map(sum, zip(*(node.cycles for node in self.nodes), strict=True)))

    @property
    def instructions(self) -> int:
        return sum(node.instructions for node in self.nodes)


def _price(entry: Any, this: Instruction, earlier: list[Instruction]) -> None:
    entry.size, entry.taken = this.size, timing_model.TAKEN[this.branch] if this.branch else 0
    entry.in_line = timing_model.cycles(this, earlier)
    entry.after_branch = timing_model.cycles(this, ())
    entry.is_call, entry.moves_sp = this.is_call, "sp" in this.writes
    entry.is_unmodelled = this.is_division or this.is_float
    # Literals beside the program counter are aligned, and no secret picks them.
    if (access := this.access) and access.base != "pc":
        entry.base = unicorn_register(access.base)
        entry.index = unicorn_register(access.index) if access.index else 0
        entry.shift, entry.offset = access.shift, access.offset
        entry.width, entry.must_be_aligned = access.width, access.must_be_aligned


class Tracer:
    """Watches one emulator. It must outlive it."""

    def __init__(self, uc: Uc, image: Image, hook: Path) -> None:
        self._image, self._ffi = image, (ffi := FFI())
        ffi.cdef(SOURCE.with_suffix(".h").read_text())
        self._library = ffi.dlopen(str(hook))  # it finds the Unicorn that is already loaded
        self._table = ffi.new("instruction[]", len(image.flash) // 2 + 1)
        earlier: list[Instruction] = []
        for this in instructions_of(image):
            if earlier and earlier[-1].address + earlier[-1].size != this.address:
                earlier = []
            entry = self._table[(this.address - FLASH.start) // 2]
            entry.function = image.function_index(this.address)
            _price(entry, this, earlier)
            earlier = [*earlier, this][-timing_model.CONTEXT :]

        self.state = ffi.new("tracer *", [self._table, FLASH.start, len(image.flash)])
        # The bindings offer no other way to a hook in C, which is 20 times faster than Python's.
        if self._library.tracer_attach(ffi.cast("void *", uc._uch.value), self.state, len(FLASH)):
            raise KembenchError("Unicorn refused the timing model's hook.")

    @property
    def problem(self) -> str | None:
        """Why it stopped the emulator. This completes a sentence about the call."""
        return _PROBLEMS[int(self.state.problem)]

    @cached_property
    def _flow(self) -> Flow:
        return Flow(self._image, self._ffi, self._library)

    def follow(self, asked: Following) -> None:
        """Follow the secrets of the next call."""
        self.state.secrets = self._flow.start(asked)

    def take_trace(self) -> Trace:
        """Give the trace of the mailbox's one call since the last time, and start afresh."""
        image, state = self._image, self.state
        caller = image.function_index(image.exported["harness_call"])
        root = next(node for node in state.nodes if node.function == caller).first_child
        nodes: dict[int, Node] = {}
        for index, node in enumerate(state.nodes[root : state.node_count], root):
            if index == root or node.parent in nodes:
                callers = nodes[node.parent].chain if nodes else ()
                chain = (*callers, image.functions[node.function][1])
                counts = (node.calls, node.instructions, node.unmodelled, node.digest)
                nodes[index] = Node(chain, tuple(node.cycles), *counts)
        stack = max(0, image.exported["harness_stack_top"] - state.lowest_sp)
        deepest = image.function_at(state.lowest_at) or nodes[root].chain[0]
        kinds, flow = get_args(SiteKind), state.secrets
        found = flow.sites[0 : flow.site_count] if flow else ()
        sites = [Site(s.address, s.caller, kinds[s.kind], s.first_value, s.digest) for s in found]
        self._library.tracer_clear(state)
        return Trace(list(nodes.values()), stack, deepest, sites)
