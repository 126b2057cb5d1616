"""Cycles of Cortex-M4 instructions, run from flash with no wait state.

The package's README gives each rule's source, and how the model is held against boards. Unaligned
data costs more, which tracer.c adds, since only it knows the addresses. A change to a rule needs a
new VERSION, and a validation file for it.
"""

import csv
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from kembench_m4.decoding import Branch, Instruction

VERSION = 2
PROFILES = ("STM32F407", "STM32L4R5ZI")

CONTEXT = 3
"""How many earlier instructions a rule looks at."""

GENERATOR_WORD, GENERATOR_CALL = 68, -23
"""What pqm4's randombytes costs more than the firmware's, for each 32 bits and for each call."""

TAKEN = {
    Branch.IMMEDIATE: 1,
    Branch.RETURN: 1,
    Branch.REGISTER: 2,
    Branch.LOAD: 3,
    Branch.TABLE: 5,
}
"""What a branch costs more if it is taken."""
_DIVISION = 7  # the middle of 2 to 12, which depends on the operands


def errors(board: str, depends_on_compiler: bool = False) -> list[float]:
    """Give the model's error on each of pqm4's operations. Only the default kind is stated.

    Where a time depends on the compiler, pqm4's binary is not the one that the model ran.
    """
    lines = Path(__file__).with_name(f"validation_{VERSION}.csv").read_text().splitlines()
    return [
        int(row["gcc_12"]) / int(row["measured"]) - 1
        for row in csv.DictReader(lines)
        if row["board"] == board
        and (abs(int(row["gcc_14"]) / int(row["gcc_12"]) - 1) > 0.01) == depends_on_compiler
    ]


WORST_ERRORS = [max(map(abs, errors(board))) for board in PROFILES]
STATED_ERROR = ", and ".join(
    f"{mean(map(abs, errors(board))):.1%} on average and {worst:.1%} at worst for the {board}"
    for board, worst in zip(PROFILES, WORST_ERRORS, strict=True)
)


def cycles(this: Instruction, earlier: Sequence[Instruction]) -> tuple[int, int]:
    """Give the cost in each profile. `earlier` is empty if a taken branch led here."""
    before = earlier[-1] if earlier else None
    cost = _alone(this) + (_after(before, this) if before else this.straddles)
    cost += len(earlier) >= CONTEXT and _starves(*earlier[-CONTEXT:], this)
    # On that chip a load that is not pipelined takes longer, probably in its upper SRAM.
    slow_load = _is_single_load(this) and not (before and _pipelines(before, this))
    return cost, cost + slow_load


def _starves(first: Instruction, *three: Instruction) -> bool:
    """Say whether the fetch unit falls behind, on its way from a memory access."""
    is_access = first.access is not None and not first.branch
    return is_access and all(one.straddles and not one.access for one in three)


def _is_single_load(this: Instruction) -> bool:
    return this.access is not None and this.access.is_single and this.access.is_load


def _pipelines(before: Instruction, this: Instruction) -> bool:
    """A single access overlaps a single load that writes none of its address registers."""
    if not (_is_single_load(before) and this.access and this.access.is_single):
        return False
    return not before.writes & this.access.address_registers


def _alone(this: Instruction) -> int:
    if access := this.access:
        return 1 + (access.is_load or bool(access.index) if access.is_single else access.words)
    return _DIVISION if this.is_division else 1 + this.moves_two_registers


def _after(before: Instruction, this: Instruction) -> int:
    earlier = before.access
    store = earlier if earlier and earlier.is_single and not earlier.is_load else None
    if this.is_it:
        return -(before.size == 2)
    if this.mnemonic == "nop":
        return -(_is_single_load(before) or (store is not None and store.index is not None))
    if not this.access:
        return this.branch == Branch.RETURN and "lr" in before.writes

    waits_for_address = bool(before.writes & this.access.address_registers)
    extra = -_pipelines(before, this)
    extra += waits_for_address and earlier is None
    if earlier and not earlier.is_load and this.access.is_load:
        extra += earlier.index is None
    elif store:
        extra += waits_for_address
    if _is_single_load(before) and _is_single_load(this):
        extra += before.straddles and this.straddles
    return extra
