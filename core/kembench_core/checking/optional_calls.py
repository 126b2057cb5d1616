"""The check `optional-calls`: batches and prepared keys give the bytes of the single calls."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from operator import ne
from typing import Any

from kembench_core.checking.alterations import altered
from kembench_core.checking.calls import (
    CT,
    FUNCTIONS,
    INPUTS,
    OUTPUTS,
    PK,
    SK,
    SS,
    Buffers,
    Caller,
    Locate,
    Manner,
    Reply,
)
from kembench_core.checking.edge_cases import edge_cases_of, random_from
from kembench_core.checking.kem import KemDied, KemFault, KemHung
from kembench_core.schemes.catalog import known_sets
from kembench_core.vocabulary.checks import conclude
from kembench_core.vocabulary.results import Check, Finding
from kembench_core.vocabulary.subjects import BATCH, BATCHES, PREPARATIONS, single_call

NAME = "optional-calls"
COUNTS = (0, 1, 2, 3, 7, 8, 9, 13, 19)
"""Below, at and above the usual numbers of lanes."""
_ALL = tuple(range(11))
_SPOILT_PLACES = ((0,), (5,), (7, 8), (10,), _ALL)
"""Those of a batch of 11 that get a bad key, or an invalid ciphertext."""
_FAILING_DRAWS = (2, 6, 12)
_PREPARED_KEYS = 4
_SEED_BYTES = 32

_Trial = tuple[str, Callable[[str, Buffers, Manner], None], Buffers, Manner]
"""Its circumstance, the judge that makes the call, and what that call gets."""


@dataclass
class OptionalCalls:
    caller: Caller
    locate: Locate

    @cached_property
    def _exchanges(self) -> list[Buffers]:
        """Each has its own key. Loops of the single calls make them."""
        arrays: dict[str, bytes] = {}
        for operation in ("keygen", "encaps"):
            manner = self.caller.manner(operation, 1, count=max(COUNTS))
            arrays |= self.caller.call(operation, arrays, manner).buffers
        return self._split(arrays)

    @cached_property
    def _bad_keys(self) -> dict[str, Buffers]:
        """By operation, a key that the single call refuses, if there is such a key."""
        found, good = dict[str, Buffers](), self._exchanges[0]
        for operation, name in (("encaps", PK), ("decaps", SK)):
            key = good[name]
            for bad in (altered(key, (6 * len(key),)), b"\xff" * 3 + key[3:], b"\xff" * len(key)):
                with suppress(KemDied):  # code may trust its keys
                    if self.caller.call(operation, {**good, name: bad}, Manner()).code:
                        found[operation] = {name: bad}
                        break
        return found

    @property
    def _invalid(self) -> Buffers:
        return {**self._exchanges[0], CT: altered(self._exchanges[0][CT], (0,))}

    def _call(self, operation: str, inputs: Buffers, manner: Manner) -> Reply:
        reply = self.caller.call(operation, inputs, manner)
        if reply.stray or reply.lost:
            raise _Fault(reply.stray or f"a change of {reply.lost} that is not undone")
        return reply

    def _compare(self, operation: str, inputs: Buffers, manner: Manner) -> None:
        """The single calls meet other leftovers in memory, which no output may depend on."""
        usual = replace(manner, fill=manner.fill ^ 0xFF, odd=None)
        expected = self.caller.call(single_call(operation), inputs, usual)
        reply = self._call(operation, inputs, manner)
        if manner.count is not None and reply.code != expected.code:
            raise _Fault(f"the result {reply.code}, where {expected.code} single calls fail")
        if bool(reply.code) != bool(expected.code):
            raise _Fault(f"the result {reply.code}, where the single call gives {expected.code}")
        if manner.count is None and reply.code:
            return
        items = (self._items(one, operation) for one in (reply, expected))
        for at, (ours, theirs) in enumerate(zip(*items, strict=True)):
            has_failed = SS in theirs and expected.code and not any(theirs[SS])
            for name in (SS,) if has_failed else ours:
                if ours[name] != theirs[name]:
                    wrong = "no zeros as a failed operation's" if has_failed else "a wrong"
                    place = "" if manner.count is None else f" at index {at}"
                    raise _Fault(f"{wrong} {name}{place}")

    def _items(self, reply: Reply, operation: str) -> list[Buffers]:
        return self._split({name: reply.buffers[name] for name in OUTPUTS[operation]})

    def _split(self, arrays: Buffers) -> list[Buffers]:
        sized = [(name, array, self.caller.lengths[name]) for name, array in arrays.items()]
        count = len(sized[0][1]) // sized[0][2]
        return [{name: array[at * n :][:n] for name, array, n in sized} for at in range(count)]

    def _prepare(self, operation: str, inputs: Buffers, manner: Manner) -> None:
        code = self._call(operation, inputs, manner).code
        if bool(code) == (inputs is self._exchanges[0]):
            raise _Fault(f"the result {code}")

    def _count_spoilt(self, operation: str, inputs: Buffers, manner: Manner) -> None:
        """Code that ignores a failure of `randombytes`, or aborts, is another check's matter."""
        sound = self.caller.call(operation, inputs, replace(manner, failing_draw=0))
        with suppress(KemDied):
            reply = self._call(operation, inputs, manner)
            own, usual = (self._items(one, operation) for one in (reply, sound))
            if 0 < reply.code < (spoilt := sum(map(ne, own, usual))):
                raise _Fault(f"{spoilt} spoilt operations, and the result {reply.code}")

    def _rare_streams(self) -> Iterator[tuple[str, bytes]]:
        """Give random bytes that lead a batch's first or last key to a known set's edge case."""
        usual = io.BytesIO(random_from("", b"key")(1 << 12))
        with self.caller.machines.running() as kem:
            kem.keygen(lambda length: usual.read(length).ljust(length, b"\1"))
        sizes = self.caller.sizes
        alike = (name for name, one in known_sets().items() if one.parameters.sizes == sizes)
        rare = {one.key_bytes: one.about for name in alike for one in edge_cases_of(name).cases}
        for (start, about), at in product(rare.items(), (0, BATCH - 1)):
            if len(seed := bytes.fromhex(start)) >= _SEED_BYTES:
                yield f"{about} at index {at}", usual.getvalue()[: usual.tell()] * at + seed

    def _batch_trials(self, operation: str) -> Iterator[_Trial]:
        def trial(items: list[Buffers], **unusual: Any) -> tuple[Buffers, Manner]:
            arrays = {name: b"".join(one[name] for one in items) for name in INPUTS[operation]}
            return arrays, self.caller.manner("keygen", 2 + len(items), count=len(items), **unusual)

        good, single = self._exchanges, single_call(operation)
        for count in COUNTS:
            yield f"a count of {count}", self._compare, *trial(good[:count])
        spoilers = {"a bad key": self._bad_keys.get(single)}
        spoilers["an invalid ciphertext"] = self._invalid if single == "decaps" else None
        for (what, spoiler), places in product(spoilers.items(), _SPOILT_PLACES):
            if spoiler:
                items = [{**good[0], **spoiler} if at in places else good[1 + at] for at in _ALL]
                where = f"at index {' and '.join(map(str, places))}" if places != _ALL else "in all"
                yield f"{what} {where} of {len(items)}", self._compare, *trial(items)
        for draw in _FAILING_DRAWS if single != "decaps" else ():
            failing = trial(good[: len(_ALL)], failing_draw=draw)
            yield f"randombytes failing from its call {draw} on", self._count_spoilt, *failing
        for what, stream in self._rare_streams() if single == "keygen" else ():
            yield what, self._compare, *trial(good[:BATCH], first_random=stream)

    def _prepared_trials(self, operation: str) -> Iterator[_Trial]:
        for number, exchange in enumerate(self._exchanges[:_PREPARED_KEYS]):
            odd = INPUTS[operation][-1] if number % 2 else None
            manner = self.caller.manner("encaps", number, odd=odd)
            what = "a prepared key at an odd address" if odd else "a good key"
            yield what, self._compare, exchange, manner
        if CT in INPUTS[operation]:
            yield "an invalid ciphertext", self._compare, self._invalid, Manner()

    def _preparing_trials(self, operation: str) -> Iterator[_Trial]:
        good = self._exchanges[0]
        yield "a good key", self._prepare, good, Manner()
        yield "an odd address", self._prepare, good, Manner(odd=OUTPUTS[operation][0])
        if bad := self._bad_keys.get(single_call(PREPARATIONS[operation])):
            yield "a bad key", self._prepare, bad, Manner()

    def _first_fault(self, operation: str) -> Finding | None:
        trials = self._batch_trials if operation in BATCHES else self._prepared_trials
        trials = self._preparing_trials if operation in PREPARATIONS else trials
        for circumstance, judge, inputs, manner in trials(operation):
            try:
                judge(operation, inputs, manner)
            except _Fault as fault:
                return self.locate(f"{fault}, with {circumstance},", operation, ())
            except KemDied as death:
                what = "a hang" if isinstance(death, KemHung) else "a crash"
                return self.locate(f"{what} with {circumstance}", operation, death.addresses)
            except KemFault as fault:
                return self.locate(f"an unusable size ({fault})", operation, ())
        return None

    def check(self) -> Check:
        operations = self.caller.optional
        findings = list(filter(None, map(self._first_fault, operations)))
        functions = ", ".join(FUNCTIONS[name] for name in operations)
        method = f"{functions} were held to the single calls."
        if set(operations) & set(BATCHES):
            method += f" Batches had {', '.join(map(str, COUNTS))} operations."
        if refusing := " and ".join(self._bad_keys):
            method += f" They also got a key that {refusing} refuses."
        return conclude(NAME, findings, method)


class _Fault(Exception):
    """Its text names what a call gave or did."""
