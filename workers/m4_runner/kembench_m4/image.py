"""A linked firmware: its bytes, its symbols, and the memory that it runs in."""

import json
from bisect import bisect_right
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from elftools.elf.sections import Symbol

from kembench_worker.build.elf import read_symbols

FLASH = range(0x0800_0000, 0x0800_0000 + 2048 * 1024)
RAM = range(0x2000_0000, 0x2000_0000 + 640 * 1024)
"""The emulator's, which are a NUCLEO-L4R5ZI's. A firmware may be linked for the start of each."""


class Memory(NamedTuple):
    """What a firmware is linked for, in bytes."""

    ram: int
    flash: int


STM32F407 = Memory(112 * 1024, 1024 * 1024)
"""Its first bank of SRAM, since the others time differently."""
STM32L4R5ZI = Memory(len(RAM), len(FLASH))


class Image:
    def __init__(self, folder: Path) -> None:
        self.elf, self.binary = folder / "firmware.elf", folder / "firmware.bin"
        self.folder, self.kem_object = folder, folder / "kem.o"
        """The code that the entry points reach, with the library functions that it calls."""

    @cached_property
    def flash(self) -> bytes:
        return self.binary.read_bytes()

    @cached_property
    def symbols(self) -> list[Symbol]:
        return read_symbols(self.elf)

    @cached_property
    def exported(self) -> dict[str, int]:
        """The global symbols. A function's address has the Thumb bit set."""
        exported = (s for s in self.symbols if s["st_info"]["bind"] == "STB_GLOBAL")
        return {symbol.name: symbol["st_value"] for symbol in exported}

    @cached_property
    def pool(self) -> range:
        """The firmware's random bytes."""
        pool = next(symbol for symbol in self.symbols if symbol.name == "harness_pool")
        return range(pool["st_value"], pool["st_value"] + pool["st_size"])

    @property
    def static_data(self) -> range:
        """That of the code under test."""
        return range(self.exported["harness_data_start"], self.exported["harness_code_data_end"])

    @cached_property
    def functions(self) -> list[tuple[int, str]]:
        """Each function's first address and its name, in order."""
        untyped = set(json.loads((self.folder / "survey.json").read_bytes())["functions"])
        found = (s for s in self.symbols if s["st_info"]["type"] == "STT_FUNC" or s.name in untyped)
        # Of several names for one address, the last in this order stays: the plainest.
        ranked = sorted(found, key=lambda s: (not s.name.startswith("_"), s.name))
        starts = {symbol["st_value"] & ~1: symbol.name for symbol in ranked}
        return sorted({FLASH.start: "the vector table", **starts}.items())

    @cached_property
    def code_ranges(self) -> list[range]:
        """Find where instructions lie between the constants, by the assembler's mapping symbols."""
        marks = sorted(
            (symbol["st_value"], symbol.name.startswith("$t"))
            for symbol in self.symbols
            if symbol.name.startswith("$") and symbol["st_value"] in FLASH
        )
        marks.append((FLASH.start + len(self.flash), False))
        return [range(start, end) for (start, is_code), (end, _) in pairwise(marks) if is_code]

    def function_index(self, address: int) -> int:
        return bisect_right(self.functions, address, key=lambda function: function[0]) - 1

    def function_at(self, address: int) -> str:
        """Name it, or give nothing if no code lies there."""
        is_code = any(address & ~1 in code for code in self.code_ranges)
        return self.functions[self.function_index(address)][1] if is_code else ""

    def read(self, address: int, length: int) -> bytes:
        start = address - FLASH.start
        return self.flash[start : start + length] if address in FLASH else b""
