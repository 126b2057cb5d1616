"""What is done with each kind of code. A subject says what to check, and a device how to run it."""

from abc import abstractmethod
from collections.abc import Callable

from kembench_core.jobs.plan import BatchRequest
from kembench_core.vocabulary.subjects import Kind
from kembench_worker.batch import BatchRunner, R
from kembench_worker.control import Control
from kembench_worker.subjects import functions, kem, ring
from kembench_worker.subjects.device import Device

_WORK: dict[Kind, Callable[[Device], None]] = {
    "kem": kem.examine,
    "ring": ring.examine,
    "function": functions.examine,
}


class DeviceRunner(BatchRunner[R]):
    """A runner that leaves each run to its subject."""

    @abstractmethod
    def device(self, run: R, request: BatchRequest, control: Control) -> Device:
        """Give the device for a run. Its `session` must be closed afterwards."""

    def examine(self, run: R, request: BatchRequest, control: Control) -> None:
        device = self.device(run, request, control)
        with device.session:
            _WORK[run.request.implementation.kind](device)
