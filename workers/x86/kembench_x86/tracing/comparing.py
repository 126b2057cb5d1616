"""Finds where calls with the same public data and other secrets act differently."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kembench_worker.checks.leaks import Course, is_retry
from kembench_x86.tracing.tracer import MOST_EVENTS, Call, Trace, Tracer, replacements
from kembench_x86.tracing.translation import Kind

_FEWEST_CALLS = 3
_EVENTS_IN_ALL = 2 * MOST_EVENTS
_MOST_PARTINGS = 16
_OF_THE_STACK = ("call", "return", "jump", "draw")


class Difference(NamedTuple):
    place: int
    """In the program's file. Inside a shared library, it is that of the call that led there."""
    address: int
    """The instruction's own, counted from the start of the program."""
    kind: Kind
    with_the_code: bool
    """The two calls also returned different codes."""


class Comparison:
    """The first call is the reference. Of long calls only the first few are made."""

    def __init__(self, tracer: Tracer, calls: Sequence[Call]) -> None:
        reference = tracer.trace(calls[0])
        self.tracer, self.traces, self.differences = tracer, [reference], set[Difference]()
        self.most_calls = max(_FEWEST_CALLS, _EVENTS_IN_ALL // len(reference.log))
        firsts: dict[object, Trace] = {}
        for call in calls[1 : self.most_calls]:
            trace = self.tracer.trace(call, reference)
            found = set(self.between(reference, trace))
            if found and (replaced := replacements(trace, reference)):
                trace = self.tracer.trace(call, reference, replaced)
                found = set(self.between(reference, trace))
            # Calls that part from the reference at the same place may be compared beyond it.
            for likeness in (self._circumstances(trace), len(trace.log)) if found else ():
                found.update(self.between(firsts.setdefault(likeness, trace), trace))
            self.traces.append(trace)
            self.differences |= found

    def _circumstances(self, trace: Trace) -> tuple[int | None, int]:
        return trace.code, self.tracer.drawn(trace)

    def between(self, a: Trace, b: Trace) -> Iterator[Difference]:
        """Go through two logs in step. Where they part, go on once that function has returned."""
        i = j = 0
        for _ in range(_MOST_PARTINGS if a.log is not b.log else 0):
            length = min(len(a.log) - i, len(b.log) - j)
            own, other = a.log[i : i + length], b.log[j : j + length]
            apart = own["probe"] != other["probe"]
            alike = int(apart.argmax()) if apart.any() else length
            own, other = own[:alike], other[:alike]
            bits = self.tracer.probes["bits"][own["probe"]]
            unequal = np.flatnonzero((own["value"] ^ other["value"]) & bits)
            firsts = np.sort(unequal[np.unique(own["probe"][unequal], return_index=True)[1]])
            moved = False  # once the stack pointer differs, it does at every jump
            for at in (*firsts.tolist(), *[alike] * (alike < length)):
                kind = self.tracer.translator.probes[a.log["probe"][i + at]].kind
                if kind not in _OF_THE_STACK and (at < alike or kind == "branch"):
                    yield Difference(*self._locate(a, i + at), kind, a.code != b.code)
                elif at < alike and not moved:
                    moved = True
                    yield Difference(*self._locate(a, i + at), "index", a.code != b.code)
            if alike == length or self._circumstances(a) != self._circumstances(b):
                return
            i, j = self._after_return(a, i + alike), self._after_return(b, j + alike)

    def _depths(self, probes: np.ndarray) -> np.ndarray:
        """Count the calls less the returns, up to each of these events."""
        kinds = self.tracer.probes["kind"]
        steps = (kinds == "call").astype(np.int32) - (kinds == "return")
        return np.cumsum(steps[probes], dtype=np.int32)

    def _after_return(self, trace: Trace, start: int) -> int:
        is_out = self._depths(trace.log["probe"][start:]) < 0
        return start + int(is_out.argmax()) + 1 if is_out.any() else len(trace.log)

    def _locate(self, trace: Trace, position: int) -> tuple[int, int]:
        addresses = self.tracer.probes["address"].astype(np.int64) - self.tracer.program_start
        earlier, text = trace.log["probe"][position::-1], self.tracer.functions.text
        if (own := int(addresses[earlier[0]])) in text:
            return own, own
        # A library may have called back into the program, as for random bytes.
        depths = self._depths(earlier)
        callers = addresses[earlier[depths == np.maximum.accumulate(depths)]]
        return int(callers[(callers >= text.start) & (callers < text.stop)][0]), own

    def changed_by(self, calls: Sequence[Call]) -> set[int]:
        """Give the addresses at which some other calls differ from one another.

        They become the reference, so no branch can be sent the other way afterwards.
        """
        traces = [self.tracer.trace(call) for call in calls[: self.most_calls]]
        return {one.address for other in traces[1:] for one in self.between(traces[0], other)}

    def leaks(self, public_variation: Sequence[Call] = ()) -> Iterator[tuple[Difference, bool]]:
        """Give the differences that public data does not explain, and whether each is certain.

        One that shows between two equal calls comes of something else, such as a clock.
        """
        if self.differences:
            noise = self.changed_by([self.traces[0].call] * 2)
            public = self.changed_by(public_variation)
            for one in sorted(self.differences):
                if one.address not in public:
                    yield one, one.kind != "blend" and one.address not in noise

    def always_goes_alike(self, address: int) -> bool:
        ways = (one.log["value"][self.tracer.events(one, "branch", address)] for one in self.traces)
        return len({way.tobytes() for way in ways}) == 1

    def _diverted(self, trace: Trace, visit: int) -> Trace:
        """Make a call again, and send the branch of this event the other way."""
        went, number = trace.log[visit].tolist()
        other = (to for to in self.tracer.translator.probes[number].targets if to != went)
        forced = (int(visit), next(other, went))
        return self.tracer.trace(trace.call, self.traces[0], trace.replacements, forced)

    def refuses(self, address: int) -> bool:
        """Say whether the other way of a branch ends in an error, at its first and last visit."""
        usual = self.traces[0]
        visits = self.tracer.events(usual, "branch", address)
        if usual.code != 0 or not len(visits):
            return False
        return all(self._diverted(usual, visit).code for visit in visits[[0, -1]])

    def is_retry(self, address: int) -> bool:
        """If a branch has gone both ways by itself, other calls count only with other visits."""
        tracer = self.tracer
        varies = any((one.kind, one.address) == ("branch", address) for one in self.differences)

        def course(trace: Trace) -> Course:
            calls = len(tracer.events(trace, "call"))
            return Course(trace.code, tracer.drawn(trace), trace.public, calls)

        for trace in self.traces:
            if len(visits := tracer.events(trace, "branch", address)):
                other = self._diverted(trace, visits[0])
                usual, changed = course(trace), course(other)
                if varies and len(tracer.events(other, "branch", address)) == len(visits):
                    changed = changed._replace(calls=usual.calls)
                return is_retry(usual, changed)
        return False
