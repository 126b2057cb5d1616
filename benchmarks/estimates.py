"""The estimator's check values, speed and repeatability. Times include the command's start."""

import resource
import subprocess
import time
from typing import NamedTuple

from figures import renew
from measuring import KEMBENCH, Goal, findings, report

from kembench_core.estimates.estimate import Estimate, estimate
from kembench_core.estimates.primal import CLASSICAL_EXPONENT, QUANTUM_EXPONENT
from kembench_core.estimates.sets import Candidate
from kembench_core.estimates.sweep import SweepResult

FAILURES: list[tuple[str, dict[str, int], float]] = [
    ("ml-kem-512", {}, -138.8),
    ("ml-kem-768", {}, -164.8),
    ("ml-kem-1024", {}, -174.8),
    ("akcn-mlwe-768", {}, -160.2),
    ("akcn-mlwe-768", {"nearest": 1}, -166.6),
    ("akcn-mlwe-768", {"nearest": 1, "dt": 13, "du": 9, "dv": 4}, -126.4),
    ("ctru-512", {"eta": 4, "q2": 256}, -9.4),
]
BITS = {
    "ml-kem-768": (182, 165),
    "akcn-mlwe-768": (164, 148),
    "ctru-512": (118, 107),
    "ctru-768": (181, 164),
    "ctru-1024": (255, 231),
    "cntr-512": (127, 115),
    "cntr-768": (192, 174),
    "cntr-1024": (255, 231),
}
SWEEP = ("k=2,3,4,5", "eta1=1..5", "du=8..12")
SEEDS = 5
METHOD = "The times are those of the whole command, with its start."


class Timed(NamedTuple):
    wall: float
    cpu: float
    estimates: list[Estimate]

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.cpu:.2f} s of CPU)"


def _timed(*arguments: str) -> Timed:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, used = time.monotonic(), cpu()
    printed = subprocess.check_output([*KEMBENCH, "estimate", *arguments, "--json"])
    wall = time.monotonic() - began
    return Timed(wall, cpu() - used, SweepResult.model_validate_json(printed).estimates)


def _failure_goal(name: str, changes: dict[str, int], expected: float) -> Goal:
    found = estimate(Candidate.of(name, changes))
    is_met = abs((found.failure_log2 or 0) - expected) <= 0.5
    return Goal(
        f"{found.name}, log2 of failure", f"{expected} ± 0.5", f"{found.failure_log2}", is_met
    )


def _bits_goal(name: str, classical: int, quantum: int) -> Goal:
    """The check values are those of the attack on the key."""
    size, _ = Candidate.of(name, {}).values.block_sizes()
    bits = CLASSICAL_EXPONENT * size, QUANTUM_EXPONENT * size
    is_met = max(abs(bits[0] - classical), abs(bits[1] - quantum)) <= 2
    found = "{:.1f} / {:.1f}".format(*bits)
    return Goal(f"{name}, bits of the key", f"{classical} / {quantum} ± 2", found, is_met)


def main() -> None:
    check_values = [_failure_goal(*case) for case in FAILURES]
    check_values += [_bits_goal(name, *bits) for name, bits in BITS.items()]

    one = sorted((_timed("ml-kem-768") for _ in range(5)), key=lambda run: run.wall)[2]
    goals = [Goal("One ML-KEM estimate, median of 5", "0.5 s", str(one), one.wall <= 0.5)]
    sweep = _timed("ml-kem-768", *(f"--with={change}" for change in SWEEP))
    count = len(sweep.estimates)
    is_met = count >= 100 and sweep.wall <= 30
    goals.append(Goal(f"A sweep of {count} ML-KEM sets", "30 s", str(sweep), is_met))

    for name in ("ctru-768", "ctru-1024"):
        runs = [_timed(name, f"--seed={seed}") for seed in range(SEEDS)]
        slowest = max(runs, key=lambda run: run.wall)
        goals.append(Goal(f"{name}, slowest of {SEEDS}", "30 s", str(slowest), slowest.wall <= 30))
        rates = sorted(run.estimates[0].failure_log2 or 0 for run in runs)
        spread, is_met = f"{rates[0]} to {rates[-1]}", rates[-1] - rates[0] <= 1
        goals.append(Goal(f"{name}, log2 of failure by seed", "within a bit", spread, is_met))
    renew("Estimates", METHOD, findings(goals))
    report(check_values + goals)


if __name__ == "__main__":
    main()
