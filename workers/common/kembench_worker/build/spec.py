"""All that decides a build, and the way in which its tools are run."""

import os
import platform
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TextIO, TypeVar

from kembench_core.custom.processors import X86_FLAGS
from kembench_core.errors import KembenchError, Unsupported
from kembench_core.schemes.catalog import ENTRY_POINTS, Implementation
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.manifest import Part, Variant
from kembench_core.vocabulary.toolchain import Toolchain
from kembench_worker.build.installed import Linkage
from kembench_worker.control import Control
from kembench_worker.sandbox import Sandbox, is_confined
from kembench_worker.sandbox.process import CommandFailed, run_command, tool_version
from kembench_worker.settings import RunnerSettings

DOES_NOT_LINK = "The code does not link"


class BuildError(KembenchError):
    """The code did not compile or link."""


class NoLibrary(BuildError):
    """A project's build went well, but it does not make the KEM's library."""


@dataclass(frozen=True)
class BuildPlatform:
    keccak_source: str = "portable.c"
    """The permutation that is supplied, as a file of impls/common/keccak."""
    keccak_language: str = "portable C"
    keccak_x4_source: str | None = None
    supplied_options: tuple[str, ...] = ()
    """Further options for the supplied functions."""
    defines: Mapping[str, int] = field(default_factory=dict)
    """The macros that the platform's usual framework defines."""
    flags: tuple[str, ...] = ("-fPIC",)
    tool_prefix: str = ""
    """What comes before the names of its compiler and binutils."""
    name: str = "x86"
    remedy: str = "apt install gcc libc6-dev binutils"
    """What installs its usual compiler."""


X86 = BuildPlatform(keccak_x4_source="avx2_x4.S")
CORTEX_M4 = BuildPlatform(
    keccak_source="m4.S",
    keccak_language="Cortex-M4 assembly",
    supplied_options=("-DKECCAK_INTERLEAVED=1",),
    defines={"MUPQ": 1, "PQM4": 1},
    flags=("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
    tool_prefix="arm-none-eabi-",
    name="m4",
    remedy="apt install gcc-arm-none-eabi libnewlib-arm-none-eabi",
)


SECTION_FLAGS = ("-ffunction-sections", "-fdata-sections")
KERNEL_HEADERS = "kembench-include"
SUPPLIED_HEADERS = "kembench-supplied/include"
_NM_LINE = re.compile(r"(.+):[0-9a-f ]+ ([TWUa]) (.+)")
_LINE_FLAGS = "-gdwarf-4 -fdebug-prefix-map={tree}=."  # Valgrind cannot read clang's DWARF 5
_NO_SCRATCH_PATHS = "-ffile-prefix-map={tree}=."  # or no two builds would be identical
_OUR_PATHS = re.compile(r"(?m)^/\S*/ld: |/\S*/kem\.o: ")
_MISSING = {
    "header": re.compile(r"fatal error: (?:(\S+): No such file|'(\S+)' file not found)"),
    "symbol": re.compile(r"undefined reference to `(.+?)'|required symbol `(.+?)' not defined"),
    "macro": re.compile(r"'(\w*CRYPTO_\w*BYTES)' undeclared|identifier '(\w*CRYPTO_\w*BYTES)'"),
}

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class BuildSpec:
    implementation: Implementation
    sources: SourceTree
    toolchain: Toolchain
    settings: RunnerSettings
    control: Control
    kernels: bool = False
    """Build the kernels and their harness. The KEM's own build holds none of that code."""
    platform: BuildPlatform = X86
    library: bool = False
    """Build for a user's program, and so keep the functions that no harness calls."""

    # `resolve` fills in the rest.
    symbols: tuple[str, ...] = ENTRY_POINTS
    """The linker's names for the three calls."""
    project_flags: tuple[str, ...] = ()
    """Those with which a project's own build compiles the file of key generation."""
    linkage: Linkage = field(default_factory=Linkage)
    is_surveyed: bool = False
    """The manifest leaves the tuning or the permutations open, so the instructions must tell."""

    @property
    def variant(self) -> Variant:
        return self.implementation.variant

    @property
    def parts(self) -> list[Part]:
        return [part for part in self.variant.parts if part.platform in (None, self.platform.name)]

    def tool(self, name: str) -> str:
        return self.platform.tool_prefix + name

    @property
    def compiler(self) -> list[str]:
        """The command. The variant's flags come after the job's, because its code needs them."""
        own = [f for f in self.variant.flags if self.platform is X86 or f not in X86_FLAGS]
        flags = [*self.toolchain.flags.split(), *own, *self.platform.flags, *SECTION_FLAGS]
        return [self.tool(self.toolchain.compiler), *flags]

    def compile_command(self, *, include: bool = True) -> list[str]:
        """Give the compiler with the run's flags, macros and include folders."""
        shared = (folder for part in self.parts if part.shared for folder in part.include_dirs)
        folders = [*self.variant.include_dirs, *shared, KERNEL_HEADERS, SUPPLIED_HEADERS]
        defines = {**self.platform.defines, **self.implementation.defines}
        return [
            *self.compiler,
            _NO_SCRATCH_PATHS,
            *(f"-D{name}={value}" for name, value in defines.items()),
            *(f"-I{folder}" for folder in folders if include),
            *self.linkage.compile_options,
        ]

    @cached_property
    def host(self) -> list[object]:
        """What decides an object besides the sources and the command."""
        if not (version := tool_version(self.compiler[0])):
            usual = f"To have {self.tool('gcc')}: {self.platform.remedy}."
            raise Unsupported(f"{self.compiler[0]} is not installed here. {usual}")
        return [version, tool_version(self.tool("ld")), _machine()]

    def with_lines(self) -> Self:
        """Ask for the same code, with debugging data for the lines of findings."""
        flags = f"{self.toolchain.flags} {_LINE_FLAGS}"
        toolchain = self.toolchain.model_copy(update={"flags": flags})
        return replace(self, toolchain=toolchain, is_surveyed=False)

    def run_tool(
        self,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str] | None = None,
        *,
        reserves_memory: bool = True,
    ) -> str:
        """Run a tool and give its output. In the sandbox it reaches only the folder above `cwd`."""
        sandbox = Sandbox(
            cwd.parent, reserves_memory=reserves_memory, installed=self.linkage.folders
        )
        return run_command(
            command,
            cwd=cwd,
            control=self.control,
            timeout=self.settings.build_timeout,
            env=env and {"PATH": os.environ["PATH"], **env},
            sandbox=sandbox if is_confined(self.implementation, self.settings) else None,
        )

    def run_step(
        self, command: list[str], cwd: Path, failure: str, *, quietly: bool = False
    ) -> None:
        """Run a tool of the build. If it fails, the error begins with `failure`."""
        try:
            words = [word.replace("={tree}=", f"={cwd}=") for word in command]
            output = self.run_tool(words, cwd, reserves_memory=False)
        except CommandFailed as error:
            if not quietly:
                self.control.log(f"$ {shlex.join(command)}")
            message = _OUR_PATHS.sub("", f"{failure}: {_what_is_missing(error.output)}{error}")
            raise BuildError(message) from None
        if output and not quietly:
            self.control.log(output)

    def listing(self, command: list[str], folder: Path, failure: str) -> TextIO:
        """Run a tool whose output is longer than a tool's may be, and open that output."""
        script = '"$@" >kembench-listing'
        self.run_step(["sh", "-c", script, "sh", *command], folder, failure, quietly=True)
        return (folder / "kembench-listing").open(errors="replace")


