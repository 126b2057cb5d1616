"""The check `constant-time` on x86: traces of the timed program, and Valgrind where it can run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from iced_x86 import CpuidFeature, EncodingKind

from kembench_core.errors import Unsupported
from kembench_core.vocabulary.results import Check
from kembench_core.vocabulary.subjects import single_call
from kembench_worker.build.spec import BuildSpec
from kembench_worker.checks.leaks import Suspect, SuspectKind, judge_leaks, secrets_of
from kembench_worker.checks.places import Locator
from kembench_worker.harness.kernel_harness import KernelHarness
from kembench_x86.build import Build, build_harness
from kembench_x86.memcheck import Tracking, track_secrets
from kembench_x86.sites import Functions
from kembench_x86.tracing.comparing import Comparison
from kembench_x86.tracing.tracer import MOST_EVENTS, Call, Tracer, tracing
from kembench_x86.tracing.translation import CannotTrace
from kembench_x86.tracing.trials import Trials, kem_trials

_MOST_DIVERTED = 64
_KINDS: dict[str, SuspectKind] = {
    **{"branch": "branch", "condition": "branch", "index": "index"},
    **{"mask": "mask", "blend": "mask", "division": "division"},
}
_BEYOND_VALGRIND = {CpuidFeature.ADX, CpuidFeature.GFNI, CpuidFeature.SHA, CpuidFeature.VAES}


@dataclass
class _Traces:
    """What the traces show, and what they say about the places that Valgrind reports."""

    functions: Functions
    suspects: list[Suspect] = field(default_factory=list)
    excused: set[tuple[str | None, int]] = field(default_factory=set)
    """The branches of an operation that may only show a retry, or decide its code."""
    executed: set[int] = field(default_factory=set)
    beyond_valgrind: set[int] = field(default_factory=set)
    """The functions that executed an instruction which Valgrind hides from `cpuid`."""
    is_cut_short: bool = False

    def add(self, tracer: Tracer, trials: Trials, tracked: Sequence[Suspect]) -> None:
        operation, may_retry = trials.operation, single_call(trials.operation) == "keygen"
        comparison = Comparison(tracer).run(trials.calls)
        self.is_cut_short |= comparison.traces[0].is_cut_short
        branches = {one.address for one in comparison.differences if _KINDS[one.kind] == "branch"}
        branches |= {
            s.addresses[0] for s in tracked if (s.kind, s.operation) == ("branch", operation)
        }
        if may_retry:
            excused = set(filter(comparison.is_retry, sorted(branches)[:_MOST_DIVERTED]))
        else:
            excused = _deciding_the_code(comparison, branches)
            excused |= _checking_the_key(comparison, branches - excused, trials.same_key)
        self.excused |= {(operation, address) for address in excused}
        for one, is_sure in comparison.leaks(trials.public_variation):
            kind = _KINDS[one.kind]
            parts_for_no_code = not may_retry and one.kind == "branch" and not one.with_the_code
            if kind == "branch" and (operation, one.address) in self.excused:
                is_sure &= parts_for_no_code
            self.suspects.append(Suspect(kind, (one.place,), operation, is_sure))

    def judged(self, suspect: Suspect) -> Suspect:
        is_excused = (suspect.operation, suspect.addresses[0]) in self.excused
        return (
            replace(suspect, judged=False) if is_excused and suspect.kind == "branch" else suspect
        )

    def note_what_ran(self, tracer: Tracer) -> None:
        for this in chain.from_iterable(tracer.translator.blocks.values()):
            if (address := this.ip - tracer.program_start) in self.functions.text:
                self.executed.add(address)
                if this.encoding == EncodingKind.EVEX or _BEYOND_VALGRIND & {
                    *this.cpuid_features()
                }:
                    self.beyond_valgrind.add(self.functions.start_of(address))


def _deciding_the_code(comparison: Comparison, branches: set[int]) -> set[int]:
    """A branch that never turns decides no code, whatever its condition does."""
    if len({trace.code for trace in comparison.traces}) == 1:
        return set()
    differences = comparison.differences
    conditions = {d.address for d in differences if d.kind == "condition" and not d.with_the_code}
    return branches - {at for at in conditions if comparison.always_goes_alike(at)}


def _checking_the_key(
    comparison: Comparison, branches: set[int], same_key: Sequence[Call] | None
) -> set[int]:
    """Give the branches that no good key takes, that refuse, and that no ciphertext reaches."""
    if same_key is None:
        return set()
    first = sorted(branches)[:_MOST_DIVERTED]
    refusing = {at for at in first if comparison.always_goes_alike(at) and comparison.refuses(at)}
    return refusing and refusing - comparison.changed_by(same_key)


def check_constant_time(spec: BuildSpec, build: Build, seed: int) -> Check:
    """The `build` has the harness that is timed."""
    functions, obstacle = Functions(build.harness), None
    tracking, traces = track_secrets(spec, build, functions, seed), _Traces(functions)
    with tracing(spec, build) as tracer:
        try:
            for trials in kem_trials(tracer.conversation, spec, seed, build.optional_operations):
                traces.add(tracer, trials, tracking.suspects)
            traces.note_what_ran(tracer)
        except CannotTrace as reason:
            obstacle = f"The timed program could not be traced, because {reason}."

    ran = {functions.start_of(address) for address in traces.executed}
    suspects = traces.suspects + [
        traces.judged(one)
        for one in tracking.suspects
        if obstacle or functions.start_of(one.addresses[0]) in ran  # not of another back end
    ]
    for address in sorted(tracking.divisions - tracking.reached - traces.executed):
        suspects.append(Suspect("unreached division", (address,), None, judged=False))

    locator = Locator(spec, build.harness, lambda: build_harness(spec.with_lines()).harness)
    untracked = (ran & tracking.functions - tracking.reached) | traces.beyond_valgrind
    secrets = secrets_of(spec.implementation)
    calls = "three calls" + ", and its optional ones," * bool(build.optional_operations)
    method = [
        obstacle or f"The timed program's {calls} were traced with other values of {secrets}."
    ]
    if traces.is_cut_short:
        method.append(f"Of a long call, only the first {MOST_EVENTS:,} events were compared.")
    method.append(_what_valgrind_did(tracking, sorted(set(map(locator.symbol_at, untracked)))))
    is_partial = bool(obstacle or (traces.is_cut_short and (tracking.obstacle or untracked)))
    return judge_leaks(suspects, locator, " ".join(method), partial=is_partial)


def _what_valgrind_did(tracking: Tracking, untracked: list[str]) -> str:
    if tracking.obstacle:
        return f"Valgrind, which follows them bit by bit, {tracking.obstacle}."
    names = ", ".join(untracked[:3]) + f" and {len(untracked) - 3} more" * (len(untracked) > 3)
    return f"Valgrind followed them bit by bit{f', but did not run {names}' * bool(names)}."


def kernel_suspects(
    spec: BuildSpec, build: Build, name: str, inputs: Sequence[bytes]
) -> list[Suspect]:
    """Trace a kernel's timed function on each of the inputs."""
    with tracing(spec, build) as tracer:
        kernels = KernelHarness(tracer.conversation, spec.implementation)
        address = kernels.entry(name).run
        calls = [Call(name, (kernels.loaded(name, one),), address=address) for one in inputs]
        try:
            leaks = list(Comparison(tracer).run(calls).leaks())
        except CannotTrace as reason:
            raise Unsupported(f"It could not be traced, because {reason}.") from None
    return [Suspect(_KINDS[one.kind], (one.place,), name, is_sure) for one, is_sure in leaks]
