"""The facts about a Thumb instruction that its timing depends on."""

from collections.abc import Iterator
from enum import Enum
from typing import Any

from capstone import CS_ARCH_ARM, CS_MODE_MCLASS, CS_MODE_THUMB, Cs, arm

from kembench_m4.image import Image


def ids(names: str) -> frozenset[int]:
    """Give Capstone's numbers for these mnemonics."""
    return frozenset(getattr(arm, f"ARM_INS_{name}") for name in names.split())


COMPARISONS = ids("CMP CMN TST TEQ")
LONG_ACCUMULATIONS = ids("SMLAL UMLAL UMAAL SMLALD SMLALDX SMLSLD SMLSLDX")
LONG_ACCUMULATIONS |= ids("SMLALBB SMLALBT SMLALTB SMLALTT")
FLOAT_ACCUMULATIONS = ids("VMLA VMLS VNMLA VNMLS VFMA VFMS VFNMA VFNMS")

_LOADS = ids("LDR LDRB LDRH LDRSB LDRSH LDREX LDREXB LDREXH LDRD LDM LDMDB POP")
_LOADS |= ids("VLDR VLDMIA VLDMDB VPOP")
_STORES = ids("STR STRB STRH STREX STREXB STREXH STRD STM STMDB PUSH VSTR VSTMIA VSTMDB VPUSH")
_ON_THE_STACK = ids("PUSH POP VPUSH VPOP")
_LISTS = ids("LDM LDMDB STM STMDB VLDMIA VLDMDB VSTMIA VSTMDB")
_BYTES = ids("LDRB LDRSB LDREXB STRB STREXB")
_HALFWORDS = ids("LDRH LDRSH LDREXH STRH STREXH")
_ALWAYS_ALIGNED = _LISTS | ids("LDRD STRD VLDR VSTR")
_TWO_RESULTS = LONG_ACCUMULATIONS | ids("SMULL UMULL")
_FLOATS = FLOAT_ACCUMULATIONS | ids("VADD VSUB VMUL VNMUL VCVT VCVTR VDIV VSQRT")

Branch = Enum("Branch", "IMMEDIATE RETURN REGISTER LOAD TABLE")
_JUMPS = {
    **dict.fromkeys(ids("B BL CBZ CBNZ"), Branch.IMMEDIATE),
    **dict.fromkeys(ids("BX BLX"), Branch.REGISTER),
    **dict.fromkeys(ids("TBB TBH"), Branch.TABLE),
}


def _is_fpu(register: str) -> bool:
    return register[0] in "sd" and register[1:].isdigit()


class Access:
    """A load or a store. Its first address is base + (index << shift) + offset."""

    def __init__(self, found: Any, registers: list[str]) -> None:
        self.index: str | None = None
        self.base, moved, self.shift, self.offset = "sp", registers, 0, 0
        if found.id in _LISTS:
            self.base, *moved = registers
        elif found.id not in _ON_THE_STACK:
            operand = next(op for op in found.operands if op.type == arm.ARM_OP_MEM)
            self.base, self.offset = found.reg_name(operand.mem.base), operand.mem.disp
            if operand.mem.index:
                self.index, self.shift = found.reg_name(operand.mem.index), operand.shift.value
        self.address_registers = {self.base, self.index or self.base}
        self.is_load = found.id in _LOADS
        self.words = sum(2 if _is_fpu(name) and name[0] == "d" else 1 for name in moved)
        self.width = 1 if found.id in _BYTES else 2 if found.id in _HALFWORDS else 4
        self.must_be_aligned = found.id in _ALWAYS_ALIGNED
        self.is_single = self.words == 1 and found.id not in _LISTS | _ON_THE_STACK
        """It moves one register, in a form that cannot take more."""
        self.is_post_indexed = "], #" in found.op_str
        self.writes = set(moved if self.is_load else ())
        if found.id in _ON_THE_STACK or "!" in found.op_str or self.is_post_indexed:
            self.writes.add(self.base)


class Instruction:
    """Registers go by name. `found` is Capstone's own description."""

    def __init__(self, found: Any) -> None:
        registers = [found.reg_name(op.reg) for op in found.operands if op.type == arm.ARM_OP_REG]
        core_registers = [name for name in registers if not _is_fpu(name)]
        self.found = found
        self.address: int = found.address
        self.size: int = found.size
        self.straddles = self.size == 4 and self.address % 4 == 2
        self.mnemonic: str = found.mnemonic.partition(".")[0]
        """Without its width suffix. Inside an IT block it ends in the condition."""
        self.is_call = found.id in (arm.ARM_INS_BL, arm.ARM_INS_BLX)
        self.is_it: bool = found.id == arm.ARM_INS_IT
        self.is_division = found.id in (arm.ARM_INS_SDIV, arm.ARM_INS_UDIV)
        self.is_float = found.id in _FLOATS
        self.moves_two_registers: bool = found.id == arm.ARM_INS_VMOV and len(core_registers) == 2
        self.access = Access(found, registers) if found.id in _LOADS | _STORES else None
        self.branch = _JUMPS.get(found.id)

        self.writes = self.access.writes if self.access else set()
        if found.id == arm.ARM_INS_VMOV:
            self.writes = set() if _is_fpu(registers[0]) else set(core_registers)
        elif not (self.access or self.branch or found.id in COMPARISONS):
            self.writes = set(registers[: 2 if found.id in _TWO_RESULTS else 1])
        if "pc" in self.writes:
            self.branch = Branch.LOAD if self.access else Branch.REGISTER
        elif self.branch == Branch.REGISTER and found.op_str == "lr":
            self.branch = Branch.RETURN


def instructions_of(image: Image, *ranges: range) -> Iterator[Instruction]:
    """Decode these ranges of flash, or else all its code, each up to any invalid bytes."""
    disassembler = Cs(CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_MCLASS)
    disassembler.detail = True
    for code in ranges or image.code_ranges:
        found = disassembler.disasm(image.read(code.start, len(code)), code.start)
        yield from map(Instruction, found)
