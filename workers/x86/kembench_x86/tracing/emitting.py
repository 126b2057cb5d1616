"""Machine code that logs a value or moves on to a block, and changes no register and no flag."""

import struct
from functools import cache
from typing import Any

from iced_x86 import Code, Encoder, Instruction, MemoryOperand, OpKind, Register, RegisterExt

# The addresses of platform/trace.c. From the last, the copies have 128 bytes of their own.
SAVED_RAX, SAVED_RCX, _, TARGET, LOG_END, _, _, DISPATCH, SPILLED = range(0x10000000, 0x10000048, 8)

RegisterId = Any
"""A constant of `Register`, whose type iced does not export."""

_LOADS = {1: Code.MOVZX_R32_RM8, 2: Code.MOVZX_R32_RM16, 4: Code.MOV_R32_RM32}
_HIGH_BYTES = (Register.AH, Register.BH, Register.CH, Register.DH)
_KEPT = SPILLED + 64


def encode(instruction: Instruction) -> bytes:
    encoder = Encoder(64)
    encoder.encode(instruction, 0)
    return encoder.take_buffer()


def _at(address: int) -> MemoryOperand:
    return MemoryOperand(displ=address, displ_size=8)


@cache
def store(address: int, register: RegisterId) -> bytes:
    return encode(Instruction.create_mem_reg(Code.MOV_RM64_R64, _at(address), register))


@cache
def load(register: RegisterId, address: int) -> bytes:
    return encode(Instruction.create_reg_mem(Code.MOV_R64_RM64, register, _at(address)))


def constant(value: int, register: RegisterId = Register.RCX) -> bytes:
    return encode(Instruction.create_reg_u64(Code.MOV_R64_IMM64, register, value))


def _with_rcx(code: bytes) -> bytes:
    return store(SAVED_RCX, Register.RCX) + code + load(Register.RCX, SAVED_RCX)


@cache
def register_word(register: RegisterId, word: int = 0) -> bytes:
    """Load eight bytes of any register into rcx. Those beyond its size are arbitrary."""
    if register in _HIGH_BYTES:
        return encode(Instruction.create_reg_reg(Code.MOVZX_R32_RM8, Register.ECX, register))
    if RegisterExt.is_gpr(register):
        whole = RegisterExt.full_register(register)
        return encode(Instruction.create_reg_reg(Code.MOV_R64_RM64, Register.RCX, whole))
    if RegisterExt.is_k(register):
        return encode(Instruction.create_reg_reg(Code.VEX_KMOVQ_R64_KR, Register.RCX, register))
    if not RegisterExt.is_vector_register(register):  # of the x87, or of MMX
        return constant(0)
    code = Code.MOVUPS_XMMM128_XMM if RegisterExt.is_xmm(register) else Code.VEX_VMOVUPS_YMMM256_YMM
    if RegisterExt.is_zmm(register) or RegisterExt.number(register) > 15:
        code, register = Code.EVEX_VMOVUPS_ZMMM512_K1Z_ZMM, RegisterExt.full_register(register)
    spill = encode(Instruction.create_mem_reg(code, _at(SPILLED), register))
    return spill + load(Register.RCX, SPILLED + 8 * word)


def operand_word(this: Instruction, operand: int, size: int, word: int = 0) -> bytes:
    """Load a word of an operand of `size` bytes into rcx."""
    if this.op_kind(operand) == OpKind.REGISTER:
        return register_word(this.op_register(operand), word)
    if this.op_kind(operand) != OpKind.MEMORY:
        return constant(this.immediate(operand))
    if this.is_ip_rel_memory_operand:
        first, place = constant(this.ip_rel_memory_address + 8 * word), MemoryOperand(Register.RCX)
    else:
        offset = (this.memory_displacement + 8 * word + (1 << 31)) % (1 << 32) - (1 << 31)
        registers = (this.memory_base, this.memory_index, this.memory_index_scale)
        first, place = b"", MemoryOperand(*registers, offset, 8, seg=this.segment_prefix)
    code, into = (
        (_LOADS[size], Register.ECX) if size in _LOADS else (Code.MOV_R64_RM64, Register.RCX)
    )
    return first + encode(Instruction.create_reg_mem(code, into, place))


def common_bits(first: bytes, second: bytes, *, inverts_first: bool) -> bytes:
    """Load the AND of what two loads give. This does change the flags."""
    conjoin = encode(Instruction.create_reg_mem(Code.AND_R64_RM64, Register.RCX, _at(_KEPT)))
    kept = second + store(_KEPT, Register.RCX) + load(Register.RCX, SAVED_RCX)
    return kept + first + b"\x48\xf7\xd1" * inverts_first + conjoin  # not rcx


def log(probe: int, loading: bytes) -> bytes:
    """Add an event with the value that `loading` puts into rcx."""
    # mov [rax], rcx; mov dword [rax + 8], probe; lea rax, [rax + 12]
    write = b"\x48\x89\x08\xc7\x40\x08" + struct.pack("<I", probe) + b"\x48\x8d\x40\x0c"
    append = load(Register.RAX, LOG_END) + write + store(LOG_END, Register.RAX)
    return _with_rcx(
        loading + store(SAVED_RAX, Register.RAX) + append + load(Register.RAX, SAVED_RAX)
    )


def jump(loading: bytes, on_the_way: bytes = b"") -> bytes:
    """Go to the copy of the block whose address `loading` puts into rcx."""
    dispatch = b"\xff\x24\x25" + struct.pack("<I", DISPATCH)
    return _with_rcx(loading + store(TARGET, Register.RCX)) + on_the_way + dispatch


def push(value: int) -> bytes:
    return _with_rcx(constant(value) + b"\x51")


def pop(length: int) -> bytes:
    return b"\x48\x8d\xa4\x24" + struct.pack("<I", length)  # lea rsp, [rsp + length]


RETURN_ADDRESS = b"\x48\x8b\x0c\x24"
"""mov rcx, [rsp]"""


def relocated(this: Instruction, spare: RegisterId) -> bytes:
    """Give an instruction whose operand is relative to rip, with a register in the place of rip."""
    moved = this.copy()
    moved.memory_base, moved.memory_displacement, moved.memory_displ_size = spare, 0, 0
    body = constant(this.ip_rel_memory_address, spare) + encode(moved)
    return store(_KEPT, spare) + body + load(spare, _KEPT)