def naming_lines(
    build: Callable[Concatenate[BuildSpec, P], T],
) -> Callable[Concatenate[BuildSpec, P], T]:
    """Repeat a build that lacks a symbol with debugging data, so that the linker names the line."""

    @wraps(build)
    def explained(spec: BuildSpec, /, *arguments: P.args, **options: P.kwargs) -> T:
        try:
            return build(spec, *arguments, **options)
        except BuildError as error:
            if "undefined reference" in str(error):
                build(spec.with_lines(), *arguments, **options)
            raise

    return explained


def of_language(words: Sequence[str], *, cpp: bool) -> list[str]:
    """Leave out the other language's -std= flags."""
    return [word for word in words if not word.startswith("-std=") or ("++" in word) == cpp]


def for_language(command: Sequence[str], *, cpp: bool) -> list[str]:
    """Fit a command to one file. C++ is C++17 unless a flag says otherwise."""
    return of_language([command[0], "-std=c++17", *command[1:]], cpp=cpp)


@cache
def _machine() -> list[str]:
    """Give the C library, and what -march=native means here."""
    first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    return [*platform.libc_ver(), *re.findall(r"(?m)^(?:model|flags).*", first)]


def _what_is_missing(output: str) -> str:
    for kind, pattern in _MISSING.items():
        if names := list(dict.fromkeys("".join(found) for found in pattern.findall(output))):
            return f"the {kind} {', '.join(names[:5])} is missing. "
    return ""


@dataclass
class Unit:
    """What came of one source file."""

    source: str | None = None
    """The last part of its path. Assembly rarely states it."""
    functions: set[str] = field(default_factory=set)
    needs: set[str] = field(default_factory=set)


def read_units(spec: BuildSpec, tree: Path, files: Sequence[str]) -> dict[str, Unit]:
    """Describe each object, or each `archive:member`. What is no object is left out.

    nm reads them, because under -flto only the compiler's plugin knows an object's symbols.
    """
    nm = ["sh", "-c", '"$@" || true', "sh", spec.tool("nm"), "--print-file-name", "--debug-syms"]
    paths = [name if name.startswith("/") else f"./{name}" for name in files]
    units: dict[str, Unit] = defaultdict(Unit)
    with spec.listing([*nm, *paths], tree, "The library cannot be read") as listing:
        for found in filter(None, (_NM_LINE.fullmatch(line.rstrip("\n")) for line in listing)):
            origin, kind, name = found.groups()
            if kind == "a":
                units[origin].source = name.rpartition("/")[2]
            else:
                (units[origin].needs if kind == "U" else units[origin].functions).add(name)
    return dict(units)
