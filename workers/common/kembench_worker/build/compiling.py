"""Compiles an implementation into one object. Each platform adds its compiler and its harness."""

import inspect
import json
import os
import re
import shlex
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import ClassVar, Self, TextIO

from kembench_core.custom.projects import VENDORED, is_within
from kembench_core.schemes.catalog import Implementation
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.manifest import Part
from kembench_core.vocabulary.toolchain import Toolchain
from kembench_worker.build import describing, linking, supplied
from kembench_worker.build.errors import DOES_NOT_LINK as DOES_NOT_LINK
from kembench_worker.build.errors import BuildError as BuildError
from kembench_worker.build.layout import probe_of
from kembench_worker.build.machine_code import survey_of
from kembench_worker.build.object_cache import ObjectCache
from kembench_worker.build.objects import NM_OPTIONS, Unit, read_units, symbol_sizes
from kembench_worker.build.opened import noting_opened
from kembench_worker.build.platforms import X86, BuildPlatform
from kembench_worker.build.projects import tool_versions
from kembench_worker.build.steps import BuildStep, usual_step
from kembench_worker.build.supplied import supplied_sources
from kembench_worker.control import Control
from kembench_worker.harness.kernel_harness import kernel_header
from kembench_worker.host.cache import cache_key, cached_folder
from kembench_worker.sandbox import Sandbox, is_confined
from kembench_worker.sandbox.process import CommandFailed, run_command, tool_version
from kembench_worker.settings import RunnerSettings

SECTION_FLAGS = ("-ffunction-sections", "-fdata-sections")
_SUPPLIED = "kembench-include"  # the folder of the headers that a build gets from us
_OPENED = "kembench-opened.json"
_PROBE = "kembench-probe.c"
_LINE_FLAGS = "-gdwarf-4 -fdebug-prefix-map={tree}=."  # Valgrind cannot read clang's DWARF 5
_NO_SCRATCH_PATHS = "-ffile-prefix-map={tree}=."  # or no two builds would be identical
_AFTER_THE_BUILD = {"hash_backend", "permutations", "hash_functions", "public_divisions", "tuning"}
_MISSING = {
    "header": re.compile(r"fatal error: (?:(\S+): No such file|'(\S+)' file not found)"),
    "symbol": re.compile(r"undefined reference to `(.+?)'|required symbol `(.+?)' not defined"),
    "macro": re.compile(r"'(\w*CRYPTO_\w*BYTES)' undeclared|identifier '(\w*CRYPTO_\w*BYTES)'"),
}


