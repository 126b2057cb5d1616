"""The check `key-checks`: the input checks of FIPS 203, sections 7.2 and 7.3."""

from collections.abc import Callable
from contextlib import suppress
from random import Random

from kembench_core.checking.alterations import altered
from kembench_core.checking.calls import Locate
from kembench_core.checking.edge_cases import Edit
from kembench_core.checking.kem import ErrorCode, Exchange, Kem
from kembench_core.schemes.catalog import Implementation, known_set_of
from kembench_core.vocabulary.checks import conclude, skipped
from kembench_core.vocabulary.results import Check

NAME = "key-checks"
_Q, _SEED_BYTES, _POLY_BYTES = 3329, 32, 384


def check_keys(kem: Kem, implementation: Implementation, locate: Locate, seed: int) -> Check:
    known = known_set_of(implementation)
    if not known or known.parameters.scheme != "ML-KEM":
        return skipped(NAME, "Only FIPS 203 prescribes checks of keys, and this is not ML-KEM.")
    random, findings = Random(seed).randbytes, []

    def offer(name: str, operation: str, keys: list[bytes], call: Callable[..., object]) -> None:
        taken = 0
        for key in keys:
            with suppress(ErrorCode):
                call(key)
                taken += 1
        if taken:
            incomplete = f"a {name} check that lets {taken} of {len(keys)} bad keys through"
            what = f"no {name} check" if taken == len(keys) else incomplete
            findings.append(locate(what, operation, ()))

    pk, sk, ct, _ = Exchange.of(kem, random)
    vector = len(pk) - _SEED_BYTES
    # Three bytes hold two coefficients. These are the first and the last of each polynomial.
    starts = [at + end for at in range(0, vector, _POLY_BYTES) for end in (0, _POLY_BYTES - 3)]
    unreduced = [
        Edit(buffer="pk", byte=byte, bits=12, count=2, values=values).applied(pk)
        for byte in starts
        for values in ((_Q, 0), (0, _Q), (4095, 0), (0, 4095))
    ]
    offer("modulus", "encaps", unreduced, lambda key: kem.encaps(key, random))
    method = f"Encapsulation got {len(unreduced)} keys with a coefficient of q or more"
    if not implementation.seed_of:  # a seed holds no hash
        copy, digest = 8 * vector, 8 * (vector + len(pk))
        bits = (copy, digest - 1, *range(digest, digest + 8 * _SEED_BYTES, 8))
        offer("hash", "decaps", [altered(sk, (b,)) for b in bits], lambda key: kem.decaps(key, ct))
        method += f", and decapsulation {len(bits)} keys with a wrong hash"
    remark = " FIPS 203 lets the caller make these checks instead." if findings else ""
    return conclude(NAME, findings, f"{method}.{remark}")
