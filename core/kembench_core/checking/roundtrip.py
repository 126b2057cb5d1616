"""The check `roundtrip`: exchanges, made in the ways that real programs make them."""

import io
from collections.abc import Callable
from functools import partial

from kembench_core.checking.kem import Exchange, Kem, KemFault, RandomBytes, Start, decapsulation
from kembench_core.checking.soak import rarest_failure
from kembench_core.vocabulary.results import Check

THOROUGH_TRIALS = 20
"""With fewer, the calls that cost as much as that many are left out too."""
_PIECES, _SHORTEST_PIECE, _TRIES = 8, 4, 3
_ENOUGH_RANDOM_BYTES = 32


def check_roundtrip(kem: Kem, random: RandomBytes, trials: int, start: Start | None) -> Check:
    made: list[Exchange] = []
    for trial in range(trials):
        pk, sk, ct, ss = last = Exchange.of(kem, random)
        if kem.decaps(sk, ct) != ss:
            raise KemFault(f"In trial {trial}, decapsulation gave another shared secret.")
        if earlier := next((one for one in made if one.pk == pk or one.ss == ss), None):
            what = "public key" if earlier.pk == pk else "shared secret"
            raise KemFault(f"Trial {trial} repeats an earlier {what}.")
        made.append(last)
    _use_a_key_again(kem, random, last)
    if trials > 1 and decapsulation(kem, made[0].sk, ct)[1] == ss:
        raise KemFault("Another secret key gives the shared secret too.")

    notes, is_weak = [f"{trials} fresh keys and ciphertexts decapsulate correctly."], False
    if trials < THOROUGH_TRIALS:
        detail = f"{notes[0]} So few show only a gross fault."
        return Check(name="roundtrip", status="passed", detail=detail)
    if start:
        _call_first(kem, start, random, last)
        notes.append("So they do if each call is the first of a program.")
    for name, call in (("key generation", kem.keygen), ("encapsulation", partial(kem.encaps, pk))):
        used, drawn = _random_bytes_used(call, random)
        if used < drawn:
            notes.append(f"Only {used:,} of {name}'s {drawn:,} random bytes reach its outputs.")
            is_weak |= used < _ENOUGH_RANDOM_BYTES
    detail = " ".join([*notes, rarest_failure(trials)])
    return Check(name="roundtrip", status="passed", detail=detail, partial=is_weak)


def _use_a_key_again(kem: Kem, random: RandomBytes, first: Exchange) -> None:
    ct, ss = kem.encaps(first.pk, random)
    if ss == first.ss or ct == first.ct:
        what = "shared secret" if ss == first.ss else "ciphertext"
        raise KemFault(f"Two encapsulations to one public key gave the same {what}.")
    if (kem.decaps(first.sk, ct), kem.decaps(first.sk, first.ct)) != (ss, first.ss):
        raise KemFault(
            "After a second encapsulation to one key, decapsulation gave another secret."
        )


def _call_first(kem: Kem, start: Start, random: RandomBytes, made: Exchange) -> None:
    """Key generation was the first call of `kem`. These are a sender's and a receiver's."""
    remedy = "It relies on something that another call sets up."
    try:
        with start() as sender:
            ct, sent = sender.encaps(made.pk, random)
        with start() as receiver:
            received = receiver.decaps(made.sk, made.ct)
    except KemFault as fault:
        raise KemFault(f"As the first call of a program, {fault} {remedy}") from None
    if decapsulation(kem, made.sk, ct)[1] != sent:
        raise KemFault(f"Encapsulation is wrong as the first call of a program. {remedy}")
    if received != made.ss:
        raise KemFault(f"Decapsulation is wrong as the first call of a program. {remedy}")


def _random_bytes_used(
    call: Callable[[RandomBytes], object], random: RandomBytes
) -> tuple[int, int]:
    """Replace the random bytes piece by piece. Count those that matter, and all that are drawn."""
    tape = bytearray()

    def recording(length: int) -> bytes:
        tape.extend(fresh := random(length))
        return fresh

    def replayed(start: int, end: int) -> object:
        changed = io.BytesIO(bytes(tape[:start]) + random(end - start) + tape[end:])
        return call(lambda length: (old := changed.read(length)) + random(length - len(old)))

    outputs = call(recording)
    size = max(_SHORTEST_PIECE, -(-len(tape) // _PIECES))
    pieces = [(at, min(at + size, len(tape))) for at in range(0, len(tape), size)]
    used = (b - a for a, b in pieces if any(replayed(a, b) != outputs for _ in range(_TRIES)))
    return sum(used), len(tape)
