"""The check `constant-time` on x86: traces of the timed program, and Valgrind where it can run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from iced_x86 import CpuidFeature, EncodingKind, Instruction

from kembench_core.vocabulary.results import Check
from kembench_worker.checks.leaks import Suspect, SuspectKind, judge_leaks, secrets_of
from kembench_worker.harness.kernel_harness import KernelHarness
from kembench_x86.build import Build
from kembench_x86.memcheck import Tracking, track_secrets
from kembench_x86.sites import Functions
from kembench_x86.tracing.comparing import Comparison
from kembench_x86.tracing.tracer import MOST_EVENTS, Call, tracing
from kembench_x86.tracing.translation import CannotTrace
from kembench_x86.tracing.trials import Trials, kem_trials

_MOST_DIVERTED = 64
_KINDS: dict[str, SuspectKind] = {
    **{"branch": "branch", "condition": "branch", "index": "index"},
    **{"mask": "mask", "blend": "mask", "division": "division"},
}
_BEYOND_VALGRIND = {CpuidFeature.ADX, CpuidFeature.GFNI, CpuidFeature.SHA, CpuidFeature.VAES}


def _excused(comparison: Comparison, trials: Trials, tracked: Sequence[Suspect]) -> set[int]:
    """Give the branches that may only show a retry, decide the code, or refuse a malformed key."""
    found, deciding = comparison.differences, set[int]()
    branches = {one.address for one in found if _KINDS[one.kind] == "branch"}
    own = (one for one in tracked if one.operation == trials.operation)
    branches |= {one.addresses[0] for one in own if one.kind == "branch"}
    if trials.may_retry:
        return set(filter(comparison.is_retry, sorted(branches)[:_MOST_DIVERTED]))
    if len({trace.code for trace in comparison.traces}) > 1:
        # A branch that never turns decides no code, whatever its condition does.
        conditions = {d.address for d in found if d.kind == "condition" and not d.with_the_code}
        deciding = branches - {at for at in conditions if comparison.always_goes_alike(at)}
    # No good key takes a check of the key, it refuses, and no ciphertext reaches it.
    rest = sorted(branches - deciding)[:_MOST_DIVERTED] if trials.same_key else []
    refusing = {at for at in rest if comparison.always_goes_alike(at) and comparison.refuses(at)}
    return deciding | (refusing and refusing - comparison.changed_by(trials.same_key))


def _is_beyond_valgrind(this: Instruction) -> bool:
    """Valgrind hides these instructions from `cpuid`."""
    return this.encoding == EncodingKind.EVEX or bool(_BEYOND_VALGRIND & {*this.cpuid_features()})


def check_constant_time(build: Build, seed: int) -> Check:
    functions, obstacle, is_cut_short = Functions(build.harness), None, False
    tracking, suspects = track_secrets(build, functions, seed), []
    excused, executed = defaultdict[str | None, set[int]](set), dict[int, Instruction]()
    with tracing(build) as tracer:
        try:
            for trials in kem_trials(tracer.conversation, build, seed):
                comparison, operation = Comparison(tracer, trials.calls), trials.operation
                is_cut_short |= comparison.traces[0].is_cut_short
                excused[operation] |= _excused(comparison, trials, tracking.suspects)
                for one, is_sure in comparison.leaks(trials.public_variation):
                    if _KINDS[one.kind] == "branch" and one.address in excused[operation]:
                        # It still leaks if two calls part there, and return the same code.
                        parts = one.kind == "branch" and not one.with_the_code
                        is_sure &= parts and not trials.may_retry
                    suspects.append(Suspect(_KINDS[one.kind], (one.place,), operation, is_sure))
            for this in chain.from_iterable(tracer.translator.blocks.values()):
                if (address := this.ip - tracer.program_start) in functions.text:
                    executed[address] = this
        except CannotTrace as reason:
            obstacle = str(reason)

    ran = set(map(functions.start_of, executed))
    for suspect in tracking.suspects:
        address = suspect.addresses[0]
        if obstacle or functions.start_of(address) in ran:  # not of another back end
            is_excused = suspect.kind == "branch" and address in excused[suspect.operation]
            suspects.append(replace(suspect, judged=not is_excused))
    for address in sorted(tracking.divisions - tracking.reached - executed.keys()):
        suspects.append(Suspect("unreached division", (address,), None, judged=False))

    locator = build.locator
    untracked = {functions.start_of(at) for at in executed if _is_beyond_valgrind(executed[at])}
    untracked |= ran & tracking.functions - tracking.reached
    calls = "three calls" + ", and its optional ones," * bool(build.optional_operations)
    traced = f"were traced with other values of {secrets_of(build.spec.implementation)}"
    method = [obstacle or f"The timed program's {calls} {traced}."]
    if is_cut_short:
        method.append(f"Of a long call, only the first {MOST_EVENTS:,} events were compared.")
    method.append(_what_valgrind_did(tracking, sorted(set(map(locator.symbol_at, untracked)))))
    is_partial = bool(obstacle or (is_cut_short and (tracking.obstacle or untracked)))
    return judge_leaks(suspects, locator, " ".join(method), partial=is_partial)


def _what_valgrind_did(tracking: Tracking, untracked: list[str]) -> str:
    if tracking.obstacle:
        return f"Valgrind, which follows them bit by bit, {tracking.obstacle}."
    names = ", ".join(untracked[:3]) + f" and {len(untracked) - 3} more" * (len(untracked) > 3)
    return f"Valgrind followed them bit by bit{f', but did not run {names}' * bool(names)}."


def kernel_suspects(build: Build, name: str, inputs: Sequence[bytes]) -> list[Suspect]:
    """Trace a kernel's timed function on each of the inputs."""
    with tracing(build) as tracer:
        kernels = KernelHarness(tracer.conversation, build.spec.implementation)
        address = kernels.entry(name).run
        calls = [Call(name, (kernels.loaded(name, one),), address=address) for one in inputs]
        leaks = list(Comparison(tracer, calls).leaks())
    return [Suspect(_KINDS[one.kind], (one.place,), name, is_sure) for one, is_sure in leaks]
