"""The calls whose traces are compared."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from kembench_core.checking.alterations import altered
from kembench_core.checking.calls import (
    CT,
    FUNCTIONS,
    INPUTS,
    OUTPUTS,
    PK,
    SK,
    Buffers,
    Caller,
    Manner,
    exchange_step,
)
from kembench_core.checking.kem import Restarting
from kembench_core.checking.public_parts import with_public_part
from kembench_core.vocabulary.subjects import BATCHES, PREPARATIONS
from kembench_worker.harness.kem_harness import KemHarness
from kembench_worker.harness.protocol import Conversation
from kembench_x86.build import Build
from kembench_x86.tracing.tracer import Call

_SECRETS = 24
_MOST_KEY_BYTES = 4 << 20
"""Large keys are slow to make, so there are fewer."""
_LANES, _MOST_BATCHES = 13, 6
"""A batch of this many fills eight lanes, four lanes and one."""


@dataclass(frozen=True)
class Trials:
    """Calls of one function with the same public data and other secrets."""

    operation: str
    """The one that findings are reported for."""
    calls: Sequence[Call]
    public_variation: Sequence[Call] = ()
    """Calls with the same secrets and other public data. Where these differ, `calls` may too."""
    same_key: Sequence[Call] = ()
    """If `calls` differ in their keys, calls with one key. A check of the key cannot tell them."""

    @property
    def may_retry(self) -> bool:
        return exchange_step(self.operation) == "keygen"


def kem_trials(conversation: Conversation, build: Build, seed: int) -> list[Trials]:
    parameters, optional = build.spec.implementation.parameters, build.optional_operations
    kem = KemHarness(conversation, parameters.sizes)
    caller = Caller(Restarting(lambda: nullcontext(kem)), parameters.sizes, optional, seed)
    count = max(4, min(_SECRETS, _MOST_KEY_BYTES // parameters.sizes.public_key))
    seeds = range(_SECRETS * seed + 1, _SECRETS * seed + 1 + count)
    first = caller.exchange()
    sent = (caller.call("encaps", first, Manner(1 + n % 99991)) for n in seeds)
    valid = [{**first, **reply.buffers} for reply in sent]
    # The last exchange is a stranger's, in case the code keeps something of the last key.
    *made, _ = first, *(caller.exchange(1 + number) for number in range(count))
    public, ct = parameters.public_in_secret_key, first[CT]
    # Only the first key finds the ciphertext valid, so both sides of rejection are seen.
    keys = [{**key, CT: ct, SK: with_public_part(key[SK], first[SK], public)} for key in made]
    # Whether a ciphertext is valid is a secret too.
    spoilt = [{**first, CT: altered(ct, (8 * at,))} for at in (0, len(ct) // 3, len(ct) // 2)]

    def calls(operation: str, inputs: Sequence[Buffers], *, reseeded: bool = False) -> list[Call]:
        """The first batch repeats the first inputs, and the others rotate them all."""
        groups = [[one] for one in inputs]
        if operation in BATCHES:
            turns = range(min(len(inputs), _MOST_BATCHES))
            groups = [[inputs[n and (n + i) % len(inputs)] for i in range(_LANES)] for n in turns]
        drawn = seeds if reseeded else [1] * len(groups)
        return [_call(caller, operation, *one) for one in zip(groups, drawn, strict=False)]

    found = []
    for name in caller.operations:
        single = exchange_step(name)
        if single == "decaps":
            others = calls(name, valid)
            found.append(Trials(name, calls(name, keys, reseeded=True), same_key=others))
            if CT in INPUTS[name]:
                found.append(Trials(name, calls(name, [first, *spoilt]), others))
        elif name not in PREPARATIONS:
            sender = "encaps_batch" if name in BATCHES and "encaps_batch" in optional else "encaps"
            others = calls(sender, made) if single == "keygen" else []
            found.append(Trials(name, calls(name, [first] * count, reseeded=True), others))
    return found


def _call(caller: Caller, operation: str, lanes: Sequence[Buffers], seed: int) -> Call:
    outputs = [bytes(caller.length(name) * len(lanes)) for name in OUTPUTS[operation]]
    given = ((caller.argument(name, one, Manner()) for one in lanes) for name in INPUTS[operation])
    inputs = map(b"".join, given)
    arguments: tuple[bytes | int, ...] = (*outputs, *inputs, *[_LANES] * (operation in BATCHES))
    if OUTPUTS[operation][0] in (PK, CT):
        return Call(FUNCTIONS[operation], arguments, seed, public_outputs=(0,))
    return Call(FUNCTIONS[operation], arguments, seed, derivable=b"".join(one[PK] for one in lanes))
