"""A design together with the RTL that kembench puts around it."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from kembench_core.schemes.sources import SourceTree, matching_files
from kembench_core.vocabulary.manifest import Design
from kembench_fpga.clocking import Clock
from kembench_worker.host.cache import cache_key

HARNESS = "kembench-harness"
"""The folder of a build that holds our files."""

HOST_FILES = (f"{HARNESS}/rtl/kembench_driver.sv", f"{HARNESS}/rtl/kembench_host.sv")
_AROUND_THE_HOST = (f"{HARNESS}/rtl/kembench_uart.sv", f"{HARNESS}/ulx3s/kembench_ulx3s.sv")
_KEM_HOST_FILES = tuple(
    f"{HARNESS}/kem_rtl/kembench_{name}.sv" for name in ("source", "driver", "host")
)


@cache
def harness_sources() -> SourceTree:
    package = Path(__file__).parent
    names = matching_files(package, ("rtl/*", "kem_rtl/*", "ulx3s/*", "simulator.cpp"))
    return SourceTree({f"{HARNESS}/{name}": (package / name).read_bytes() for name in names})


@dataclass(frozen=True)
class Project:
    design: Design
    sources: SourceTree
    buffer_bits: int = 0
    """For a whole KEM, the width of an address in the host interface's buffers."""

    @property
    def host_files(self) -> tuple[str, ...]:
        return _KEM_HOST_FILES if self.design.sets else HOST_FILES

    @property
    def board_files(self) -> tuple[str, ...]:
        return (*self.host_files, *_AROUND_THE_HOST)

    @cached_property
    def digest(self) -> str:
        """Covers all that `write` writes."""
        settings = self.design.model_dump(exclude={"description", "placement_seed", "clock_mhz"})
        files = (self.sources.digest, harness_sources().digest)
        return cache_key(*files, settings, vars(self.clock), self.buffer_bits)

    @property
    def build_id(self) -> int:
        """The host interface's BUILD register."""
        return int(self.digest[:8], 16)

    @cached_property
    def clock(self) -> Clock:
        return Clock.at_most(self.design.clock_mhz)

    @property
    def instantiation(self) -> str:
        values = ", ".join(f".{name}({n})" for name, n in sorted(self.design.parameters.items()))
        return f"{self.design.top} #({values})" if values else self.design.top

    def write(self, tree: Path) -> list[str]:
        """Write every file. Returns the include options and the design's files, for any tool."""
        self.sources.write(tree)
        files = matching_files(tree, self.design.sources)
        harness_sources().write(tree)
        macros = {
            "DESIGN": self.instantiation,
            "BUILD": f"32'h{self.build_id:08x}",
            "PLL_MULTIPLIER": self.clock.multiplier,
            "PLL_DIVIDER": self.clock.divider,
            "BIT_CYCLES": self.clock.bit_cycles,
            "BUFFER_BITS": self.buffer_bits,
            "MARKS_BUSY": int(self.design.marks_busy),
            "ACTIVITIES": len(self.design.activity),
        }
        lines = (f"`define KEMBENCH_{name} {value}\n" for name, value in macros.items() if value)
        (tree / HARNESS / "kembench_design.svh").write_text("".join(lines))
        folders = {HARNESS, *self.design.include_dirs, *(str(Path(f).parent) for f in files)}
        return [*(f"-I{folder}" for folder in sorted(folders)), *files]
