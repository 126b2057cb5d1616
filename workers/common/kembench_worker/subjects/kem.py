"""A KEM: its three calls, and then the kernels that its manifest declares."""

from kembench_core.errors import KembenchError
from kembench_core.vocabulary.checks import skipped
from kembench_worker.build.spec import BuildError
from kembench_worker.subjects.device import Device
from kembench_worker.subjects.functions import check_outputs


def examine(device: Device) -> None:
    run, seed, budget = device.run, device.batch.seed, device.affordable_calls
    device.load(kernels=False)
    try:
        with device.running_kem() as kem:
            run.check_kem(kem, device.sources, seed, device.control, device.spare, budget)
    except KembenchError:
        if not (run.request.kernels and run.failure):
            raise
        # Kernels that were asked for need no sound KEM. Their figures get the mark of a failed run.
        run.request = run.request.model_copy(update={"measure_anyway": True, "checks": "standard"})
        _examine_kernels(device, anyway=False)
        return
    if not (run.request.quick or run.request.measure_anyway):
        device.check_coins()
    device.measure_kem()
    device.check_further()
    if run.request.kernels or (run.gets_all_checks and device.implementation.kernels):
        _examine_kernels(device, run.request.measure_anyway)


def _examine_kernels(device: Device, anyway: bool) -> None:
    """Check them, since they show faults that a KEM's outputs hide. Time them only on request."""
    run = device.run
    try:
        device.load(kernels=True)
    except BuildError as error:
        if run.request.kernels:
            raise
        run.accept([skipped("kernels", f"They do not build. {error}")], device.control)
        return
    run.accept([verdict := check_outputs(device, every=False)], device.control)
    if run.request.kernels and (anyway or not verdict.fails_the_run):
        device.measure_kernels({})
