"""A run's call trees, its functions' totals, and its difference from another run."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kembench.report.cells import DIFFERENCE, Cell, Words, count, figure, share
from kembench.report.labels import LabelledRun, Lineup
from kembench.report.notes import model_errors, time_unit
from kembench.report.table import Table
from kembench_core.statistics.groups import grouped, unique
from kembench_core.vocabulary.results import Run

_INLINING = "An inlined function counts as part of its caller."
_MOST_CAUSES = 6
_SMALLEST_CAUSE = 0.001
"""Of the operation's time."""


@dataclass
class Total:
    """All calls of one function."""

    calls: int = 0
    cycles: int = 0
    own_cycles: int = 0
    instructions: int | None = None


def totals_of(run: Run, operation: str) -> dict[str, Total]:
    """Add up each function's places in the tree. A clone such as `f.constprop.0` counts as `f`."""
    totals: dict[str, Total] = defaultdict(Total)
    chain: list[str] = []
    for entry in (entry for entry in run.profile if entry.operation == operation):
        name = re.sub(r"(\.(constprop|isra|part|cold|lto_priv|\d+))+$", "", entry.function)
        del chain[entry.depth :]
        total = totals[name]
        total.calls += entry.calls if name not in chain else 0
        total.cycles += entry.cycles if name not in chain else 0
        total.own_cycles += entry.own_cycles
        if entry.own_instructions is not None:
            total.instructions = (total.instructions or 0) + entry.own_instructions
        chain.append(name)
    return totals


def _whole(run: Run, operation: str) -> int:
    return sum(e.own_cycles for e in run.profile if e.operation == operation) or 1


def _unit(run: Run) -> str:
    time = next((m for m in run.measurements if m.metric == "cycles"), None)
    if run.facts.profile_samples and time:
        return f"in {time_unit(time.unit, [run])} (sampled)"
    return "in core cycles (modelled)" if time else "in core cycles of an L4R5ZI (modelled)"


def _method(run: Run) -> list[str]:
    if not (samples := run.facts.profile_samples):
        return [f"The call with the median time. {_INLINING}", *model_errors([run])]
    return [
        f"The median time, shared out by {run.setup['profile']}. A share is good to "
        f"{100 / math.sqrt(samples):.1f} points. {_INLINING}",
        "Calls and instructions are counted exactly, in one exchange. A function's time is split "
        "among its callers by its instructions.",
    ]


def profile_table(run: LabelledRun, operation: str | None = None) -> Table:
    """Show the call tree of one operation, or of all."""
    totals = {entry.operation: entry.cycles or 1 for entry in run.profile if entry.depth == 0}
    rows = [
        (
            Words(text=entry.function, kind="code", indent=entry.depth),
            *map(count, (entry.calls or None, entry.cycles, entry.own_cycles)),
            share(entry.cycles, totals[entry.operation]),
        )
        for entry in run.profile
        if operation in (None, entry.operation)
    ]
    title = f"Profile of {f'{operation} of ' if operation else ''}{run.label}, {_unit(run)}"
    header = ["Function", "Calls", "With callees", "Own", "Share"]
    return Lineup([run]).table(title, header, rows, _method(run))


def totals_table(run: LabelledRun, operation: str | None = None) -> Table:
    """Give each function one row for an operation, the costliest first."""
    rows = [
        (
            *(None if operation else one, Words(text=name, kind="code")),
            *map(count, (total.calls or None, total.instructions, total.cycles, total.own_cycles)),
            share(total.own_cycles, whole),
        )
        for one in ([operation] if operation else unique(e.operation for e in run.profile))
        for whole in [_whole(run, one)]
        for name, total in sorted(totals_of(run, one).items(), key=lambda item: -item[1].own_cycles)
    ]
    header = ["Operation", "Function", "Calls", "Own instructions", "With callees", "Own"]
    title = f"Functions of {f'{operation} of ' if operation else ''}{run.label}, {_unit(run)}"
    return Lineup([run]).table(title, [*header, "Own share"], rows, _method(run))


class Difference(NamedTuple):
    """One function's own time in a run and in its base."""

    operation: str
    function: str
    ours: Total
    theirs: Total

    @property
    def cycles(self) -> int:
        return self.ours.own_cycles - self.theirs.own_cycles

    def cells(self) -> Iterator[Cell]:
        yield from map(figure, (self.ours.own_cycles, self.theirs.own_cycles))
        yield figure(self.cycles, DIFFERENCE)
        both = self.ours, self.theirs
        is_counted = all(one.instructions is not None or not one.cycles for one in both)
        ours, theirs = (one.instructions or 0 for one in both)
        yield figure(ours - theirs, DIFFERENCE) if is_counted else None


def _differences(run: Run, base: Run, operation: str) -> list[Difference]:
    """Give the largest first. They add up to the whole difference."""
    ours, theirs = totals_of(run, operation), totals_of(base, operation)
    found = (Difference(operation, n, ours[n], theirs[n]) for n in sorted({*ours, *theirs}))
    return sorted(found, key=lambda one: -abs(one.cycles))


def _stands_out(one: Difference, run: Run, base: Run) -> bool:
    """Say whether a function's two own times differ by enough, and by more than their noise."""
    variance = sum(
        total.own_cycles * (_whole(side, one.operation) - total.own_cycles) / samples
        for side, total in ((run, one.ours), (base, one.theirs))
        if (samples := side.facts.profile_samples)
    )
    least = max(3 * math.sqrt(variance), _SMALLEST_CAUSE * _whole(base, one.operation))
    return abs(one.cycles) > least


def causes(run: Run, base: Run) -> Iterator[Difference]:
    """Find the functions that account for most of each operation's difference from a base."""
    if base.profile and _unit(run) == _unit(base):
        for operation in unique(entry.operation for entry in run.profile):
            found = _differences(run, base, operation)
            yield from [one for one in found if _stands_out(one, run, base)][:_MOST_CAUSES]


def causes_table(run: LabelledRun, base: LabelledRun, operation: str | None = None) -> Table:
    """Show every function of one operation, or else each operation's causes and their rest."""
    found = _differences(run, base, operation) if operation else causes(run, base)
    rows: list[tuple[Cell, ...]] = []
    for name, own in grouped((one.operation, one) for one in found).items():
        rows += [(name, Words(text=one.function, kind="code"), *one.cells()) for one in own]
        if rest := sum(one.cycles for one in _differences(run, base, name) if one not in own):
            rows.append((name, "All others", None, None, figure(rest, DIFFERENCE), None))
    title = f"Where {run.label} differs from {base.label} on {run.target}, {_unit(run)}"
    header = ["Operation", "Function", run.label, base.label, "Difference", "In instructions"]
    notes = ["Each function's own time, without its callees.", *_method(run)]
    if _unit(run) != _unit(base):
        notes.append(f"The figures of {base.label} are {_unit(base)}, so the two do not compare.")
    return Lineup([run, base]).table(title, header, rows, notes)
