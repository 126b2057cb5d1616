"""The table of kembench_kernel.h, called through the mailbox."""

import struct
from collections.abc import Sequence
from itertools import count

from kembench_core.schemes.catalog import Implementation
from kembench_m4.mailbox import Mailbox, Reading
from kembench_worker.harness.kernel_harness import (
    KERNEL_TABLE,
    WORK_BYTES,
    Entry,
    KernelTable,
    operand_limit,
)

_WORK_ALIGNMENT = 64
_ROW = struct.Struct("<6I")


def kernel_operand_bytes(implementation: Implementation) -> int:
    return operand_limit(implementation) + _WORK_ALIGNMENT + WORK_BYTES


class FirmwareKernels(KernelTable):
    def __init__(self, mailbox: Mailbox, implementation: Implementation | None = None) -> None:
        super().__init__(implementation)
        self.mailbox = mailbox
        self.work = (mailbox.operands + self._limit + _WORK_ALIGNMENT - 1) & -_WORK_ALIGNMENT

    def run_each(self, name: str, inputs: Sequence[bytes]) -> list[bytes]:
        entry, operands, outputs = self.entry(name), self.mailbox.operands, []
        for data in inputs:
            self.load(name, data)
            self._call(name, entry.run, self.work)
            blank = bytes([data[0] ^ 0xA5 if data else 0]) * entry.output_bytes
            self._call(name, entry.store, operands, self.work, data=blank)
            outputs.append(self.mailbox.core.read(operands, entry.output_bytes))
        return outputs

    def load(self, name: str, data: bytes) -> None:
        self._call(name, self.entry(name).load, self.work, self.mailbox.operands, data=data)

    def time(self, name: str, paint: int = 0) -> Reading:
        """Run the kernel on what was loaded."""
        return self.mailbox.timed(self._call(name, self.entry(name).run, self.work, paint=paint))

    def _call(self, name: str, at: int, *words: int, data: bytes = b"", paint: int = 0) -> Reading:
        return self.mailbox.call(f"The kernel {self.symbol(name)}", at, words, data, paint=paint)

    def _describe(self, name: str) -> Entry:
        image, wanted = self.mailbox.image, self.symbol(name).encode() + b"\0"
        for address in count(image.exported[KERNEL_TABLE], _ROW.size):
            row = image.read(address, _ROW.size).ljust(_ROW.size, b"\0")
            label, input_bytes, output_bytes, load, run, store = _ROW.unpack(row)
            if not label or image.read(label, len(wanted)) == wanted:
                break
        return Entry(input_bytes, output_bytes if label else 0, run, load, store)
