"""Works out from their text, with no preprocessor, which of a user's files a build may need."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from kembench_core.custom.conventions import METADATA, SOURCE_SUFFIXES, VENDORED, is_aside
from kembench_core.custom.manifests import MANIFEST
from kembench_core.custom.projects import BUILD_FILES, CARGO_CONFIG
from kembench_core.schemes.catalog import ESTIMATES, HEADER_SUFFIXES, Implementation
from kembench_core.schemes.sources import FileIndex, is_within
from kembench_core.vocabulary.manifest import Variant

Files = Mapping[str, bytes]

_RTL = (".sv", ".svh", ".v", ".vh", ".vhd", ".vhdl")
CODE = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, *_RTL, ".asm", ".i", ".rs")
_RECIPES = (*BUILD_FILES, CARGO_CONFIG, MANIFEST, ".mk", ".cmake")
_SCRIPTS = (".sh", ".py", ".pl", ".in")
_LICENCE = r"((un)?licen[cs]e|copying|copyright|notice)(-[\w-]+(\.\d)?)?(\.(md|txt|rst|lesser))?"
_PAPERS = re.compile(
    rf"(?:^|/)((?i:{_LICENCE}|licen[cs]es/[^/]+\.txt)|kat/[^/]+\.txt"
    rf"|{MANIFEST}|{ESTIMATES}|{METADATA}|Cargo\.lock)$"
)
_INCLUDE = re.compile(rb'[#.][ \t]*include[ \t]*["<]([^">\n]{1,200})[">]')
_INCLUDED = re.compile(r'(?:include|incbin)\w{0,6}!?[ \t(]{0,9}["<]([^">\n]{1,200})[">]')
_QUOTED = re.compile(r'"([^"\n]{1,200})"')
_DEFINED = re.compile(
    r"^(?!typedef|enum)(?=(static)?)\w(?:[\w\s*&<>]|::|\([^)\n]{0,40}+\)++(?=\s\w)){0,200}?"
    r"\b([A-Za-z_]\w*+)\s?(?:\([^;{}]{0,600}\)\s{0,9}\{|(?:\[.{0,80})?=)"
    r"|^[ \t]{0,9}\.globa?l[ \t]+(?:\w+\()?(\w+)",
    re.MULTILINE,
)
COMMENT = re.compile(r"//[^\n]*+|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LINKABLE = re.compile(r"(?m)(?:^\w|\bextern\b)[^;{}#(=]{0,300}+|\b\w++\s?\(")
"""C reaches another file only by a name that it declares or calls, and not by a local variable."""
_ANNOUNCEMENT = re.compile(r"(?m)^\w[^;{}#]{0,999};|^# *+define[ \t]++(\w++)(?:.{0,200}\b\1\b)?")
"""A header uses no name that it only declares, or that a macro only renames."""


def included_paths(content: bytes) -> list[str]:
    """Give what C or assembly includes."""
    return [path.decode("latin-1") for path in _INCLUDE.findall(content)]


def definitions(content: bytes) -> dict[str, bool]:
    """Name the functions and variables that C or assembly defines, and say which are exported."""
    found = _DEFINED.findall(content.decode("latin-1"))
    return {name or label: not static and name != "main" for static, name, label in found}


def papers(names: Iterable[str], kept: Iterable[str]) -> set[str]:
    """Give the licences, and the files that describe the code, at or above those that are kept."""
    index = FileIndex(kept)
    found = ((name, _PAPERS.search(name)) for name in names)
    return {name for name, paper in found if paper and index.is_folder(name[: paper.start()])}


def is_recipe(name: str) -> bool:
    return name.endswith(_RECIPES)


def _text(files: Files, name: str) -> str:
    return files[name].decode("latin-1")


def _named_in(recipe: str) -> set[str]:
    """Give the paths in a build file. An object stands for its sources."""
    words = {word.removeprefix("-I").strip("/") for word in re.findall(r"[\w./+-]+", recipe)}
    stems = [word.removesuffix(".o") for word in words if word.endswith(".o")]
    return words | {stem + suffix for stem in stems for suffix in SOURCE_SUFFIXES}


def _mentions(name: str, text: str) -> dict[str, bool]:
    """Give the paths that a file may read, and whether each is surely more than a mention."""
    if is_recipe(name):
        paths = (path for path in _named_in(text) if path.endswith((*CODE, *_RECIPES, *_SCRIPTS)))
        return {path: not path.endswith(_SCRIPTS) for path in paths}
    quoted = (path for path in _QUOTED.findall(text) if name.endswith(_RTL) or path.endswith(CODE))
    return dict.fromkeys([*_INCLUDED.findall(text), *quoted] if name.endswith(CODE) else (), True)


def reached(
    files: Files, roots: Iterable[str], folders: Collection[str] = (), private: Collection[str] = ()
) -> list[str]:
    """Follow what files include or name, nearest first.

    A path that leads nowhere means every file of its name, but a `private` one only for want of any
    other.
    """
    namesakes: dict[str, list[str]] = defaultdict(list)
    for name in files:
        namesakes[posixpath.basename(name)].append(name)
    found: dict[str, None] = {}
    for name in (waiting := list(roots)):
        if name in found:
            continue
        found[name] = None
        for path, is_read in sorted(_mentions(name, _text(files, name)).items()):
            places = (posixpath.join(f, path) for f in (posixpath.dirname(name), "", *folders))
            exact = [place for place in map(posixpath.normpath, places) if place in files]
            meant = exact or namesakes.pop(posixpath.basename(path), [])
            others = [one for one in meant if one not in private]
            waiting += meant if is_read and (exact or not others) else others
    return list(found)


def with_definitions(
    files: Files, roots: Iterable[str], folders: Collection[str], private: Collection[str]
) -> set[str]:
    """Give what is reached, and each private source that defines what that code lacks."""
    defined = {name: definitions(files[name]) for name in files if name.endswith(SOURCE_SUFFIXES)}
    exports = {name: set(filter(own.get, own)) for name, own in defined.items()}
    known = {word for name in exports if name not in private for word in exports[name]}
    found, used, linkable = set[str](), set[str](), set[str]()
    while new := set(reached(files, roots, folders, private)) - found:
        found |= new
        for name in (name for name in new if name.endswith(CODE)):
            text = COMMENT.sub("", _text(files, name))
            is_assembly = name.endswith((".s", ".S", ".inc", ".i"))
            outward = text if is_assembly else " ".join(_LINKABLE.findall(text))
            linkable.update(re.findall(r"\w+", outward))
            text = text if name in defined else _ANNOUNCEMENT.sub("", text)
            used |= set(re.findall(r"\w+", text)).difference(defined.get(name, ()))
            known |= exports.get(name, set())
        used -= known
        roots = [name for name in exports if exports[name] & used & linkable][:1]
    return found


def own_files(files: Files, variant: Variant) -> Files:
    """Leave out the files of other KEMs beside this one."""
    folders = [*variant.include_dirs[:1], *(f for p in variant.parts for f in p.include_dirs[:1])]
    if not variant.include_dirs or "." in folders:
        return files
    named, tops = FileIndex(files).matching(variant.sources), (*folders, VENDORED)
    return {n: files[n] for n in files if n in named or any(is_within(n, top) for top in tops)}


def inputs(files: Files, code: Implementation, private: Collection[str] = ()) -> set[str]:
    """Give the files that a build or a check may read. A project's build may take any code."""
    patterns: list[str] = []
    for variant in filter(None, (code.fallback, code.variant)):
        patterns += [*variant.sources, *variant.kernel_sources, *variant.headers]
        patterns += [variant.library or ""] * variant.is_prebuilt
        patterns += [p for one in variant.parts if one.shared or not one.spare for p in one.sources]
    stated = FileIndex(files).matching(patterns) | (files.keys() & code.answer_files)
    if code.variant.build:
        own = (name for name in files if not is_aside(name) and name not in private)
        stated |= {name for name in own if name.endswith(CODE) or is_recipe(name)}
    if code.design:
        return _design_inputs(files, stated, code.design.include_dirs, private)
    if private:
        return with_definitions(files, stated, code.variant.include_dirs, private)
    return set(reached(files, stated))


