"""Decodes the functions of an object file, for x86 or the Cortex-M4."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import capstone
from elftools.elf.constants import SH_FLAGS
from elftools.elf.sections import Symbol
from iced_x86 import Decoder, Mnemonic, OpKind, Register

from kembench_worker.build.elf import ObjectFile

_MNEMONICS = {number: name.lower() for name, number in vars(Mnemonic).items() if name.isupper()}
_VECTORS = {
    n: name[:3].lower()
    for name, n in vars(Register).items()
    if name[1:3] == "MM" and name[0] in "XYZ"
}


@dataclass
class Instruction:
    address: int
    size: int
    mnemonic: str
    immediate: int | None
    target: int | None
    """Where it branches to, if that is in its own section."""
    vectors: frozenset[str] = frozenset()
    """Which of `xmm`, `ymm` and `zmm` it uses."""
    refers_to: str | None = None
    """The symbol that it branches to, or whose address it holds."""


def _x86(code: bytes, start: int) -> Iterator[Instruction]:
    for one in Decoder(64, code, ip=start):
        operands = range(one.op_count)
        byte = one.immediate8 if OpKind.IMMEDIATE8 in map(one.op_kind, operands[-1:]) else None
        target = one.near_branch_target if one.op0_kind == OpKind.NEAR_BRANCH64 else None
        vectors = frozenset(filter(None, map(_VECTORS.get, map(one.op_register, operands))))
        yield Instruction(one.ip, one.len, _MNEMONICS[one.mnemonic], byte, target, vectors)


def _thumb(code: bytes, start: int) -> Iterator[Instruction]:
    decoder = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
    decoder.detail = True
    for one in decoder.disasm(code, start):
        *_, last = None, *(op.imm for op in one.operands if op.type == capstone.CS_OP_IMM)
        target = last if one.group(capstone.CS_GRP_BRANCH_RELATIVE) else None
        yield Instruction(one.address, one.size, one.mnemonic.partition(".")[0], last, target)


def disassemble(path: Path, starts: Container[str]) -> Iterator[tuple[str, list[Instruction]]]:
    """Give the instructions of each function. Other labels than `starts` lie inside one."""
    file = ObjectFile(path)
    labels: dict[object, dict[int, list[Symbol]]] = defaultdict(lambda: defaultdict(list))
    for symbol in (one for one in file.symbols if one.name):
        labels[symbol["st_shndx"]][symbol["st_value"] & ~file.is_thumb].append(symbol)
    for index, section in enumerate(file.sections):
        if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
            yield from _functions(file, index, labels[index], starts).items()


def _functions(
    file: ObjectFile, section: int, labels: dict[int, list[Symbol]], starts: Container[str]
) -> dict[str, list[Instruction]]:
    # A static function is reached through its section, which is named after it.
    linked = {
        link["r_offset"]: symbol.name or file.sections[symbol["st_shndx"]].name
        for link, symbol in file.references(section)
        if symbol.name or symbol["st_shndx"] != "SHN_UNDEF"
    }
    names = {at: one.name for at, here in labels.items() for one in here if one.name in starts}
    functions: dict[str, list[Instruction]] = defaultdict(list)
    code, name = file.sections[section].data(), ""
    for start, end in pairwise([*sorted(labels), len(code)]):
        is_data = any(s.name == "$d" or s["st_info"]["type"] == "STT_OBJECT" for s in labels[start])
        if (name := names.get(start, name)) and not is_data:
            for one in (_thumb if file.is_thumb else _x86)(code[start:end], start):
                places = range(one.address, one.address + one.size)
                if symbol := next(filter(None, map(linked.get, places)), None):
                    one.target, one.refers_to = None, symbol.removeprefix(".text.")
                elif one.target is not None:
                    one.refers_to = names.get(one.target)
                functions[name].append(one)
    return functions
