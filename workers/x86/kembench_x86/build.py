"""Links an implementation with the harness."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from kembench_core.errors import Unsupported
from kembench_core.schemes.catalog import Implementation
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.subjects import OPTIONAL_FUNCTIONS, OPTIONAL_OPERATIONS
from kembench_worker.build.crates import CARGO_REMEDY
from kembench_worker.build.elf import exported_symbols, footprint, symbol_sizes
from kembench_worker.build.linking import USUAL_OBJECT, system_libraries
from kembench_worker.build.pipeline import KEM_OBJECT, build_program
from kembench_worker.build.spec import X86, BuildSpec
from kembench_worker.harness.kem_harness import size_defines
from kembench_worker.harness.kernel_harness import kernel_header, operand_limit
from kembench_worker.harness.protocol import HARNESS_FOLDER
from kembench_worker.sandbox.process import run_command, tool_version
from kembench_x86 import host, vectors

PLATFORM_FOLDER = Path(__file__).parent / "platform"
_START, _END = "code_start.c", "code_end.c"
_MACROS = "macros.txt"
_WRAPPED = ("malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "free")


@dataclass(frozen=True)
class Build:
    folder: Path

    @property
    def features(self) -> set[str]:
        """The CPU features that the compiler was allowed to use."""
        return host.features_enabled((self.folder / _MACROS).read_text())

    @property
    def kem_object(self) -> Path:
        """The code that the entry points reach. It exports nothing else."""
        return self.folder / KEM_OBJECT

    @property
    def footprint(self) -> dict[str, int]:
        """That of the three usual calls, so that optional ones cost no code any size."""
        usual = self.folder / USUAL_OBJECT
        return footprint(usual if usual.exists() else self.kem_object)

    @property
    def is_go(self) -> bool:
        """Go runs on stacks and a heap of its own, which the harness cannot measure."""
        return "crosscall2" in symbol_sizes(self.kem_object)

    @cached_property
    def optional_operations(self) -> tuple[str, ...]:
        exported = exported_symbols(self.kem_object)
        return tuple(name for name in OPTIONAL_OPERATIONS if OPTIONAL_FUNCTIONS[name] in exported)

    @property
    def harness(self) -> Path:
        return self.folder / "harness"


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


def library_options(spec: BuildSpec, kem_object: Path) -> list[str]:
    """Give what a program's link needs after the object."""
    names = (*system_libraries(spec, kem_object), "m")
    return [*spec.linkage.link_options, *(f"-l{name}" for name in names)]


def build_harness(spec: BuildSpec) -> Build:
    """Build the code and link it with its harness, or find the same build in the cache."""
    if missing := missing_tool(spec.implementation):
        raise Unsupported(missing)
    limit = f"-DKEMBENCH_OPERAND_BYTES={operand_limit(spec.implementation)}"
    main = ["kernels.c", limit] if spec.kernels else ["kem.c", "kem_calls.c", "kem_meter.c"]

    def link(folder: Path) -> None:
        build, project = Build(folder), spec.implementation.notes.get("build_flags", "").split()
        features = [flag for flag in project if flag.startswith("-m")]
        options = ["-dM", "-E", "-x", "c", os.devnull, "-o", _MACROS]
        command = spec.compile_command(features, options, cpp=False)
        spec.run_step(command, folder, "The compiler refused the flags")
        _link_harness(spec, main, build.kem_object, build.harness)
        vectors.write_marked_copies(build.harness, symbol_sizes(build.kem_object))

    libraries = [host.library_file(spec.toolchain.compiler, n) for n in spec.variant.libraries]
    own_text = [Path(file).read_text() for file in (__file__, vectors.__file__)]
    return Build(build_program(spec, link, [main, libraries, harness_sources().digest, own_text]))


def link_throughput(spec: BuildSpec, build: Build, program: Path) -> None:
    """Put the same object into the harness of throughput.c."""
    subject = ["-DCORE_DECRYPTION"] if spec.kernels else []
    code = Path(shutil.copy(build.kem_object, program.parent))
    _link_harness(spec, ["throughput.c", *subject], code, program)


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
        spec.run_step([*command, *library_options(spec, code), "-o", str(program)], Path(scratch))
