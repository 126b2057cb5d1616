"""The check `soak`: many exchanges, each compared with our own code's if the set is known."""

import hashlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from kembench_core.checking.drbg import Drbg
from kembench_core.checking.kem import Exchange, Kem, KemFault
from kembench_core.vocabulary.results import Check

MOST_EXCHANGES = 10**10
MOST_AT_ONCE = 1 << 16
_STEP_SECONDS = 0.3

Exchanges = Callable[[int, int, bool], NDArray[np.uint64]]
"""Takes a first seed, a count, and whether to decapsulate. It gives a row for each exchange, with
digests of the keys, of the ciphertext, of the secret that was sent, and of the one received."""
Lane = tuple[Exchanges, Exchanges | None]
"""The code, and our own if the set is known."""
L = TypeVar("L")
T = TypeVar("T")


def rarest_failure(exchanges: int) -> str:
    """Say how often a fault must strike to show in this many exchanges, 19 times in 20."""
    rate = -math.expm1(math.log(0.05) / max(exchanges, 1))
    return (
        f"A failure that is rarer than 1 in {int(1 / rate):,} (2^{math.log2(rate):.1f}) "
        "could have gone unseen."
    )


def exchanges_of(kem: Kem) -> Exchanges:
    """Make exchanges call by call, for a target on which that costs little beside the calls."""

    def row(seed: int, decapsulates: bool) -> list[int]:
        pk, sk, ct, sent = Exchange.of(kem, Drbg(str(seed)))
        outputs = (pk + sk, ct, sent, kem.decaps(sk, ct) if decapsulates else sent)
        return [int.from_bytes(hashlib.shake_128(one).digest(8), "little") for one in outputs]

    return lambda first, count, decapsulates: np.array(
        [row(seed, decapsulates) for seed in range(first, first + count)], np.uint64
    )


def first_seed(seed: int, numbers: range) -> int:
    """An exchange's inputs follow from the job's seed and its number alone."""
    return (seed * MOST_EXCHANGES + numbers.start) % (1 << 63)


def shared_out(
    count: int, lanes: Sequence[L], work: Callable[[range, L], T]
) -> Iterator[tuple[int, T]]:
    """Let the lanes work side by side, in steps that grow while they are quick.

    Gives the result of each share of the numbers, in order, with how many are done by its end.
    """
    done, size = 0, 1
    with ThreadPoolExecutor(len(lanes)) as pool:
        while done < count:
            began, left = time.monotonic(), range(done, count)
            shares = [left[at : at + size] for at in range(0, len(left), size)[: len(lanes)]]
            # An emulator has one lane, and stays in the thread that started it.
            results = list((pool.map if lanes[1:] else map)(work, shares, lanes))
            if time.monotonic() - began < _STEP_SECONDS:
                size = min(2 * size, MOST_AT_ONCE)
            yield from zip((share.stop for share in shares), results, strict=True)
            done = shares[-1].stop


def soak(
    lanes: Sequence[Lane], ours: str | None, count: int, seed: int, progress: Callable[[int], None]
) -> Check:
    """`ours` names our own code, if the lanes have it."""

    def first_fault(numbers: range, lane: Lane) -> str | None:
        (own, reference), first = lane, first_seed(seed, numbers)
        try:
            rows = own(first, len(numbers), True)
        except KemFault as fault:
            where = f"In one of the exchanges {numbers.start:,} to {numbers[-1]:,}"
            return f"{where} of seed {seed}, {fault}"
        expected = reference(first, len(numbers), False) if reference else rows
        for at, column in np.argwhere(rows != expected[:, [0, 1, 2, 2]]):
            output = ("keys", "ciphertext", "shared secret", "")[column]
            what = f"it gave other outputs than {ours}, starting with the {output}"
            what = what if output else "decapsulation gave another shared secret"
            return f"In exchange {numbers[at]:,} of seed {seed}, {what}."
        return None

    for done, fault in shared_out(count, lanes, first_fault):
        if fault:
            return Check(name="soak", status="failed", detail=fault)
        progress(done)
    same = f", and give the outputs of {ours}" if ours else ""
    detail = f"{count:,} exchanges decapsulate correctly{same}. {rarest_failure(count)}"
    return Check(name="soak", status="passed", detail=detail)
