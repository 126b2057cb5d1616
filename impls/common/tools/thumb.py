"""Gives registers to straight-line Thumb-2 code. What does not fit waits in the FPU."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

FPU_REGISTERS = [f"s{n}" for n in range(16)]  # those that a function need not restore


@dataclass(frozen=True)
class Step:
    """In `text`, {0} is the result's register and {1}, {2} are the operands'."""

    text: str
    result: str | None = None
    operands: tuple[str, ...] = ()
    register: str | None = None
    """The result goes here, outside the pool."""


class _Allocator:
    """A value is written once. The one whose next use is furthest away gives up its register."""

    def __init__(self, steps: Sequence[Step], pool: Sequence[str], given: Mapping[str, str]):
        self.lines: list[str] = []
        self._pool = pool
        self._uses: dict[str, list[int]] = {}
        for index, step in enumerate(steps):
            for operand in step.operands:
                self._uses.setdefault(operand, []).append(index)
        self._core = {value: at for value, at in given.items() if at not in FPU_REGISTERS}
        self._parked = {value: at for value, at in given.items() if at in FPU_REGISTERS}
        self.reserved: set[str] = set()

    def _free_register(self, keep: Sequence[str]) -> str:
        if free := [register for register in self._pool if register not in self._core.values()]:
            return free[0]
        held = (v for v, register in self._core.items() if register in self._pool and v not in keep)
        victim = max(held, key=lambda value: (self._uses[value][0], value in self._parked))
        if victim not in self._parked:
            taken = {*self._parked.values(), *self.reserved}
            self._parked[victim] = next(s for s in reversed(FPU_REGISTERS) if s not in taken)
            self.lines.append(f"vmov {self._parked[victim]}, {self._core[victim]}")
        return self._core.pop(victim)

    def add(self, step: Step) -> None:
        for operand in step.operands:
            if operand not in self._core:
                self._core[operand] = self._free_register(step.operands)
                self.lines.append(f"vmov {self._core[operand]}, {self._parked[operand]}")
        sources = [self._core[operand] for operand in step.operands]
        for operand in step.operands:
            del self._uses[operand][0]
            if not self._uses[operand]:
                del self._core[operand]
                self._parked.pop(operand, None)
        target = ""
        if step.result:
            target = self._core[step.result] = step.register or self._free_register(())
        elif step.register:
            target = step.register
            if target in self._parked.values():
                raise ValueError(f"{target} is still in use")
            self.reserved.add(target)
        self.lines.append(step.text.format(target, *sources))


def allocate(steps: Sequence[Step], pool: Sequence[str], given: Mapping[str, str]) -> list[str]:
    """`given` says where the values are that no step makes."""
    allocator = _Allocator(steps, pool, given)
    for step in steps:
        allocator.add(step)
    return allocator.lines
