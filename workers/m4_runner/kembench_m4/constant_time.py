"""The check `constant-time` on the Cortex-M4.

The emulator follows the secrets to branches, addresses and divisions. It takes a whole register for
secret if any bit is, so such a place fails only if its operands also differ for other secrets.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache

import numpy as np

from kembench_core.checking.alterations import altered
from kembench_core.checking.calls import CT, PK, SK, Buffers, Caller, Manner, Reply
from kembench_core.checking.kem import OPERATIONS, KemDied, Restarting
from kembench_core.checking.public_parts import as_stretches, with_public_part
from kembench_core.vocabulary.results import Check
from kembench_m4.decoding import Branch, Instruction, instructions_of
from kembench_m4.following import Following, Site
from kembench_m4.image import Image
from kembench_m4.kem import FirmwareKem
from kembench_m4.kernels import FirmwareKernels
from kembench_m4.tracer import Trace
from kembench_worker.checks import leaks
from kembench_worker.checks.leaks import Course, Suspect, SuspectKind
from kembench_worker.checks.places import Locator
from kembench_worker.harness.kernel_harness import WORK_BYTES

_FEWEST_TRIALS, _MOST_TRIALS = 4, 32
_TRIALS_FOR_A_CIPHERTEXT = 2
_INSTRUCTION_BUDGET = 100_000_000
"""For an operation's further trials, while a place that a secret reaches has not yet differed."""
_LONGEST_RETRY, _SHORTEST_CALL = 8, 200_000
"""A forced call ends after this many times the usual instructions."""
_LEAKS: dict[str, SuspectKind] = {"branch": "branch", "index": "index", "division": "division"}


class FollowedKem(FirmwareKem):
    """A KEM whose every `make_call` is followed."""

    following = Following()
    """Its `secret` counts from the start of the secret key."""

    def make_call(
        self, operation: str, memory: bytes, offsets: Sequence[int], manner: Manner
    ) -> Reply:
        key = self.mailbox.operands + offsets[-1]
        secret = [(key + a, key + b) for a, b in self.following.secret if operation == "decaps"]
        assert self.mailbox.tracer
        self.mailbox.tracer.follow(self.following._replace(secret=secret))
        return super().make_call(operation, memory, offsets, manner)


def _own_sites(trace: Trace, image: Image) -> dict[tuple[int, str], Site]:
    """Give the sites in the code under test, by their address and kind."""
    end = image.exported["harness_code_end"]
    return {(site.address, site.kind): site for site in trace.sites if site.address < end}


def kernel_suspects(kernels: FirmwareKernels, name: str, inputs: Sequence[bytes]) -> list[Suspect]:
    """Follow the bytes in which a kernel's operands differ for these inputs."""
    mailbox, works, rows, found = kernels.mailbox, [], [], dict[tuple[int, str], Site]()
    assert mailbox.tracer
    for data in inputs:
        kernels.load(name, data)
        works.append(mailbox.core.read(kernels.work, WORK_BYTES))
    table = np.frombuffer(b"".join(works), np.uint8).reshape(len(works), -1)
    secret = as_stretches((kernels.work + np.flatnonzero((table != table[0]).any(axis=0))).tolist())
    for work in works:
        mailbox.core.write(kernels.work, work)
        mailbox.tracer.follow(Following(secret))
        found |= (sites := _own_sites(kernels.time(name).trace, mailbox.image))
        rows.append((None, {key: site.digest for key, site in sites.items()}))
    differing = {address for address, _ in leaks.varying(rows)}
    reached = (site for site in found.values() if site.kind in _LEAKS)
    return [Suspect(_LEAKS[s.kind], s.places, name, s.address in differing) for s in reached]


