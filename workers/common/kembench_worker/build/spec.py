"""All that decides a build, and the way in which its tools are run."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from platform import libc_ver
from typing import Self, TextIO

from kembench_core.custom.conventions import X86_FLAGS
from kembench_core.errors import KembenchError, Unsupported
from kembench_core.schemes.catalog import ENTRY_POINTS, Implementation
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.manifest import Part, Variant
from kembench_core.vocabulary.toolchain import Toolchain
from kembench_worker.build.crates import CARGO_REMEDY
from kembench_worker.control import Control
from kembench_worker.host.cache import cache_key, cached_folder
from kembench_worker.sandbox import Sandbox, is_confined
from kembench_worker.sandbox.process import CommandFailed, run_command, tool_version
from kembench_worker.settings import RunnerSettings

SECTION_FLAGS = ("-ffunction-sections", "-fdata-sections")
SUPPLIED_HEADERS = "kembench-supplied/include"
DOES_NOT_LINK = "The code does not link"

_REMEDIES = {"make": "apt install make", "cmake": "apt install cmake", "cargo": CARGO_REMEDY}
# Valgrind cannot read clang's DWARF 5. Level 1 has the lines, and compiles in half the time.
_LINE_FLAGS = "-gdwarf-4 -g1 -fdebug-prefix-map={tree}=."
_OUR_PATHS = re.compile(r"(?m)^/\S*/ld: |/\S*/kem\.o: ")
_NM_LINE = re.compile(r"(.+):[0-9a-f ]+ ([TWUa]) (.+)")
_MISSING = {
    "header": re.compile(r"fatal error: (?:(\S+): No such file|'(\S+)' file not found)"),
    "symbol": re.compile(r"undefined reference to `(.+?)'|required symbol `(.+?)' not defined"),
    "macro": re.compile(r"'(\w*CRYPTO_\w*BYTES)' undeclared|identifier '(\w*CRYPTO_\w*BYTES)'"),
}


class BuildError(KembenchError):
    """The code did not compile or link."""


@dataclass(frozen=True)
class BuildPlatform:
    name: str
    flags: tuple[str, ...]
    remedy: str
    """What installs its gcc."""
    tool_prefix: str = ""
    """What comes before the names of its compiler and binutils."""
    defines: Mapping[str, int] = field(default_factory=dict)
    """The macros that the platform's usual framework defines."""


X86 = BuildPlatform("x86", flags=("-fPIC",), remedy="apt install gcc libc6-dev binutils")
CORTEX_M4 = BuildPlatform(
    "m4",
    # The firmware has no tables to unwind a stack with, which even plain C++ would ask for.
    flags=(
        "-mcpu=cortex-m4",
        "-mthumb",
        "-mfloat-abi=hard",
        "-mfpu=fpv4-sp-d16",
        "-fno-exceptions",
    ),
    remedy="apt install gcc-arm-none-eabi libnewlib-arm-none-eabi",
    tool_prefix="arm-none-eabi-",
    defines={"MUPQ": 1, "PQM4": 1},
)


@dataclass(frozen=True)
class Linkage:
    """How a program reaches the libraries that stay outside the KEM's object."""

    folders: tuple[Path, ...] = ()
    """The sandbox sees these, read-only."""
    compile_options: tuple[str, ...] = ()
    link_options: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    versions: str = ""
    holds_the_kem: bool = False
    """The object then has only an adapter, whose size and tuning say nothing."""


