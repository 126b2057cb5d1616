"""The Python end of flow.h, which follows secrets by the registers that each instruction uses."""

import re
from collections.abc import Iterable, Sequence
from ctypes import POINTER, Structure, c_int32, c_uint8, c_uint32, c_uint64, c_void_p
from typing import Literal, NamedTuple, get_args

from capstone import arm
from unicorn import arm_const

from kembench_m4 import decoding
from kembench_m4.decoding import COMPARISONS, Instruction, ids
from kembench_m4.image import FLASH, RAM, Image

SiteKind = Literal["branch", "index", "division", "public division", "static write", "condition"]

_WINDOW, _SECRET, _ALWAYS_SECRET = 8, 1, 2
_OTHER, _LOAD, _STORE, _DIVISION = range(4)
_MARK = re.compile(r"kembench_public_\d+_(\w+?)(?:_(\w+))?")  # of kembench_memcheck.h
_ALIASES = {"sb": "r9", "sl": "r10", "fp": "r11", "ip": "r12", "lr": "r14"}
_NAMES = (*(f"r{n}" for n in range(15)), *(f"s{n}" for n in range(32)), "NZ", "C", "V", "GE")
_BITS = {name: bit for bit, name in enumerate(_NAMES)}
_NOWHERE = 63  # the bit of sp and pc, which hold no secret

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


def fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class _Step(Structure):
    _fields_ = (
        *fields(c_uint64 * 2, "reads writes"),
        *fields(c_uint64, "merges condition steering made_public"),
        *fields(c_int32, "kind first_byte moved_count"),
        *fields(c_int32 * 2, "operands public_bytes"),
        ("moved", c_uint8 * 32),
    )


class _Site(Structure):
    _fields_ = (*fields(c_uint32, "address caller kind first_value"), ("digest", c_uint64))


class _State(Structure):
    _fields_ = (
        *(("steps", POINTER(_Step)), ("secret", POINTER(c_uint8)), ("windows", POINTER(c_uint64))),
        *fields(c_uint64, "window_count registers"),
        *fields(c_uint32, "ram_start ram_bytes static_start static_end code_end site_count"),
        *fields(c_uint32, "forced_at forced_target"),
        *fields(c_uint64, "steps_left flag_sources"),
        ("open_branch", c_void_p),
        ("sites", _Site * 512),
    )


class Flow:
    def __init__(self, image: Image) -> None:
        self._image = image
        self._steps = (_Step * (len(image.flash) // 2 + 1))()
        for this in decoding.instructions_of(image):
            self._steps[(this.address - FLASH.start) // 2] = _step_of(this)
        for symbol in image.symbols:
            if (mark := _MARK.fullmatch(symbol.name)) and symbol["st_value"] in FLASH:
                step = self._steps[(symbol["st_value"] - FLASH.start) // 2]
                if mark[2]:
                    step.public_bytes[:] = list(map(unicorn_register, mark.groups()))
                else:
                    step.made_public |= _mask([mark[1]])

    def start(self, asked: Following) -> Structure:
        """Give the state for one call."""
        symbols, marks = self._image.exported, bytearray(len(RAM))
        pool = (symbols["harness_pool"], symbols["harness_pool"] + self._image.pool_bytes)
        for (start, end), mark in (*((s, _SECRET) for s in asked.secret), (pool, _ALWAYS_SECRET)):
            marks[start - RAM.start : end - RAM.start] = bytes([mark]) * (end - start)
        # A window with few different bytes is left out, since a secret could equal it.
        every = (value[at : at + _WINDOW] for value in asked.public for at in range(len(value) - 7))
        windows = sorted({int.from_bytes(one, "little") for one in every if len(set(one)) > 5})
        self._state = state = _State(
            steps=self._steps,
            secret=(c_uint8 * len(marks)).from_buffer_copy(marks),
            windows=(c_uint64 * len(windows))(*windows),
            window_count=len(windows),
            ram_start=RAM.start,
            ram_bytes=len(RAM),
            static_start=self._image.static_data.start,
            static_end=self._image.static_data.stop,
            code_end=symbols["harness_code_end"],
        )
        state.forced_at, state.forced_target, state.steps_left = asked.forced
        return state

    def sites(self) -> list[Site]:
        kinds, found = get_args(SiteKind), self._state.sites[: self._state.site_count]
        return [Site(s.address, s.caller, kinds[s.kind], s.first_value, s.digest) for s in found]


def unicorn_register(name: str) -> int:
    return int(getattr(arm_const, f"UC_ARM_REG_{name}".upper()))


def _singles(name: str, lane: int = -1) -> list[str]:
    """Name a register's 32-bit parts."""
    if name[0] == "d" and name[1:].isdigit():
        return [f"s{2 * int(name[1:]) + half}" for half in ((0, 1) if lane < 0 else (lane,))]
    return [_ALIASES.get(name, name)]


def _mask(names: Iterable[str]) -> int:
    return sum({1 << _BITS[one] for name in names for one in _singles(name) if one in _BITS})


def _step_of(this: Instruction) -> _Step:
    found = this.found
    named = (op for op in found.operands if op.type == arm.ARM_OP_REG)
    registers = [one for op in named for one in _singles(found.reg_name(op.reg), op.vector_index)]
    step = _Step(condition=0 if this.is_it else _mask(_CONDITIONS.get(found.cc, ())))
    if access := this.access:
        moved = registers[-access.words :]
        step.kind, step.moved_count = _LOAD if access.is_load else _STORE, len(moved)
        step.steering = _mask(access.address_registers)
        step.moved[: len(moved)] = [_BITS.get(name, _NOWHERE) for name in moved]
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
    return step


def _add_computation(step: _Step, this: Instruction, registers: list[str]) -> None:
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
    if this.is_division:
        step.kind = _DIVISION
        step.operands[:] = [unicorn_register(name) for name in registers[-2:]]


def _sets_flags(this: Instruction) -> bool:
    """Tell by the mnemonic, because Capstone's own flag is wrong for ADC and SBC."""
    bare = this.mnemonic[:-2] if this.found.cc in _CONDITIONS else this.mnemonic
    return bare.endswith("s") and bare not in ("mls", "smmls", "mrs") and not bare.startswith("v")
