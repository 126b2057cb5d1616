"""An STM32F407 as a debugger sees it. Its cycle counter is the timing model's."""

import struct

from unicorn import UC_HOOK_INTR, UC_PROT_ALL, UcError
from unicorn import arm_const as arm

from kembench_m4.emulator import cortex_m4
from kembench_m4.image import FLASH, RAM
from kembench_m4.remote import tracer_library
from kembench_m4.tracer import Tracer
from kembench_worker.control import Control
from kembench_worker.settings import RunnerSettings

SYSTEM = range(0xE000_0000, 0xE010_0000)
CYCCNT, DWT_CTRL, AIRCR, CFSR, DFSR = 0xE0001004, 0xE0001000, 0xE000ED0C, 0xE000ED28, 0xE000ED30
DHCSR, DCRSR, DCRDR, DEMCR = range(0xE000EDF0, 0xE000EE00, 4)
DEVICE_ID, FLASH_ACR, FLASH_KEYR, FLASH_CR = 0xE0042000, 0x40023C00, 0x40023C04, 0x40023C10

AT_RESET = {
    0xE000ED00: 0x410FC241,  # CPUID
    0x1FFF7A20: 1024 << 16,  # the flash's size
    0x40023C14: 0x0FFFAAED,  # option bytes: no protection
    FLASH_CR: 1 << 31,  # locked
    DEVICE_ID: 0x10076413,
}
# The debugger is told of no FPU, whose registers it would read at every halt.
REGISTERS = {n: getattr(arm, f"UC_ARM_REG_R{n}") for n in range(15)} | {17: arm.UC_ARM_REG_SP}
PC, XPSR = 15, 16
SECTORS = [16 << 10] * 4 + [64 << 10] + [128 << 10] * 7
HALT_REQUEST, BREAKPOINT, VECTOR_CATCH = 1, 2, 8


class Chip:
    """`images` are the firmwares that it can time. `stuck` holds words that no write changes."""

    def __init__(self, images=(), stuck=None):
        self.images, self.stuck = images, stuck or {}
        self.words, self.uc, self.resumes = {}, None, 0
        self.reset()

    def reset(self):
        flash = bytes(self.uc.mem_read(FLASH.start, len(FLASH))) if self.uc else b"\xff" * 8
        self.uc = uc = cortex_m4()
        uc.mem_protect(FLASH.start, len(FLASH), UC_PROT_ALL)  # for OpenOCD's loader
        uc.mem_protect(RAM.start, len(RAM), UC_PROT_ALL)
        uc.mem_write(FLASH.start, flash)
        for area in (SYSTEM, range(0x4002_3000, 0x4002_4000)):
            uc.mmio_map(area.start, len(area), self._core_read, area, self._core_write, area)
        uc.hook_add(UC_HOOK_INTR, self._on_exception)
        image = next((image for image in self.images if flash.startswith(image.flash)), None)
        self.tracer = image and Tracer(uc, image, tracer_library(RunnerSettings(), Control()))

        kept = {address: self.words.get(address, 0) for address in (DHCSR, DEMCR)}
        self.words = AT_RESET | kept | {DFSR: VECTOR_CATCH}
        sp, self.pc = struct.unpack_from("<2I", flash)
        uc.reg_write(arm.UC_ARM_REG_SP, sp)
        self.halted, self.was_reset = bool(kept[DEMCR] & 1), True

    def _core_read(self, uc, offset, size, area):
        return self._register(area.start + offset)

    def _core_write(self, uc, offset, size, value, area):
        self.words[area.start + offset] = value

    def _register(self, address):
        counting = self.tracer and self.words.get(DWT_CTRL, 0) & 1 and self.words[DEMCR] >> 24 & 1
        is_clock = address == CYCCNT and counting
        value = self.tracer.state.clock if is_clock else self.words.get(address, 0)
        return self.stuck.get(address, value) % 2**32

    def _halt(self, reason):
        self.halted, self.words[DFSR] = True, reason

    def _on_exception(self, uc, number, _):
        self._halt(BREAKPOINT)
        uc.emu_stop()

    def _hard_fault(self, error):
        frame = self.uc.reg_read(arm.UC_ARM_REG_SP) - 32
        self.words[CFSR] = 1 << (16 if "INSN" in str(error) else 9) | (frame not in RAM) << 12
        if frame in RAM:
            stacked = (self.uc.reg_read(r) for r in (arm.UC_ARM_REG_LR, arm.UC_ARM_REG_PC))
            self.uc.mem_write(frame + 20, struct.pack("<2I", *stacked))
        self.uc.reg_write(arm.UC_ARM_REG_SP, frame)
        self.pc = int.from_bytes(self.uc.mem_read(FLASH.start + 12, 4), "little")

    def _run_a_slice(self):
        if self.halted or self.pc == 0xFFFFFFFF:
            return
        try:
            self.uc.emu_start(self.pc | 1, 0, count=20_000 if self.pc in RAM else 2_000_000)
            self.pc = self.uc.reg_read(arm.UC_ARM_REG_PC)
        except UcError as error:
            self._hard_fault(error)
        for address in (address for address in self.stuck if address in FLASH):
            self.uc.mem_write(address, self.stuck[address].to_bytes(4, "little"))

    def read(self, address):
        """A word, for the debugger. The core moves on whenever the debugger looks."""
        self._run_a_slice()
        if address in FLASH or address in RAM:
            return int.from_bytes(self.uc.mem_read(address, 4), "little")
        if address == DHCSR:
            status = 1 << 16 | self.halted << 17 | self.was_reset << 25
            self.was_reset = False
            return self.words[DHCSR] & 0xD | self.halted << 1 | status
        return self._register(address)

    def write(self, address, data):
        value = int.from_bytes(data, "little")
        if address in RAM:
            self.uc.mem_write(address, data)
        elif address == AIRCR and value == 0x05FA0004:
            self.reset()
        elif (address, value) == (FLASH_KEYR, 0xCDEF89AB):
            self.words[FLASH_CR] = 0
        elif address == DFSR:
            self.words[DFSR] &= ~value
        elif address == DCRSR:
            self._move_register(value & 0x7F, value >> 16 & 1)
        elif address == FLASH_CR and value & 0x10002 == 0x10002:
            sector = value >> 3 & 15
            self.uc.mem_write(FLASH.start + sum(SECTORS[:sector]), b"\xff" * SECTORS[sector])
        else:
            self.words[address] = value
            if address == DHCSR:
                self._control(halt=value & 2)

    def _control(self, halt):
        if halt and not self.halted:
            self._halt(HALT_REQUEST)
        elif self.halted and not halt:
            self.halted, self.resumes = False, self.resumes + 1
            if self.pc in RAM:  # OpenOCD has put another routine there
                self.uc.ctl_flush_tb()

    def _move_register(self, number, is_write):
        if is_write and number == PC:
            self.pc = self.words[DCRDR]
        elif is_write and number in REGISTERS:
            self.uc.reg_write(REGISTERS[number], self.words[DCRDR])
        elif number in REGISTERS:
            self.words[DCRDR] = self.uc.reg_read(REGISTERS[number])
        else:
            self.words[DCRDR] = {PC: self.pc & ~1, XPSR: 1 << 24}.get(number, 0)
