"""Cross-compiles an implementation, and links it with the firmware."""

import tempfile
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from kembench_core.schemes.sources import SourceTree
from kembench_m4.image import STM32F407, Image, Memory
from kembench_m4.kem import kem_operand_bytes
from kembench_m4.kernels import kernel_operand_bytes
from kembench_worker.build.elf import footprint, read_symbols, undefined_symbols
from kembench_worker.build.pipeline import build_object, build_program
from kembench_worker.build.spec import CORTEX_M4, SECTION_FLAGS, BuildError, BuildSpec

GCC = "arm-none-eabi-gcc"
CPU_FLAGS = CORTEX_M4.flags
FIRMWARE_FOLDER = Path(__file__).parent / "firmware"

_FIRMWARE_COMPILER = (GCC, "-O2", *CPU_FLAGS, *SECTION_FLAGS)
"""The firmware takes none of the run's flags, so it costs the same for every candidate."""
_POOL_BYTES = 8192
_FIRMWARE_BYTES = 2048  # at most, of flash and of RAM, beside the pool and the operands
_LEAST_STACK = 1024
_SYSTEM_CALLS = {"_write": "files or a console", "_sbrk": "a heap"}


@cache
def firmware_sources() -> SourceTree:
    return SourceTree({path.name: path.read_bytes() for path in FIRMWARE_FOLDER.iterdir()})


def build_firmware(
    spec: BuildSpec, memory: Memory = STM32F407, further: Sequence[str] = ()
) -> Image:
    """Link the code with the firmware and any `further` of its files, or find that in the cache."""

    def runtime(tree: Path) -> list[str]:
        firmware_sources().write(own := tree / "kembench-firmware")
        spec.run_step([*_FIRMWARE_COMPILER, "-c", "give_up.c"], own)
        return [str(own / "give_up.o"), "-lm", "-lc", "-lgcc"]

    def link(folder: Path) -> None:
        image = Image(folder)
        lacking = undefined_symbols(image.kem_object)
        for what in (what for call, what in _SYSTEM_CALLS.items() if call in lacking):
            raise BuildError(f"The code needs {what}, which the Cortex-M4 firmware lacks.")
        stack = stack_bytes(spec, memory, image.kem_object)
        sizes = {"FLASH": memory.flash, "RAM": memory.ram, "STACK": stack}
        command = [*_FIRMWARE_COMPILER, f"-DOPERAND_BYTES={_operand_bytes(spec)}"]
        command += [f"-DPOOL_BYTES={_POOL_BYTES}", "-nostartfiles", "-Wl,-z,noexecstack"]
        command += [*(f"-Wl,--defsym={kind}_BYTES={n}" for kind, n in sizes.items()), "-Tlink.ld"]
        command += [str(image.kem_object), "core.S", "main.c", *further, "-o", str(image.elf)]
        with tempfile.TemporaryDirectory(dir=folder.parent) as name:
            firmware_sources().write(own := Path(name))
            spec.run_step(command, own)
            spec.run_step(
                [spec.tool("objcopy"), "-Obinary", str(image.elf), str(image.binary)], own
            )

    version = firmware_sources().digest, Path(__file__).read_text()
    build = partial(build_object, runtime=runtime, version=version)
    return Image(build_program(spec, link, [_operand_bytes(spec), repr(memory), further], build))


def _operand_bytes(spec: BuildSpec) -> int:
    code = spec.implementation
    return kernel_operand_bytes(code) if spec.kernels else kem_operand_bytes(code.parameters.sizes)


def stack_bytes(spec: BuildSpec, memory: Memory, kem_object: Path) -> int:
    """Give the stack all the RAM that is left, and refuse code that does not fit."""
    needs = footprint(kem_object)
    free = memory.ram - _POOL_BYTES - _FIRMWARE_BYTES - _operand_bytes(spec)
    for name, needed, room, kind in (
        ("RAM", needs["static_ram"], free - _LEAST_STACK, "STT_OBJECT"),
        ("flash", needs["code_size"], memory.flash - _FIRMWARE_BYTES, None),
    ):
        if needed > room:
            symbols = read_symbols(kem_object)
            fitting = (s for s in symbols if kind in (s["st_info"]["type"], None))
            largest = max(fitting, key=lambda symbol: symbol["st_size"], default=symbols[0])
            raise BuildError(
                f"The code overflows {name}: it needs {needed:,} bytes, and {room:,} are "
                f"free. The largest symbol is {largest.name}, of {largest['st_size']:,} bytes."
            )
    return (free - needs["static_ram"]) & ~63
