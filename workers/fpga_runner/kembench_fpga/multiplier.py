"""A multiplier: its checks and its cycles, over a link to a simulator or to a board."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

from kembench_core.checking.kem import KemDied, KemFault
from kembench_core.checking.kem_checks import run_checks
from kembench_core.schemes.catalog import Implementation, checking_kem
from kembench_core.vocabulary.checks import skipped
from kembench_core.vocabulary.fpga import CHECKING_KEM
from kembench_core.vocabulary.results import Check
from kembench_core.vocabulary.subjects import DESIGN_OPERATIONS
from kembench_fpga.bench import Bench
from kembench_fpga.link import Call, Link, Outcome, Streams
from kembench_fpga.model import DEFINITIONS, OPERANDS, N, Poly, Q
from kembench_fpga.offload import OffloadedKem, build_library, kem_sources
from kembench_worker.control import Control

RANDOM_CASES = 32
"""For each operation. Their cycle counts are the ones that are reported."""

_KEM_CHECKS = ("roundtrip", "kat", "rejection")
_ROUND_TRIPS, _REJECTION_KEYS = 10, 1  # the KEM is ours, so these only add inputs for the design
_ALL_OPERATIONS = 8600  # roughly, for the progress bar
_OFFLOADED = "ML-KEM's"


def streams(implementation: Implementation) -> Streams:
    return Streams(DESIGN_OPERATIONS, bits=12, longest=4 * N, socket="kembench_multiplier")


def examine(bench: Bench, link: Link) -> list[Outcome]:
    run, checker = bench.run, MultiplierChecker(link, bench.flow.control)
    run.setup["checked_with"] = f"{CHECKING_KEM} {kem_sources().digest[:12]}"
    bench.accept(
        checker.check_arithmetic(run.build_seed),
        *checker.check_kem(build_library(bench.flow), run.build_seed, quick=run.request.quick),
    )
    for operation, timed in checker.timed.items():
        # The cycle of `start_i` is neither work nor a transfer.
        moving = [one.total - one.watched - 1 for one in timed]
        bench.add_cycles(operation, cycles=[one.watched for one in timed], transfer_cycles=moving)
    return [timed[0] for timed in checker.timed.values()]


def call_with(operation: str, *operands: Poly) -> Call:
    return Call(operation, np.concatenate(operands).astype("<u2").tobytes())


def coefficients(output: bytes) -> Poly:
    return np.frombuffer(output, "<u2").astype(np.int64)


def extreme_polynomials(top: int = Q - 1) -> list[Poly]:
    """Constants at the edges of both representations, monomials, and each layer's worst signs."""
    index = np.arange(N)
    constants = [np.full(N, value) for value in (0, 1, Q // 2, Q // 2 + 1, 2047, 2048, top)]
    monomials = [top * (index == degree) for degree in (0, 1, N - 1)]
    return [*constants, *monomials, *(top * (index >> bit & 1) for bit in range(8))]


def _cases(operation: str, random: np.random.Generator) -> Iterator[tuple[str, list[Poly]]]:
    count, extremes = OPERANDS[operation], extreme_polynomials()
    for _ in range(RANDOM_CASES):
        yield "random", list(random.integers(Q, size=(count, N)))
    for index, shift in product(range(len(extremes)), range(count)):
        yield "extreme", [extremes[index], extremes[index - 5 * shift]][:count]
    for _ in range(4):
        yield "throttled", list(random.integers(Q, size=(count, N)))


@dataclass
class MultiplierChecker:
    link: Link
    control: Control
    timed: dict[str, list[Outcome]] = field(default_factory=lambda: defaultdict(list))

    _operations: int = 0
    _first_fault: str | None = None
    _died: bool = False

    def check_arithmetic(self, seed: int) -> Check:
        random = np.random.default_rng(seed)
        try:
            for operation in DESIGN_OPERATIONS:
                for kind, operands in _cases(operation, random):
                    self._compute(operation, operands, kind)
                    if self._first_fault:
                        raise KemFault(self._first_fault)
        except KemFault as fault:
            self._died = isinstance(fault, KemDied)
            return Check(name="arithmetic", status="failed", detail=str(fault))
        detail = (
            f"{self._operations} results on random, extreme and throttled inputs equal the "
            "definitions. Products equal schoolbook multiplication."
        )
        return Check(name="arithmetic", status="passed", detail=detail)

    def check_kem(self, library: Path, seed: int, *, quick: bool) -> list[Check]:
        """Run ML-KEM's checks on top of the design.

        The KEM goes on with whatever the design gives. The model only notes a first fault.
        """
        if self._died:
            reason = "The design did not survive the arithmetic check."
            return [skipped(name, reason) for name in _KEM_CHECKS]
        was_sound, before = not self._first_fault, self._operations
        kem = OffloadedKem(library, lambda op, inputs: self._compute(op, inputs, _OFFLOADED))
        checks = run_checks(
            kem,
            checking_kem(),
            seed,
            round_trips=_ROUND_TRIPS,
            rejection_keys=_REJECTION_KEYS,
            quick=quick,
        )
        if was_sound and self._first_fault:  # compression can hide a wrong coefficient
            return [Check(name="operations", status="failed", detail=self._first_fault), *checks]
        count = self._operations - before
        self.control.log(f"{CHECKING_KEM} took {count:,} results from the design.")
        return checks

    def _compute(self, operation: str, operands: list[Poly], kind: str) -> Poly:
        self._operations += 1
        self.control.progress(self._operations / _ALL_OPERATIONS, "checking")
        call = call_with(operation, *operands)
        outcome = self.link.run(call, throttled=kind == "throttled", hurried=kind == _OFFLOADED)
        if kind == "random":
            self.timed[operation].append(outcome)
        result, right = coefficients(outcome.output), DEFINITIONS[operation](*operands)
        if (wrong := np.flatnonzero(result != right)).size and not self._first_fault:
            self.link.note_fault()
            self._first_fault = (
                f"In {operation} on {kind} inputs, {wrong.size} of {N} coefficients are wrong. "
                f"Coefficient {wrong[0]} is {result[wrong[0]]}, not {right[wrong[0]]}."
            )
        return result
