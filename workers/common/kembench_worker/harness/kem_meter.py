"""The host's end of harness/kem_meter.c. Each measured call gets a key that is new to its process.

A function of the code under test is named by its distance in bytes from `harness_serve`.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from random import Random
from typing import NamedTuple

from kembench_core.checking.alterations import invalid_ciphertexts
from kembench_core.checking.calls import FUNCTIONS
from kembench_core.checking.kem import OPERATIONS, KemDied, KemFault, decapsulation
from kembench_core.errors import Unsupported
from kembench_core.vocabulary.manifest import Sizes
from kembench_core.vocabulary.subjects import BATCH, BATCHES
from kembench_worker.harness.kem_harness import Command, KemHarness
from kembench_worker.harness.protocol import SERIES_BYTES, Conversation, Series, SeriesRequest

STACK_TRIALS = 8
COUNTING_TRIALS = 15
_CANNOT_COUNT = (1 << 64) - 1
_FUNCTION_REPEATS = 16
_MOST_STEPS = 5
_QUANTITIES = ("heap", "stack", "calls")


class Inputs(NamedTuple):
    """A public key to encapsulate to, and another secret key with a ciphertext for it."""

    pk: bytes
    sk: bytes
    ct: bytes
    ss: bytes
    """The secret that `ct` holds."""
    sk_of_pk: bytes

    def pack(self) -> bytes:
        return self.pk + self.sk + self.ct


@dataclass
class KemMeter:
    """Takes the figures that need no quiet machine, each in a process of its own."""

    launch: Callable[[], AbstractContextManager[Conversation]]
    sizes: Sizes
    seed: int
    strict: bool = True
    """Otherwise it measures code that has failed a check, as far as that goes."""

    def __post_init__(self) -> None:
        self._made: list[Inputs] = []
        self._random = Random(self.seed).randbytes

    def inputs(self, count: int) -> list[Inputs]:
        """Give inputs that no process has seen but the one that made them."""
        if len(self._made) < count:
            with self.launch() as conversation:
                kem = KemHarness(conversation, self.sizes)
                while len(self._made) < count:
                    (pk, sk_of_pk), (other_pk, sk) = (kem.keygen(self._random) for _ in range(2))
                    self._made.append(Inputs(pk, sk, *kem.encaps(other_pk, self._random), sk_of_pk))
        return self._made[:count]

    def memory(self) -> dict[str, dict[str, int]]:
        """Give the peak use in bytes, by metric and operation, with invalid ciphertexts too."""
        most = {metric: dict.fromkeys(OPERATIONS, 0) for metric in ("stack", "heap")}
        valid = self.inputs(2 * STACK_TRIALS)
        spoilt = ([one._replace(ct=ct) for ct in invalid_ciphertexts(one.ct)] for one in valid)
        for inputs in (valid, *zip(*spoilt, strict=True)):
            may_die = not self.strict and inputs is not valid
            with suppress(*[KemDied] * may_die), self._observing() as observe:
                for number, given in enumerate(inputs):
                    # Heap first, so that the allocator's own start-up is not counted as stack.
                    metric = ("heap", "stack")[number % 2]
                    for name in OPERATIONS if inputs is valid else ["decaps"]:
                        found = observe(metric, name, given, number // 2, 0)
                        most[metric][name] = max(most[metric][name], found)
        return most

    def count_calls(self, function: int) -> dict[str, list[int]]:
        """Give how often each operation calls the function, by trial."""
        inputs = list(enumerate(self.inputs(COUNTING_TRIALS)))
        with self._observing() as observe:
            calls = {
                name: [observe("calls", name, given, trial, function) for trial, given in inputs]
                for name in OPERATIONS
            }
        if _CANNOT_COUNT in calls["keygen"]:
            raise Unsupported("This machine does not let the harness set a breakpoint.")
        return calls

    def exchange(self, conversation: Conversation) -> None:
        """Make one exchange, whose key is none of the `inputs`."""
        kem, random = KemHarness(conversation, self.sizes), Random(self.seed + 1).randbytes
        pk, sk = kem.keygen(random)
        decapsulation(kem, sk, kem.encaps(pk, random)[0])

    @contextmanager
    def _observing(self) -> Iterator[Callable[[str, str, Inputs, int, int], int]]:
        """Start a new process, in which one exchange does what a library does only once."""

        def observe(quantity: str, operation: str, given: Inputs, trial: int, function: int) -> int:
            kind = _QUANTITIES.index(quantity)
            seed = Random(f"{self.seed} {kind} {operation} {trial}").getrandbits(64)
            numbers = (seed, function, kind, OPERATIONS.index(operation), trial)
            request = struct.pack("<QqHHI", *numbers) + given.pack()
            activity = f"A call of {operation} whose {quantity} kembench was watching"
            return conversation.ask_numbers(activity, Command.OBSERVE, request, 1)[0]

        with self.launch() as conversation:
            self.exchange(conversation)
            yield observe

    def time_exchanges(
        self,
        conversation: Conversation,
        seed: int,
        inputs: Sequence[Inputs],
        warm_up_seconds: float,
        patience: float = 0,
        steps: Sequence[str] = OPERATIONS,
    ) -> tuple[dict[str, Series], list[Inputs]]:
        """Time an exchange on each of the inputs. Its outputs are inputs for another process.

        If one of its `steps` is a batch, each step takes a batch of the inputs.
        """
        count, sizes = BATCH if set(steps) & set(BATCHES) else 1, self.sizes
        asked = SeriesRequest(len(inputs) // count, count, warm_up_seconds)
        functions = (*map(list(FUNCTIONS).index, steps), *[0] * _MOST_STEPS)[:_MOST_STEPS]
        request = struct.pack("<Q", seed) + asked.pack()
        request += struct.pack(f"<{2 + _MOST_STEPS}I", count, len(steps), *functions)
        request += b"".join(one.pack() for one in inputs)
        fields = (sizes.public_key, sizes.secret_key, sizes.ciphertext, *[sizes.shared_secret] * 2)
        length = len(steps) * SERIES_BYTES + len(inputs) * sum(fields)
        answer = conversation.ask("A timed call", Command.TIME, request, length, None, patience)
        reply = BytesIO(answer)
        series = {name: asked.unpack(reply.read(SERIES_BYTES)) for name in steps}
        made = []
        for given in inputs:
            pk, sk, ct, sent, received = map(reply.read, fields)
            if self.strict and received != given.ss:
                raise KemFault("A timed decapsulation gave another shared secret.")
            made.append(Inputs(pk, given.sk_of_pk, ct, sent, sk))
        if self.strict and len({one.ss for one in made}) != len(made):
            raise KemFault("Timed calls with different random bytes gave the same shared secret.")
        return series, made


def time_permutation(conversation: Conversation, function: int) -> Series:
    activity, asked = "A permutation that was timed alone", SeriesRequest(repeats=_FUNCTION_REPEATS)
    request = struct.pack("<q", function) + asked.pack()
    return asked.unpack(conversation.ask(activity, Command.TIME_FUNCTION, request, SERIES_BYTES))
