"""The check `constant-time` on the Cortex-M4.

The emulator follows the secrets to branches, addresses and divisions. It takes a whole register for
secret if any bit is, so such a place fails only if its operands also differ for other secrets.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from kembench_core.checking.alterations import altered
from kembench_core.checking.calls import CT, PK, SK, Buffers, Caller, Manner, seed_for
from kembench_core.checking.kem import OPERATIONS, KemDied, Restarting
from kembench_core.checking.public_parts import Stretches, as_stretches, with_public_part
from kembench_core.vocabulary.results import Check
from kembench_m4.decoding import Branch, decode, decode_with_details
from kembench_m4.device import Trace
from kembench_m4.followed_kem import FollowedKem
from kembench_m4.following import UNFORCED, Forced
from kembench_m4.image import Image
from kembench_m4.kernels import FirmwareKernels
from kembench_m4.tracer import MARKS
from kembench_worker.checks.leaks import (
    Course,
    Suspect,
    SuspectKind,
    is_refusal,
    is_retry,
    judge_leaks,
    secrets_of,
    varying,
)
from kembench_worker.checks.places import Locator
from kembench_worker.harness.kernel_harness import WORK_BYTES

_FEWEST_TRIALS, _MOST_TRIALS = 4, 32
_TRIALS_FOR_A_CIPHERTEXT = 2
_INSTRUCTION_BUDGET = 100_000_000
"""For an operation's further trials, while a place that a secret reaches has not yet differed."""
_LONGEST_RETRY, _SHORTEST_CALL = 8, 200_000
"""A forced call ends after this many times the usual instructions."""
_LEAKS: dict[str, SuspectKind] = {"branch": "branch", "index": "index", "division": "division"}
_Call = Callable[[], object]


def check_constant_time(
    locator: Locator, image: Image, machines: Restarting[FollowedKem], seed: int
) -> Check:
    implementation = locator.spec.implementation
    parameters = implementation.parameters
    public = parameters.public_in_secret_key
    trials = _Trials(Caller(machines, parameters.sizes), machines, image, public, seed)
    suspects = [suspect for operation in OPERATIONS for suspect in trials.suspects(operation)]
    if public and not suspects:
        suspects += trials.unexplained_differences()
    for address in sorted(set(_divisions(image)) - trials.reached):
        suspects.append(Suspect("unreached division", (address,), None, judged=False))
    method = (
        f"The emulator followed {secrets_of(implementation)} to every branch, address and "
        "division of all three calls."
    )
    return judge_leaks(suspects, locator, method)


def kernel_suspects(
    kernels: FirmwareKernels, trace: Trace, name: str, inputs: Sequence[bytes]
) -> list[Suspect]:
    """Follow the bytes in which a kernel's operands differ for these inputs."""
    device, works = kernels.mailbox.device, []
    for data in inputs:
        kernels.load(name, data)
        works.append(device.read(kernels.work, WORK_BYTES))
    table = np.frombuffer(b"".join(works), np.uint8).reshape(len(works), -1)
    secret = as_stretches((kernels.work + np.flatnonzero((table != table[0]).any(axis=0))).tolist())
    rows, callers = [], dict[tuple[int, str], int]()
    for work in works:
        device.write(kernels.work, work)
        trace.follow(secret, (), UNFORCED)
        kernels.time(name)
        sites = trace.sites()
        rows.append((None, {(site.address, str(site.kind)): site.digest for site in sites}))
        callers |= {(site.address, site.kind): site.caller for site in sites if site.kind in _LEAKS}
    differing, end = (
        {at for at, _ in varying(rows)},
        kernels.mailbox.image.exported["harness_code_end"],
    )
    return [
        Suspect(_LEAKS[kind], tuple(filter(None, (address, caller))), name, address in differing)
        for (address, kind), caller in callers.items()
        if address < end
    ]


def _divisions(image: Image) -> Iterator[int]:
    for code in image.code_ranges:
        for this in decode(image.read(code.start, len(code)), code.start):
            divides = this.is_division or this.mnemonic.startswith("vdiv")
            if divides and not (image.function_at(this.address) or "").startswith("__"):
                yield this.address


