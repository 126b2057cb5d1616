"""Finds the libraries that come compiled: those on this machine, and those among the files."""

import hashlib
import os
import shlex
import subprocess
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from kembench_core.errors import Unsupported
from kembench_core.schemes.sources import FileIndex, SourceTree
from kembench_core.vocabulary.manifest import Variant
from kembench_worker.build.spec import X86, BuildError, BuildSpec, Linkage
from kembench_worker.build.workspace import read_files


def with_libraries(spec: BuildSpec) -> BuildSpec:
    """Fill in the linkage, and label compiled code. A shared library is installed in the cache."""
    variant, files = spec.variant, spec.sources.files
    linkage = find_installed(variant, spec.settings.prefixes)
    versions = linkage.versions and f" ({linkage.versions})"
    spec = spec.noting(installed=", ".join(map(str, linkage.files)) + versions)
    names = FileIndex(files).matches(variant.library or "") if variant.is_prebuilt else []
    if shared := [name for name in names if not name.endswith(".a")]:
        tree = SourceTree({_soname(name, files[name]): files[name] for name in shared})
        folder = spec.cached(tree.write, tree.digest)
        group = ("-Wl,-(", *(f"-l:{name}" for name in tree.files), "-Wl,-)")  # one may need another
        options = (f"-L{folder}", f"-Wl,-rpath,{folder}", *group)
        linkage = replace(
            linkage,
            folders=(*linkage.folders, folder),
            link_options=(*options, *linkage.link_options),
            files=(*linkage.files, *(folder / name for name in tree.files)),
            holds_the_kem=shared == names,
        )
        read_files(spec).update(shared)
    if linkage.files and spec.platform is not X86:
        raise Unsupported("An installed or shared library runs only on x86.")
    if names or linkage.holds_the_kem:
        own = [f"{name} (SHA-256 {hashlib.sha256(files[name]).hexdigest()[:12]})" for name in names]
        spec = spec.noting(
            build=f"prebuilt: {', '.join(own) or linkage.versions or 'as installed'}",
            compiler="the library's own compiler",
            flags="those of the library's own build",
        )
    return replace(spec, linkage=linkage)


def _soname(name: str, library: bytes) -> str:
    """Give the name by which a program asks for this shared library."""
    try:
        sections = ELFFile(BytesIO(library)).iter_sections("SHT_DYNAMIC")
        tags = (tag for one in sections for tag in one.iter_tags("DT_SONAME"))  # type: ignore[attr-defined]
        return Path(next((tag.soname for tag in tags), name)).name
    except ELFError as error:
        raise BuildError(f"{name} is no shared library: {error}.") from None


def find_installed(variant: Variant, prefixes: str) -> Linkage:
    """Look for the variant's `libraries` in its `prefix`, and ask pkg-config for its packages.

    Whoever runs this machine has opened only these `prefixes` to other people's code.
    """
    if not (variant.prefix or variant.pkg_config):
        return Linkage()
    words, path = [], os.environ.get("PKG_CONFIG_PATH", "")
    if stated := variant.prefix:
        prefix = Path(os.path.expanduser(stated)).resolve()  # noqa: PTH111, which raises for ~nobody
        opened = (Path(one).resolve() for one in prefixes.split(os.pathsep) if one)
        if not (prefixes == "*" or prefix in opened or prefix.is_relative_to("/usr")):
            raise Unsupported(f"The code asks for {stated}, which KEMBENCH_PREFIXES does not list.")
        folders = [prefix / name for name in ("lib", "lib64", "lib/x86_64-linux-gnu")]
        words = [f"-I{prefix / 'include'}", *(f"-L{f}" for f in folders if f.is_dir())]
        path = os.pathsep.join(str(folder / "pkgconfig") for folder in folders)
    words += [f"-l{name}" for name in variant.libraries]
    for package in variant.pkg_config:
        if (said := _pkg_config(path, "--keep-system-libs", "--cflags", "--libs", package)) is None:
            raise Unsupported(f"pkg-config is missing here, or does not know {package}.")
        words += shlex.split(said)

    includes, places = ([Path(w[2:]) for w in words if w.startswith(f)] for f in ("-I", "-L"))
    files: dict[str, Path] = {}
    for name in (f"lib{word[2:]}" for word in words if word.startswith("-l")):
        tried = (place / f"{name}{suffix}" for place in places for suffix in (".so", ".a"))
        if file := next(filter(Path.is_file, tried), None):  # the one that the linker would take
            files[name] = file.resolve()
    if variant.prefix and not files:
        raise Unsupported(f"{variant.prefix} has none of the libraries that the manifest names.")
    versions = {n: _pkg_config(path, "--modversion", n) for n in variant.pkg_config or files}
    link = [word for word in words if not word.startswith(("-I", "-D"))]
    return Linkage(
        folders=(*includes, *places, *(file.parent for file in files.values())),
        compile_options=tuple(word for word in words if word not in link),
        link_options=(*link, *(f"-Wl,-rpath,{place}" for place in places)),
        files=tuple(files.values()),
        versions=", ".join(f"{name} {version}" for name, version in versions.items() if version),
        holds_the_kem=not (variant.sources or variant.build or variant.library),
    )


def _pkg_config(path: str, *words: str) -> str | None:
    env, command = os.environ | {"PKG_CONFIG_PATH": path}, ["pkg-config", *words]
    with suppress(FileNotFoundError, subprocess.CalledProcessError):
        return subprocess.check_output(command, env=env, stderr=subprocess.PIPE, text=True).strip()
    return None
