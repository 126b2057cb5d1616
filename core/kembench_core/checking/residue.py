"""The check `residue`: what a call leaves on the stack that depends on secrets."""

from collections.abc import Iterable

from kembench_core.checking.calls import CT, PK, SK, SS, Caller, Locate, exchange_step
from kembench_core.checking.public_parts import Stretches, with_public_part
from kembench_core.vocabulary.checks import conclude
from kembench_core.vocabulary.results import Check

_WINDOW = 8


def _copied(stack: bytes, sources: Iterable[bytes]) -> set[int]:
    """Give the places in the stack that hold eight varied bytes in a row of some source."""
    every = (source[at : at + _WINDOW] for source in sources for at in range(len(source)))
    windows = {window for window in every if len(window) == _WINDOW and len(set(window)) > 4}
    starts = (at for at in range(len(stack)) if stack[at : at + _WINDOW] in windows)
    return {start + offset for start in starts for offset in range(_WINDOW)}


def _differing(one: bytes, other: bytes, fill: int) -> set[int]:
    """Give the places in the first of two stacks, which share their top, at which they differ."""
    aligned = (bytes([fill]) * len(one) + other)[len(other) :]
    return {at for at, (a, b) in enumerate(zip(one, aligned, strict=True)) if a != b}


def check_residue(caller: Caller, locate: Locate, public: Stretches) -> Check:
    own, other, findings = caller.exchange(0), caller.exchange(1), []
    secret_part = with_public_part(own[SK], bytes(len(own[SK])), public)
    for operation in (name for name in caller.operations if name != "prepare_pk"):
        has_key, manner = exchange_step(operation) == "decaps", caller.manner(operation)
        stack = caller.call(operation, own, manner).stack
        # The second call has the same public inputs, and other secrets.
        inputs = {**own, SK: with_public_part(other[SK], own[SK], public)}
        second = manner if has_key else caller.manner(operation, 1)
        varying = _differing(stack, caller.call(operation, inputs, second).stack, manner.fill)
        varying -= _copied(stack, [own[PK], own[CT]]) if not has_key else set()
        secrets = {SK: secret_part, SS: own[SS]}
        copies = {name: len(_copied(stack, [data]) & varying) for name, data in secrets.items()}
        if named := [f"{count:,} of the {name}" for name, count in copies.items() if count]:
            what = f"{len(varying):,} bytes left on the stack, with {' and '.join(named)},"
            findings.append(locate(what, operation, ()))
        elif varying:
            # What a call derives from its random bytes may be as public as its outputs.
            source = "the secret key" if has_key else "the random bytes"
            what = f"{len(varying):,} bytes left on the stack that depend on {source}"
            findings.append(locate(what, operation, ()).model_copy(update={"judged": has_key}))
    method = (
        "The stack was compared after calls that differ only in their secrets. Registers and the "
        "heap were not looked at."
    )
    return conclude("residue", findings, method)
