"""What this machine is, and which tools it has."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kembench_core.errors import InputError, Unsupported
from kembench_core.vocabulary.toolchain import COMPILER_NAME
from kembench_worker.sandbox.process import tool_version
from kembench_x86 import cores

# The compiler's macro for each extension that it may use unasked, and the name in /proc/cpuinfo.
_FEATURE_MACROS = {
    f"__{feature.upper()}__": feature
    for feature in (
        *("ssse3", "sse4_1", "sse4_2", "popcnt", "avx", "avx2", "bmi2", "fma", "gfni"),
        *("avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vbmi"),
    )
} | {"__BMI__": "bmi1", "__AVXVNNI__": "avx_vnni", "__AVX512VBMI2__": "avx512_vbmi2"}


@dataclass(frozen=True)
class Cpu:
    name: str
    features: frozenset[str]
    width: int | None = None
    """The operations that a large core starts in a cycle. None if its latencies are not known."""

    def lacks(self, features: Iterable[str]) -> list[str]:
        return sorted(set(features) - self.features)


def is_x86_linux() -> bool:
    return (platform.system(), platform.machine()) == ("Linux", "x86_64")


@cache
def this_cpu() -> Cpu:
    first = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    info = dict(re.findall(r"^(.+?)\s*: (.*)$", first, re.MULTILINE))
    features = frozenset(info["flags"].split())
    # A virtual machine's model name may be as vague as "AMD EPYC".
    details = f"family {info['cpu family']}, model {info['model']}, stepping {info['stepping']}"
    virtual = ", virtual" if "hypervisor" in features else ""
    width = cores.known_width(info["vendor_id"], int(info["cpu family"]), int(info["model"]))
    return Cpu(f"{info['model name']} ({details}{virtual})", features, width)


def operating_system() -> str:
    return f"Linux {platform.release()}, {' '.join(platform.libc_ver())}"


def timing_cpu(chosen: int | None) -> int:
    """Choose a CPU: by default the last performance core, as the first serves interrupts."""
    allowed = os.sched_getaffinity(0)
    if chosen is not None and chosen not in allowed:
        raise InputError(f"KEMBENCH_CPU is {chosen}, but the usable CPUs are {sorted(allowed)}.")
    best = max(allowed, key=lambda cpu: (not cores.is_efficiency_core(cpu), cpu))
    return best if chosen is None else chosen


def core_width(cpu: int) -> int | None:
    """Give the width of the CPU's core, or None if its latencies are not known."""
    return None if cores.is_efficiency_core(cpu) else this_cpu().width


def physical_cores(first: int) -> list[int]:
    """Give one usable CPU of each core, starting with `first`."""
    found: dict[str, int] = {}
    for cpu in (first, *sorted(os.sched_getaffinity(0))):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        found.setdefault(siblings.read_text(), cpu)
    return list(found.values())


@cache
def has_cpp_header(compiler: str, header: str) -> bool:
    source = f"#if !__has_include(<{header}>)\n#error\n#endif\n".encode()
    command = [compiler, "-E", "-x", "c++", "-"]
    return subprocess.run(command, input=source, capture_output=True, check=False).returncode == 0


def library_file(compiler: str, name: str) -> str:
    """Name the file that the compiler would link, such as libntl.so.44.0.1."""
    command = [compiler, f"-print-file-name=lib{name}.so"]
    path = subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    return Path(path).resolve().name


def installed_compilers() -> list[str]:
    return list(_compilers_in(tuple(os.get_exec_path())))


@cache
def _compilers_in(folders: tuple[str, ...]) -> list[str]:
    names = (path.name for folder in folders for path in Path(folder).glob("[gc][cl]*"))
    found = {name for name in names if COMPILER_NAME.fullmatch(name) and shutil.which(name)}
    return sorted(found, key=lambda name: (name.startswith("clang"), name))


def compiler_version(name: str) -> str:
    if version := tool_version(name):
        return version
    raise Unsupported(f"{name} is not installed here, only {', '.join(installed_compilers())}.")


def features_enabled(macro_listing: str) -> set[str]:
    """Give the CPU features that a compiler may use, given the output of its `-dM -E`."""
    return {_FEATURE_MACROS[word] for word in macro_listing.split() if word in _FEATURE_MACROS}
