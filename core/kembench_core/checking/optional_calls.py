"""The check `optional-calls`: batches and prepared keys give the bytes of the single calls."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from kembench_core.checking.alterations import altered, invalid_ciphertexts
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
    seed_for,
)
from kembench_core.checking.kem import KemDied, KemFault
from kembench_core.vocabulary.checks import conclude
from kembench_core.vocabulary.results import Check, Finding
from kembench_core.vocabulary.subjects import BATCHES, PREPARATIONS, single_call

NAME = "optional-calls"
COUNTS = (0, 1, 2, 3, 7, 8, 9, 13, 19)
"""Below, at and above the usual numbers of lanes."""
_SPOILT_PLACES = ((0,), (5,), (7, 8), (10,), tuple(range(11)))
"""Those of a batch of 11 that get a bad key, or an invalid ciphertext."""
_PREPARED_KEYS = 4


@dataclass
class OptionalCalls:
    caller: Caller
    locate: Locate
    seed: int

    @cached_property
    def _exchanges(self) -> list[Buffers]:
        """Each has its own key. Loops of the single calls make them."""
        count, lengths = max(COUNTS), self.caller.lengths
        arrays: dict[str, bytes] = {}
        for operation in ("keygen", "encaps"):
            manner = Manner(seed_for(operation, self.seed + 1), count=count)
            arrays |= self.caller.call(operation, arrays, manner).buffers
        return [
            {name: array[at * lengths[name] :][: lengths[name]] for name, array in arrays.items()}
            for at in range(count)
        ]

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
        if manner.count is None:
            if bool(reply.code) != bool(expected.code):
                raise _Fault(
                    f"the result {reply.code}, where the single call gives {expected.code}"
                )
            if reply.code:
                return
        elif reply.code != expected.code:
            raise _Fault(f"the result {reply.code}, where {expected.code} single calls fail")
        for at in range(1 if manner.count is None else manner.count):
            ours, theirs = (self._item(one, operation, at) for one in (reply, expected))
            has_failed = SS in theirs and expected.code and not any(theirs[SS])
            for name in (SS,) if has_failed else ours:
                if ours[name] != theirs[name]:
                    wrong = "no zeros as a failed operation's" if has_failed else "a wrong"
                    place = "" if manner.count is None else f" at index {at}"
                    raise _Fault(f"{wrong} {name}{place}")

    def _item(self, reply: Reply, operation: str, at: int) -> Buffers:
        lengths = {name: self.caller.lengths[name] for name in OUTPUTS[operation]}
        return {name: reply.buffers[name][at * size :][:size] for name, size in lengths.items()}

    def _spoilers(self, operation: str) -> Iterator[tuple[str, Buffers]]:
        if bad := self._bad_keys.get(single_call(operation)):
            yield "a bad key", bad
        if CT in INPUTS[operation]:
            yield "an invalid ciphertext", {CT: invalid_ciphertexts(self._exchanges[0][CT])[0]}

    def _batch_trials(self, operation: str) -> Iterator[tuple[str, Buffers, Manner]]:
        def trial(items: list[Buffers]) -> tuple[Buffers, Manner]:
            arrays = {name: b"".join(one[name] for one in items) for name in INPUTS[operation]}
            return arrays, Manner(seed_for("keygen", self.seed + 2 + len(items)), count=len(items))

        for count in COUNTS:
            yield f"a count of {count}", *trial(self._exchanges[:count])
        for what, spoiler in self._spoilers(operation):
            for places in _SPOILT_PLACES:
                items = self._exchanges[1:12]
                for at in places:
                    items[at] = {**self._exchanges[0], **spoiler}
                where = (
                    f"at index {' and '.join(map(str, places))}" if places[2:] == () else "in all"
                )
                yield f"{what} {where} of {len(items)}", *trial(items)

    def _prepared_trials(self, operation: str) -> Iterator[tuple[str, Buffers, Manner]]:
        for number, exchange in enumerate(self._exchanges[:_PREPARED_KEYS]):
            odd = INPUTS[operation][-1] if number % 2 else None
            what = "a prepared key at an odd address" if odd else "a good key"
            yield what, exchange, Manner(seed_for("encaps", self.seed + number), odd=odd)
        for what, spoiler in self._spoilers(operation):
            if CT in spoiler:
                yield what, {**self._exchanges[0], **spoiler}, Manner()

    def _preparing_trials(self, operation: str) -> Iterator[tuple[str, Buffers, Manner]]:
        yield "a good key", self._exchanges[0], Manner()
        yield "an odd address", self._exchanges[0], Manner(odd=OUTPUTS[operation][0])
        if bad := self._bad_keys.get(single_call(PREPARATIONS[operation])):
            yield "a bad key", bad, Manner()

    def _prepare(self, operation: str, inputs: Buffers, manner: Manner) -> None:
        code = self._call(operation, inputs, manner).code
        if bool(code) == (inputs is self._exchanges[0]):
            raise _Fault(f"the result {code}")

    def _findings(self, operation: str) -> Iterator[Finding]:
        """Find the first fault of a call."""
        trials = self._batch_trials if operation in BATCHES else self._prepared_trials
        judge = self._compare
        if operation in PREPARATIONS:
            trials, judge = self._preparing_trials, self._prepare
        for circumstance, inputs, manner in trials(operation):
            try:
                judge(operation, inputs, manner)
            except _Fault as fault:
                yield self.locate(f"{fault}, with {circumstance},", operation, ())
                return
            except KemDied as death:
                what = "a hang" if "hung" in str(death) else "a crash"
                yield self.locate(f"{what} with {circumstance}", operation, death.addresses)
                return
            except KemFault as fault:
                yield self.locate(f"an unusable size ({fault})", operation, ())
                return

    def check(self) -> Check:
        operations = self.caller.optional
        findings = [finding for operation in operations for finding in self._findings(operation)]
        method = [
            f"{', '.join(FUNCTIONS[name] for name in operations)} were held to the single calls."
        ]
        if set(operations) & set(BATCHES):
            method.append(f"Batches had {', '.join(map(str, COUNTS))} operations.")
        if refusing := " and ".join(self._bad_keys):
            method.append(f"They also got a key that {refusing} refuses.")
        return conclude(NAME, findings, " ".join(method))


class _Fault(Exception):
    """Its text names what a call gave or did."""
