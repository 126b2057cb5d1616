"""A KEM core's three calls, as the checks make them."""

from dataclasses import dataclass, field

from kembench_core.checking.kem import ErrorCode, KemFault, RandomBytes
from kembench_core.vocabulary.manifest import Sizes
from kembench_fpga.link import MOST_DRAWS, MOST_RANDOM_BYTES, Call, Link, Outcome


@dataclass(frozen=True)
class Exchange:
    pk: bytes
    sk: bytes
    ct: bytes
    outcomes: dict[str, Outcome]


def _no_random(length: int) -> bytes:
    raise KemFault("In decaps, the core asked for random bytes.")


@dataclass
class CoreKem:
    link: Link
    sizes: Sizes
    _latest: dict[str, Outcome] = field(default_factory=dict)

    def keygen(self, random: RandomBytes) -> tuple[bytes, bytes]:
        return self._call("keygen", b"", random, self.sizes.public_key, self.sizes.secret_key)

    def encaps(self, pk: bytes, random: RandomBytes) -> tuple[bytes, bytes]:
        return self._call("encaps", pk, random, self.sizes.ciphertext, self.sizes.shared_secret)

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        return self._call("decaps", sk + ct, _no_random, 0, self.sizes.shared_secret)[1]

    def exchange(self, random: RandomBytes) -> Exchange:
        pk, sk = self.keygen(random)
        ct, _ = self.encaps(pk, random)
        self.decaps(sk, ct)
        return Exchange(pk, sk, ct, dict(self._latest))

    def complete(self, call: Call, random: RandomBytes) -> Outcome:
        """Start the call again with each draw that it lacks, so that the last run never waits."""
        while (wanted := (outcome := self.link.run(call, hurried=True)).wanted) is not None:
            total = wanted + sum(map(len, call.draws))
            if not wanted or total > MOST_RANDOM_BYTES or len(call.draws) == MOST_DRAWS:
                raise KemFault(
                    f"In {call.operation}, the core asked for {wanted:,} random bytes in draw "
                    f"{len(call.draws) + 1}. An operation can have {MOST_RANDOM_BYTES:,} bytes in "
                    f"{MOST_DRAWS} draws, none of them empty."
                )
            call = Call(call.operation, call.given, (*call.draws, random(wanted)))
        return outcome

    def _call(
        self, operation: str, given: bytes, random: RandomBytes, first: int, second: int
    ) -> tuple[bytes, bytes]:
        outcome = self._latest[operation] = self.complete(Call(operation, given), random)
        if outcome.refused:
            raise ErrorCode(f"`out_tuser_o` of {operation}", 1, outcome.output[first:])
        if (length := len(outcome.output)) != (right := first + second):
            raise KemFault(f"In {operation}, the core gave {length:,} bytes, not {right:,}.")
        return outcome.output[:first], outcome.output[first:]