@dataclass
class _Trials:
    caller: Caller
    machines: Restarting[FollowedKem]
    image: Image
    public: Stretches
    seed: int
    reached: set[int] = field(default_factory=set)
    _costs: dict[str, int] = field(default_factory=dict)
    _exchanges: dict[int, Buffers] = field(default_factory=dict)

    @property
    def kem(self) -> FollowedKem:
        with self.machines.running() as kem:
            return kem

    def _manner(self, operation: str, number: int) -> Manner:
        """The stack stays unpainted, since that takes more instructions than most calls."""
        return Manner(seed_for(operation, self.seed + number), fill=0)

    def _exchange(self, number: int) -> Buffers:
        if number not in self._exchanges:
            self._exchanges[number] = self.caller.exchange(self.seed + number)
        return self._exchanges[number]

    def _call(self, operation: str, number: int) -> tuple[Hashable, int]:
        """Make a trial, and give what is public about it, with its code."""
        manner = self._manner(operation, number)
        group = number - number % _TRIALS_FOR_A_CIPHERTEXT
        inputs = self._exchange({"keygen": number, "encaps": 0, "decaps": group}[operation])
        values = [inputs[PK]]
        if operation == "encaps":  # in decaps, a second encryption that equals it is a secret
            values.append(self.caller.call(operation, inputs, manner).buffers[CT])
        elif operation == "decaps":
            own = self._exchange(number)
            sk, is_altered = with_public_part(own[SK], inputs[SK], self.public), group % 4
            inputs = {SK: sk, CT: altered(inputs[CT], (8 * group,) if is_altered else ())}
            values.append(own[PK])  # a scheme may derive it from the secrets again
        kem, known = self.kem, {at for start, end in self.public for at in range(start, end)}
        kem.secret_in_key = as_stretches(set(range(self.caller.lengths[SK])) - known)
        kem.public_values = values
        code = self.caller.call(operation, inputs, manner).code
        return group if operation == "decaps" else kem.drawn, code

    def suspects(self, operation: str) -> Iterator[Suspect]:
        rows: list[tuple[tuple[Hashable, int], dict[tuple[int, str], int]]] = []
        places: dict[tuple[int, str], tuple[int, int]] = {}  # with a caller and a trial
        most = _MOST_TRIALS
        while len(rows) < most:
            rows.append((self._call(operation, len(rows)), {}))
            for site in self.kem.sites:
                if site.address < self.image.exported["harness_code_end"]:
                    self.reached.add(site.address)
                    rows[-1][1][site.address, site.kind] = site.digest
                    if site.kind in _LEAKS:
                        places.setdefault((site.address, site.kind), (site.caller, len(rows) - 1))
            differing = varying(rows)
            decided = differing | {(at, "branch") for at, kind in differing if kind == "condition"}
            most = _FEWEST_TRIALS
            if places.keys() - decided:
                affordable = _INSTRUCTION_BUDGET // self._instructions(operation)
                most = min(_MOST_TRIALS, max(most, affordable))
        has_codes = operation == "decaps" and len({row[1] for row, _ in rows}) > 1
        for (address, kind), (caller, trial) in places.items():
            judged = (address, kind) in differing
            if not judged and (address, kind) in decided:
                turns = len({digests.get((address, kind)) for _, digests in rows}) > 1
                if operation == "keygen":
                    judged = not self._may_retry(address, trial)
                elif operation == "decaps":
                    judged = not (has_codes if turns else self._checks_the_key(address))
                else:
                    judged = True
            yield Suspect(_LEAKS[kind], tuple(filter(None, (address, caller))), operation, judged)

    def _instructions(self, operation: str) -> int:
        if operation not in self._costs:
            inputs = self._exchange(0)
            self.kem.trace.mark(0, 0)
            self.caller.call(operation, inputs, self._manner(operation, 0))
            self._costs[operation] = self.kem.trace.take_call().total_instructions
        return self._costs[operation]

    def _course(self, operation: str, trial: int, forced: Forced) -> Course:
        inputs, kem = self._exchange(trial), self.kem
        kem.forced = forced
        kem.trace.mark(0, 0)
        try:
            reply = self.caller.call(operation, inputs, self._manner(operation, trial))
        except KemDied:
            return Course(None, b"", b"", 0)
        kem.forced, calls = UNFORCED, sum(one.calls for _, one in kem.trace.take_call().walk())
        return Course(reply.code, kem.drawn, reply.buffers.get(PK), calls)

    def _diverted(self, operation: str, address: int, trial: int) -> list[Course]:
        """Send a branch each way once. One inside an IT block cannot be sent."""
        this, details = next(decode_with_details(self.image.read(address, 4), address))
        if this.branch != Branch.IMMEDIATE or this.mnemonic in ("b", "bl"):
            return []
        limit = _LONGEST_RETRY * max(self._instructions(operation), _SHORTEST_CALL)
        targets = (address + this.size, details.operands[-1].imm)
        return [self._course(operation, trial, (address, to, limit)) for to in targets]

    def _may_retry(self, address: int, trial: int) -> bool:
        """A branch that cannot be sent may."""
        usual = self._course("keygen", trial, UNFORCED)
        if forced := self._diverted("keygen", address, trial):
            return any(is_retry(usual, one) for one in forced)
        return bool(next(decode(self.image.read(address, 4), address)).branch)

    def _checks_the_key(self, address: int) -> bool:
        """Say whether a branch that no good key takes refuses, and no ciphertext reaches it."""
        if not any(is_refusal(0, one.code) for one in self._diverted("decaps", address, 0)):
            return False
        own, conditions = self._exchange(0), set()
        for number in range(_FEWEST_TRIALS):
            ct = self.caller.call("encaps", own, self._manner("encaps", number)).buffers[CT]
            self.caller.call("decaps", {**own, CT: ct}, self._manner("decaps", 0))
            sites = self.kem.sites
            conditions |= {s.digest for s in sites if (s.address, s.kind) == (address, "condition")}
        return len(conditions) == 1

    def unexplained_differences(self) -> Iterator[Suspect]:
        """Compare whole traces of two secret keys, in case the tracking has lost a secret."""
        first, other = (partial(self._call, "decaps", number) for number in (2, 3))
        if first() == other() and (address := _divergence(self.kem.trace, first, other)):
            yield Suspect("trace", (address,), None, judged=False)


def _divergence(trace: Trace, first: _Call, other: _Call) -> int | None:
    """Close in on the first instruction at which two traces differ, with ever denser marks."""
    start, previous = 0, 0
    for every in (MARKS * MARKS, MARKS, 1):
        runs = []
        for call in (first, other):
            trace.mark(start, every)
            call()
            runs.append(trace.marks())
        if runs[0] == runs[1]:
            return None
        index, (a, b) = next(m for m in enumerate(zip(*runs, strict=False)) if m[1][0] != m[1][1])
        previous = runs[0][index - 1][0] if index else previous
        start += index * every
    return a[0] if a[0] == b[0] else previous
