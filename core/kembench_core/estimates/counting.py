"""Counts the exchanges of real code whose two secrets differ."""

import math
from collections.abc import Callable, Sequence

from kembench_core.checking.soak import Exchanges, first_seed, shared_out
from kembench_core.estimates.estimate import Count


def count_failures(
    lanes: Sequence[Exchanges], exchanges: int, seed: int, progress: Callable[[int, int], None]
) -> int:
    """Share the exchanges among `lanes`. Each has a fresh key, and follows from its number."""

    def failures(numbers: range, lane: Exchanges) -> int:
        rows = lane(first_seed(seed, numbers), len(numbers), True)
        return int((rows[:, 2] != rows[:, 3]).sum())

    failed = 0
    for done, more in shared_out(exchanges, lanes, failures):
        progress(done, failed := failed + more)
    return failed


def counted(implementation: str, exchanges: int, failures: int, seed: int) -> Count:
    """Give the rate with Clopper and Pearson's interval."""
    from scipy.stats import binomtest  # only a count should wait for this import

    def log2(rate: float) -> float | None:
        return round(math.log2(rate), 2) if rate else None

    low, high = binomtest(failures, exchanges).proportion_ci(0.95, "exact")
    return Count(
        implementation=implementation,
        exchanges=exchanges,
        failures=failures,
        seed=seed,
        failure_log2=log2(failures / exchanges),
        low_log2=log2(low),
        high_log2=round(math.log2(high), 2),
    )
