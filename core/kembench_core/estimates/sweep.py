"""Every combination of some parameters' values, with the sets that no other beats."""

import math
import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from typing import Annotated

from pydantic import Field, FiniteFloat

from kembench_core.errors import InputError, unknown_name
from kembench_core.estimates.estimate import Estimate, estimate
from kembench_core.estimates.sets import Candidate, describe
from kembench_core.statistics.groups import is_on_front
from kembench_core.vocabulary.manifest import Strict
from kembench_core.vocabulary.model import Model

_MOST_VALUES = 1000
_Word = Annotated[str, Field(max_length=200)]
_VALUES = re.compile(r"(\d{1,9})(?:\.\.(\d{1,9}))?", re.ASCII)


class Sweep(Strict):
    """A built-in set, and other values for its parameters. With none, it is that set alone."""

    set: _Word = Field(examples=["ctru-768"])
    changes: list[_Word] = Field(
        [],
        max_length=16,
        description="Each is `NAME=VALUES`, with commas between values and `..` for a range.",
        examples=[["eta=2..4", "q2=512,1024"]],
    )
    max_failure_log2: Annotated[FiniteFloat, Field(le=0)] | None = Field(None, examples=[-128])
    min_bits: Annotated[int, Field(ge=0, le=10**6)] | None = Field(
        None, description="Of classical security.", examples=[None]
    )
    max_bandwidth: Annotated[int, Field(ge=0, le=10**9)] | None = Field(
        None, description="In bytes, for a public key and a ciphertext.", examples=[None]
    )
    seed: int = Field(0, ge=0, lt=1 << 32, description="For failure rates that are sampled.")

    def candidates(self) -> tuple[list[Candidate], list["LeftOut"]]:
        """Give the combinations that make a scheme, of which there must be one, and the others."""
        base, values = Candidate.of(self.set, {}).values, parse_changes(self.changes)
        if unknown := values.keys() - dict(base).keys():
            raise unknown_name("parameter", min(unknown), dict(base))
        if (count := math.prod(map(len, values.values()))) > (most := base.most_sets):
            raise InputError(
                f"This sweep has {count:,} sets. The limit for {self.set} is {most:,}."
            )
        made, refused = [], []
        for combination in product(*values.values()):
            changes = dict(zip(values, combination, strict=True))
            try:
                made.append(Candidate.of(self.set, changes))
            except InputError as error:
                refused.append(LeftOut(name=f"{self.set} with {describe(changes)}", why=str(error)))
        if not made:
            raise InputError(f"{refused[0].name} makes no scheme: {refused[0].why}")
        return made, refused

    def objection(self, found: Estimate) -> str | None:
        """Name the first limit that a set does not keep."""
        if self.max_bandwidth is not None and found.bandwidth > self.max_bandwidth:
            return f"Its bandwidth is {found.bandwidth:,} bytes."
        if self.min_bits is not None and found.classical_bits < self.min_bits:
            return f"It has {found.classical_bits} bits."
        if self.max_failure_log2 is not None and _rate(found) > self.max_failure_log2:
            return f"Its failure rate is 2^{found.failure_log2:g}."
        return None


class LeftOut(Model):
    name: str
    why: str


class SweepResult(Model):
    estimates: list[Estimate] = Field(description="The sets that keep the limits.")
    left_out: list[LeftOut] = Field(description="Those that make no scheme, or pass a limit.")


def parse_changes(changes: Iterable[str]) -> dict[str, list[int]]:
    """Read texts such as `eta=2,3` and `du=9..11`."""
    parsed: dict[str, list[int]] = {}
    for change in changes:
        name, _, text = (part.strip() for part in change.partition("="))
        if name in parsed:
            raise InputError(f"{name!r} is given twice. Put commas between its values.")
        values: dict[int, None] = {}
        for part in text.split(","):
            if not (name and (match := _VALUES.fullmatch(part.strip()))):
                raise InputError(
                    f"{change[:80]!r} is not NAME=VALUE with whole numbers, "
                    "such as eta=3, eta=2,3,4 or eta=2..4."
                )
            span = range(int(match[1]), int(match[2] or match[1]) + 1)
            if not 0 < len(span) <= _MOST_VALUES:
                raise InputError(f"The range {match[0]} must rise, by less than {_MOST_VALUES:,}.")
            values |= dict.fromkeys(span)
        parsed[name] = list(values)
    return parsed


def _rate(found: Estimate) -> float:
    return -math.inf if found.failure_log2 is None else found.failure_log2


def mark_front(estimates: list[Estimate]) -> None:
    costs = [(one.bandwidth, -one.classical_bits, _rate(one)) for one in estimates]
    for one, own in zip(estimates, costs, strict=True):
        one.pareto = is_on_front(own, costs)


def run_sweep(
    sweep: Sweep, progress: Callable[[float, str], None] = lambda done, stage: None
) -> SweepResult:
    candidates, left_out = sweep.candidates()

    def report(position: int, done: float) -> None:
        progress((position + done) / len(candidates), f"Estimating {candidates[position].name}")

    kept = []
    for position, candidate in enumerate(candidates):
        report(position, 0)
        found = estimate(candidate, sweep.seed, partial(report, position))
        if objection := sweep.objection(found):
            left_out.append(LeftOut(name=found.name, why=objection))
        else:
            kept.append(found)
    mark_front(kept)
    return SweepResult(estimates=kept, left_out=left_out)