@dataclass(frozen=True)
class ObjectBuilder(ABC):
    PLATFORM: ClassVar[BuildPlatform] = X86

    implementation: Implementation
    sources: SourceTree
    toolchain: Toolchain
    settings: RunnerSettings
    control: Control
    kernels: bool = False
    """Build the kernels and their harness. The KEM's own build holds none of that code."""
    step: BuildStep | None = None
    """Turns the sources into objects, in place of the step that the manifest implies."""
    library: bool = False
    """Build for a user's program, and so keep the functions that no harness calls."""

    @property
    def _step(self) -> BuildStep:
        return self.step or usual_step(self.implementation)

    @property
    @abstractmethod
    def _compiler(self) -> list[str]:
        """The command, with its flags."""

    @property
    def _flags(self) -> tuple[str, ...]:
        """The job's flags and then the variant's, which must win because its code needs them."""
        return (*self.toolchain.flags.split(), *self.implementation.variant.flags)

    @property
    def compiler(self) -> list[str]:
        return self._compiler

    @cached_property
    def _host(self) -> list[object]:
        """What decides an object besides the sources and the command."""
        return [tool_version(self._compiler[0]), tool_version(f"{self.PLATFORM.tool_prefix}ld")]

    @property
    def parts(self) -> list[Part]:
        """Those for this platform. A project's own build has no use for any."""
        custom, is_own_build = self.implementation.custom, self.implementation.variant.build
        every = custom.parts if custom and not is_own_build else ()
        return [part for part in every if part.platform in (None, self.PLATFORM.name)]

    def described(self) -> Self:
        """Give a builder that knows the sizes and names of a user's code, from a compiler."""
        return describing.described(self)

    def compile_probe(self, tree: Path, output: Path, options: Sequence[str] = ()) -> None:
        """Compile the code's headers into an object that tells its sizes and its calls' names."""
        variant = self.implementation.variant
        (tree / _PROBE).write_text(
            probe_of(variant.headers, variant.size_macros or (), variant.calls or ())
        )
        compiler, *own = self.compile_command()
        command = [compiler, *options, *own, "-w", "-fno-lto", "-c", _PROBE, "-o", str(output)]
        header = next((Path(name).name for name in variant.headers), "A size")
        self.run_step(command, tree, f"{header} does not compile")

    def with_lines(self) -> Self:
        """Give a builder of the same code, with debugging data for the lines of findings."""
        flags = f"{self.toolchain.flags} {_LINE_FLAGS}"
        return replace(self, toolchain=self.toolchain.model_copy(update={"flags": flags}))

    def implementation_of(self, kem_object: Path) -> Implementation:
        """Describe the code with what its object shows: its tuning, and its hash functions."""
        linked = symbol_sizes(kem_object) if self.implementation.custom else {}
        variant = supplied.with_hashes(self.implementation.variant, linked, self.PLATFORM)
        if not (survey := survey_of(kem_object)):
            return self.implementation.model_copy(update={"variant": variant})
        update = dict(variant)
        if variant.judges_tuning:
            update["tuning"] = "tuned" if survey.tuned else "portable"
        is_open = not self.implementation.variant.permutations
        is_found = is_open and bool(survey.permutations.keys() - variant.permutations.keys())
        if is_found:
            update["permutations"] = survey.permutations
        return describing.edited(self, update, {"found_permutations": is_found}).implementation

    @cached_property
    def own_files(self) -> dict[str, bytes]:
        """The user's files, without those of other KEMs beside this one."""
        variant = self.implementation.variant
        folders = [*variant.include_dirs[:1], *(f for p in self.parts for f in p.include_dirs[:1])]
        named = {re.sub(r"\[(.)\]", r"\1", source) for source in variant.sources}
        is_all = not variant.include_dirs or "." in folders
        return {
            name: content
            for name, content in self.sources.files.items()
            if is_all or name in named or any(is_within(name, f) for f in (*folders, VENDORED))
        }

    def listing(self, command: list[str], folder: Path, failure: str) -> TextIO:
        """Run a tool whose output is longer than a tool's may be, and open that output."""
        script = '"$@" >kembench-listing'
        self.run_step(["sh", "-c", script, "sh", *command], folder, failure, quietly=True)
        return (folder / "kembench-listing").open(errors="replace")

    def units(self, tree: Path, files: Sequence[str]) -> dict[str, Unit]:
        """List the functions of these objects and archives. What nm cannot read is left out."""
        nm = ["sh", "-c", '"$@" || true', "sh", f"{self.PLATFORM.tool_prefix}nm", *NM_OPTIONS]
        paths = [name if name.startswith("/") else f"./{name}" for name in files]
        with self.listing([*nm, *paths], tree, "The library cannot be read") as listing:
            return read_units(listing)

    def run_tool(
        self,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str] | None = None,
        *,
        reserves_memory: bool = True,
    ) -> str:
        """Run a tool and give its output. In the sandbox it reaches only the folder above `cwd`."""
        confined = is_confined(self.implementation, self.settings)
        return run_command(
            command,
            cwd=cwd,
            control=self.control,
            timeout=self.settings.build_timeout,
            env=env and {"PATH": os.environ["PATH"], **env},
            sandbox=Sandbox(cwd.parent, reserves_memory=reserves_memory) if confined else None,
        )

    def run_step(
        self, command: list[str], cwd: Path, failure: str, *, quietly: bool = False
    ) -> None:
        try:
            words = [word.replace("={tree}=", f"={cwd}=") for word in command]
            output = self.run_tool(words, cwd, reserves_memory=False)
        except CommandFailed as error:
            if not quietly:
                self.control.log(f"$ {shlex.join(command)}")
            raise BuildError(f"{failure}: {_what_is_missing(error.output)}{error}") from None
        if output and not quietly:
            self.control.log(output)

    def object_cache(self, tree: Path) -> ObjectCache | None:
        """Give the cache of compiled files. A worker keeps strangers' builds apart instead."""
        if self.implementation.custom and not self.settings.share_objects:
            return None
        return ObjectCache(
            self.settings.cache_dir / "objects", tree, self.sources.files, self._host
        )

    def cached_for_variant(self, fill: Callable[[Path], None], *inputs: object) -> Path:
        """Give a folder of the cache that does not depend on the sizes or the entry points."""
        implementation = self.implementation
        key = cache_key(
            self.sources.digest,
            implementation.variant.model_dump(mode="json", exclude=_AFTER_THE_BUILD),
            implementation.parameters.model_dump(mode="json", include={"defines", "ring"}),
            implementation.custom and supplied_sources().digest,
            [part.model_dump() for part in self.parts],
            [self.toolchain.model_dump(), self._host, repr(self.PLATFORM)],
            [SourceTree(kernel_header()).digest, _own_text()],
            *inputs,
        )
        entry = cached_folder(self.settings.cache_dir / "builds", key, fill)
        if (entry / _OPENED).exists():
            self._opened.update(json.loads((entry / _OPENED).read_text()))
        return entry

    @property
    def _opened(self) -> set[str]:
        return self.control.opened.setdefault(
            (self.implementation.name, self.sources.digest), set()
        )

    def _cached(self, fill: Callable[[Path], None], *platform_inputs: object) -> Path:
        custom, build = self.implementation.custom, self.implementation.variant.build
        return self.cached_for_variant(
            fill,
            self.implementation.parameters.sizes.model_dump(),
            [custom and custom.entry_points, build and tool_versions(build), self.kernels],
            [self.library, repr(self._step), Path(inspect.getfile(type(self._step))).read_text()],
            *platform_inputs,
        )

    @contextmanager
    def source_tree(self, entry: Path) -> Iterator[Path]:
        """Give a temporary folder beside `entry`, with the code and the supplied headers."""
        with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
            tree = Path(scratch)
            self.sources.write(tree)
            SourceTree(kernel_header()).write(tree / _SUPPLIED)
            if not self.implementation.custom:
                yield tree
                return
            supplied_sources().write(tree)
            with noting_opened(tree, self.sources.files, opened := set[str]()):
                yield tree
            (entry / _OPENED).write_text(json.dumps(sorted(opened)))

    def compile_command(self, *, include: bool = True) -> list[str]:
        """Give the compiler with the run's flags, macros and include folders."""
        folders = list(self.implementation.variant.include_dirs)
        folders += [folder for part in self.parts if part.shared for folder in part.include_dirs]
        folders += [_SUPPLIED, supplied.HEADERS] if self.implementation.custom else [_SUPPLIED]
        return [
            *self._compiler,
            *([_NO_SCRATCH_PATHS] if self.implementation.custom else []),
            *(f"-D{name}={value}" for name, value in self.implementation.defines.items()),
            *(f"-I{folder}" for folder in folders if include),
        ]

    def _compile(self, tree: Path) -> list[str]:
        """Give the code's objects. A user's code also gets archives of parts and supplied code."""
        objects = self._step.objects(self, tree)
        return objects + list(
            linking.archives_beside(self, tree) if self.implementation.custom else ()
        )


@cache
def _own_text() -> str:
    """Give a digest of this package, so that a change to it leaves no stale build."""
    return cache_key([path.read_text() for path in sorted(Path(__file__).parent.glob("*.py"))])


def _what_is_missing(output: str) -> str:
    for kind, pattern in _MISSING.items():
        if names := list(dict.fromkeys("".join(found) for found in pattern.findall(output))):
            return f"the {kind} {', '.join(names[:5])} is missing. "
    return ""
