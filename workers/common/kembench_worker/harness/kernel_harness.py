"""The host's end of harness/kernels.c."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from kembench_core.bundled import bundled
from kembench_core.checking.kem import KemDied, KemFault
from kembench_core.schemes.catalog import Implementation
from kembench_worker.harness.protocol import SERIES_BYTES, Conversation, Series, SeriesRequest

KERNEL_TABLE = "kembench_kernels"
DECRYPTOR = "kembench_decryption"
KERNEL_HEADER = "kembench_kernel.h"
OPERAND_BYTES = 8192
WORK_BYTES = 32768

_REQUEST = struct.Struct("<204sIQ")
_POOL_BYTES, _MOST_AT_ONCE = 1 << 18, 256
_DESCRIBE, _RUN, _LOAD, _STACK, _TIME, _TIME_SINGLY = range(6)


class Entry(NamedTuple):
    """What the table says about a kernel."""

    input_bytes: int
    output_bytes: int
    run: int
    """The address of the function that is timed, in the program's file."""
    load: int = 0
    store: int = 0
    """Those of the functions around it, where the host calls them itself."""


def kernel_header() -> dict[str, bytes]:
    """Give the header that declares the kernel table, by its file name."""
    return {KERNEL_HEADER: (bundled("impls") / "common" / KERNEL_HEADER).read_bytes()}


def operand_limit(implementation: Implementation) -> int:
    ring, is_kem = implementation.parameters.ring, implementation.kind == "kem"
    return 3 * ring.poly_bytes if ring else OPERAND_BYTES if is_kem else WORK_BYTES


class KernelTable(ABC):
    """A running program with the table of kembench_kernel.h. It is a `Kernels`."""

    def __init__(self, implementation: Implementation | None) -> None:
        """With no `implementation`, kernels have the usual sizes and the table's own names."""
        kernels = implementation.kernels if implementation else {}
        self._symbols = {name: kernel.symbol for name, kernel in kernels.items() if kernel.symbol}
        self._limit = operand_limit(implementation) if implementation else OPERAND_BYTES
        self._entries: dict[str, Entry] = {}

    @abstractmethod
    def _describe(self, name: str) -> Entry: ...

    @abstractmethod
    def run_each(self, name: str, inputs: Sequence[bytes]) -> list[bytes]: ...

    def symbol(self, name: str) -> str:
        return self._symbols.get(name, name)

    def entry(self, name: str) -> Entry:
        if name not in self._entries:
            if not (entry := self._describe(name)).output_bytes:
                raise KemFault(f"{KERNEL_TABLE} has no kernel {self.symbol(name)} with an output.")
            if max(entry.input_bytes, entry.output_bytes) > self._limit:
                raise KemFault(f"The kernel {name} has an operand of over {self._limit} bytes.")
            self._entries[name] = entry
        return self._entries[name]

    def input_bytes(self, name: str) -> int:
        return self.entry(name).input_bytes

    def run(self, name: str, data: bytes) -> bytes:
        return self.run_each(name, [data])[0]


class KernelHarness(KernelTable):
    def __init__(
        self, conversation: Conversation, implementation: Implementation | None = None
    ) -> None:
        super().__init__(implementation)
        self._conversation = conversation

    def run_each(self, name: str, inputs: Sequence[bytes]) -> list[bytes]:
        length, outputs = self.entry(name).output_bytes, list[bytes]()
        step = max(1, min(_MOST_AT_ONCE, _POOL_BYTES // max(self.input_bytes(name), length)))
        for part in (inputs[at : at + step] for at in range(0, len(inputs), step)):
            reply = self._ask(_RUN, name, part, len(part) * length)
            for activity, lost in self._conversation.lost_registers.items():
                raise KemDied(f"{activity} did not restore {lost}.")
            outputs += (reply[at : at + length] for at in range(0, len(reply), length))
        return outputs

    def loaded(self, name: str, data: bytes) -> bytes:
        """Give the memory that the kernel works in, as it is before the timed function."""
        return self._ask(_LOAD, name, [data], WORK_BYTES)

    def stack(self, name: str, inputs: Sequence[bytes]) -> int:
        return int.from_bytes(self._ask(_STACK, name, inputs[:8], 8), "little")

    def series(
        self,
        name: str,
        seed: int,
        asked: SeriesRequest,
        inputs: Sequence[bytes] = (),
        singly: bool = False,
    ) -> Series:
        """Time a kernel in a loop on one of the inputs, or `singly` on one after the other.

        With no inputs the harness makes one, since a ring's can have megabytes.
        """
        most = _POOL_BYTES // max(self.input_bytes(name), 1) if singly else 1
        chosen = Random(seed).sample(inputs, min(len(inputs), most))
        command = _TIME_SINGLY if singly else _TIME
        return asked.unpack(self._ask(command, name, chosen, SERIES_BYTES, seed, asked.pack()))

    def _describe(self, name: str) -> Entry:
        return Entry(*struct.unpack("<3Q", self._ask(_DESCRIBE, name, (), 24)))

    def _ask(
        self,
        command: int,
        name: str,
        inputs: Sequence[bytes],
        length: int,
        seed: int = 0,
        tail: bytes = b"",
    ) -> bytes:
        symbol = self.symbol(name)
        request = b"".join([_REQUEST.pack(symbol.encode(), len(inputs), seed), *inputs, tail])
        return self._conversation.ask(f"The kernel {symbol}", command, request, length)
