"""Links an implementation with the harness."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from kembench_core.errors import Unsupported
from kembench_core.schemes.catalog import Implementation
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.subjects import OPTIONAL_FUNCTIONS, OPTIONAL_OPERATIONS
from kembench_worker.build.compiling import DOES_NOT_LINK, SECTION_FLAGS, ObjectBuilder
from kembench_worker.build.crates import CARGO_REMEDY
from kembench_worker.build.footprint import footprint
from kembench_worker.build.linking import USUAL_OBJECT, combine
from kembench_worker.build.objects import exported_symbols, symbol_sizes, undefined_symbols
from kembench_worker.harness.kem_harness import size_defines
from kembench_worker.harness.kernel_harness import kernel_header, operand_limit
from kembench_worker.harness.protocol import HARNESS_FOLDER
from kembench_worker.host.cache import cache_key, cached_folder
from kembench_worker.sandbox.process import run_command, tool_version
from kembench_x86 import host, vectors

PLATFORM_FOLDER = Path(__file__).parent / "platform"
_START, _END = "code_start.c", "code_end.c"
_WRAPPED = ("malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "free")
_SYSTEM_LIBRARIES = {
    "crypto": re.compile(r"(EVP|AES|OPENSSL|OSSL|ERR|CRYPTO|BN|RAND|HMAC|SHA\d*|MD5)(_|$)"),
    "stdc++": re.compile(r"_Z|__cxa_(?!atexit|finalize|thread)|__gxx_"),
    "gmp": re.compile(r"__gmp"),
}


@dataclass(frozen=True)
class Build:
    folder: Path
    features: frozenset[str]
    """The CPU features that the compiler was allowed to use."""

    @property
    def kem_object(self) -> Path:
        """The code that the entry points reach. It exports nothing else."""
        return self.folder / "kem.o"

    @property
    def footprint(self) -> dict[str, int]:
        """That of the three usual calls, so that optional ones cost no code any size."""
        usual = self.folder / USUAL_OBJECT
        return footprint(usual if usual.exists() else self.kem_object)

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


@cache
def _own_text() -> str:
    return cache_key([Path(file).read_text() for file in (__file__, vectors.__file__)])


def missing_tool(implementation: Implementation) -> str | None:
    """Name what keeps this machine from building the implementation with any compiler."""
    if not (shutil.which("objcopy") and host.installed_compilers()):
        return "A C compiler and binutils are needed: apt install gcc libc6-dev binutils."
    if implementation.variant.cargo_project and not tool_version("cargo"):
        return f"cargo is needed to fetch this code: {CARGO_REMEDY}."
    for header, package in implementation.variant.system_headers.items():
        if not any(host.has_cpp_header(name, header) for name in host.installed_compilers()):
            return f"The header <{header}> is needed: apt install {package}."
    return None


def system_libraries(implementation: Implementation, kem_object: Path) -> list[str]:
    """Name the system's libraries that the manifest states, or that a user's code calls."""
    needed = undefined_symbols(kem_object) if implementation.custom else set()
    called = (name for name, sign in _SYSTEM_LIBRARIES.items() if any(map(sign.match, needed)))
    return list(dict.fromkeys((*implementation.variant.libraries, *called)))


class Builder(ObjectBuilder):
    def build(self) -> Build:
        """Build, or find the same build in the cache."""
        if missing := missing_tool(self.implementation):
            raise Unsupported(missing)
        return self._build(self._fill, harness_sources().digest)

    def build_object(self) -> Build:
        """Build the code alone, with no harness."""
        return self._build(self._fill_object)

    def _build(self, fill: Callable[[Path], None], *inputs: object) -> Build:
        folder = self._cached(fill, *inputs, self.libraries, _own_text())
        return Build(folder, frozenset((folder / "features").read_text().split()))

    @cached_property
    def _host(self) -> list[object]:
        return [
            [host.compiler_version(self.toolchain.compiler), tool_version("ld")],
            host.operating_system(),
            [host.this_cpu().name, sorted(host.this_cpu().features)],  # what "native" means
        ]

    def link_throughput(self, build: Build, program: Path) -> None:
        """Put the same object into the harness of throughput.c."""
        subject = ["-DCORE_DECRYPTION"] if self.kernels else []
        code = Path(shutil.copy(build.kem_object, program.parent))
        self._link_harness(["throughput.c", *subject], code, program)

    @property
    def libraries(self) -> list[str]:
        names = self.implementation.variant.libraries
        return [host.library_file(self.toolchain.compiler, name) for name in names]

    @property
    def _compiler(self) -> list[str]:
        return [self.toolchain.compiler, *self._flags, "-fPIC", *SECTION_FLAGS]

    def _fill_object(self, entry: Path) -> None:
        with self.source_tree(entry) as tree:
            (entry / "features").write_text(" ".join(self._features(tree)))
            combine(self, self._compile(tree), tree, entry / "kem.o")

    def _fill(self, entry: Path) -> None:
        self._fill_object(entry)
        limit = f"-DKEMBENCH_OPERAND_BYTES={operand_limit(self.implementation)}"
        main = ["kernels.c", limit] if self.kernels else ["kem.c", "kem_calls.c", "kem_meter.c"]
        self._link_harness(main, entry / "kem.o", entry / "harness")
        vectors.note_places(entry / "harness", symbol_sizes(entry / "kem.o"))

    def _features(self, tree: Path) -> set[str]:
        custom = self.implementation.custom
        own = custom.notes.get("build_flags", "").split() if custom else []
        compiler, *flags = self._compiler
        command = [
            compiler,
            *(flag for flag in own if flag.startswith("-m")),
            *flags,
            "-dM",
            "-E",
            "-x",
            "c",
            os.devnull,
            "-o",
            "macros.txt",
        ]
        self.run_step(command, tree, "The compiler refused the flags")
        return host.features_enabled((tree / "macros.txt").read_text())

    def _harness_objects(self, words: list[str]) -> Path:
        """Compile the harness without the run's flags, so that it costs all candidates alike."""
        command = [self.toolchain.compiler, "-O2", "-fPIE", "-c", *words]

        def fill(entry: Path) -> None:
            harness_sources().write(entry)
            run_command(
                command, cwd=entry, control=self.control, timeout=self.settings.build_timeout
            )

        key = cache_key(command, harness_sources().digest, self._host)
        return cached_folder(self.settings.cache_dir / "builds", key, fill)

    def _link_harness(self, main: list[str], code: Path, program: Path) -> None:
        platform = sorted({path.name for path in PLATFORM_FOLDER.glob("*.c")} - {_START, _END})
        sizes = size_defines(self.implementation.parameters.sizes)
        folders = map(self._harness_objects, ([*main, *sizes], [*platform, _START, _END]))
        files = (name for name in (*main, *platform, _START, _END) if name.endswith(".c"))
        *own, start, end = (f"{Path(name).stem}.o" for name in files)
        command = [self.toolchain.compiler, "-pie", *own, start, str(code), end]
        command += [f"-Wl,--wrap={name}" for name in _WRAPPED]
        command += ["-Wl,-z,now"]  # lazy binding would add kilobytes to the measured stack
        command += [f"-l{name}" for name in system_libraries(self.implementation, code)]
        with tempfile.TemporaryDirectory(dir=program.parent) as scratch:
            for path in (path for folder in folders for path in folder.glob("*.o")):
                shutil.copy(path, scratch)
            self.run_step([*command, "-lm", "-o", str(program)], Path(scratch), DOES_NOT_LINK)
