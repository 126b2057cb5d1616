"""Assembles the program of the KEM core's arithmetic unit.

A program is written on vectors of 128 coefficients. This module chooses their registers, collects
the constants, and inserts the pauses that the pipeline needs.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from microcode import Instruction

LANES, ROWS, LAYERS = 16, 8, 7
LENGTH = LANES * ROWS
REGISTERS, CONSTANT_ROWS = 32, 256


@dataclass(frozen=True)
class Modulus:
    code: int
    p: int
    factor: int
    """The reducer leaves it in every product. Constants are stored divided by it."""
    splits: Sequence[int] = ()
    """The twiddle of each node of the NTT's tree, whose root is node 1."""

    def over(self, divisor: int) -> int:
        return pow(divisor, -1, self.p)


@dataclass(eq=False)
class Vector:
    place: Literal["Register", "Inbox", "One", "Outbox"]
    index: int = 0
    arrival: int = 0
    """For the inbox, how many polynomials must have been loaded before it is there."""
    last_use: int = 0
    """How many instructions must have ended before it is no longer read or written."""
    is_factor: bool = False
    """It is a product that no layer has changed since, so it can be the operand w."""
    partners: list["Vector"] = field(default_factory=list)
    """Those that are read together with it, whose registers need the other parity."""
    parity: int | None = None


Factor = Vector | int | Sequence[int]


