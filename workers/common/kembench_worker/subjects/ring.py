"""A ring: kernels that a model of its arithmetic judges."""

from kembench_core.checking.ring_checks import check_ring
from kembench_worker.subjects.device import Device


def examine(device: Device) -> None:
    device.load(kernels=True)
    with device.running_kernels() as kernels:
        verdicts = check_ring(kernels, device.implementation, device.batch.seed)
    device.run.accept(verdicts, device.control)
    device.measure_kernels({})
