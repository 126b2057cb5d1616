"""The checks and the cycle counts of a design, over a link to a simulator or to a board."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from kembench_core.checking.kem import KemDied, KemFault
from kembench_core.checking.kem_checks import run_checks
from kembench_core.schemes.catalog import checking_kem
from kembench_core.vocabulary.fpga import CHECKING_KEM
from kembench_core.vocabulary.results import Check
from kembench_core.vocabulary.subjects import DESIGN_OPERATIONS
from kembench_fpga import model
from kembench_fpga.link import Link, Reply
from kembench_fpga.model import N, Poly, Q
from kembench_fpga.offload import OffloadedKem
from kembench_worker.control import Control

RANDOM_CASES = 32
"""For each operation. Their cycle counts are the ones that are reported."""

_KEM_CHECKS = ("roundtrip", "kat", "rejection")
_ROUND_TRIPS, _REJECTION_KEYS = 10, 1  # the KEM is ours, so these only add inputs for the design
_ALL_OPERATIONS = 8600  # roughly, for the progress bar


class Verdict(BaseModel):
    checks: list[Check]
    cycles: dict[str, list[int]]
    transfer_cycles: dict[str, list[int]]

    @property
    def passed(self) -> bool:
        return all(check.status == "passed" for check in self.checks)


def extreme_polynomials(top: int = Q - 1) -> list[Poly]:
    """Constants at the edges of both representations, monomials, and each layer's worst signs."""
    index = np.arange(N)
    constants = [np.full(N, value) for value in (0, 1, Q // 2, Q // 2 + 1, 2047, 2048, top)]
    monomials = [top * (index == degree) for degree in (0, 1, N - 1)]
    return [*constants, *monomials, *(top * (index >> bit & 1) for bit in range(8))]


def _cases(operation: str, random: np.random.Generator) -> Iterator[tuple[str, list[Poly]]]:
    count, extremes = model.operand_count(operation), extreme_polynomials()
    for _ in range(RANDOM_CASES):
        yield "random", list(random.integers(Q, size=(count, N)))
    for index, shift in product(range(len(extremes)), range(count)):
        yield "extreme", [extremes[index], extremes[index - 5 * shift]][:count]
    for _ in range(4):
        yield "throttled", list(random.integers(Q, size=(count, N)))


@dataclass
class DesignChecker:
    link: Link
    control: Control
    on_first_fault: Callable[[], None] = lambda: None
    """Called while the faulty operation is still the last one that the link has sent."""

    _operations: int = 0
    _first_fault: str | None = None
    _died: bool = False
    _cycles: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    _transfers: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def run(self, library: Path, seed: int) -> Verdict:
        checks = [self.check_arithmetic(seed)]
        if self._died:
            detail = "The design did not survive the arithmetic check."
            checks += [Check(name=name, status="skipped", detail=detail) for name in _KEM_CHECKS]
        else:
            checks += self._check_kem(library, seed)
        return Verdict(checks=checks, cycles=self._cycles, transfer_cycles=self._transfers)

    def check_arithmetic(self, seed: int) -> Check:
        random = np.random.default_rng(seed)
        try:
            for operation in DESIGN_OPERATIONS:
                for kind, operands in _cases(operation, random):
                    reply = self._compute(operation, operands, kind)
                    if self._first_fault:
                        raise KemFault(self._first_fault)
                    if kind == "random":
                        self._cycles[operation].append(reply.cycles)
                        self._transfers[operation].append(reply.transfer_cycles)
        except KemFault as fault:
            return Check(name="arithmetic", status="failed", detail=str(fault))
        detail = (
            f"{self._operations} results on random, extreme and throttled inputs equal the "
            "definitions. Products equal schoolbook multiplication."
        )
        return Check(name="arithmetic", status="passed", detail=detail)

    def _check_kem(self, library: Path, seed: int) -> list[Check]:
        """Run ML-KEM's checks on top of the design.

        The KEM goes on with whatever the design gives. The model only notes a first fault.
        """
        was_sound, before = not self._first_fault, self._operations
        kem = OffloadedKem(library, lambda op, inputs: self._compute(op, inputs, "ML-KEM's").result)
        checks = run_checks(
            kem, checking_kem(), seed, round_trips=_ROUND_TRIPS, rejection_keys=_REJECTION_KEYS
        )
        if was_sound and self._first_fault:  # compression can hide a wrong coefficient
            return [Check(name="operations", status="failed", detail=self._first_fault), *checks]
        count = self._operations - before
        self.control.log(f"{CHECKING_KEM} took {count:,} results from the design.")
        return checks

    def _compute(self, operation: str, operands: list[Poly], kind: str) -> Reply:
        self._operations += 1
        self.control.progress(self._operations / _ALL_OPERATIONS, "checking")
        try:
            reply = self.link.run(operation, *operands, throttled=kind == "throttled")
        except KemDied as death:
            self._died = True
            self._note(str(death))
            raise
        right = model.expected(operation, *operands)
        if (wrong := np.flatnonzero(reply.result != right)).size:
            at = wrong[0]
            self._note(
                f"In {operation} on {kind} inputs, {wrong.size} of {N} coefficients are wrong. "
                f"Coefficient {at} is {reply.result[at]}, not {right[at]}."
            )
        return reply

    def _note(self, fault: str) -> None:
        if not self._first_fault:
            self._first_fault = fault
            self.on_first_fault()
