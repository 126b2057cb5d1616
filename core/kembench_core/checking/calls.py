"""Single calls in which the checker chooses where the buffers lie and what surrounds them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Protocol

from kembench_core.checking.kem import OPERATIONS, ErrorCode, Kem, KemFault, Restarting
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


_USUAL = Manner()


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
    lost: str = ""
    """The registers that the function has failed to restore."""
    stray: str = ""
    """What the call has changed besides its outputs, unless those overlap an input."""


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

    @property
    def operations(self) -> tuple[str, ...]:
        return (*OPERATIONS, *self.optional)

    @cached_property
    def lengths(self) -> dict[str, int]:
        return dict(zip((PK, SK, CT, SS), self.sizes.model_dump().values(), strict=True))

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

    def offsets(
        self, operation: str, alignment: int, count: int | None = None
    ) -> tuple[dict[str, int], int]:
        """Give the usual place of each argument, and the length of them all.

        An array has room after it for code that rounds its count up to whole vectors.
        """
        places, end, items = {}, 0, 1 if count is None else count + BATCH
        for name in (*OUTPUTS[operation], *INPUTS[operation]):
            places[name] = end
            end += (items * self.length(name) + _GAP + alignment - 1) & -alignment
        return places, end

    def argument(self, name: str, buffers: Buffers, manner: Manner = _USUAL) -> bytes:
        """Give one of the buffers, or prepare a key from them."""
        if name not in _PREPARED_BY:
            return buffers[name]
        preparing = Manner(fill=manner.fill, odd=name if manner.odd == name else None)
        return self.call(_PREPARED_BY[name][0], buffers, preparing).buffers[name]

    def call(self, operation: str, inputs: Buffers, manner: Manner) -> Reply:
        """Make a call. The reply has every argument's buffer as the call left it.

        A key is prepared if the call needs that, and an input is repeated to fill a batch.
        """
        if operation in BATCHES and manner.count is None:
            manner = replace(manner, count=BATCH + 1)
        inputs = {name: self.argument(name, inputs, manner) for name in INPUTS[operation]}
        count = 1 if manner.count is None else manner.count
        names = OUTPUTS[operation] + INPUTS[operation]
        lengths = {name: count * self.length(name) for name in names}
        with self.machines.running() as machine:
            places, end = self.offsets(operation, machine.alignment, manner.count)
            if manner.odd:
                places[manner.odd] += 1
            if manner.secret_over:
                places[SS] = places[manner.secret_over[0]] + manner.secret_over[1]
            memory = bytearray([manner.fill]) * end
            for name in INPUTS[operation]:
                given = inputs[name] if len(inputs[name]) == lengths[name] else inputs[name] * count
                memory[places[name] : places[name] + lengths[name]] = given
            reply = machine.make_call(operation, bytes(memory), list(places.values()), manner)
        left = {name: reply.memory[at : at + lengths[name]] for name, at in places.items()}
        stray = ""
        for name, (at, until) in zip(names, pairwise([*places.values(), end]), strict=True):
            beyond = slice(at + lengths[name], until)
            if name in INPUTS[operation] and left[name] != memory[at : beyond.start]:
                stray = f"a write to an input, the {name}"
            elif reply.memory[beyond] != memory[beyond]:
                stray = f"a write past the end of the {name}"
        return replace(reply, buffers=left, stray=stray)

    def exchange(self, seed: int) -> dict[str, bytes]:
        """Give the keys, the ciphertext and the secret that come of a seed."""
        buffers: dict[str, bytes] = {}
        for operation in OPERATIONS[:2]:
            reply = self.call(operation, buffers, Manner(seed_for(operation, seed)))
            if reply.code:
                raise ErrorCode(FUNCTIONS[operation], reply.code)
            buffers |= outputs_of(operation, reply)
        return buffers


def seed_for(operation: str, seed: int) -> int:
    """Give the operations of an exchange different random bytes."""
    row = OPERATIONS.index(single_call(PREPARATIONS.get(operation, operation)))
    return 1 + (3 * seed + row) % (1 << 20)


def outputs_of(operation: str, reply: Reply) -> dict[str, bytes]:
    return {name: reply.buffers[name] for name in OUTPUTS[operation]}
