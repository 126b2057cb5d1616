"""The first step of a build: finds out what only a compiler, or this machine, can tell."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

from elftools.common.exceptions import ELFError
from pydantic import ValidationError

from kembench_core.custom.patterns import FileIndex
from kembench_core.errors import Unsupported
from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.manifest import MAX_KEY_BYTES, Sizes
from kembench_worker.build import glue, projects
from kembench_worker.build.elf import soname, symbol_sizes, value_of
from kembench_worker.build.installed import find_installed
from kembench_worker.build.spec import X86, BuildError, BuildSpec, NoLibrary
from kembench_worker.build.workspace import cached_step, read_files
from kembench_worker.host.cache import cached_folder


def resolve(given: BuildSpec) -> BuildSpec:
    """Fill in the libraries, the sizes and the linker's names. A project's own build runs here."""
    variant = given.variant
    symbols = glue.ADAPTED if glue.is_adapted(variant) else variant.calls or ENTRY_POINTS
    linkage = find_installed(variant, given.settings)
    is_open = not (variant.tuning and variant.permutations)
    spec = _with_prebuilt(replace(given, symbols=symbols, linkage=linkage, is_surveyed=is_open))
    if variant.seed:
        spec = _noted(spec, generator="the code's own, which each timed call seeds and draws from")
    if spec.linkage.files and spec.platform is not X86:
        raise Unsupported("An installed or shared library runs only on x86.")
    if variant.build:
        try:
            return _by_its_own_build(spec)
        except NoLibrary as error:
            if not (fallback := given.implementation.fallback):
                raise
            given.control.log(f"{error} So each file is compiled.")
            plain = _edited(given, variant=fallback, fallback=None)
            return resolve(_noted(plain, build=f"each file, since `{variant.build}` makes no KEM"))
    if not variant.finds_its_sizes:
        return spec
    entry = cached_step(spec, lambda tree, entry: glue.compile_probe(spec, tree, entry / "probe.o"))
    return _with_probe(spec, entry / "probe.o")


def _edited(spec: BuildSpec, **fields: object) -> BuildSpec:
    return replace(spec, implementation=spec.implementation.model_copy(update=fields))


def _noted(spec: BuildSpec, **notes: str) -> BuildSpec:
    return _edited(spec, notes=spec.implementation.notes | notes)


def _by_its_own_build(spec: BuildSpec) -> BuildSpec:
    library, command = projects.build_library(spec), spec.variant.build or ""
    if spec.variant.finds_its_sizes:
        spec = _with_probe(spec, library.folder / "probe.o")
    spec = replace(spec, symbols=library.symbols, project_flags=library.flags)
    rustc = projects.tool_versions(command).get("rustc", "")
    return _noted(spec, build=command, build_flags=" ".join(library.flags), compiler=rustc)


def _with_prebuilt(spec: BuildSpec) -> BuildSpec:
    """Label code that came compiled. A shared library among it is installed in the cache."""
    variant, files, linkage = spec.variant, spec.sources.files, spec.linkage
    names = FileIndex(files).matches(variant.library or "") if variant.is_prebuilt else []
    if shared := [name for name in names if not name.endswith(".a")]:
        try:
            tree = SourceTree({soname(files[n]) or Path(n).name: files[n] for n in shared})
        except ELFError as error:
            raise BuildError(f"{shared[0]} is no shared library: {error}.") from None
        folder = cached_folder(spec.settings.cache_dir / "builds", tree.digest, tree.write)
        options = (f"-L{folder}", f"-Wl,-rpath,{folder}", *(f"-l:{name}" for name in tree.files))
        linkage = replace(
            linkage,
            folders=(*linkage.folders, folder),
            link_options=(*options, *linkage.link_options),
            files=(*linkage.files, *(folder / name for name in tree.files)),
            holds_the_kem=shared == names,
        )
        read_files(spec).update(shared)
    installed = ", ".join(map(str, spec.linkage.files)) + f" ({linkage.versions})" * bool(
        linkage.versions
    )
    spec = _noted(replace(spec, linkage=linkage), installed=installed)
    if not (names or linkage.holds_the_kem):
        return spec
    own = [f"{name} (SHA-256 {hashlib.sha256(files[name]).hexdigest()[:12]})" for name in names]
    unknown = "those of the library's own build"
    label = f"prebuilt: {', '.join(own) or linkage.versions or 'as installed'}"
    return _noted(spec, build=label, compiler="that of the library's own build", flags=unknown)


def _with_probe(spec: BuildSpec, probe: Path) -> BuildSpec:
    found = symbol_sizes(probe)
    try:
        sizes = Sizes(**{name: found.get(f"kembench_{name}", 0) for name in Sizes.model_fields})
    except ValidationError:
        raise BuildError("A size in api.h is 0.") from None
    if max(sizes.model_dump().values()) > MAX_KEY_BYTES:
        raise BuildError(f"A size in api.h is over the limit of {MAX_KEY_BYTES >> 20} MiB.")
    calls = sorted(name for name in found if re.match(r"kembench_call\d_", name))
    own_name = ""
    if "kembench_own_name" in found:
        text = value_of(probe, "kembench_own_name")[:100].decode(errors="replace")
        own_name = re.sub(r'" *"|[^ -~]', "", text).strip('"')
    parameters = spec.implementation.parameters.model_copy(update={"known_sizes": sizes})
    spec = replace(spec, symbols=tuple(name.split("_", 2)[2] for name in calls))
    return _edited(spec, parameters=parameters, own_name=own_name)