@dataclass
class Constants:
    rows: list[tuple[int, ...]] = field(default_factory=list)

    def place(self, values: Sequence[int], modulus: Modulus) -> Instruction:
        """Find or add the rows of a constant vector, and give the fields that read them."""
        p, scale = modulus.p, modulus.over(modulus.factor)
        stored = [(value * scale + p // 2) % p - p // 2 for value in values]
        rows = [tuple(stored[at : at + LANES]) for at in range(0, len(stored), LANES)]
        rows = rows[:1] if len(set(rows)) == 1 else rows
        starts = (at for at in range(len(self.rows)) if self.rows[at : at + len(rows)] == rows)
        if (start := next(starts, len(self.rows))) == len(self.rows):
            self.rows += rows
        if len(self.rows) > CONSTANT_ROWS:
            raise ValueError(f"The constants need over {CONSTANT_ROWS} rows")
        return {"w": start, "w_steps": len(rows) > 1}

    def words(self) -> list[int]:
        return [sum((c & 0xFFF) << 12 * lane for lane, c in enumerate(row)) for row in self.rows]


@dataclass
class _Step:
    fields: Instruction
    d: Vector
    u: Vector | None
    v: Vector
    w: Vector | None

    @property
    def registers(self) -> list[Vector]:
        return [one for one in (self.u, self.v, self.w) if one and one.place == "Register"]


@dataclass
class Arithmetic:
    constants: Constants
    modulus: Modulus
    """That of the instructions to come."""
    latency: int
    """From the issue of a row to the first issue that can read its result."""
    _steps: list[_Step] = field(default_factory=list)
    _fillers: deque[_Step] = field(default_factory=deque)
    _defers: bool = False
    _in_outbox: int = 0

    def multiply(
        self,
        w: Factor,
        v: Vector | None = None,
        u: Vector | None = None,
        *,
        subtract: bool = False,
        outbox: bool = False,
        **modes: bool,
    ) -> Vector:
        """Give u + w v, where no u is 0 and no v is 1.

        The product of two vectors has the modulus's `factor` too. That with a constant is exact.
        `modes` are further fields of the instruction.
        """
        v = v or Vector("One")
        if u and v.place == "Register":
            u.partners.append(v)
            v.partners.append(u)
        d = Vector("Outbox", self._in_outbox) if outbox else Vector("Register", is_factor=True)
        self._in_outbox += outbox
        fields: Instruction = {"kind": "Multiply", "subtract": subtract, "drop_u": u is None}
        self._add(fields | modes, d, u, v, [w] * LENGTH if isinstance(w, int) else w)
        return d

    def in_place(
        self,
        kind: str,
        vectors: Sequence[Vector],
        twiddles: Sequence[int],
        uppers: Sequence[Vector] = (),
    ) -> None:
        """Apply 64 butterflies to each vector. The twiddles repeat.

        `uppers` are vectors of the inbox, whose upper halves are read instead of the vectors' own.
        """
        for vector, upper in zip(vectors, uppers or vectors, strict=True):
            repeated = list(twiddles) * (LENGTH // 2 // len(twiddles))
            self._add({"kind": kind}, vector, vector, upper, repeated)
            vector.is_factor = False

    def forward(self, loaded: Sequence[Vector], scale: int, add_upper: int = 0) -> list[Vector]:
        """Give `scale` times the NTT of vectors of the inbox.

        Before the first layer, each lower half gains `add_upper` times its upper half.
        """
        vectors = [self.multiply(scale, one, lower_half=True) for one in loaded]
        if add_upper:
            self.in_place("AddUpper", vectors, [scale * add_upper], loaded)
        self.in_place("Forward", vectors, [scale * self.modulus.splits[1]], loaded)
        for layer in range(1, LAYERS):
            self.in_place("Forward", vectors, self.modulus.splits[1 << layer : 2 << layer])
        return vectors

    def inverse(self, vectors: Sequence[Vector]) -> None:
        """Undo `forward`, but for a factor of 128."""
        for layer in reversed(range(LAYERS)):
            twiddles = self.modulus.splits[1 << layer : 2 << layer]
            self.in_place("Inverse", vectors, list(map(self.modulus.over, twiddles)))

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Hold instructions back to fill the pauses of later ones, until a result is needed."""
        self._defers = True
        yield
        self._defers = False

    def loads_before(self, count: int) -> int:
        """Give the polynomials that must have been loaded, if this many instructions have ended."""
        return max((step.v.arrival for step in self._steps[:count]), default=0)

    def last_uses(self, place: str) -> dict[int, int]:
        """Give for each index how many instructions must have ended before none uses it again."""
        return {
            vector.index: number
            for number, step in enumerate(self._steps, 1)
            for vector in (step.d, step.v, *step.registers)
            if vector.place == place
        }

    def _add(
        self, fields: Instruction, d: Vector, u: Vector | None, v: Vector, w: Vector | Sequence[int]
    ) -> None:
        if not isinstance(w, Vector):
            fields |= self.constants.place(w, self.modulus)
        elif not w.is_factor:
            raise ValueError("Only the result of `multiply` can be the operand w")
        fields |= {"modulus": self.modulus.code, "after": v.arrival}
        step = _Step(fields, d, u, v, w if isinstance(w, Vector) else None)
        if self._defers:
            self._fillers.append(step)
            return
        while any(filler.d in step.registers for filler in self._fillers):
            self._append(self._fillers.popleft())
        if self._fillers and self._steps[-1].d in step.registers:
            self._append(self._fillers.popleft())
        self._append(step)

    def _append(self, step: _Step) -> None:
        if step.v.place == "Inbox" and step.v.last_use < 0:
            raise ValueError("This vector of the inbox has been overwritten")
        self._steps.append(step)
        for vector in (step.d, step.v, *step.registers):
            vector.last_use = len(self._steps)

    def assembled(self) -> list[Instruction]:
        self._allocate()
        instructions = [_with_operands(step) for step in self._steps]
        ready: dict[tuple[int, int], int] = defaultdict(int)  # by register and row
        start = end = 0
        for number, step in enumerate(self._steps):
            accesses = _rows(step.fields)
            waits = (
                ready[vector.index, row] - at
                for at, (read, _) in enumerate(accesses)
                for row in read
                for vector in step.registers
            )
            previous, start = start, max([end, *waits])
            end = start + len(accesses)
            instructions[number]["pause"] = len(accesses) - 1
            if number:
                instructions[number - 1]["pause"] = start - previous - 1
            for at, (_, written) in enumerate(accesses if step.d.place == "Register" else ()):
                ready |= {(step.d.index, row): start + at + self.latency for row in written}
        return instructions

    def _allocate(self) -> None:
        free = [list(range(parity, REGISTERS, 2)) for parity in (0, 1)]
        for number, step in enumerate(self._steps, 1):
            for vector in dict.fromkeys(step.registers):
                if vector.last_use == number:
                    free[vector.index % 2].append(vector.index)
            if step.d.place == "Register" and step.d is not step.u:
                if step.d.parity is None:
                    _settle_parity(step.d, len(free[1]) > len(free[0]))
                if not (pool := free[step.d.parity or 0]):
                    raise ValueError(f"Instruction {number} finds no free register")
                step.d.index = pool.pop()


def _settle_parity(vector: Vector, parity: int) -> None:
    if vector.parity is None:
        vector.parity = parity
        for partner in vector.partners:
            _settle_parity(partner, 1 - parity)
    elif vector.parity != parity:
        raise ValueError("Two vectors that are read together need the same bank")


def _rows(fields: Instruction) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
    """Give the rows that each cycle of an instruction reads and writes."""
    if (kind := fields["kind"]) == "Multiply":
        return [((row,), (row,)) for row in range(ROWS // 2 if fields.get("lower_half") else ROWS)]
    pairs = [((at, at + ROWS // 2), (2 * at, 2 * at + 1)) for at in range(ROWS // 2)]
    if kind == "Inverse":
        return [(neighbours, halves) for halves, neighbours in pairs]
    return [(halves, neighbours if kind == "Forward" else halves) for halves, neighbours in pairs]


def _with_operands(step: _Step) -> Instruction:
    fields = step.fields | {
        "u": step.u.index if step.u else (step.v.index + 1) % 2,  # u's bank also settles v's
        "v": step.v.index,
        "v_source": step.v.place,
        "d": step.d.index,
        "to_outbox": step.d.place == "Outbox",
    }
    return fields | ({"w": CONSTANT_ROWS + ROWS * step.w.index, "w_steps": 1} if step.w else {})
