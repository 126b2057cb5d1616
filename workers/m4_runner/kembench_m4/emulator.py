"""A Cortex-M4 with the firmware's memory map, on Unicorn.

As a program it serves remote.py inside the sandbox, for the image in its folder. Every check of a
user's code waits for that to start, so it imports neither Pydantic nor NumPy.
"""

import json
import math
import pickle
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import unicorn
from unicorn import Uc, UcError
from unicorn import arm_const as arm

from kembench_m4.image import FLASH, RAM, Image
from kembench_m4.tracer import Tracer
from kembench_worker.control import Control

TRACING_SLOWDOWN = 5
LENGTH_DIGITS = 8

_SYSTEM = range(0xE000_0000, 0xE001_0000)
"""The core's own registers. Here they are plain memory, so the cycle counter stands still."""
_BREAKPOINT = 7  # as QEMU numbers exceptions
_LONGEST_PUSH = 32 * 4
_ACCESSES = {
    unicorn.UC_MEM_READ_UNMAPPED: "read the unmapped address",
    unicorn.UC_MEM_WRITE_UNMAPPED: "wrote to the unmapped address",
    unicorn.UC_MEM_WRITE_PROT: "wrote to flash at",
    unicorn.UC_MEM_FETCH_PROT: "jumped out of flash to",
    unicorn.UC_MEM_FETCH_UNMAPPED: "jumped out of flash to",
}


def cortex_m4() -> Uc:
    """Make a core with flash and RAM.

    Code in RAM would time differently, so it cannot run there. Unicorn's virtual TLB is faster, but
    an IT block that touches a new page then keeps its condition past its end.
    """
    uc = Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    uc.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
    uc.mem_map(FLASH.start, len(FLASH), unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
    uc.mem_map(RAM.start, len(RAM), unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
    return uc


class Emulator:
    """A `Core`. As a context manager, it stops a call that hangs or is cancelled."""

    def __init__(self, image: Image, timeout: float, control: Control, hook: str = "") -> None:
        """`timeout` is that of an untraced call. With the tracer's library as `hook`, it traces."""
        self._image, self._control = image, control
        self._timeout = timeout * (TRACING_SLOWDOWN if hook else 1)
        # This thread's CPU time, so that neither a busy host nor a pause looks like a hang.
        self._clock = time.pthread_getcpuclockid(threading.get_ident())
        self._deadline, self._finished = math.inf, threading.Event()
        self._watchdog = threading.Thread(target=self._watch, daemon=True)
        self._breakpoint = image.exported["harness_halt"] & ~1

        self._uc = uc = cortex_m4()
        uc.mem_map(_SYSTEM.start, len(_SYSTEM), unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        uc.mem_write(FLASH.start, image.flash)
        self.reset()
        uc.hook_add(unicorn.UC_HOOK_INTR, self._on_exception)
        # A hook that covered RAM would send every access there down Unicorn's slow path.
        for begin, end in ((0, RAM.start - 1), (RAM.stop, 0xFFFF_FFFF)):
            uc.hook_add(unicorn.UC_HOOK_MEM_INVALID, self._on_invalid_access, None, begin, end)
        self.tracer = Tracer(uc, image, Path(hook)) if hook else None

    def __enter__(self) -> Self:
        self._watchdog.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._watchdog.join()

    def reset(self) -> None:
        """Start again as the reset button does, from the firmware's breakpoint."""
        self._uc.reg_write(arm.UC_ARM_REG_SP, int.from_bytes(self._image.flash[:4], "little"))
        self._next = self._image.exported["harness_reset"]

    def write(self, address: int, data: bytes) -> None:
        self._uc.mem_write(address, data)

    def read(self, address: int, length: int) -> bytes:
        return bytes(self._uc.mem_read(address, length))

    def resume(self) -> tuple[str, int, int] | None:
        self._halted, self._complaint = False, ""
        self._deadline = time.clock_gettime(self._clock) + self._timeout
        try:
            self._uc.emu_start(self._next, 0)
        except UcError as error:
            if error.errno == unicorn.UC_ERR_FETCH_PROT and not self._complaint:
                self._complaint = "jumped out of flash into RAM"
            self._complaint = self._complaint or "hit a trap or an undefined instruction"
        finally:
            self._deadline = math.inf
        self._control.checkpoint()
        if self._halted:
            self._next = self._breakpoint + 2 | 1
            return None
        pc, lr = (int(self._uc.reg_read(r)) for r in (arm.UC_ARM_REG_PC, arm.UC_ARM_REG_LR))
        if self.tracer and self.tracer.problem:
            return self.tracer.problem, self.tracer.state.last, lr
        return self._complaint or f"hung for {self._timeout:g} s", pc, lr

    def _watch(self) -> None:
        """A call that this stops is never resumed, so no trace is cut."""
        while not self._finished.wait(0.1):
            if time.clock_gettime(self._clock) > self._deadline or self._control.stop.is_set():
                self._uc.emu_stop()

    def _on_exception(self, uc: Uc, number: int, _: object) -> None:
        is_breakpoint = number == _BREAKPOINT
        self._halted = is_breakpoint and uc.reg_read(arm.UC_ARM_REG_PC) == self._breakpoint
        self._complaint = "hit a breakpoint of its own" if is_breakpoint else "raised an exception"
        uc.emu_stop()

    def _on_invalid_access(self, uc: Uc, access: int, address: int, *_: object) -> bool:
        if uc.reg_read(arm.UC_ARM_REG_SP) - _LONGEST_PUSH <= address < RAM.start:
            self._complaint = "overflowed the stack"
        else:
            self._complaint = f"{_ACCESSES.get(access, 'may not use')} {address:#010x}"
        return False


def _serve(timeout: str, hook: str) -> None:
    """Only requests are pickled. The worker must not trust what comes from here."""
    with Emulator(Image(Path.cwd()), float(timeout), Control(), hook) as core, suppress(EOFError):
        while True:
            method, *arguments = pickle.load(sys.stdin.buffer)
            answer = getattr(core if hasattr(core, method) else core.tracer, method)(*arguments)
            reply = json.dumps([answer], default=bytes.hex)
            print(f"{len(reply):0{LENGTH_DIGITS}}{reply}", end="", flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
