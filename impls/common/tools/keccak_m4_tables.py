"""Keccak-f[1600] for the Cortex-M4, on a bit-interleaved state.

A lane is two words, its even bits and its odd bits, so rotating it is rotating the words. No
instruction is spent on that: a word lags behind its true value by a rotation that is known here,
and whatever reads it catches up in the barrel shifter.

A round makes the even words of all five planes, and then the odd ones. That leaves room to sum the
next round's column parities on the way, which saves reading the state a second time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations, product

from c_source import source_file
from keccak_tables import rho_pi, round_constants
from thumb import Step, allocate

COLUMNS = range(5)
HALVES = (0, 1)
MOVES = rho_pi()

PARITY_REGISTERS = ("r1", "r2", "r3", "r4", "r5")
POOL = ("r0", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "lr")
# The frame: two states, the address of the round constants that are due, and the caller's state.
STATE_A, STATE_B, CONSTANTS_SLOT, CALLER_SLOT = 0, 200, 400, 404

Lags = Mapping[tuple[int, int], int]


@dataclass(frozen=True)
class Word:
    """The true value is the register rotated left by `lag`."""

    name: str
    lag: int

    def rotated(self, bits: int) -> "Word":
        return Word(self.name, (self.lag + bits) % 32)


@dataclass(frozen=True)
class State:
    offset: int | None
    """On the stack, or None for the caller's array."""
    lags: Lags
    """By lane and half."""
    parities: Mapping[tuple[int, int], Word]
    """By column and half."""


def _rotate_lane(half: int, bits: int) -> tuple[int, int]:
    """The half of a lane that becomes `half`, and how far that word is rotated."""
    source = (half - bits) % 2
    return source, (bits + source - half) // 2


class _Code:
    def __init__(self) -> None:
        self.steps: list[Step] = []

    def emit(self, text: str, *operands: str, register: str | None = None) -> str:
        name = f"v{len(self.steps)}"
        self.steps.append(Step(text, name, operands, register))
        return name

    def combine(self, operation: str, a: Word, b: Word, register: str | None = None) -> Word:
        shift = f", ror #{(a.lag - b.lag) % 32}" if a.lag != b.lag else ""
        text = f"{operation}.w {{0}}, {{1}}, {{2}}{shift}"
        return Word(self.emit(text, a.name, b.name, register=register), a.lag)

    def settle(self, a: Word, lag: int = 0) -> Word:
        bits = (lag - a.lag) % 32
        return Word(self.emit(f"ror.w {{0}}, {{1}}, #{bits}", a.name), lag) if bits else a

    def load(self, state: State, lane: int, half: int) -> Word:
        at = 8 * lane + 4 * half
        if state.offset is None:
            name = self.emit(f"ldr.w {{0}}, [{{1}}, #{at}]", "caller")
        else:
            name = self.emit(f"ldr.w {{0}}, [sp, #{state.offset + at}]")
        return Word(name, state.lags[lane, half])

    def store(self, word: Word, offset: int | None, lane: int, half: int) -> None:
        at = 8 * lane + 4 * half
        if offset is None:
            operands = (self.settle(word).name, "caller")
            self.steps.append(Step(f"str.w {{1}}, [{{2}}, #{at}]", None, operands))
        else:
            self.steps.append(Step(f"str.w {{1}}, [sp, #{offset + at}]", None, (word.name,)))

    def park_parities(self, parities: Sequence[Word]) -> None:
        self.steps += [Step("vmov {0}, {1}", None, (parities[x].name,), f"s{x}") for x in COLUMNS]


def _named(parities: Mapping[tuple[int, int], Word]) -> dict[tuple[int, int], Word]:
    """Between rounds the even parities are in s0 to s4, and the odd ones in core registers."""
    return {(x, half): Word(f"c{x}{half}", word.lag) for (x, half), word in parities.items()}


GIVEN = {f"c{x}0": f"s{x}" for x in COLUMNS} | {f"c{x}1": PARITY_REGISTERS[x] for x in COLUMNS}


def first_parities() -> tuple[list[str], State]:
    code, parities = _Code(), {}
    caller = State(None, dict.fromkeys(product(range(25), HALVES), 0), {})
    for half in HALVES:
        for x in COLUMNS:
            total, *rest = (code.load(caller, x + 5 * y, half) for y in COLUMNS)
            for word in rest:
                total = code.combine("eor", total, word, PARITY_REGISTERS[x])
            parities[x, half] = total
        if half == 0:
            code.park_parities([parities[x, 0] for x in COLUMNS])
    # r0 stays out of the pool, since the first round needs it too.
    return allocate(code.steps, POOL[1:], {"caller": "r0"}), State(
        None, caller.lags, _named(parities)
    )


def _theta_effect(code: _Code, state: State, lags: Lags) -> dict[tuple[int, int], Word]:
    effect = {}
    for x, half in ((x, half) for x in (0, 2, 4, 1, 3) for half in HALVES):
        source, bits = _rotate_lane(half, 1)
        right = state.parities[(x + 1) % 5, source].rotated(bits)
        word = code.combine("eor", state.parities[(x - 1) % 5, half], right)
        effect[x, half] = code.settle(word, lags[x, half])
    return effect


