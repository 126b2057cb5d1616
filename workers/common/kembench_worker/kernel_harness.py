"""The host's end of harness/kernels.c."""

from enum import IntEnum

from kembench_core.kem import KemFault
from kembench_worker.protocol import Conversation

KERNEL_TABLE = "kembench_kernels"
KERNEL_HEADER = "kembench_kernel.h"

_NAME_BYTES = 65
_OPERAND_BYTES = 8192


class _Command(IntEnum):
    DESCRIBE, RUN, TIME = range(3)


class KernelHarness:
    """A running harness. It is a `Kernels`, and it also measures."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._known_sizes: dict[str, list[int]] = {}

    def input_bytes(self, name: str) -> int:
        return self._sizes(name)[0]

    def run(self, name: str, data: bytes) -> bytes:
        request, length = _named(name) + data, self._sizes(name)[1]
        return self._conversation.ask(f"The kernel {name}", _Command.RUN, request, length)

    def time(self, name: str, data: bytes, readings: int, repeats: int) -> list[int]:
        return self._conversation.time_repeatedly(
            f"The kernel {name}", _Command.TIME, _named(name) + data, readings, repeats
        )

    def _sizes(self, name: str) -> list[int]:
        if name not in self._known_sizes:
            sizes = self._conversation.ask_numbers(KERNEL_TABLE, _Command.DESCRIBE, _named(name), 2)
            if not sizes[1]:
                raise KemFault(f"{KERNEL_TABLE} has no kernel {name} with an output.")
            if max(sizes) > _OPERAND_BYTES:
                raise KemFault(f"The kernel {name} has an operand of over {_OPERAND_BYTES} bytes.")
            self._known_sizes[name] = sizes
        return self._known_sizes[name]


def _named(name: str) -> bytes:
    return name.encode().ljust(_NAME_BYTES, b"\0")