def _design_inputs(
    files: Files, sources: set[str], folders: Iterable[str], private: Collection[str]
) -> set[str]:
    """RTL may put a file's name together, so this adds all files with a suffix that it quotes."""
    searched = {*map(posixpath.dirname, sources), *(f.removesuffix(".") for f in folders)}
    headers = {n for n in files if n.endswith((".svh", ".vh")) and posixpath.dirname(n) in searched}
    found = reached(files, sources | (headers - set(private)), (), private)
    names = set(map(posixpath.basename, files))
    quoted = {q for n in found if n.endswith(_RTL) for q in _QUOTED.findall(_text(files, n))}
    parts = (q for q in quoted if posixpath.basename(q) not in names)
    suffixes = {posixpath.splitext(f"x{part}")[1] for part in parts} - {"", "."}
    return {*found, *(name for name in files if posixpath.splitext(name)[1] in suffixes)}


def as_built(
    files: Files, code: Implementation, opened: Collection[str] | None
) -> dict[str, bytes]:
    """Keep what a build has opened, or else what it may need, with the answers and the papers.

    A build file may need code or a folder that it names only to exist. Those are left empty.
    """
    kept = {*(inputs(files, code) if opened is None else opened), *code.answer_files}
    kept |= papers(files, kept) | {name for name in files if is_within(name, VENDORED)}
    recipes = (_text(files, n) for n in kept & files.keys() if code.variant.build and is_recipe(n))
    named = {part for text in recipes for path in _named_in(text) for part in path.split("/")}
    empty = [n for n in files if n.endswith(CODE) and posixpath.basename(n) in named]
    folders = set(map(posixpath.dirname, files)) - set(map(posixpath.dirname, (*kept, *empty)))
    empty += [f"{folder}/empty" for folder in folders if posixpath.basename(folder) in named - {""}]
    return dict.fromkeys(empty, b"") | {name: files[name] for name in kept & files.keys()}
