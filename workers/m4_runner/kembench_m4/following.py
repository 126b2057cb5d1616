"""The Python end of flow.h, which follows secrets by the registers that each instruction uses."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from capstone import arm
from unicorn import arm_const

from kembench_m4 import decoding
from kembench_m4.decoding import COMPARISONS, Instruction, ids
from kembench_m4.image import FLASH, RAM, Image

SiteKind = Literal["branch", "index", "division", "public division", "static write", "condition"]

_MARK = re.compile(r"kembench_public_\d+_(\w+?)(?:_(\w+))?")  # of kembench_memcheck.h
_ALIASES = {"sb": "r9", "sl": "r10", "fp": "r11", "ip": "r12", "lr": "r14"}
_NAMES = (*(f"r{n}" for n in range(15)), *(f"s{n}" for n in range(32)), "NZ", "C", "V", "GE")
_BITS = {name: bit for bit, name in enumerate(_NAMES)}

_FLAGS = {"EQ NE MI PL": "NZ", "HS LO": "C", "VS VC": "V", "HI LS": "NZ C", "GE LT GT LE": "NZ V"}
_CONDITIONS = {
    getattr(arm, f"ARM_CC_{name}"): flags.split()
    for names, flags in _FLAGS.items()
    for name in names.split()
}
_ONE_SOURCE = ids("MOV MOVS MOVW MVN ADR CLZ RBIT REV REV16 REVSH RRX MRS VMRS VCVT VCVTR VNEG")
_ONE_SOURCE |= ids("VABS SXTB SXTH UXTB UXTH SXTB16 UXTB16 VSQRT")
_ACCUMULATING = decoding.LONG_ACCUMULATIONS | decoding.FLOAT_ACCUMULATIONS | ids("BFI BFC MOVT")
_ARITHMETIC = ids("ADD ADC SUB SUBS SBC RSB CMP CMN")
_SHIFTS = ids("LSL LSR ASR ROR RRX")
_SETTING_GE = ids("SADD8 SADD16 SSUB8 SSUB16 SASX SSAX UADD8 UADD16 USUB8 USUB16 UASX USAX")
_FLOAT_COMPARISONS = ids("VCMP VCMPE")  # their flags share the bit of GE
_FURTHER_READS = {
    **dict.fromkeys(ids("ADC SBC RRX"), ("C",)),
    **dict.fromkeys(ids("SEL VMRS FMSTAT"), ("GE",)),
    arm.ARM_INS_MRS: ("NZ", "C", "V", "GE"),
}
_EXTENDED = dict.fromkeys(ids("UXTB SXTB"), 1) | dict.fromkeys(ids("UXTH SXTH"), 2)
_DESCENDING = ids("PUSH VPUSH LDMDB STMDB VLDMDB VSTMDB")


class Following(NamedTuple):
    """What to follow through a call, besides its random bytes."""

    secret: Sequence[tuple[int, int]] = ()
    """Stretches of RAM."""
    public: Sequence[bytes] = ()
    """A copy of one of these values is no secret."""
    forced: tuple[int, int, int] = (0, 0, 0)
    """A branch, where it is to go the first time, and after how many instructions to give up."""


class Site(NamedTuple):
    address: int
    caller: int
    kind: SiteKind
    first_value: int
    """For a static write, the address that it wrote to."""
    digest: int

    @property
    def places(self) -> tuple[int, ...]:
        return tuple(filter(None, (self.address, self.caller)))


class Flow:
    def __init__(self, image: Image, ffi: Any, c: Any) -> None:
        """`ffi` has the types of tracer.h, and `c` its constants."""
        self._image, self._ffi, self._c = image, ffi, c
        self._steps = ffi.new("flow_step[]", len(image.flash) // 2 + 1)
        for this in decoding.instructions_of(image):
            _describe(self._steps[(this.address - FLASH.start) // 2], this, c)
        for symbol in image.symbols:
            if (mark := _MARK.fullmatch(symbol.name)) and symbol["st_value"] in FLASH:
                step = self._steps[(symbol["st_value"] - FLASH.start) // 2]
                if mark[2]:
                    step.public_bytes = list(map(unicorn_register, mark.groups()))
                else:
                    step.made_public |= _mask([mark[1]])

    def start(self, asked: Following) -> Any:
        """Give the state for one call, which lasts until the next."""
        image, c, new = self._image, self._c, self._ffi.new
        marks, pool = new("uint8_t[]", len(RAM)), [(image.pool.start, image.pool.stop)]
        for stretches, mark in ((asked.secret, c.SECRET), (pool, c.ALWAYS_SECRET)):
            for start, end in stretches:
                marks[start - RAM.start : end - RAM.start] = bytes([mark]) * (end - start)
        # A window with few different bytes is left out, since a secret could equal it.
        every = (one[at : at + c.WINDOW] for one in asked.public for at in range(len(one) - 7))
        values = {int.from_bytes(window, "little") for window in every if len(set(window)) > 5}
        windows = new("uint64_t[]", sorted(values))
        flow = new("flow *", [self._steps, marks, windows, len(windows)])
        flow.ram_start, flow.ram_bytes = RAM.start, len(RAM)
        flow.static_start, flow.static_end = image.static_data.start, image.static_data.stop
        flow.code_end = image.exported["harness_code_end"]
        flow.forced_at, flow.forced_target, flow.steps_left = asked.forced
        self._alive = flow, marks, windows
        return flow


def unicorn_register(name: str) -> int:
    return int(getattr(arm_const, f"UC_ARM_REG_{name}".upper()))


def _singles(name: str, lane: int = -1) -> list[str]:
    """Name a register's 32-bit parts."""
    if name[0] == "d" and name[1:].isdigit():
        return [f"s{2 * int(name[1:]) + half}" for half in ((0, 1) if lane < 0 else (lane,))]
    return [_ALIASES.get(name, name)]


