"""Links an implementation with the harness, or with one of the programs in drivers/."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from kembench_core.bundled import bundled
from kembench_core.schemes.catalog import Implementation
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.subjects import OPTIONAL_FUNCTIONS, OPTIONAL_OPERATIONS
from kembench_worker.build.crates import CARGO_REMEDY
from kembench_worker.build.elf import exported_symbols, symbol_sizes
from kembench_worker.build.linking import system_libraries
from kembench_worker.build.pipeline import KEM_OBJECT, build_program
from kembench_worker.build.spec import X86, BuildSpec
from kembench_worker.checks.places import Locator
from kembench_worker.harness.kem_harness import size_defines
from kembench_worker.harness.kernel_harness import kernel_header, operand_limit
from kembench_worker.harness.protocol import HARNESS_FOLDER, Conversation
from kembench_worker.host.cache import scratch_folder
from kembench_worker.sandbox import is_confined
from kembench_worker.sandbox.process import CommandFailed, run_command, tool_version
from kembench_x86 import host, vectors
from kembench_x86.launch import Launcher

PLATFORM_FOLDER = Path(__file__).parent / "platform"
PROGRAM, FINISHED = "./driver", "kembench: done"
"""A driver's file, and the last line that it prints if all went well."""
_START, _END = "code_start.c", "code_end.c"
_MACROS = "macros.txt"
_WRAPPED = ("malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "free")
# The compiler's macro for each extension that it may use unasked, and the name in /proc/cpuinfo.
_FEATURE_MACROS = {
    f"__{feature.upper()}__": feature
    for feature in (
        *("ssse3", "sse4_1", "sse4_2", "popcnt", "avx", "avx2", "bmi2", "fma", "gfni"),
        *("avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vbmi"),
    )
} | {"__BMI__": "bmi1", "__AVXVNNI__": "avx_vnni", "__AVX512VBMI2__": "avx512_vbmi2"}


@dataclass(frozen=True)
class Build:
    spec: BuildSpec
    folder: Path

    @property
    def features(self) -> set[str]:
        """The CPU features that the compiler was allowed to use."""
        words = (self.folder / _MACROS).read_text().split()
        return {_FEATURE_MACROS[word] for word in words if word in _FEATURE_MACROS}

    @property
    def kem_object(self) -> Path:
        """The code that the entry points reach. It exports nothing else."""
        return self.folder / KEM_OBJECT

    @cached_property
    def optional_operations(self) -> tuple[str, ...]:
        exported = exported_symbols(self.kem_object)
        return tuple(name for name in OPTIONAL_OPERATIONS if OPTIONAL_FUNCTIONS[name] in exported)

    @property
    def harness(self) -> Path:
        return self.folder / "harness"

    @property
    def locator(self) -> Locator:
        spec = self.spec
        return Locator(spec, self.harness, lambda: build_harness(spec.with_lines()).harness)

    @contextmanager
    def running(self, cpu: int | None = None, processes: int = 0) -> Iterator[Conversation]:
        """Start the harness for work that times nothing, and so needs no counter."""
        spec, settings = self.spec, self.spec.settings
        confinement = is_confined(spec.implementation, settings), processes, spec.linkage.folders
        with scratch_folder(settings.cache_dir / "work") as folder:
            parts = folder, host.timing_cpu(settings.cpu), settings.call_timeout, spec.control
            with Launcher(*parts, "rdtsc", *confinement).launch(self.harness, cpu) as conversation:
                yield conversation


@cache
def harness_sources() -> SourceTree:
    folders = (HARNESS_FOLDER, PLATFORM_FOLDER)
    files = {path.name: path.read_bytes() for folder in folders for path in folder.glob("*.[ch]")}
    return SourceTree(files | kernel_header())


def missing_tool(implementation: Implementation) -> str | None:
    """Name what keeps this machine from building the implementation with any compiler."""
    if not (shutil.which("objcopy") and host.installed_compilers()):
        return f"A C compiler and binutils are needed: {X86.remedy}."
    if implementation.variant.cargo_project and not tool_version("cargo"):
        return f"cargo is needed to fetch this code: {CARGO_REMEDY}."
    for header, package in implementation.variant.system_headers.items():
        if not any(host.has_cpp_header(name, header) for name in host.installed_compilers()):
            return f"The header <{header}> is needed: apt install {package}."
    return None


def _libraries(spec: BuildSpec, kem_object: Path) -> list[str]:
    """Give what a program's link needs after the object."""
    names = (*system_libraries(spec, kem_object), "m")
    return [*spec.linkage.link_options, *(f"-l{name}" for name in names)]


def build_harness(spec: BuildSpec) -> Build:
    """Build the code and link it with its harness, or find the same build in the cache."""
    limit = f"-DKEMBENCH_OPERAND_BYTES={operand_limit(spec.implementation)}"
    main = ["kernels.c", limit] if spec.kernels else ["kem.c", "kem_calls.c", "kem_meter.c"]

    def link(folder: Path) -> None:
        build = Build(spec, folder)
        project = spec.implementation.notes.get("build_flags", "").split()
        features = [flag for flag in project if flag.startswith("-m")]
        options = ["-dM", "-E", "-x", "c", os.devnull, "-o", _MACROS]
        command = spec.compile_command(features, options, cpp=False)
        spec.run_step(command, folder, "The compiler refused the flags")
        _link_harness(spec, main, build.kem_object, build.harness)
        vectors.write_marked_copies(build.harness, symbol_sizes(build.kem_object))

    libraries = [host.library_file(spec.toolchain.compiler, n) for n in spec.variant.libraries]
    own_text = [Path(file).read_text() for file in (__file__, vectors.__file__)]
    inputs = [main, libraries, harness_sources().digest, own_text]
    return Build(spec, build_program(spec, link, inputs))


def link_throughput(build: Build, program: Path) -> None:
    """Put the same object into the harness of throughput.c."""
    subject = ["-DCORE_DECRYPTION"] if build.spec.kernels else []
    code = Path(shutil.copy(build.kem_object, program.parent))
    _link_harness(build.spec, ["throughput.c", *subject], code, program)


def _harness_objects(spec: BuildSpec, words: list[str]) -> list[Path]:
    """Compile the harness without the run's flags, so that it costs all candidates alike."""
    command = [spec.toolchain.compiler, "-O2", "-fPIE", "-c", *words]

    def fill(entry: Path) -> None:
        harness_sources().write(entry)
        run_command(command, cwd=entry, control=spec.control, timeout=spec.settings.build_timeout)

    folder = spec.cached(fill, command, harness_sources().digest, spec.host)
    return [(folder / word).with_suffix(".o") for word in words if word.endswith(".c")]


def _link_harness(spec: BuildSpec, main: list[str], code: Path, program: Path) -> None:
    platform = sorted({path.name for path in PLATFORM_FOLDER.glob("*.c")} - {_START, _END})
    sizes = [] if "kernels.c" in main else size_defines(spec.implementation.parameters.sizes)
    objects = _harness_objects(spec, main + sizes)
    objects += _harness_objects(spec, [*platform, _START, _END])
    with tempfile.TemporaryDirectory(dir=program.parent) as scratch:
        *before, end = (Path(shutil.copy(path, scratch)).name for path in objects)
        command = [spec.toolchain.compiler, "-pie", *before, str(code), end]
        command += [f"-Wl,--wrap={name}" for name in _WRAPPED]
        command += ["-Wl,-z,now"]  # lazy binding would add kilobytes to the measured stack
        spec.run_step([*command, *_libraries(spec, code), "-o", str(program)], Path(scratch))


class Driver(NamedTuple):
    spec: BuildSpec
    folder: Path

    def run(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> str:
        """Run the driver and give what it printed, whether it failed or not."""
        try:
            return self.spec.run_tool(command, self.folder, env)
        except CommandFailed as failure:
            return str(failure)


@contextmanager
def driver(name: str, spec: BuildSpec, kem_object: Path, *options: str) -> Iterator[Driver]:
    with scratch_folder(spec.settings.cache_dir / "work") as scratch:
        folder = Path(shutil.copytree(Path(__file__).with_name("drivers"), scratch / "driver"))
        for file in (kem_object, bundled("impls") / "common/kembench_memcheck.h"):
            shutil.copy(file, folder)
        command = [spec.toolchain.compiler, "-O1", *options, f"{name}.c", "kem.o"]
        command += size_defines(spec.implementation.parameters.sizes)
        command += _libraries(spec, kem_object)
        spec.run_step([*command, "-o", PROGRAM], folder)
        yield Driver(spec, folder)
