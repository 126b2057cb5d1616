"""Watches the calls of the checks, to show progress and to count the random bytes drawn."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from kembench_core.checking.kem import Kem, RandomBytes
from kembench_worker.control import Control

T = TypeVar("T")
_CHECKS = ("roundtrip", "kat", "rejection")
_REPORTING_SECONDS = 0.5


class Draws(NamedTuple):
    """What one call asked of `randombytes`."""

    length: int
    calls: int
    words: int
    """Of 32 bits, with each request rounded up."""


class ObservedKem:
    def __init__(self, kem: Kem, control: Control) -> None:
        self._kem, self._control = kem, control
        self._check, self._calls, self._due = _CHECKS[0], 0, 0.0
        self._draws: dict[str, list[Draws]] = defaultdict(list)

    def start(self, check: str) -> None:
        self._check, self._calls = check, 0

    @property
    def median_draws(self) -> dict[str, Draws]:
        """Those of the known answers' calls, which are the same in every job."""
        return {name: sorted(every)[(len(every) - 1) // 2] for name, every in self._draws.items()}

    @property
    def fewest_bytes(self) -> dict[str, int]:
        """Those of a call that does not retry."""
        return {name: min(every).length for name, every in self._draws.items()}

    def keygen(self, random: RandomBytes) -> tuple[bytes, bytes]:
        return self._counted("keygen", self._kem.keygen, random)

    def encaps(self, pk: bytes, random: RandomBytes) -> tuple[bytes, bytes]:
        return self._counted("encaps", lambda counting: self._kem.encaps(pk, counting), random)

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        self._report()
        return self._kem.decaps(sk, ct)

    def _counted(self, operation: str, call: Callable[[RandomBytes], T], random: RandomBytes) -> T:
        lengths: list[int] = []

        def counting(length: int) -> bytes:
            lengths.append(length)
            return random(length)

        self._report()
        outputs = call(counting)
        if self._check == "kat":
            words = sum(-(-length // 4) for length in lengths)
            self._draws[operation].append(Draws(sum(lengths), len(lengths), words))
        return outputs

    def _report(self) -> None:
        self._calls += 1
        if time.monotonic() > self._due:
            self._due = time.monotonic() + _REPORTING_SECONDS
            done = (1 + _CHECKS.index(self._check)) / (2 + len(_CHECKS))
            self._control.progress(done, f"checking {self._check}, call {self._calls:,}")