def _mask(names: Iterable[str]) -> int:
    return sum({1 << _BITS[one] for name in names for one in _singles(name) if one in _BITS})


def _describe(step: Any, this: Instruction, c: Any) -> None:
    found = this.found
    named = (op for op in found.operands if op.type == arm.ARM_OP_REG)
    registers = [one for op in named for one in _singles(found.reg_name(op.reg), op.vector_index)]
    step.condition = 0 if this.is_it else _mask(_CONDITIONS.get(found.cc, ()))
    if access := this.access:
        moved = registers[-access.words :]
        step.kind, step.moved_count = c.STEP_LOAD if access.is_load else c.STEP_STORE, len(moved)
        step.steering = _mask(access.address_registers)
        step.moved = [_BITS.get(name, c.NOWHERE) for name in moved]  # sp and pc hold no secret
        step.first_byte = -4 * len(moved) * (found.id in _DESCENDING)
        step.first_byte -= access.offset * access.is_post_indexed
    elif this.branch:
        tables = (op.mem.index for op in found.operands if op.type == arm.ARM_OP_MEM)
        step.steering = _mask([*registers, *map(found.reg_name, tables)])
        step.writes[0] = _mask(["lr"] * this.is_call)
    elif found.id == arm.ARM_INS_VMOV:
        half = max(1, len(registers) // 2)
        for part in range(half):
            step.writes[part] = _mask([registers[part]])
            step.reads[part] = _mask(registers[half + part :][:1])
    else:
        _add_computation(step, this, registers)
        if len(registers) == 2 and step.writes[0] == _mask(registers[:1]) and step.reads[0]:
            step.result, step.source = (_BITS.get(name, c.NOWHERE) for name in registers)
            step.copied_bytes = _copied_bytes(found, c.WHOLE_REGISTER)
    if this.is_division:
        step.kind, step.operands = c.STEP_DIVISION, list(map(unicorn_register, registers[-2:]))


def _copied_bytes(found: Any, whole: int) -> int:
    """Count the low bytes that a move or an extract reads. Give 0 for other instructions."""
    if found.id == arm.ARM_INS_UBFX:
        return int(found.operands[2].imm + found.operands[3].imm + 7) // 8
    is_plain: bool = found.op_str.count(",") == 1  # it has no shift
    return is_plain * {arm.ARM_INS_MOV: whole, **_EXTENDED}.get(found.id, 0)


def _add_computation(step: Any, this: Instruction, registers: list[str]) -> None:
    found, kind = this.found, this.found.id
    results = 0 if kind in COMPARISONS | _FLOAT_COMPARISONS else len(this.writes)
    reads_result = kind in _ACCUMULATING or (len(found.operands) == 2 and kind not in _ONE_SOURCE)
    sources = registers if reads_result else registers[results:]
    cancels = this.mnemonic.startswith(("eor", "sub", "sbc")) and sources[1:] == sources[:1]
    if cancels and not any(op.shift.type for op in found.operands):
        sources = []
    flags = ["GE"] if kind in _SETTING_GE | _FLOAT_COMPARISONS else []
    if "nzcv" in found.op_str.lower().partition(",")[0]:
        flags = ["NZ", "C", "V"]
    elif kind in COMPARISONS or _sets_flags(this):
        flags = ["NZ", "C", "V"] if kind in _ARITHMETIC else ["NZ", "C"]
        step.merges = 0 if kind in _ARITHMETIC | _SHIFTS else _mask(["C"])
    step.reads[0] = _mask([*sources, *_FURTHER_READS.get(kind, ())])
    step.writes[0] = _mask([*registers[:results], *flags])


def _sets_flags(this: Instruction) -> bool:
    """Tell by the mnemonic, because Capstone's own flag is wrong for ADC and SBC."""
    bare = this.mnemonic[:-2] if this.found.cc in _CONDITIONS else this.mnemonic
    return bare.endswith("s") and bare not in ("mls", "smmls", "mrs") and not bare.startswith("v")
