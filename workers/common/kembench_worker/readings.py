"""The findings of one run together with its figures, and its comparison with another run."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from kembench_core.statistics import stats
from kembench_core.vocabulary.results import (
    Comparison,
    HasFigures,
    Measurement,
    ModuleUsage,
    Probes,
    ProfileEntry,
    Provenance,
    RunResult,
    Samples,
    setup_differences,
)
from kembench_worker.build.elf import footprint
from kembench_worker.findings import Findings

ExchangeTimer = Callable[[], AbstractContextManager[Callable[[int], Mapping[str, int]]]]
"""Starts the code, and gives a function that times the exchange with a number."""


class Built(Protocol):
    @property
    def kem_object(self) -> Path: ...


@dataclass
class Readings(Findings, HasFigures):
    measurements: list[Measurement] = field(default_factory=list)
    samples: dict[str, Samples] = field(default_factory=dict)
    profile: list[ProfileEntry] = field(default_factory=list, kw_only=True)
    modules: list[ModuleUsage] = field(default_factory=list, kw_only=True)
    probes: dict[str, Probes] = field(default_factory=dict, kw_only=True)
    by_input: dict[str, list[int]] = field(default_factory=dict, kw_only=True)
    """The cycles of each input of an operation that has a mean. A gate may ask for further ones."""
    further_inputs: ExchangeTimer | None = field(default=None, kw_only=True)

    def add(
        self, operation: str | None, metric: str, value: float, unit: str, provenance: Provenance
    ) -> None:
        self.measurements.append(
            Measurement(
                operation=operation, metric=metric, value=value, unit=unit, provenance=provenance
            )
        )

    def add_readings(
        self, operation: str, metric: str, readings: list[int], unit: str, provenance: Provenance
    ) -> None:
        """Add the median of exact counts. Those of a time are kept, and compared."""
        q1, median, q3 = stats.quartiles(readings)
        self.add(operation, metric, median, unit, provenance)
        added = self.measurements[-1]
        added.sample_count = len(readings)
        if min(readings) != max(readings):
            added.q1, added.q3 = q1, q3
        if metric == "total_cycles" or (metric == "cycles" and operation not in self.samples):
            self.samples[operation] = [[readings]]

    def add_mean(self, operation: str, unit: str, provenance: Provenance) -> None:
        """Add the mean of the cycles that `add_readings` has kept."""
        ((cycles,),) = self.samples[operation]
        self.by_input[operation] = list(cycles)
        mean = stats.resample(cycles, "mean")
        self.add(operation, "mean_cycles", round(mean.value), unit, provenance)
        added = self.measurements[-1]
        added.sample_count = len(cycles)
        if min(cycles) != max(cycles):
            added.low, added.high = math.floor(mean.interval.low), math.ceil(mean.interval.high)

    def add_random_bytes(self, provenance: Provenance) -> None:
        for operation, draws in self.draws.items():
            self.add(operation, "random_bytes", draws.length, "bytes", provenance)

    def add_memory(self, image: Built, stack: dict[str, int], provenance: Provenance) -> None:
        for operation, depth in stack.items():
            self.add(operation, "stack", depth, "bytes", provenance)
        for metric, size in footprint(image.kem_object).items():
            self.add(None, metric, size, "bytes", provenance)

    def compare(
        self, operation: str, baseline: "Readings", against: str, interval: Mapping[str, object]
    ) -> Comparison:
        """Compare an operation with one of the baseline's, by the ratio of their medians.

        `interval` has the fields `low`, `high` and `interval`, and may replace any other.
        """
        theirs, ours = baseline.samples[against], self.samples[operation]
        return Comparison.model_validate(
            {
                "operation": operation,
                "metric": self.time_metric,
                "baseline": baseline.request.implementation.name,
                "baseline_position": baseline.request.position,
                "baseline_operation": against,
                "speedup": stats.quartiles(theirs)[1] / stats.quartiles(ours)[1],
                "confidence": None,
                "setup_differences": setup_differences(self.setup, baseline.setup),
                **interval,
            }
        )

    def result_with(self, comparisons: list[Comparison]) -> RunResult:
        """Give the result with all of its figures. The run must have passed."""
        return self.result(
            measurements=self.measurements,
            comparisons=comparisons,
            samples=self.samples,
            profile=self.profile,
            modules=self.modules,
            probes=self.probes,
        )


def quartile_interval(baseline: Samples, own: Samples) -> dict[str, object]:
    (base_q1, _, base_q3), (q1, _, q3) = stats.quartiles(baseline), stats.quartiles(own)
    return {"low": base_q1 / q3, "high": base_q3 / q1, "interval": "quartiles"}