class KemTrials:
    def __init__(
        self, locator: Locator, image: Image, machines: Restarting[FollowedKem], seed: int
    ) -> None:
        self._locator, self._image, self._machines = locator, image, machines
        parameters = locator.spec.implementation.parameters
        self._caller = Caller(machines, parameters.sizes, seed=seed)
        self._exchange = cache(self._caller.exchange)
        self._public = parameters.public_in_secret_key
        known = {at for start, end in self._public for at in range(start, end)}
        self._secret = as_stretches(set(range(parameters.sizes.secret_key)) - known)
        self._reached: set[int] = set()
        self._instructions: dict[str, int] = {}

    def check(self) -> Check:
        suspects = [suspect for operation in OPERATIONS for suspect in self._suspects(operation)]
        if self._public and not suspects:
            suspects += self._unexplained_difference()
        for this in instructions_of(self._image):
            divides, at = this.is_division or this.mnemonic.startswith("vdiv"), this.address
            if divides and at not in self._reached and self._image.function_at(at)[:2] != "__":
                suspects.append(Suspect("unreached division", (at,), None, judged=False))
        method = (
            f"The emulator followed {leaks.secrets_of(self._locator.spec.implementation)} to every "
            "branch, address and division of all three calls."
        )
        return leaks.judge_leaks(suspects, self._locator, method)

    def _call(
        self, operation: str, number: int, inputs: Buffers, following: Following
    ) -> tuple[Reply, bytes, Trace]:
        """Give the reply, a value that tells how many random bytes it took, and the trace."""
        # The stack stays unpainted, since that takes more instructions than most calls.
        manner = self._caller.manner(operation, number, fill=0)
        with self._machines.running() as kem:
            kem.following = following
            reply, kem.following = self._caller.call(operation, inputs, manner), Following()
            drawn = kem.mailbox.core.read(self._image.exported["harness_pool_used"], 4)
        return reply, drawn, kem.mailbox.trace

    def _trial(self, operation: str, number: int) -> tuple[tuple[Hashable, int], Trace]:
        """Give what is public about a trial, with its code, and give its trace."""
        group = number - number % _TRIALS_FOR_A_CIPHERTEXT
        inputs = self._exchange({"keygen": number, "encaps": 0, "decaps": group}[operation])
        public = [inputs[PK]]
        if operation == "encaps":  # in decaps, a second encryption that equals it is a secret
            public.append(self._call(operation, number, inputs, Following())[0].buffers[CT])
        elif operation == "decaps":
            own = self._exchange(number)
            sk, is_altered = with_public_part(own[SK], inputs[SK], self._public), group % 4
            inputs = {SK: sk, CT: altered(inputs[CT], (8 * group,) if is_altered else ())}
            public.append(own[PK])  # a scheme may derive it from the secrets again
        reply, drawn, trace = self._call(operation, number, inputs, Following(self._secret, public))
        return (group if operation == "decaps" else drawn, reply.code), trace

    def _suspects(self, operation: str) -> Iterator[Suspect]:
        rows: list[tuple[tuple[Hashable, int], dict[tuple[int, str], int]]] = []
        firsts: dict[tuple[int, str], tuple[Site, int]] = {}  # with the trial that reached it
        for trial in range(_MOST_TRIALS):
            circumstances, trace = self._trial(operation, trial)
            sites = _own_sites(trace, self._image)
            self._reached |= {address for address, _ in sites}
            rows.append((circumstances, {key: site.digest for key, site in sites.items()}))
            for key in (key for key, site in sites.items() if site.kind in _LEAKS):
                firsts.setdefault(key, (sites[key], trial))
            differing = leaks.varying(rows)
            decided = differing | {(at, "branch") for at, kind in differing if kind == "condition"}
            cost = self._instructions.setdefault(operation, trace.instructions)
            affordable = _INSTRUCTION_BUDGET // cost
            if len(rows) >= max(_FEWEST_TRIALS, affordable if firsts.keys() - decided else 0):
                break
        has_codes = operation == "decaps" and len({code for (_, code), _ in rows}) > 1
        for key, (site, trial) in firsts.items():
            judged = key in differing
            if not judged and key in decided:
                branch = next(instructions_of(self._image, range(site.address, site.address + 4)))
                turns = len({digests.get(key) for _, digests in rows}) > 1
                if operation == "keygen":
                    judged = not self._may_retry(branch, trial)
                elif operation == "decaps":
                    judged = not (has_codes if turns else self._checks_the_key(branch))
                else:
                    judged = True
            yield Suspect(_LEAKS[site.kind], site.places, operation, judged)

    def _course(self, operation: str, trial: int, following: Following) -> Course:
        inputs = self._exchange(trial)
        try:
            reply, drawn, trace = self._call(operation, trial, inputs, following)
        except KemDied:
            return Course(None, b"", b"", 0)
        calls = sum(node.calls for node in trace.nodes)
        return Course(reply.code, drawn, reply.buffers.get(PK), calls)

    def _diverted(self, operation: str, this: Instruction, trial: int) -> list[Course]:
        """Send a branch each way once. One inside an IT block cannot be sent."""
        if this.branch != Branch.IMMEDIATE or this.mnemonic in ("b", "bl"):
            return []
        limit = _LONGEST_RETRY * max(self._instructions[operation], _SHORTEST_CALL)
        targets = (this.address + this.size, this.found.operands[-1].imm)
        ways = (Following(forced=(this.address, target, limit)) for target in targets)
        return [self._course(operation, trial, following) for following in ways]

    def _may_retry(self, branch: Instruction, trial: int) -> bool:
        """A branch that cannot be sent may."""
        usual = self._course("keygen", trial, Following())
        if forced := self._diverted("keygen", branch, trial):
            return any(leaks.is_retry(usual, one) for one in forced)
        return bool(branch.branch)

    def _checks_the_key(self, branch: Instruction) -> bool:
        """Say whether a branch that no good key takes refuses, and no ciphertext reaches it."""
        if not any(one.code for one in self._diverted("decaps", branch, 0)):
            return False
        own, conditions = self._exchange(0), set()
        for number in range(_FEWEST_TRIALS):
            ct = self._call("encaps", number, own, Following())[0].buffers[CT]
            trace = self._call("decaps", 0, {**own, CT: ct}, Following(self._secret, [own[PK]]))[2]
            if site := _own_sites(trace, self._image).get((branch.address, "condition")):
                conditions.add(site.digest)
        return len(conditions) == 1

    def _unexplained_difference(self) -> list[Suspect]:
        """Compare whole traces of two secret keys, in case the tracking has lost a secret."""
        (public, first), (other_public, other) = (self._trial("decaps", n) for n in (2, 3))
        starts = {name: address for address, name in self._image.functions}
        differing = (starts[node.chain[-1]] for node in first.nodes if node not in other.nodes)
        address = next(differing, None) if public == other_public else None
        return [Suspect("trace", (address,), None, judged=False)] if address else []
