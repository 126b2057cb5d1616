"""Copies a basic block, with probes that log what its time could depend on.

Those are addresses, masks of memory accesses, operands of divisions, where each jump goes, and what
a branch's flags were made from. The last finds a branch that few secrets take.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import iced_x86 as iced
from iced_x86 import FlowControl, Instruction, MemorySizeExt, OpKind, Register, RegisterExt

from kembench_core.errors import Unsupported
from kembench_x86.tracing import emitting as emit
from kembench_x86.tracing.emitting import RegisterId

Kind = Literal[
    "branch", "condition", "index", "mask", "blend", "division", "call", "return", "jump", "draw"
]
"""A branch logs where it went, and its condition what that was decided by. A blend is the mask of a
load that keeps the other lanes, which compilers also make of a plain load and a choice."""

_MARK = bytes.fromhex("48c1c703 48c1c70d 48c1c73d 48c1c733 4887db")  # of kembench_memcheck.h
_CLONE = re.compile(rb"\xb8(\x38\x00|\xb3\x01)\x00\x00.{0,16}\x0f\x05", re.DOTALL)
_BREAKPOINT, _ALL = b"\xcc", (1 << 64) - 1
_NAMES = {number: name for name, number in vars(iced.Mnemonic).items() if name.isupper()}
_WRITES = [number for name, number in vars(iced.OpAccess).items() if name.endswith("WRITE")]
_FIXED_BASES = (Register.NONE, Register.RSP, Register.RIP)
_SPARE = (Register.RSI, Register.RDI, Register.R8, Register.R9, Register.R10)
_FLOAT_DIVISION = re.compile(r"V?(DIV|SQRT)[SP][SDH]")
_MOVE = re.compile(r"V?P?(MOV|MASKMOV|EXPAND|GATHER)")
_SCALAR = re.compile(r"V?(?:U?COMI|DIV|SQRT)S(.)|K(?:OR)?TEST(.)")
_BYTES = {"B": 1, "W": 2, "H": 2, "S": 4, "D": 8, "Q": 8}
_SIGNS = {"VTESTPS": 0x8000000080000000, "VTESTPD": 1 << 63}
_STRAIGHT = (FlowControl.NEXT, FlowControl.INTERRUPT, FlowControl.EXCEPTION)


class CannotTrace(Unsupported):
    def __init__(self, reason: str) -> None:
        super().__init__(f"The timed program could not be traced, because {reason}.")


class Probe(NamedTuple):
    address: int
    kind: Kind
    bits: int = _ALL
    """Those of the logged value that count."""
    targets: tuple[int, ...] = ()


def _low_bits(count: int) -> int:
    return (1 << min(count, 64)) - 1


def _size(this: Instruction, operand: int) -> int:
    """Give the bytes of an operand that the instruction reads."""
    if scalar := _SCALAR.fullmatch(_NAMES[this.mnemonic]):
        return 4 if scalar[2] == "D" else _BYTES[scalar[1] or scalar[2]]
    if this.op_kind(operand) == OpKind.REGISTER:
        return RegisterExt.size(this.op_register(operand))
    return MemorySizeExt.size(this.memory_size) if this.op_kind(operand) == OpKind.MEMORY else 0


def _decode(address: int, code: bytes) -> list[Instruction]:
    block = []
    for this in iced.Decoder(64, code, ip=address):
        if this.is_invalid:
            break
        block.append(this)
        if this.flow_control != FlowControl.NEXT and this.mnemonic != iced.Mnemonic.SYSCALL:
            return block
    if not block:
        raise CannotTrace("it has an instruction that the decoder does not know")
    # The bytes ran out. What sets the flags stays with the branch that may follow.
    setters = [at for at, this in enumerate(block) if this.rflags_modified and at]
    return block[: setters[-1]] if setters else block


@dataclass
class Translator:
    probes: list[Probe] = field(default_factory=list)
    blocks: dict[int, list[Instruction]] = field(default_factory=dict)
    _factory: iced.InstructionInfoFactory = field(default_factory=iced.InstructionInfoFactory)

    def copy(self, address: int, code: bytes, *, draws: bool = False) -> bytes:
        """Translate the block at the start of `code`. It `draws` if it begins `randombytes`."""
        block = self.blocks[address] = _decode(address, code)
        last = block[-1]
        if _CLONE.search(code[: last.next_ip - address]):
            raise CannotTrace("it starts threads")
        parts = [self._log(Probe(address, "draw"), emit.register_word(Register.RSI))] * draws
        deciding, logged = _deciding(block), set[RegisterId]()
        for this in block:
            info, end = self._factory.info(this), this.next_ip - address
            parts += self._accesses(this, info, logged)
            parts += self._divisors(this)
            registers = info.used_registers()
            used = [(RegisterExt.full_register(r.register), r.access) for r in registers]
            logged -= {register for register, access in used if access in _WRITES}
            before, after = self._condition(this, info, last) if this.ip in deciding else ([], [])
            body = code[end - this.len : end]
            if code.endswith(_MARK, 0, end):
                body = _BREAKPOINT
            elif this.flow_control not in _STRAIGHT and this.mnemonic != iced.Mnemonic.SYSCALL:
                body = self._transfer(this, body)
            elif this.is_ip_rel_memory_operand:
                body = emit.relocated(this, next(r for r in _SPARE if r not in dict(used)))
            parts += [*before, body, *after]
        if last.flow_control in _STRAIGHT or last.mnemonic == iced.Mnemonic.SYSCALL:
            parts.append(self._log(Probe(last.ip, "jump", 0), b""))
            parts.append(emit.jump(emit.constant(last.next_ip)))
        return b"".join(parts)

    def _log(self, probe: Probe, loading: bytes) -> bytes:
        self.probes.append(probe)
        return emit.log(len(self.probes) - 1, loading)

    def _register(self, at: int, kind: Kind, register: RegisterId, size: int = 0) -> list[bytes]:
        size = size or RegisterExt.size(register)
        probe, words = Probe(at, kind, _low_bits(8 * size)), range(-(-size // 8))
        return [self._log(probe, emit.register_word(register, word)) for word in words]

    def _operand(self, at: int, kind: Kind, this: Instruction, operand: int) -> Iterator[bytes]:
        if this.op_kind(operand) in (OpKind.REGISTER, OpKind.MEMORY):
            size = _size(this, operand)
            for word in range(max(size // 8, 1)):
                loading = emit.operand_word(this, operand, size, word)
                yield self._log(Probe(at, kind, _low_bits(8 * size)), loading)

    def _accesses(
        self, this: Instruction, info: iced.InstructionInfo, logged: set[RegisterId]
    ) -> Iterator[bytes]:
        """Log the registers of addresses, unless the block has logged them as they are."""
        name, accesses = _NAMES[this.mnemonic], info.used_memory()
        registers = [register for one in accesses for register in (one.base, one.index)]
        if name.startswith(("PREFETCH", "CLFLUSH")):
            registers += [this.memory_base, this.memory_index]
        if this.is_string_instruction and (this.has_rep_prefix or this.has_repne_prefix):
            registers.append(Register.RCX)
        lanes = MemorySizeExt.element_count(this.memory_size)
        if this.is_vsib:
            index_bytes = 8 if this.is_vsib64 else 4
            data = this.op_register(int(this.op0_kind == OpKind.MEMORY))
            lanes = RegisterExt.size(data) // MemorySizeExt.size(this.memory_size)
            lanes = min(lanes, RegisterExt.size(this.memory_index) // index_bytes)
            yield from self._register(this.ip, "index", this.memory_index, lanes * index_bytes)
        for register in registers:
            whole = RegisterExt.full_register(register)
            if RegisterExt.is_gpr(register) and whole not in (*_FIXED_BASES, *logged):
                logged.add(whole)
                yield from self._register(this.ip, "index", register)
        # Compilers also mask arithmetic, and loads of constants and of spilled registers. There the
        # mask chooses among values, and the memory is as good as a register.
        is_load = _MOVE.match(name) and (this.is_vsib or this.memory_base not in _FIXED_BASES)
        if accesses and (is_load or any(one.access in _WRITES for one in accesses)):
            yield from self._mask(this, name, lanes)

    def _mask(self, this: Instruction, name: str, lanes: int) -> Iterator[bytes]:
        if this.op_mask != Register.NONE:
            blends = "MOV" in name and this.merging_masking and this.op0_kind == OpKind.REGISTER
            probe = Probe(this.ip, "blend" if blends else "mask", _low_bits(lanes))
            yield self._log(probe, emit.register_word(this.op_mask))
        elif "MASKMOV" in name or this.is_vsib:  # the top bits of a vector's elements are the mask
            width = 1 if name.endswith("DQU") else MemorySizeExt.element_size(this.memory_size)
            signs = int.from_bytes((bytes(width - 1) + b"\x80") * (8 // width), "little")
            mask = this.op_register(2 if this.is_vsib or width == 1 else 1)
            for word in range(2 if width == 1 else lanes * width // 8):
                yield self._log(Probe(this.ip, "mask", signs), emit.register_word(mask, word))

    def _divisors(self, this: Instruction) -> Iterator[bytes]:
        name = _NAMES[this.mnemonic]
        if name in ("DIV", "IDIV"):
            size = _size(this, 0)
            yield from self._operand(this.ip, "division", this, 0)
            yield from self._register(this.ip, "division", Register.RAX, max(size, 2))
            if size > 1:
                yield from self._register(this.ip, "division", Register.RDX, size)
        elif found := _FLOAT_DIVISION.fullmatch(name):
            for operand in range(this.op_count)[-2 if found[1] == "DIV" else -1 :]:
                yield from self._operand(this.ip, "division", this, operand)

    def _condition(
        self, this: Instruction, info: iced.InstructionInfo, branch: Instruction
    ) -> tuple[list[bytes], list[bytes]]:
        """Give the probes before and after an instruction that sets a branch's flags."""
        name, at = _NAMES[this.mnemonic], branch.ip
        if this.is_string_instruction:
            return [], self._register(at, "condition", Register.RCX)
        if this.op_count and info.op0_access in _WRITES:
            return [], list(self._operand(at, "condition", this, 0))
        if "TEST" in name and name != "XTEST" and not name.startswith("KOR"):
            return list(self._tested_bits(this, branch)), []
        operands = range(name == "BT", this.op_count)  # the other bits of a bit test may be secret
        return [code for n in operands for code in self._operand(at, "condition", this, n)], []

    def _tested_bits(self, this: Instruction, branch: Instruction) -> Iterator[bytes]:
        """Log only the bits that a test looks at, since public ones may lie beside secret ones."""
        size, name = _size(this, 0), _NAMES[this.mnemonic]
        probe = Probe(branch.ip, "condition", _SIGNS.get(name, _low_bits(8 * size)))
        by_carry = name != "TEST" and bool(branch.rflags_read & iced.RflagsBits.CF)
        for word in range(max(size // 8, 1)):
            first, second = (emit.operand_word(this, operand, size, word) for operand in (0, 1))
            yield self._log(probe, emit.common_bits(first, second, inverts_first=by_carry))

    def _transfer(self, this: Instruction, original: bytes) -> bytes:
        flow, stack = this.flow_control, emit.register_word(Register.RSP)
        if flow == FlowControl.CONDITIONAL_BRANCH:
            targets = (this.near_branch_target, this.next_ip)
            taken, passed = (
                self._log(Probe(this.ip, "branch", targets=targets), target) + emit.jump(target)
                for target in map(emit.constant, targets)
            )
            opcode = bytes([original[-5] - 0x10]) if this.is_jcc_near else original[:-1]
            return opcode + b"\x05\xe9" + struct.pack("<I", len(taken)) + taken + passed
        if flow == FlowControl.RETURN:
            leave = emit.jump(emit.RETURN_ADDRESS, emit.pop(this.stack_pointer_increment))
            return self._log(Probe(this.ip, "return"), stack) + leave
        if this.is_call_near or this.is_jmp_short_or_near:
            target, note = emit.constant(this.near_branch_target), b""
        elif this.is_call_near_indirect or this.is_jmp_near_indirect:
            target = emit.operand_word(this, 0, 8)
            note = self._log(Probe(this.ip, "branch"), target)
        else:
            raise CannotTrace(f"it has the instruction {_NAMES[this.mnemonic].lower()}")
        if this.is_call_near or this.is_call_near_indirect:
            note += self._log(Probe(this.ip, "call"), stack)
            return note + emit.jump(target, emit.push(this.next_ip))
        return note + self._log(Probe(this.ip, "jump"), stack) + emit.jump(target)


def _deciding(block: list[Instruction]) -> set[int]:
    """Give the addresses of the instructions that set the flags of the block's last branch."""
    is_branch = block[-1].flow_control == FlowControl.CONDITIONAL_BRANCH
    wanted, found = block[-1].rflags_read if is_branch else 0, set()
    for this in reversed(block[:-1]):
        if wanted & this.rflags_modified:
            wanted &= ~this.rflags_modified
            found.add(this.ip)
    return found


class BlockLogger(Translator):
    """It logs only that a block has begun, so that long calls fit into the log."""

    def copy(self, address: int, code: bytes, *, draws: bool = False) -> bytes:
        return super()._log(Probe(address, "jump"), b"") + super().copy(address, code)

    def _log(self, probe: Probe, loading: bytes) -> bytes:
        return b""
