"""A program's functions and their instructions."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

from iced_x86 import Decoder, Instruction

from kembench_worker.build.elf import ObjectFile


class Functions:
    """The symbols among a program's instructions."""

    def __init__(self, program: Path) -> None:
        file = ObjectFile(program)
        section = next(s for s in file.sections if s.name == ".text")
        self.text = range(section["sh_addr"], section["sh_addr"] + section["sh_size"])
        found = [s for s in file.symbols if s.name and s["st_value"] in self.text]
        self._code, self.file_offset = section.data(), section["sh_offset"] - self.text.start
        stubs = (s for s in file.sections if s.name.startswith(".plt"))
        self.imports = [s["sh_addr"] + at for s in stubs for at in range(0, s["sh_size"], 8)]
        """Where calls of other libraries' functions lead."""
        self._tables = {s["st_value"] for s in found if s["st_info"]["type"] == "STT_OBJECT"}
        self._addresses: dict[str, list[int]] = defaultdict(list)
        self._names: dict[int, list[str]] = defaultdict(list)
        for address, _, name in sorted(
            (s["st_value"], (s["st_size"], s["st_info"]["bind"] != "STB_LOCAL"), s.name)
            for s in found
        ):
            self._addresses[name].append(address)
            self._names[address].append(name)
        self.starts = list(self._names)

    def instructions(self, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Instruction]]:
        """Decode what follows each wanted symbol. Constants that have no type are decoded too."""
        for start, end in pairwise([*self.starts, self.text.stop]):
            name = next(filter(is_wanted, reversed(self._names[start])), None)
            if name and start not in self._tables:
                code = self._code[start - self.text.start : end - self.text.start]
                yield from ((name, one) for one in Decoder(64, code, ip=start))

    def address_of(self, name: str) -> int:
        return self._addresses[name][-1]

    def start_of(self, address: int) -> int:
        return self.starts[bisect(self.starts, address) - 1]

    def same_place(self, address: int, other: "Functions") -> int:
        """Find an instruction in another program, or give 0. Both end with the code under test."""
        start = self.start_of(address)
        for name in reversed(self._names[start]):
            from_the_end = self._addresses[name][::-1].index(start)
            for found in other._addresses[name][::-1][from_the_end:]:
                return found + address - start
        return 0