def _effect_lags() -> Lags:
    """Lags for theta's effect that the next round's has again, with no rotation but in column 0.

    A column's effect takes its lag from the parity on its left, and that from its lane in plane 0.
    """
    lags = dict.fromkeys(product([0], HALVES), 0)
    for x, half in product(range(4), HALVES):
        source, bits = _rotate_lane(half, MOVES[x][1])
        lags[x + 1, half] = (lags[x, source] + bits) % 32
    return lags


def one_round(
    state: State, to: int | None, constant: int, planes: Sequence[int]
) -> tuple[list[str], State]:
    """`constant` counts round constants from the one that is due."""
    code, lags, parities = _Code(), {}, dict[tuple[int, int], Word]()
    effect = _theta_effect(code, state, _effect_lags())
    if to is None:
        code.steps.append(Step(f"ldr.w {{0}}, [sp, #{CALLER_SLOT}]", "caller"))
    for half, y in product(HALVES, planes):
        moves = [MOVES[x + 5 * y] for x in COLUMNS]
        sources = [(lane, *_rotate_lane(half, bits)) for lane, bits in moves]
        table = code.emit(f"ldr.w {{0}}, [sp, #{CONSTANTS_SLOT}]") if y == 0 else None
        words = [code.load(state, lane, source) for lane, source, _ in sources]
        iota = table and code.emit(f"ldr.w {{0}}, [{{1}}, #{8 * constant + 4 * half}]", table)
        b = [
            code.combine("eor", effect[lane % 5, source], word).rotated(bits)
            for word, (lane, source, bits) in zip(words, sources, strict=True)
        ]
        for x in COLUMNS:
            # The first plane goes straight into the parities.
            register = PARITY_REGISTERS[x] if to is not None and y == planes[0] else None
            mixed = code.combine("bic", b[(x + 2) % 5], b[(x + 1) % 5])
            if iota and x == 0:
                mixed = code.combine("eor", mixed, Word(iota, 0))
            word = code.combine("eor", b[x], mixed, register)
            code.store(word, to, x + 5 * y, half)
            lags[x + 5 * y, half] = word.lag
            if register:
                parities[x, half] = word
            elif to is not None:
                pair = (word, parities[x, half]) if y == 0 else (parities[x, half], word)
                parities[x, half] = code.combine("eor", *pair, PARITY_REGISTERS[x])
        if to is not None and (half, y) == (0, planes[-1]):
            code.park_parities([parities[x, 0] for x in COLUMNS])

    given = GIVEN | ({"caller": "r0"} if state.offset is None else {})
    pool = POOL if to is not None else (*POOL, *PARITY_REGISTERS)
    return allocate(code.steps, pool, given), State(to, lags, _named(parities))


def _interleaved(lane: int) -> list[str]:
    bits = f"{lane:064b}"
    return [f"0x{int(bits[1 - half :: 2], 2):08X}" for half in HALVES]


def _body(lines: Sequence[str]) -> str:
    return "\n".join(f"  {line}" for line in lines)


def files() -> dict[str, str]:
    start, caller = first_parities()
    # The order of the planes decides how often a word of theta's effect is still in a register.
    planes = min(permutations(COLUMNS), key=lambda p: len(one_round(caller, STATE_A, 0, p)[0]))
    first, a = one_round(caller, STATE_A, 0, planes)
    even, b = one_round(a, STATE_B, 1, planes)
    odd, again = one_round(b, STATE_A, 2, planes)
    last, _ = one_round(a, None, 1, planes)
    if again != a:
        raise ValueError("the lags do not repeat after two rounds")

    constants = "\n".join(f"  .word {', '.join(_interleaved(c))}" for c in round_constants())
    text = _TEMPLATE.format(
        constants=constants,
        slot=CONSTANTS_SLOT,
        start=_body(start),
        first=_body(first),
        pair=_body(even + odd),
        last=_body(last),
    )
    return {"common/keccak/m4.S": source_file(__file__, text)}


_TEMPLATE = """\
.syntax unified
.thumb

.section .rodata.keccak_f1600, "a", %progbits
.balign 4
.Lround_constants:
{constants}

.section .text.keccak_f1600, "ax", %progbits
.globl keccak_f1600
.type keccak_f1600, %function
.balign 4
keccak_f1600:
  push.w {{r0, r4-r11, lr}}
  movw r1, #:lower16:.Lround_constants
  movt r1, #:upper16:.Lround_constants
  push.n {{r1}}
  sub.n sp, #{slot}

/* The column parities of the caller's state */
{start}

/* Round 0, from the caller's state to the stack */
{first}

/* Rounds 1 to 22, in pairs */
.Lnext_rounds:
{pair}
  ldr.w r0, [sp, #{slot}]
  ldr.w r6, .Lconstants_after_the_loop
  add.w r0, r0, #8 * 2
  str.w r0, [sp, #{slot}]
  cmp.w r0, r6
  bne.w .Lnext_rounds

/* Round 23, back to the caller's state */
{last}

  add.w sp, sp, #{slot} + 8
  pop.w {{r4-r11, pc}}
.Lconstants_after_the_loop:
  .word .Lround_constants + 8 * 22
.size keccak_f1600, . - keccak_f1600"""
