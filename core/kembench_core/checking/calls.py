"""Single calls in which the checker chooses where the buffers lie and what surrounds them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Protocol

from kembench_core.checking.kem import OPERATIONS, ErrorCode, Kem, KemFault, RandomBytes, Restarting
from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_core.vocabulary.manifest import Sizes
from kembench_core.vocabulary.results import Finding
from kembench_core.vocabulary.subjects import (
    BATCH,
    BATCHES,
    OPTIONAL_FUNCTIONS,
    PREPARATIONS,
    single_call,
)

PK, SK, CT, SS = "public key", "secret key", "ciphertext", "shared secret"
PREPARED_PK, PREPARED_SK = "prepared public key", "prepared secret key"
OUTPUTS = {"keygen": (PK, SK), "encaps": (CT, SS), "decaps": (SS,)}
INPUTS = {"keygen": (), "encaps": (PK,), "decaps": (CT, SK)}
"""A function takes its outputs and then its inputs, in these orders."""
OUTPUTS |= {name: OUTPUTS[single_call(name)] for name in (*BATCHES, *PREPARATIONS.values())}
OUTPUTS |= {"prepare_pk": (PREPARED_PK,), "prepare_sk": (PREPARED_SK,)}
INPUTS |= {name: INPUTS[single_call(name)] for name in BATCHES}
INPUTS |= {"prepare_pk": (PK,), "encaps_prepared": (PREPARED_PK,)}
INPUTS |= {"prepare_sk": (SK,), "decaps_prepared": (CT, PREPARED_SK)}
FUNCTIONS = dict(zip(OPERATIONS, ENTRY_POINTS, strict=True)) | OPTIONAL_FUNCTIONS

_GAP = 8
_MOST_PREPARED_BYTES = 64 << 20
_PREPARED_BY = {
    PREPARED_PK: ("prepare_pk", "prepared_pk_bytes"),
    PREPARED_SK: ("prepare_sk", "prepared_sk_bytes"),
}

Buffers = Mapping[str, bytes]
Locate = Callable[[str, str, Sequence[int]], Finding]
"""Makes a finding from what was found, the operation, and addresses from the innermost outwards.
With no address that has a name, the place is the operation's entry point."""


@dataclass(frozen=True)
class Manner:
    """How the caller behaves."""

    seed: int = 1
    """It fixes the random bytes, and is not 0."""
    fill: int = 0xA5
    """The byte that the outputs, the stack and fresh heap hold beforehand. It is not 0."""
    failing_draw: int = 0
    """If it is not 0, `randombytes` fails from this call on."""
    odd: str | None = None
    """The buffer that lies at an odd address."""
    secret_over: tuple[str, int] | None = None
    """An input and an offset in it, at which the shared secret is to be written."""
    count: int | None = None
    """The operations of a batch, or of a loop of single calls that acts as one. Only x86 has it."""
    first_random: bytes = b""
    """The random bytes that come before the seed's. Only x86 has them."""


@dataclass(frozen=True)
class Reply:
    code: int
    memory: bytes
    stack: bytes
    """From the deepest byte that the call changed up to the top."""
    failed_draw: tuple[int, ...] = ()
    """The address that called `randombytes` when it failed."""
    static_write: tuple[int, ...] = ()
    """The addresses of an instruction that wrote to static data, and of its caller."""
    written: int = 0
    """The address that it wrote to."""
    buffers: Buffers = field(default_factory=dict)
    """Every argument, as the call left it."""
    lost: str = ""
    """The registers that the function has failed to restore."""
    stray: str = ""
    """What the call has changed besides its outputs, unless those overlap an input."""


def buffer_lengths(sizes: Sizes) -> dict[str, int]:
    return dict(zip((PK, SK, CT, SS), sizes.model_dump().values(), strict=True))


class UniformKem(ABC):
    """A `Kem` that makes all three calls in one way."""

    def __init__(self, sizes: Sizes) -> None:
        self.lengths = buffer_lengths(sizes)

    @abstractmethod
    def _perform(self, operation: str, inputs: Buffers, random: RandomBytes | None) -> bytes:
        """Give the outputs, one after the other. The inputs have the key first."""

    def keygen(self, random: RandomBytes) -> tuple[bytes, bytes]:
        both = self._perform("keygen", {}, random)
        return both[: self.lengths[PK]], both[self.lengths[PK] :]

    def encaps(self, pk: bytes, random: RandomBytes) -> tuple[bytes, bytes]:
        both = self._perform("encaps", {PK: pk}, random)
        return both[: self.lengths[CT]], both[self.lengths[CT] :]

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        return self._perform("decaps", {SK: sk, CT: ct}, None)