@dataclass
class Unit:
    """What came of one source file."""

    source: str | None = None
    """The last part of its path. Assembly rarely states it."""
    functions: set[str] = field(default_factory=set)
    needs: set[str] = field(default_factory=set)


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
    linkage: Linkage = Linkage()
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

    def options(self, *, include: bool = True) -> list[str]:
        """Give the macros and the include folders of the KEM's own code."""
        shared = (folder for part in self.parts if part.shared for folder in part.include_dirs)
        folders = [*self.variant.include_dirs, *shared, SUPPLIED_HEADERS]
        defines = {**self.platform.defines, **self.implementation.defines}
        return [
            "-ffile-prefix-map={tree}=.",  # or no two builds would be identical
            *preprocessing(defines, folders if include else ()),
            *self.linkage.compile_options,
        ]

    def compile_command(self, before: Sequence[str], after: Sequence[str], cpp: bool) -> list[str]:
        """Put options around the compiler's flags. C++ is C++17 unless a flag says otherwise."""
        compiler, *flags = self.compiler
        return of_language([compiler, "-std=c++17", *before, *flags, *after], cpp=cpp)

    @cached_property
    def host(self) -> list[object]:
        """What decides an object besides the sources and the command.

        That is the tools, the libraries, and what -march=native means here.
        """
        named = re.findall(r"\w+", self.variant.build or "")
        remedies = {tool: _REMEDIES[tool] for tool in _REMEDIES if tool in named}
        remedies[self.compiler[0]] = f"the usual compiler is gcc ({self.platform.remedy})"
        tools = [*remedies, self.tool("ld"), *["rustc"] * ("cargo" in named)]
        versions = {tool: tool_version(tool) for tool in tools}
        for tool in (tool for tool in remedies if not versions[tool]):
            raise Unsupported(f"{tool} is not installed here: {remedies[tool]}.")
        with Path("/proc/cpuinfo").open() as cpus:
            cpu = re.findall(r"(?m)^(?:model|flags).*", cpus.read(8192).partition("\n\n")[0])
        stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in self.linkage.files]
        return [versions, libc_ver(), cpu, repr(self.linkage), stamps]

    def with_lines(self) -> Self:
        """Ask for the same code, with debugging data for the lines of findings."""
        flags = f"{self.toolchain.flags} {_LINE_FLAGS}"
        toolchain = self.toolchain.model_copy(update={"flags": flags})
        return replace(self, toolchain=toolchain, is_surveyed=False)

    def learning(self, **fields: object) -> Self:
        """Change fields of the implementation."""
        return replace(self, implementation=self.implementation.model_copy(update=fields))

    def noting(self, **notes: str) -> Self:
        """Add fields to the setup."""
        return self.learning(notes=self.implementation.notes | notes)

    def cached(self, fill: Callable[[Path], None], *inputs: object) -> Path:
        """Give the folder that `fill` makes of these inputs."""
        return cached_folder(self.settings.cache_dir / "builds", cache_key(*inputs), fill)

    def run_tool(
        self,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str] | None = None,
        *,
        reserves_memory: bool = True,
    ) -> str:
        """Run a tool and give its output. In the sandbox it reaches only the folder above `cwd`."""
        box = Sandbox(cwd.parent, reserves_memory=reserves_memory, installed=self.linkage.folders)
        sandbox = box if is_confined(self.implementation, self.settings) else None
        control, limit = self.control, self.settings.build_timeout
        return run_command(
            command, cwd=cwd, control=control, timeout=limit, env=env, sandbox=sandbox
        )

    def run_step(
        self, command: list[str], cwd: Path, failure: str = DOES_NOT_LINK, *, quietly: bool = False
    ) -> None:
        """Run a tool of the build. If it fails, the error begins with `failure`."""
        try:
            output = self.run_tool(in_tree(command, cwd), cwd, reserves_memory=False)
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

    def read_units(self, tree: Path, files: Sequence[str]) -> dict[str, Unit]:
        """Describe each object, or each `archive:member`. What is no object is left out.

        nm reads them, because under -flto only the compiler's plugin knows an object's symbols.
        """
        nm = ["sh", "-c", '"$@" || true', "sh", self.tool("nm"), "-A", "--debug-syms"]
        paths = [name if name.startswith("/") else f"./{name}" for name in files]
        units: dict[str, Unit] = defaultdict(Unit)
        with self.listing([*nm, *paths], tree, "The library cannot be read") as listing:
            for origin, kind, name in (m.groups() for m in map(_NM_LINE.match, listing) if m):
                if kind == "a":
                    units[origin].source = name.rpartition("/")[2]
                else:
                    (units[origin].needs if kind == "U" else units[origin].functions).add(name)
        return units


def preprocessing(defines: Mapping[str, object], folders: Sequence[str]) -> list[str]:
    return [*(f"-D{name}={x}" for name, x in defines.items()), *(f"-I{f}" for f in folders)]


def in_tree(words: Sequence[str], tree: Path) -> list[str]:
    """Fill in the scratch folder, whose name is in no command that a key covers."""
    return [word.replace("={tree}=", f"={tree}=") for word in words]


def of_language(words: Sequence[str], *, cpp: bool) -> list[str]:
    """Leave out the other language's -std= flags."""
    return [word for word in words if not word.startswith("-std=") or ("++" in word) == cpp]


def _what_is_missing(output: str) -> str:
    for kind, pattern in _MISSING.items():
        if names := list(dict.fromkeys("".join(found) for found in pattern.findall(output))):
            return f"the {kind} {', '.join(names[:5])} is missing. "
    return ""
