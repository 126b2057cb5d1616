"""A program's functions, and the instructions at which drivers/secrets.c sets breakpoints."""

import re
import struct
from bisect import bisect
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from kembench_core.checking.public_parts import Stretches
from kembench_worker.build.objects import symbol_sizes
from kembench_x86.driving import PROGRAM, Driver

Kind = Literal["call", "division", "float division"]

_FUNCTION = re.compile(r"[0-9a-f]+ <(.+)>:")
_INSTRUCTION = re.compile(r" *([0-9a-f]+):\t([0-9a-f ]+)\t(.*)")
_KINDS: dict[Kind, re.Pattern[str]] = {
    "call": re.compile(r"callq? +[0-9a-f]+ <[^+>]+>"),  # constants among the code match no symbol
    "division": re.compile(r"i?div[bwlq]? "),
    "float division": re.compile(r"v?div[sp][sd] "),
}


@dataclass(frozen=True)
class Instruction:
    address: int
    length: int
    function: str
    kind: Kind | None
    is_relative: bool = False
    callee: int = 0


class Functions:
    """The symbols among a program's instructions."""

    def __init__(self, program: Path) -> None:
        with program.open("rb") as file:
            elf = ELFFile(file)
            section, table = elf.get_section_by_name(".text"), elf.get_section_by_name(".symtab")
            assert section and isinstance(table, SymbolTableSection)
            found = [(s["st_value"], s["st_size"], s.name) for s in table.iter_symbols() if s.name]
        self.text = range(section["sh_addr"], section["sh_addr"] + section["sh_size"])
        self._addresses: dict[str, list[int]] = defaultdict(list)
        self._names: dict[int, list[str]] = defaultdict(list)
        for address, _, name in sorted(one for one in found if one[0] in self.text):
            self._addresses[name].append(address)
            self._names[address].append(name)
        self.starts = list(self._names)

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


def disassemble(program: Driver) -> dict[int, Instruction]:
    """Give the instructions of the code under test and of the compiler's helpers, by address."""
    command = ["sh", "-c", f"objdump --disassemble --insn-width=15 {PROGRAM} >listing"]
    program.builder.run_step(command, program.folder, "The code cannot be disassembled")
    own, function, is_own, found = symbol_sizes(program.folder / "kem.o"), "", False, {}
    with (program.folder / "listing").open(errors="replace") as listing:
        for line in map(str.rstrip, listing):
            if heading := _FUNCTION.fullmatch(line):
                function = heading[1]
                is_own = (function in own or function.startswith("__")) and "@" not in function
            elif is_own and (match := _INSTRUCTION.fullmatch(line)):
                address, length, text = int(match[1], 16), len(match[2].split()), match[3]
                kind = next((kind for kind, sign in _KINDS.items() if sign.match(text)), None)
                callee = int(text.split()[1], 16) if kind == "call" else 0
                found[address] = Instruction(
                    address, length, function, kind, "%rip" in text, callee
                )
    return found


def write_plan(
    program: Driver, public: Stretches, sites: Iterable[Instruction], searching: Container[int]
) -> list[int]:
    """Write the file that drivers/breakpoints.h reads, and give the addresses in its order.

    At the `searching` addresses, the driver looks for copies of the public outputs.
    """
    ordered = sorted(set(sites), key=lambda site: site.address)
    numbers = [len(public), *(end for stretch in public for end in stretch), len(ordered)]
    for site in ordered:
        divides = site.kind == "division"
        numbers += [site.address, divides, site.length, site.is_relative and divides]
        numbers += [site.address in searching, 0, 0]
    (program.folder / "plan").write_bytes(struct.pack(f"<{len(numbers)}Q", *numbers))
    return [site.address for site in ordered]
