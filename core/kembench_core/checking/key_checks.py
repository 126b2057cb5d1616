"""The check `key-checks`: the input checks of FIPS 203, sections 7.2 and 7.3."""

from collections.abc import Callable
from functools import partial
from random import Random

from kembench_core.checking.alterations import altered
from kembench_core.checking.calls import Locate
from kembench_core.checking.edge_cases import Edit
from kembench_core.checking.kem import ErrorCode
from kembench_core.checking.roundtrip import Start
from kembench_core.schemes.catalog import Implementation
from kembench_core.schemes.known import known_set_of
from kembench_core.vocabulary.checks import conclude, skipped
from kembench_core.vocabulary.results import Check

NAME = "key-checks"
_Q, _SEED_BYTES, _POLY_BYTES = 3329, 32, 384


def _is_taken(call: Callable[[], object]) -> bool:
    try:
        call()
    except ErrorCode:
        return False
    return True


def check_keys(start: Start, locate: Locate, implementation: Implementation, seed: int) -> Check:
    known = known_set_of(implementation)
    if not known or known.parameters.scheme != "ML-KEM":
        return skipped(NAME, "Only FIPS 203 prescribes checks of keys, and this is not ML-KEM.")
    random = Random(seed).randbytes
    with start() as kem:
        pk, sk = kem.keygen(random)
        ct, _ = kem.encaps(pk, random)
        vector = len(pk) - _SEED_BYTES
        # Three bytes hold two coefficients. These are the first and the last of each polynomial.
        starts = [at + end for at in range(0, vector, _POLY_BYTES) for end in (0, _POLY_BYTES - 3)]
        unreduced = [
            Edit(buffer="pk", byte=byte, bits=12, count=2, values=values).applied(pk)
            for byte in starts
            for values in ((_Q, 0), (0, _Q), (4095, 0), (0, 4095))
        ]
        copy, digest = 8 * vector, 8 * (vector + len(pk))
        bits = (copy, digest - 1, *range(digest, digest + 8 * _SEED_BYTES, 8))
        trials: dict[tuple[str, str], list[Callable[[], object]]] = {
            ("modulus", "encaps"): [partial(kem.encaps, key, random) for key in unreduced],
            ("hash", "decaps"): [partial(kem.decaps, altered(sk, (bit,)), ct) for bit in bits],
        }
        findings = []
        for (name, operation), calls in trials.items():
            if taken := sum(map(_is_taken, calls)):
                incomplete = f"a {name} check that lets {taken} of {len(calls)} bad keys through"
                what = f"no {name} check" if taken == len(calls) else incomplete
                findings.append(locate(what, operation, ()))
    method = (
        f"Encapsulation got {len(unreduced)} keys with a coefficient of q or more, and "
        f"decapsulation {len(bits)} keys with a wrong hash."
    )
    remark = " FIPS 203 lets the caller make these checks instead." if findings else ""
    return conclude(NAME, findings, method + remark)
