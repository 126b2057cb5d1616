"""Pairs an implementation with itself 20 times. Any ratio other than 1 is the method's error."""

import sys

from measuring import Goal, report, run_together

RUNS = 20


def _goal(name: str) -> Goal:
    runs = [run_together(name, name)[1].comparisons for _ in range(RUNS)]
    errors = [max(abs(c.speedup - 1) for c in comparisons) for comparisons in runs]
    within = sum(error <= 0.01 for error in errors)
    covering = [c.low <= 1 <= c.high for comparisons in runs for c in comparisons]
    found = (
        f"{within} of {RUNS}; the worst is {max(errors):.2%} off; "
        f"{sum(covering)} of {len(covering)} intervals hold 1"
    )
    return Goal(
        name, f"all three ratios within 1% in {RUNS - 1} of {RUNS}", found, within >= RUNS - 1
    )


if __name__ == "__main__":
    report([_goal(name) for name in sys.argv[1:] or ["ctru-768/avx2", "ml-kem-768/upstream"]])
