"""The findings of one run together with its figures."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from kembench_core.statistics import stats
from kembench_core.vocabulary.results import (
    HasFigures,
    Measurement,
    ModuleUsage,
    Probes,
    ProfileEntry,
    Provenance,
    Samples,
)
from kembench_worker.findings import Findings

Chain = tuple[str, ...]
"""A function, after those that led to it."""


@dataclass(kw_only=True)
class Readings(Findings, HasFigures):
    measurements: list[Measurement] = field(default_factory=list)
    samples: dict[str, Samples] = field(default_factory=dict)
    profile: list[ProfileEntry] = field(default_factory=list)
    modules: list[ModuleUsage] = field(default_factory=list)
    probes: dict[str, Probes] = field(default_factory=dict)

    def add(
        self, operation: str | None, metric: str, value: float, unit: str, provenance: Provenance
    ) -> Measurement:
        figure = Measurement(
            operation=operation, metric=metric, value=value, unit=unit, provenance=provenance
        )
        self.measurements.append(figure)
        return figure

    def add_readings(
        self, operation: str, metric: str, readings: list[int], unit: str, provenance: Provenance
    ) -> Measurement:
        """Add their median. Those of a time are kept and compared, unless it has its samples."""
        q1, median, q3 = stats.quartiles(readings)
        added = self.add(operation, metric, median, unit, provenance)
        added.sample_count = len(readings)
        if min(readings) != max(readings):
            added.q1, added.q3 = q1, q3
        if metric == "total_cycles" or (metric == "cycles" and operation not in self.samples):
            self.samples[operation] = [[readings]]
        return added

    def add_bytes(self, metric: str, sizes: Mapping[str, int], provenance: Provenance) -> None:
        for operation, size in sizes.items():
            self.add(operation, metric, size, "bytes", provenance)

    def add_random_bytes(self, provenance: Provenance) -> None:
        self.add_bytes("random_bytes", {op: n.length for op, n in self.draws.items()}, provenance)


def call_tree(
    operation: str, cycles: Mapping[Chain, int], calls: Counter[Chain], instructions: Counter[Chain]
) -> list[ProfileEntry]:
    """List a tree, with the costliest callee first. Figures are each function's own."""
    total = Counter[Chain]()
    for chain, own in cycles.items():
        total.update({chain[: depth + 1]: own for depth in range(len(chain))})

    def place(chain: Chain) -> list[tuple[int, str]]:
        return [(-total[chain[: depth + 1]], name) for depth, name in enumerate(chain)]

    return [
        ProfileEntry(
            operation=operation,
            depth=len(chain) - 1,
            function=chain[-1],
            calls=calls[chain],
            cycles=total[chain],
            own_cycles=cycles.get(chain, 0),
            own_instructions=instructions[chain] if instructions else None,
        )
        for chain in sorted(total, key=place)
    ]
