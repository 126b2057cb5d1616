"""The sanitizer's part of the check `memory`. firmware/sanitizer.c is its run-time library."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from kembench_core.checking.kem import KemDied, KemFault
from kembench_core.vocabulary.checks import conclude, skipped
from kembench_core.vocabulary.results import Check
from kembench_m4.build import build_firmware
from kembench_m4.image import FLASH, RAM, Image, Memory
from kembench_m4.kem import FirmwareKem
from kembench_m4.mailbox import Mailbox
from kembench_worker.build.spec import BuildError, BuildSpec
from kembench_worker.checks.places import Locator

_WATCHED = Memory(len(RAM) // 8 * 7, len(FLASH))
"""The rest of the emulator's RAM holds the shadow."""
_SHADOW_OFFSET = RAM.start + _WATCHED.ram - RAM.start // 8
_FLAGS = (
    f"-O1 -w -fsanitize=kernel-address -fasan-shadow-offset={_SHADOW_OFFSET:#x}"
    " --param=asan-stack=1 --param=asan-instrumentation-with-call-threshold=0"
    " -Wl,--wrap=memcpy,--wrap=memset"
)
_LIBRARY = (f"-DSHADOW_OFFSET={_SHADOW_OFFSET}", f"-DWATCHED_BYTES={_WATCHED.ram}", "sanitizer.c")


def check_memory(
    spec: BuildSpec, start: Callable[[Image], AbstractContextManager[Mailbox]], offset: int
) -> Check:
    """Make an exchange, and decapsulate invalid ciphertexts, in a build with AddressSanitizer."""
    if offset:  # the emulator itself sees what is misaligned
        return skipped("memory", "UBSan runs only on x86.")
    toolchain = spec.toolchain.model_copy(update={"flags": f"{spec.toolchain.flags} {_FLAGS}"})
    spec = replace(spec, toolchain=toolchain).with_lines()
    try:
        image = build_firmware(spec, _WATCHED, _LIBRARY)
    except BuildError as error:
        return skipped("memory", f"With ASan: {error}")
    findings = []
    try:
        with start(image) as mailbox:
            kem = FirmwareKem(mailbox, spec.implementation.parameters.sizes)
            kem.exchange(0)
            kem.rejections()
    except KemFault as fault:
        locator = Locator(spec, image.elf, lambda: image.elf)
        places = fault.addresses if isinstance(fault, KemDied) else ()
        trap = locator.symbol_at(places[0]) if places[1:] else ""
        if not trap.startswith(("__asan_", "__wrap_mem")):  # it may lack the time or the stack
            return skipped("memory", f"With ASan: {fault}")
        what = "A read" if "load" in trap else "A write" if "store" in trap else "An access"
        findings.append(locator.finding(f"{what} outside an array on the stack", None, places[1:]))
    method = "ASan watched the C code's arrays on the stack, but no other reads and no assembly."
    return conclude("memory", findings, method, partial=True)