class Machine(Kem, Protocol):
    alignment: int

    def make_call(
        self, operation: str, memory: bytes, offsets: Sequence[int], manner: Manner
    ) -> Reply:
        """Call with arguments that point into `memory`. An error code is no fault here."""


@dataclass
class Caller:
    machines: Restarting[Machine]
    sizes: Sizes
    optional: Sequence[str] = ()
    """The optional operations that the code has."""
    seed: int = 0

    @property
    def operations(self) -> tuple[str, ...]:
        return (*OPERATIONS, *self.optional)

    @cached_property
    def lengths(self) -> dict[str, int]:
        return buffer_lengths(self.sizes)

    def length(self, name: str) -> int:
        """Give the length of a buffer. The code itself tells that of a prepared key."""
        if name not in self.lengths:
            asked = _PREPARED_BY[name][1]
            with self.machines.running() as machine:
                length = machine.make_call(asked, b"", (), Manner()).code
            if not 0 < length <= _MOST_PREPARED_BYTES:
                limit = f"a {name} has 1 byte to {_MOST_PREPARED_BYTES >> 20} MiB"
                raise KemFault(f"{FUNCTIONS[asked]} returned {length:,}, but {limit}.")
            self.lengths[name] = length
        return self.lengths[name]

    def manner(self, operation: str, number: int = 0, **unusual: Any) -> Manner:
        """Give each operation of each exchange other random bytes."""
        row = OPERATIONS.index(exchange_step(operation))
        return Manner(1 + (3 * (self.seed + number) + row) % (1 << 20), **unusual)

    def argument(self, name: str, buffers: Buffers, manner: Manner) -> bytes:
        """Give one of the buffers, or prepare a key from them."""
        if name not in _PREPARED_BY:
            return buffers[name]
        preparing = Manner(fill=manner.fill, odd=name if manner.odd == name else None)
        return self.call(_PREPARED_BY[name][0], buffers, preparing).buffers[name]

    def call(self, operation: str, inputs: Buffers, manner: Manner) -> Reply:
        """A key is prepared if the call needs that, and an input is repeated to fill a batch."""
        if operation in BATCHES and manner.count is None:
            manner = replace(manner, count=BATCH + 1)
        inputs = {name: self.argument(name, inputs, manner) for name in INPUTS[operation]}
        # An array has room after it for code that rounds its count up to whole vectors.
        count, room = (1, 1) if manner.count is None else (manner.count, manner.count + BATCH)
        names = OUTPUTS[operation] + INPUTS[operation]
        lengths = {name: count * self.length(name) for name in names}
        with self.machines.running() as machine:
            places, end = {}, 0
            for name in names:
                places[name] = end + (name == manner.odd)
                end += room * self.length(name) + _GAP + machine.alignment - 1 & -machine.alignment
            if manner.secret_over:
                places[SS] = places[manner.secret_over[0]] + manner.secret_over[1]
            memory = bytearray([manner.fill]) * end
            for name, given in inputs.items():
                given = given if len(given) == lengths[name] else given * count
                memory[places[name] : places[name] + lengths[name]] = given
            reply = machine.make_call(operation, bytes(memory), list(places.values()), manner)
        left = {name: reply.memory[at : at + lengths[name]] for name, at in places.items()}
        stray = ""
        for name, (at, until) in zip(names, pairwise([*places.values(), end]), strict=True):
            beyond = slice(at + lengths[name], until)
            if name in inputs and left[name] != memory[at : beyond.start]:
                stray = f"a write to an input, the {name}"
            elif reply.memory[beyond] != memory[beyond]:
                stray = f"a write past the end of the {name}"
        return replace(reply, buffers=left, stray=stray)

    def exchange(self, number: int = 0) -> dict[str, bytes]:
        """Give the keys, the ciphertext and the secret that come of the seed and a number."""
        buffers: dict[str, bytes] = {}
        for operation in OPERATIONS[:2]:
            reply = self.call(operation, buffers, self.manner(operation, number))
            if reply.code:
                raise ErrorCode(FUNCTIONS[operation], reply.code)
            buffers |= {name: reply.buffers[name] for name in OUTPUTS[operation]}
        return buffers


def exchange_step(operation: str) -> str:
    """Give the one of the three calls that an operation makes, or prepares a key for."""
    return single_call(PREPARATIONS.get(operation, operation))
