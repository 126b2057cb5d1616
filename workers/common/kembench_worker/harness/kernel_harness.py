"""The host's end of harness/kernels.c."""

import struct
from enum import IntEnum

from kembench_core.bundled import bundled
from kembench_core.checking.kem import KemFault
from kembench_core.schemes.catalog import Implementation
from kembench_worker.harness.protocol import Conversation, Series, SeriesRequest

KERNEL_TABLE = "kembench_kernels"
DECRYPTOR = "kembench_decryption"
KERNEL_HEADER = "kembench_kernel.h"
OPERAND_BYTES = 8192
WORK_BYTES = 32768

_NAME_BYTES = 65


class _Command(IntEnum):
    DESCRIBE, RUN, TIME, TIME_SEEDED = range(4)


def kernel_header() -> dict[str, bytes]:
    """Give the header that declares the kernel table, by its file name."""
    return {KERNEL_HEADER: (bundled("impls") / "common" / KERNEL_HEADER).read_bytes()}


def operand_limit(implementation: Implementation) -> int:
    ring = implementation.parameters.ring
    return 3 * ring.poly_bytes if ring else OPERAND_BYTES


class KernelHarness:
    """A running harness. It is a `Kernels`, and it also measures."""

    def __init__(self, conversation: Conversation, limit: int = OPERAND_BYTES) -> None:
        self._limit = limit
        self._conversation = conversation
        self._known_sizes: dict[str, list[int]] = {}

    def input_bytes(self, name: str) -> int:
        return self._sizes(name)[0]

    def run(self, name: str, data: bytes) -> bytes:
        request, length = _named(name) + data, self._sizes(name)[1]
        return self._conversation.ask(f"The kernel {name}", _Command.RUN, request, length)

    def time(self, name: str, data: bytes, readings: int, repeats: int) -> list[int]:
        request, asked = _named(name) + data, SeriesRequest(readings, repeats)
        return self._conversation.time_series(
            f"The kernel {name}", _Command.TIME, request, asked
        ).readings

    def series(self, name: str, seed: int, asked: SeriesRequest) -> Series:
        """Time a kernel on an input that the harness makes, since a ring's can have megabytes."""
        self._sizes(name)
        request = _named(name) + struct.pack("<Q", seed)
        return self._conversation.time_series(
            f"The kernel {name}", _Command.TIME_SEEDED, request, asked
        )

    def _sizes(self, name: str) -> list[int]:
        if name not in self._known_sizes:
            sizes = self._conversation.ask_numbers(KERNEL_TABLE, _Command.DESCRIBE, _named(name), 2)
            check_sizes(name, sizes[0], sizes[1], self._limit)
            self._known_sizes[name] = sizes
        return self._known_sizes[name]


def check_sizes(name: str, input_bytes: int, output_bytes: int, limit: int = OPERAND_BYTES) -> None:
    if not output_bytes:
        raise KemFault(f"{KERNEL_TABLE} has no kernel {name} with an output.")
    if max(input_bytes, output_bytes) > limit:
        raise KemFault(f"The kernel {name} has an operand of over {limit} bytes.")


def _named(name: str) -> bytes:
    return name.encode().ljust(_NAME_BYTES, b"\0")
