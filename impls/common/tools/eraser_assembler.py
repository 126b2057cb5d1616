"""Assembles the programs of the KEM core's erasers, from the last use of each row of a RAM."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from microcode import Instruction
from vector_assembler import ROWS

Waits = dict[str, int]
"""What the units' counts must have reached. That of the latest use comes last."""


@dataclass
class _Run:
    """Rows that one instruction can erase."""

    first: int
    rows: list[Waits]

    def counts(self, name: str) -> list[int]:
        return [waits[name] for waits in self.rows]

    def takes(self, row: int, waits: Waits) -> bool:
        if row != self.first + len(self.rows) or list(waits) != list(self.rows[0]):
            return False
        name = list(waits)[-1]
        counts = [*self.counts(name), waits[name]]
        return len(set(counts)) == 1 or counts == list(range(counts[0], counts[0] + len(counts)))


@dataclass
class Eraser:
    """Erases rows in the order of their last uses."""

    _rows: dict[int, Waits] = field(default_factory=dict)

    def keep(self, rows: Iterable[int], name: str, count: int, *, trails: bool = False) -> None:
        """Keep rows until that count is reached, or with `trails` each for one more."""
        for at, row in enumerate(rows):
            others = {key: value for key, value in self._rows.pop(row, {}).items() if key != name}
            others.pop("Written", None)  # whoever reads a word has waited for it
            self._rows[row] = others | {name: count + at * trails}

    def forget(self, rows: Iterable[int]) -> None:
        for row in rows:
            self._rows.pop(row, None)

    def assembled(self) -> list[Instruction]:
        runs: list[_Run] = []
        for row, waits in self._rows.items():
            if runs and runs[-1].takes(row, waits):
                runs[-1].rows.append(waits)
            else:
                runs.append(_Run(row, [waits]))

        instructions: list[Instruction] = []
        reached: Waits = {}
        for run in runs:
            *earlier, latest = run.rows[0]
            for name in earlier:
                if (count := max(run.counts(name))) > reached.get(name, 0):
                    instructions.append({"only_waits": 1, "count": name, "after": count})
                    reached[name] = count
            counts = run.counts(latest)
            fields: Instruction = {"first": run.first, "last": run.first + len(counts) - 1}
            fields |= {"trails": counts[-1] > counts[0], "count": latest, "after": counts[0]}
            instructions.append(fields)
            reached[latest] = max(counts[-1], reached.get(latest, 0))
        return instructions


def of_vectors(last_uses: Mapping[int, int], end: int) -> Eraser:
    """Erase vectors behind the arithmetic unit, whose program has `end` instructions.

    The distance of a last use from that end is rounded down to a power of two. So vectors that die
    early share instructions, and those that die late are not kept waiting.
    """
    eraser = Eraser()
    due = {index: end - (1 << (end - use).bit_length() >> 1) for index, use in last_uses.items()}
    for index in sorted(due, key=lambda index: (due[index], index)):
        eraser.keep(range(ROWS * index, ROWS * (index + 1)), "Computed", due[index])
    return eraser


def everything(rows: int) -> list[Instruction]:
    return [{"first": 0, "last": rows - 1}]
