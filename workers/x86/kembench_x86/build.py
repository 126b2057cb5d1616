"""Compiles an implementation into one object, and links that object with the harness."""

import os
import shlex
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kembench_core.catalog import CRATES, ENTRY_POINTS, Implementation
from kembench_core.errors import KembenchError, Unsupported
from kembench_core.sources import SourceTree
from kembench_core.toolchain import Toolchain
from kembench_worker.cache import cache_key, cached_folder
from kembench_worker.control import Control
from kembench_worker.crates import CARGO_REMEDY, fetch_crates
from kembench_worker.kem_harness import size_defines
from kembench_worker.kernel_harness import KERNEL_HEADER, KERNEL_TABLE
from kembench_worker.process import CommandFailed, run_command
from kembench_worker.protocol import HARNESS_FOLDER
from kembench_worker.settings import RunnerSettings
from kembench_x86 import host

PLATFORM_FOLDER = Path(__file__).parent / "platform"
_SECTION_FLAGS = ("-fPIC", "-ffunction-sections", "-fdata-sections")
_SUPPLIED = "kembench-include"  # the folder of the headers that a build gets from us
_WRAPPED = ("malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "free")


class BuildError(KembenchError):
    """The code did not compile or link."""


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
    def harness(self) -> Path:
        return self.folder / "harness"


@cache
def harness_sources() -> SourceTree:
    folders = (HARNESS_FOLDER, PLATFORM_FOLDER)
    return SourceTree({p.name: p.read_bytes() for folder in folders for p in folder.glob("*.[ch]")})


def missing_tool(implementation: Implementation) -> str | None:
    """What keeps this machine from building the implementation with any compiler."""
    if not (shutil.which("objcopy") and host.installed_compilers()):
        return "A C compiler and binutils are needed: apt install gcc libc6-dev binutils."
    if implementation.variant.cargo_project and not host.tool_version("cargo"):
        return f"cargo is needed to fetch this code: {CARGO_REMEDY}."
    return None


@dataclass(frozen=True)
class Builder:
    implementation: Implementation
    sources: SourceTree
    toolchain: Toolchain
    settings: RunnerSettings
    control: Control
    kernels: bool = False
    """Build the kernels and their harness. The KEM's own build holds none of that code."""

    def build(self) -> Build:
        """Build, or find the same build in the cache."""
        if missing := missing_tool(self.implementation):
            raise Unsupported(missing)
        key = cache_key(
            self.sources.digest,
            self.implementation.model_dump(mode="json", include={"variant", "parameters"}),
            self.toolchain.model_dump(),
            self.kernels,
            [host.compiler_version(self.toolchain.compiler), host.tool_version("ld")],
            host.operating_system(),
            [host.this_cpu().name, sorted(host.this_cpu().features)],  # what "native" means
            harness_sources().digest,
            Path(__file__).read_text(),
        )
        folder = cached_folder(self.settings.cache_dir / "builds", key, self._fill)
        return Build(folder, frozenset((folder / "features").read_text().split()))

    @property
    def _exports(self) -> tuple[str, ...]:
        return (KERNEL_TABLE,) if self.kernels else ENTRY_POINTS

    @property
    def _compiler(self) -> list[str]:
        """The variant's flags come last, because its code needs them."""
        flags = (*self.toolchain.flags.split(), *self.implementation.variant.flags)
        return [self.toolchain.compiler, *flags, *_SECTION_FLAGS]

    def _run(self, command: list[str], cwd: Path, failure: str) -> None:
        timeout = self.settings.build_timeout
        try:
            output = run_command(command, cwd=cwd, control=self.control, timeout=timeout)
        except CommandFailed as error:
            self.control.log(f"$ {shlex.join(command)}")
            raise BuildError(f"{failure}: {error}") from None
        if output:
            self.control.log(output)

    def _fill(self, entry: Path) -> None:
        with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
            tree = Path(scratch)
            self.sources.write(tree)
            supplied = {KERNEL_HEADER: harness_sources().files[KERNEL_HEADER]}
            SourceTree(supplied).write(tree / _SUPPLIED)
            (entry / "features").write_text(" ".join(self._features(tree)))
            if project := self.implementation.variant.cargo_project:
                crates = fetch_crates(tree / project, self.settings, self.control)
                (tree / CRATES).symlink_to(crates)
            self._combine(self._compile(tree), tree, entry / "kem.o")
        with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
            harness_sources().write(Path(scratch))
            self._link_harness(Path(scratch), entry)

    def _features(self, tree: Path) -> set[str]:
        command = [*self._compiler, "-dM", "-E", "-x", "c", os.devnull, "-o", "macros.txt"]
        self._run(command, tree, "The compiler refused the flags")
        return host.features_enabled((tree / "macros.txt").read_text())

    def _compile(self, tree: Path) -> list[str]:
        variant = self.implementation.variant
        patterns = (*variant.sources, *(variant.kernel_sources if self.kernels else ()))
        matches = (path for pattern in patterns for path in sorted(tree.glob(pattern)))
        files = list(dict.fromkeys(str(path.relative_to(tree)) for path in matches))
        command = [
            *self._compiler,
            *(f"-D{name}={value}" for name, value in self.implementation.defines.items()),
            *(f"-I{folder}" for folder in (*variant.include_dirs, _SUPPLIED)),
        ]
        self.control.log(f"Compiling {len(files)} files with: {shlex.join(command)}")
        objects = [f"{index}.o" for index in range(len(files))]

        def compile_one(file: str, output: str) -> None:
            self._run([*command, "-c", file, "-o", output], tree, f"{file} does not compile")

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(compile_one, files, objects))
        return objects

    def _combine(self, objects: list[str], tree: Path, output: Path) -> None:
        """Drop what the entry points do not reach, and make every other symbol local."""
        link = [*self._compiler, "-r", "-nostdlib", "-Wl,--gc-sections", "-Wl,-z,noexecstack"]
        link += [f"-Wl,--require-defined={name}" for name in self._exports]
        if self.toolchain.compiler.startswith("gcc"):
            link.append("-flinker-output=nolto-rel")  # under -flto, generate the code now
        self._run([*link, *objects, "-o", str(output)], tree, "The code does not link")
        keep = [f"--keep-global-symbol={name}" for name in self._exports]
        self._run(["objcopy", *keep, str(output)], tree, "The code does not link")

    def _link_harness(self, tree: Path, entry: Path) -> None:
        """The harness takes none of the run's flags, so it costs the same for every candidate."""
        command = [self.toolchain.compiler, "-O2", "-fPIE", "-pie"]
        command += size_defines(self.implementation.parameters.sizes)
        command += ["kernels.c" if self.kernels else "kem.c"]
        command += sorted(path.name for path in PLATFORM_FOLDER.glob("*.c"))
        command += [f"-Wl,--wrap={name}" for name in _WRAPPED]
        command += ["-Wl,-z,now"]  # lazy binding would add kilobytes to the measured stack
        command += [str(entry / "kem.o"), "-lm", "-o", str(entry / "harness")]
        self._run(command, tree, "The code does not link")
