"""The further checks that are the same on every platform.

In most, the caller does what the API allows, but what a test program seldom does.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

from kembench_core.checking.alterations import altered
from kembench_core.checking.calls import CT, INPUTS, OUTPUTS, PK, SS, Buffers, Caller, Reply
from kembench_core.checking.edge_cases import check_edge_cases
from kembench_core.checking.kem import OPERATIONS, KemDied, KemHung, Start
from kembench_core.checking.key_checks import check_keys
from kembench_core.checking.residue import check_residue
from kembench_core.vocabulary.checks import conclude
from kembench_core.vocabulary.results import Check, Finding
from kembench_core.vocabulary.subjects import PREPARATIONS
from kembench_worker.checks.places import Locator

_MOST_DRAWS = 8
_FILLS = (0xA5, 0x5A, 0xFF)


@dataclass
class FurtherChecks:
    start: Start
    caller: Caller
    """Its machines also watch each call, which may make them slower than what `start` gives."""
    locator: Locator
    sanitize: Callable[[int], Check]
    """Runs the platform's sanitizers, with the buffers this many bytes off their alignment."""
    _usual: dict[str, Buffers] = field(default_factory=dict)

    def makers(self) -> dict[str, Callable[[], Check]]:
        implementation, locate = self.locator.spec.implementation, self.locator.finding
        public = implementation.parameters.public_in_secret_key

        def started(check: Callable[..., Check], *arguments: object) -> Check:
            with self.start() as kem:
                return check(kem, implementation, *arguments)

        return {
            "edge-cases": lambda: started(check_edge_cases),
            "memory": self._memory,
            "key-checks": lambda: started(check_keys, locate, self.caller.seed),
            "alignment": self._alignment,
            "reentrancy": self._reentrancy,
            "generator-failure": self._generator_failure,
            "residue": lambda: check_residue(self.caller, locate, public),
        }

    @cached_property
    def _exchange(self) -> Buffers:
        return self.caller.exchange()

    def _call(self, operation: str, **unusual: Any) -> Reply:
        return self.caller.call(operation, self._exchange, self.caller.manner(operation, **unusual))

    def _difference(self, operation: str, circumstance: str, **unusual: Any) -> Iterator[Finding]:
        """Find what goes wrong in this manner, and not in the usual one."""
        if operation not in self._usual:
            self._usual[operation] = self._call(operation).buffers
        try:
            found = self._call(operation, **unusual).buffers
        except KemDied as death:
            yield self.locator.finding(f"a crash with {circumstance}", operation, death.addresses)
            return
        # A prepared key's layout may follow its address.
        names = () if operation in PREPARATIONS else OUTPUTS[operation]
        if wrong := [name for name in names if found[name] != self._usual[operation][name]]:
            yield self.locator.finding(f"a wrong {wrong[0]} with {circumstance}", operation, ())

    def _memory(self) -> Check:
        if (sanitized := self.sanitize(0)).status == "failed":
            return sanitized
        method = (
            "Calls were repeated on other leftovers in memory, and watched for writes to their "
            f"inputs and for registers that they do not restore. {sanitized.detail}"
        )
        is_partial = sanitized.status == "skipped" or sanitized.partial
        return conclude("memory", self._memory_faults(), method, partial=is_partial)

    def _memory_faults(self) -> Iterator[Finding]:
        """Find outputs that depend on what memory held before, and writes to inputs."""
        invalid = {**self._exchange, CT: altered(self._exchange[CT], (0,))}
        for operation, inputs in (*product(OPERATIONS, [self._exchange]), ("decaps", invalid)):
            manners = (self.caller.manner(operation, fill=fill) for fill in _FILLS)
            first, *others = (self.caller.call(operation, inputs, manner) for manner in manners)
            for name in INPUTS[operation]:
                if first.buffers[name] != inputs[name]:
                    yield self.locator.finding(f"a write to an input, the {name},", operation, ())
            for name, other in product(() if first.code else OUTPUTS[operation], others):
                pairs = zip(first.buffers[name], other.buffers[name], strict=True)
                if places := [at for at, (a, b) in enumerate(pairs) if a != b]:
                    what = f"uninitialised memory in the {name}, from byte {places[0]},"
                    yield self.locator.finding(what, operation, ())
                    break

    def _alignment(self) -> Check:
        findings: list[Finding] = []
        for operation in self.caller.operations:
            for name in (*OUTPUTS[operation], *INPUTS[operation]):
                findings += self._difference(operation, f"the {name} at an odd address", odd=name)
        # An access may be undefined in C, although it works in this build.
        found = findings or [one for one in self.sanitize(1).findings if "misaligned" in one.what]
        return conclude("alignment", found, "Each buffer of each call was put at an odd address.")

    def _reentrancy(self) -> Check:
        findings, lengths = [], self.caller.lengths
        for operation in self.caller.operations:
            self._call(operation)  # a table that is filled once does not count
            if (reply := self._call(operation)).static_write:
                what = f"a write to the static variable {self.locator.symbol_at(reply.written)}"
                findings.append(self.locator.finding(what, operation, reply.static_write))
        for operation, name in (("encaps", PK), ("decaps", CT)):
            spare = lengths[name] - lengths[SS]
            for offset in {0, spare & -32} if spare >= 0 else ():
                overlap = f"`ss` overlapping the {name}"
                findings += self._difference(operation, overlap, secret_over=(name, offset))
        method = (
            "Each call was watched for writes to static data. The shared secret was written over "
            "the public key, and over the ciphertext."
        )
        return conclude("reentrancy", findings, method)

    def _generator_failure(self) -> Check:
        findings, draws, aborts, exhausted = [], 0, False, ""
        for operation, draw in product(self.caller.operations, range(1, _MOST_DRAWS + 1)):
            if operation == exhausted:  # it makes no further draw
                continue
            try:
                reply = self._call(operation, failing_draw=draw)
            except KemDied as death:
                draws, aborts = draws + 1, True
                if isinstance(death, KemHung):
                    what = "a hang while randombytes fails"
                    findings.append(self.locator.finding(what, operation, death.addresses))
                    break
                continue
            if reply.failed_draw:
                draws += 1
            else:
                exhausted = operation
            if reply.failed_draw and not reply.code:
                what = "success although randombytes failed"
                findings.append(self.locator.finding(what, operation, reply.failed_draw))
        method = f"randombytes returned -1 at each of {draws} draws in turn."
        if aborts and not findings:
            method += " The code ends the program rather than return an error."
        return conclude("generator-failure", findings, method, partial=not draws)
