"""Single functions: kernels with no KEM around them, which are held against a reference."""

import numpy as np

from kembench_core.checking.functions import Operands, Trial, Values, make_inputs
from kembench_core.checking.kem import KemFault
from kembench_core.checking.kernels import check_kernels
from kembench_core.errors import Unsupported
from kembench_core.vocabulary.checks import skipped
from kembench_core.vocabulary.results import Check
from kembench_core.vocabulary.signatures import Argument, Signature
from kembench_worker.checks.leaks import CONSTANT_TIME, judge_leaks
from kembench_worker.harness.kernel_harness import KernelTable
from kembench_worker.subjects.device import Device

_VALUES = 1 << 18
"""About how many integers a function's random inputs have together."""
_FEWEST_CALLS = 8
_REPEATED, _TRACED = 4, 24
_REMEDY = "If an argument is public, say so with --public."


def examine(device: Device) -> None:
    run = device.run
    device.load(kernels=True)
    run.accept([check_outputs(device, every=True)], device.control)
    run.accept([_constant_time(device)], device.control)
    timed = {
        name: one.operands.encode([x[-_sweep(device, one.signature) :] for x in one.inputs], 0)
        for name, one in run.trials.items()
    }
    # Both sides of a ratio are timed in the same way.
    trials = [*run.trials.values(), *(run.baseline.trials.values() if run.baseline else ())]
    public = (a for one in trials for a in one.signature.inputs if a.public)
    device.measure_kernels(timed, varies=any(one.leaks for one in trials) or any(public))


def _operands(device: Device, table: KernelTable, name: str) -> Operands:
    """A kernel with no prototype takes any bytes, and gives bytes."""
    kernel, entry = device.implementation.kernels[name], table.entry(name)
    given = Argument(name="input", type="uint8_t", role="input", length=max(entry.input_bytes, 1))
    made = Argument(name="output", type="uint8_t", role="result", length=entry.output_bytes)
    signature = kernel.signature or Signature(arguments=(given, made))
    return Operands(signature, entry.input_bytes, fenced=bool(kernel.file))


def _sweep(device: Device, signature: Signature) -> int:
    return max(min(device.most_kernel_calls, _VALUES // signature.inputs[0].count), _FEWEST_CALLS)


def _reference(device: Device, name: str) -> Trial | None:
    """It is another kernel of this run, or else the baseline's of the same name."""
    run, computes = device.run, device.implementation.kernels[name].computes
    if computes and computes != name:
        return run.trials[computes]
    found = run.baseline.trials.get(name) if run.baseline else None
    if computes and not found:
        raise Unsupported("The reference has not passed, so there is nothing to hold it against.")
    return found


def _try(device: Device, table: KernelTable, name: str) -> Trial:
    """Run a kernel on all inputs, and raise `KemFault` unless it gives the reference's outputs."""
    operands, reference = _operands(device, table, name), _reference(device, name)
    signature, symbol = operands.signature, table.symbol(name)

    def outputs(inputs: Values, noise: int) -> Values:
        given = operands.encode(inputs, noise)
        return operands.decode(symbol, given, table.run_each(name, given))

    inputs = make_inputs(signature, _sweep(device, signature), device.batch.seed)
    if reference:  # a function that does not work in place has further inputs of its own
        rows, taken = len(reference.inputs[0]), reference.inputs[: len(inputs)]
        lengths = [[one.count for one in s.outputs] for s in (signature, reference.signature)]
        if lengths[0] != lengths[1] or taken[0].shape[1] != inputs[0].shape[1]:
            raise KemFault(f"{symbol} has operands of other lengths than its reference.")
        inputs = taken + [np.resize(own, (rows, own.shape[1])) for own in inputs[len(taken) :]]
    trial = Trial(operands, inputs, outputs(inputs, noise=bool(reference)))
    if reference and (fault := trial.mismatch(reference.outputs)):
        raise KemFault(f"{symbol} differs from its reference: {fault}")
    if not reference and (fault := trial.mismatch(outputs([x[:_REPEATED] for x in inputs], 1))):
        raise KemFault(f"{symbol} depends on more than its inputs: {fault}")
    return trial


def check_outputs(device: Device, *, every: bool) -> Check:
    """Hold kernels against their recorded answers, and alternatives against one another.

    Unless it is to try `every` one, it leaves those alone whose recorded answers have decided.
    """
    implementation, trials = device.implementation, device.run.trials
    kernels, digests = implementation.kernels, implementation.kernel_digests
    known = {n: k for n, k in kernels.items() if (k.computes or n) in digests}
    tried = sorted(
        kernels.keys() - (() if every else known), key=lambda n: (bool(kernels[n].computes), n)
    )
    sentences = []
    with device.running_kernels() as table:
        if known:
            verdict = check_kernels(table, implementation.model_copy(update={"kernels": known}))
            if verdict.status == "failed":
                return verdict
            sentences.append(verdict.detail)
        try:
            for name in tried:
                trials[name] = _try(device, table, name)
                how = "agrees with its reference" if _reference(device, name) else "has run"
                count = len(trials[name].inputs[0])
                sentences.append(f"{table.symbol(name)} {how} on {count:,} inputs.")
        except KemFault as fault:
            trials.clear()
            return Check(name="kernels", status="failed", detail=str(fault))
    for name in (name for name in tried if kernels[name].file):
        device.run.learnt["output_ranges"] = trials[name].reached
    models = {kernel.computes for kernel in kernels.values()}
    is_open = not every and any(not kernels[n].computes and n not in models for n in tried)
    return Check(name="kernels", status="passed", detail=" ".join(sentences), partial=is_open)


def _constant_time(device: Device) -> Check:
    """A leak fails a function only if its reference has none, since plain code often has."""
    trials, suspects = device.run.trials, []
    half = _TRACED // (6 if device.run.request.quick else 2)
    rows = [*range(half), *range(-min(half, _FEWEST_CALLS), 0)]  # extreme ones, and random ones
    try:
        for name, trial in trials.items():
            pairs = zip(trial.signature.inputs, trial.inputs, strict=True)
            secrets = [values[[-1] * len(rows) if one.public else rows] for one, values in pairs]
            suspects += device.suspects(name, trial.operands.encode(secrets, 0))
    except Unsupported as reason:
        for trial in trials.values():
            trial.leaks = True
        return skipped(CONSTANT_TIME, str(reason))
    method = f"Calls with {len(rows)} values of each secret argument were traced."
    verdict = judge_leaks(suspects, device.locator, method, remedy=_REMEDY)
    for name in {one.operation for one in suspects if one.judged and one.operation}:
        trials[name].leaks = verdict.status == "failed"
    references = [_reference(device, name) for name, trial in trials.items() if trial.leaks]
    verdict.advisory = bool(references) and all(not one or one.leaks for one in references)
    return verdict
