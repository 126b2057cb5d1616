"""A design together with the RTL and the clock that kembench puts around it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from pathlib import Path, PurePosixPath

from kembench_core.schemes.sources import FileIndex, SourceTree, matching_files
from kembench_core.vocabulary.manifest import Design
from kembench_fpga.link import MOST_RANDOM_BYTES, Streams
from kembench_worker.host.cache import cache_key

HARNESS = "kembench-harness"
"""The folder of a build that holds our files."""
BAUD = 1_000_000

_CRYSTAL_MHZ = 25
_MULTIPLIERS, _DIVIDERS = range(16, 33), range(1, 129)  # the oscillator runs at 400 to 800 MHz
_BAUD_TOLERANCE = 0.015


@cache
def harness_sources() -> SourceTree:
    package = Path(__file__).parent
    names = matching_files(package, ("rtl/*", "ulx3s/*", "simulator.cpp"))
    return SourceTree({f"{HARNESS}/{name}": (package / name).read_bytes() for name in names})


@dataclass(frozen=True)
class Clock:
    """A setting of the ULX3S's PLL."""

    multiplier: int
    divider: int

    @classmethod
    def at_most(cls, mhz: float) -> "Clock":
        """Choose the fastest that the serial link can divide, with the oscillator mid-range."""
        clocks = (cls(*pair) for pair in product(_MULTIPLIERS, _DIVIDERS))
        errors = {c: abs(c.bit_cycles * BAUD / (c.mhz * 1e6) - 1) for c in clocks if c.mhz <= mhz}
        usable = (clock for clock, error in errors.items() if error <= _BAUD_TOLERANCE)
        return max(usable, key=lambda clock: (clock.mhz, -abs(clock.multiplier - 24)))

    @property
    def mhz(self) -> float:
        return _CRYSTAL_MHZ * self.multiplier / self.divider

    @property
    def bit_cycles(self) -> int:
        return round(self.mhz * 1e6 / BAUD)


@dataclass(frozen=True)
class Project:
    design: Design
    sources: SourceTree
    streams: Streams

    @cached_property
    def files(self) -> list[str]:
        """The design's sources, each once, in the order in which tools read them."""
        index = FileIndex(self.sources.files)
        found = (index.matches(str(PurePosixPath(pattern))) for pattern in self.design.sources)
        return list(dict.fromkeys(n for names in found for n in sorted(names, key=PurePosixPath)))

    @property
    def folders(self) -> set[str]:
        return {*self.design.include_dirs, *(str(PurePosixPath(f).parent) for f in self.files)}

    @property
    def arguments(self) -> list[str]:
        """Those with which any tool reads the design."""
        return [*(f"-I{folder}" for folder in sorted({HARNESS, *self.folders})), *self.files]

    @property
    def host_files(self) -> list[str]:
        names = ("kembench_source", "kembench_driver", "kembench_host", self.streams.socket)
        return [f"{HARNESS}/rtl/{name}.sv" for name in names if name and not self.design.bare]

    @property
    def board_files(self) -> list[str]:
        around = (f"{HARNESS}/rtl/kembench_uart.sv", f"{HARNESS}/ulx3s/kembench_ulx3s.sv")
        return [*self.host_files, *around]

    @property
    def core_path(self) -> str:
        """The start of the names inside the design, from the host interface down."""
        return "u_driver.u_core." + "u_core." * bool(self.streams.socket)

    @cached_property
    def digest(self) -> str:
        """Covers all of `tree`."""
        settings = self.design.model_dump(exclude={"description", "placement_seed", "clock_mhz"})
        files = (self.sources.digest, harness_sources().digest)
        return cache_key(*files, settings, vars(self.clock), vars(self.streams))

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

    def made_of(self, files: Mapping[str, bytes], **changes: object) -> "Project":
        """Give the same design in another form, such as a netlist."""
        design = self.design.model_copy(update={"sources": tuple(files), **changes})
        return replace(self, design=design, sources=SourceTree(files))

    def tree(self, netlist: Mapping[str, bytes] | None = None) -> SourceTree:
        """Give every file that a tool reads. A `netlist` is added, and has no parameters left."""
        instance, streams = self.design.top if netlist else self.instantiation, self.streams
        macros = {
            "DESIGN": instance,
            "SOCKET": streams.socket or instance,
            "BUILD": f"32'h{self.build_id:08x}",
            "PLL_MULTIPLIER": self.clock.multiplier,
            "PLL_DIVIDER": self.clock.divider,
            "BIT_CYCLES": self.clock.bit_cycles,
            "DATA_BITS": streams.bits,
            "BEAT_BITS": streams.bits + streams.keep_bits,
            "HAS_KEEP": streams.keep_bits,
            "BUFFER_BITS": streams.buffer_bits,
            "RANDOM_BITS": streams.address_bits(MOST_RANDOM_BYTES),
            "MARKS_BUSY": int(self.design.marks_busy),
            "HAS_BUSY": int(self.design.marks_busy or bool(streams.socket)),
            "ACTIVITIES": len(self.design.activity),
        }
        lines = (f"`define KEMBENCH_{name} {value}\n" for name, value in macros.items() if value)
        made = {f"{HARNESS}/kembench_design.svh": "".join(lines).encode(), **(netlist or {})}
        return SourceTree({**self.sources.files, **harness_sources().files, **made})
