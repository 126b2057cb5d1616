"""Turns what a batch found out about a run into its result."""

from dataclasses import dataclass, field
from statistics import median_low

import numpy as np

from kembench_core import stats
from kembench_core.kem import OPERATIONS
from kembench_core.plan import RunRequest
from kembench_core.results import (
    Check,
    Comparison,
    Measurement,
    Outcome,
    RunResult,
    Samples,
    setup_differences,
)
from kembench_x86.launch import COUNTER_UNITS
from kembench_x86.permutations import Permutation
from kembench_x86.timing import Candidate


@dataclass
class Entry:
    """What is known about one run so far."""

    request: RunRequest
    status: Outcome = "passed"
    error: str | None = None
    setup: dict[str, str] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    memory: dict[str, dict[str, int]] = field(default_factory=dict)
    footprint: dict[str, int] = field(default_factory=dict)
    permutations: list[Permutation] = field(default_factory=list)
    timing: Candidate | None = None
    kernel_timing: Candidate | None = None

    @property
    def label(self) -> str:
        return f"{self.request.implementation.name} ({self.request.toolchain})"

    @property
    def samples(self) -> dict[str, Samples]:
        if not self.timing:
            return {}
        kernels = self.kernel_timing.samples if self.kernel_timing else {}
        return {op: self.timing.samples[op] for op in OPERATIONS} | kernels


def _exact(operation: str | None, metric: str, value: int, unit: str = "bytes") -> Measurement:
    return Measurement(
        operation=operation, metric=metric, value=value, unit=unit, provenance="measured"
    )


def _summary(
    operation: str | None, metric: str, samples: Samples | list[int], unit: str
) -> Measurement:
    q1, median, q3 = stats.quartiles(samples)
    spread = {"q1": q1, "q3": q3, "sample_count": int(np.size(samples))}
    return _exact(operation, metric, median, unit).model_copy(update=spread)


def _keccak(permutations: list[Permutation], samples: dict[str, Samples]) -> list[Measurement]:
    """The share multiplies calls by the time of a call alone, so it is a model of the real one."""
    counts, shares = [], []
    for operation in OPERATIONS if permutations else ():
        calls = [(p, median_low(p.calls[operation])) for p in permutations]
        states = sum(count * p.states for p, count in calls)
        counts.append(_exact(operation, "keccak_permutations", states, "permutations"))
        floor = np.sum([count * np.array(samples[p.key]) for p, count in calls], axis=0)
        share = stats.paired_speedup(floor, samples[operation]).estimate if states else 0
        shares.append(
            Measurement(
                operation=operation,
                metric="keccak_share",
                value=round(100 * share, 1),
                unit="percent",
                provenance="modelled",
            )
        )
    return counts + shares


def _compare(entry: Entry, operation: str, baseline: Entry, baseline_operation: str) -> Comparison:
    interval = stats.paired_speedup(baseline.samples[baseline_operation], entry.samples[operation])
    return Comparison(
        operation=operation,
        metric="cycles",
        baseline=baseline.request.implementation.name,
        baseline_position=baseline.request.position,
        baseline_operation=baseline_operation,
        speedup=interval.estimate,
        low=interval.low,
        high=interval.high,
        confidence=stats.CONFIDENCE,
        setup_differences=setup_differences(entry.setup, baseline.setup),
    )


def _comparisons(entry: Entry, baseline: Entry | None) -> list[Comparison]:
    """With the baseline, and then each alternative kernel with the one that the KEM uses."""
    implementation = entry.request.implementation
    comparisons = []
    if baseline:
        # Kernels of the same name do the same work only within one parameter set.
        same_set = baseline.request.implementation.set_name == implementation.set_name
        shared = [
            op for op in (entry.samples if same_set else OPERATIONS) if op in baseline.samples
        ]
        comparisons = [_compare(entry, operation, baseline, operation) for operation in shared]
    return comparisons + [
        _compare(entry, name, entry, kernel.computes)
        for name, kernel in implementation.kernels.items()
        if kernel.computes and kernel.computes in entry.samples
    ]


def result_of(entry: Entry, entries: dict[int, Entry]) -> RunResult:
    known = {"error": entry.error, "setup": entry.setup, "checks": entry.checks}
    if not entry.timing:
        return entry.request.result(entry.status, **known)
    unit = COUNTER_UNITS[entry.setup["counter"]]
    measurements = [
        *(_summary(op, "cycles", samples, unit) for op, samples in entry.samples.items()),
        *(_exact(op, metric, n) for metric, row in entry.memory.items() for op, n in row.items()),
        *_keccak(entry.permutations, entry.timing.samples),
        *(_exact(None, metric, n) for metric, n in entry.footprint.items()),
        _summary(None, "counter_overhead", entry.timing.overhead, unit),
    ]
    against = entry.request.baseline_position
    comparisons = _comparisons(entry, None if against is None else entries[against])
    return entry.request.result(
        "passed", **known, measurements=measurements, comparisons=comparisons, samples=entry.samples
    )
