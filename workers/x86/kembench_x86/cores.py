"""What kind of core each CPU of this machine is, and how its cycles can be counted."""

import os
from pathlib import Path
from typing import NamedTuple

ROOT = Path("/")
"""Where /sys and /proc are."""

_MOST_PARANOID = 2  # above it, only root may count even its own user-mode cycles
_CORE_TYPES = {"cpu_core": "performance", "cpu_atom": "efficiency", "cpu_lowpower": "efficiency"}

# Processors whose 64-bit multiplication takes 3 cycles and whose addition takes 1. Each has the
# number of operations that one of its large cores starts in a cycle, at least.
_INTEL_WIDTHS = {
    # Haswell, Broadwell, and Skylake with its successors up to Cannon Lake
    **dict.fromkeys((0x3C, 0x3F, 0x45, 0x46, 0x3D, 0x47, 0x4F, 0x56), 4),
    **dict.fromkeys((0x4E, 0x5E, 0x55, 0x8E, 0x9E, 0xA5, 0xA6, 0x66), 4),
    # Ice Lake, Tiger Lake and Rocket Lake
    **dict.fromkeys((0x6A, 0x6C, 0x7D, 0x7E, 0x8C, 0x8D, 0xA7), 5),
    # Sapphire, Emerald and Granite Rapids
    **dict.fromkeys((0x8F, 0xCF, 0xAD, 0xAE), 6),
    # Alder, Raptor, Bartlett, Meteor, Arrow, Lunar and Panther Lake
    **dict.fromkeys((0x97, 0x9A, 0xB7, 0xBA, 0xBF, 0xD7), 6),
    **dict.fromkeys((0xAA, 0xAC, 0xB5, 0xC5, 0xC6, 0xBD, 0xCC), 6),
}
_AMD_WIDTHS = {0x17: 4, 0x19: 6, 0x1A: 8}  # by family: Zen 1 and 2, Zen 3 and 4, and Zen 5


def known_width(vendor: str, family: int, model: int) -> int | None:
    """Give the width of the processor's large cores, or None if their latencies are not known."""
    if (vendor, family) == ("GenuineIntel", 6):
        return _INTEL_WIDTHS.get(model)
    if (vendor, family) == ("HygonGenuine", 0x18):  # its cores descend from Zen 1
        return _AMD_WIDTHS[0x17]
    return _AMD_WIDTHS.get(family) if vendor == "AuthenticAMD" else None


class HybridCore(NamedTuple):
    """A core of a processor with several kinds, of which each has its own counters."""

    pmu: str
    pmu_type: int
    core_type: str


def _cpu_list(text: str) -> set[int]:
    """Read the kernel's form of a set of CPUs, such as 0-3,8."""
    ranges = (part.split("-") for part in text.strip().split(",") if part)
    return {cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)}


def hybrid_core(cpu: int) -> HybridCore | None:
    """Describe a CPU's kind of core, or give None if all cores of the processor are alike."""
    for pmu, core_type in _CORE_TYPES.items():
        folder = ROOT / "sys/devices" / pmu
        if folder.is_dir() and cpu in _cpu_list((folder / "cpus").read_text()):
            return HybridCore(pmu, int((folder / "type").read_text()), core_type)
    return None


def is_efficiency_core(cpu: int) -> bool:
    core = hybrid_core(cpu)
    return core is not None and core.core_type == "efficiency"


def find_counter(cpu: int) -> tuple[str | None, str]:
    """Describe the CPU's hardware counters, or else say why this user gets none."""
    pmu = core.pmu if (core := hybrid_core(cpu)) else "cpu"
    if not (ROOT / "sys/devices" / pmu).is_dir():
        return None, "The kernel offers none, as in most virtual machines."
    setting = ROOT / "proc/sys/kernel/perf_event_paranoid"
    if setting.exists() and (level := int(setting.read_text())) > _MOST_PARANOID and os.geteuid():
        return None, f"perf_event_paranoid is {level}: sudo sysctl kernel.perf_event_paranoid=2"
    return f"The kernel offers the PMU {pmu} for CPU {cpu}.", ""
