"""Works out from its text alone which KEMs a folder has, and how to build each."""

import glob
import posixpath
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import yaml

from kembench_core.custom import conventions, interfaces, projects
from kembench_core.custom.conventions import COMMON, LIBRARY, METADATA, SOURCE_SUFFIXES, VENDORED
from kembench_core.custom.needs import Files, included_paths, reached, with_definitions
from kembench_core.errors import InputError
from kembench_core.schemes.catalog import CUSTOM, ENTRY_POINTS, Implementation
from kembench_core.schemes.sources import is_within, upwards
from kembench_core.vocabulary.manifest import ParameterSet, Part, Variant
from kembench_core.vocabulary.targets import targets_on

COLLECTION = "crypto_kem"
"""By custom, a folder of this name holds KEMs that stand alone, each with its api.h."""

_MOST_SETS = 32
_CODE = (".c", ".cpp", ".rs")
_BODY = r"[ \t]*\([^(){};]{0,300}\)\s{0,40}\{"
_MAIN, _RANDOMBYTES = re.compile(rf"\bmain{_BODY}"), re.compile(f"randombytes{_BODY}")
_KEYPAIR = re.compile(f"crypto_kem_keypair{_BODY}")
_SIZE_MACRO = re.compile(r"#[ \t]*define[ \t]+(\w{0,100})CRYPTO_PUBLICKEYBYTES\b")
_RENAMING = re.compile(r"#[ \t]*define[ \t]+crypto_kem_keypair\b")
_SET_UP = re.compile(r"\b(\w{1,60}_init|init_\w{1,60})\(\);")
_OF_NO_ARGUMENTS = re.compile(
    r"(?m)^(?!static)\w[\w \t]{0,60}[ \t](\w{1,70})\((?:void)?\)\s{0,40}\{"
)
_WIDE_RANDOM = re.compile(r"\brandombytes\s?\([^(){};]{0,100}long long[^(){};]{0,50}\)\s?;")


class Interface(NamedTuple):
    """Where one KEM's calls and sizes are. With neither, they have the usual names."""

    headers: tuple[str, ...] = ()
    calls: interfaces.Calls | None = None
    sizes: tuple[str, ...] | None = None
    defines: Mapping[str, int] = {}
    name: str = ""
    """What tells it from the others of its folder."""


def is_program(text: str) -> bool:
    return bool(_MAIN.search(text))


def included_names(contents: Iterable[bytes]) -> set[str]:
    return {posixpath.basename(path) for content in contents for path in included_paths(content)}


class Folder:
    def __init__(self, files: Files, path: str, others: list[str]) -> None:
        """`others` are the folders of all KEMs."""
        self._files, self.path = files, path
        inner = tuple(f"{other}/" for other in others if other != path and is_within(other, path))
        every = [name for name in files if is_within(name, path) and not name.startswith(inner)]
        self._libraries = sorted(filter(LIBRARY.search, every))

        # A folder such as build/ is left out, unless it has the only api.h.
        beside = {name for name in every if conventions.is_aside(name, path)}
        apis = sorted(name for name in every if posixpath.basename(name) == "api.h")
        if apis and beside >= set(apis) and not is_within(apis[0], VENDORED):
            beside = {n for n in beside if not is_within(n, posixpath.dirname(apis[0]))}
        beside |= {*self._libraries, *(name for name in every if name.lower().endswith(".rsp"))}
        self._own = own = {name: files[name] for name in every if name not in beside}
        self._texts = texts = {name: content.decode("latin-1") for name, content in own.items()}
        headers = (name for name in own if name.endswith((".h", ".hpp")))
        self._headers = sorted(headers, key=lambda name: (name.count("/"), name))
        self._lacking = included_names(own.values()) - set(map(posixpath.basename, own))

        # A source is compiled unless another includes it, and that one is no program. The linker
        # decides on those that look like a program or a random generator.
        programs = {name for name in own if is_program(texts[name])}
        included = included_names(own[name] for name in own if name not in programs)
        self._sources, self._spares = list[str](), list[str]()
        for name in sorted(n for n in own if n.endswith(SOURCE_SUFFIXES)):
            if posixpath.basename(name) not in included:
                is_foreign = name in programs or _RANDOMBYTES.search(texts[name])
                is_spare = is_foreign and not _KEYPAIR.search(texts[name])
                (self._spares if is_spare else self._sources).append(name)
        self._code = "\n".join(texts[name] for name in (*self._sources, *self._headers))

    @cached_property
    def interfaces(self) -> list[Interface]:
        """One for each KEM. It has calls and no sizes if those are not to be found."""
        texts = self._texts
        usual = [name for name in self._headers if posixpath.basename(name) == "api.h"][:1]
        for definition in (_SIZE_MACRO, _RENAMING):  # pq-crystals has both in kem.h
            if usual and not definition.search(texts[usual[0]]):
                usual += [name for name in self._headers if definition.search(texts[name])][:1]
        has_usual_calls = any(ENTRY_POINTS[0] in text for text in texts.values())
        if has_usual_calls and any(_SIZE_MACRO.search(texts[name]) for name in usual):
            return [Interface(tuple(usual))]
        declared, found = self._declared(), list[Interface]()
        for number, (calls, file) in enumerate(declared):
            # A name such as lab_toy3_crypto_kem_keypair is told by the words that hold a number.
            words = "_".join(word for word in calls[0].split("_") if re.search(r"\d", word))
            headers, sizes = self._sizes(calls[0], file)
            for choice, defines in self._levels(number, len(declared)):
                found.append(Interface(headers, calls, sizes, defines, choice or words or calls[0]))
        return [Interface(tuple(usual))] if usual and not any(i.sizes for i in found) else found

    def _declared(self) -> list[tuple[tuple[str, ...], str]]:
        """Find each KEM's calls and their file.

        Headers that the code includes come first, because the compiler has kept them true.
        """
        used, found = set(reached(self._own, self._sources)), dict[tuple[str, ...], str]()
        code = [name for name in self._own if name.endswith(_CODE)]
        for files in ([name for name in self._headers if name in used], self._headers, code):
            for file in files:
                found = dict.fromkeys(interfaces.declared_calls(self._texts[file]), file) | found
            if kems := {calls: file for calls, file in found.items() if "kem" in calls[0].lower()}:
                break
        ordered = sorted((kems or found).items(), key=lambda item: (len(item[0][0]), item[0]))
        if len(ordered) > _MOST_SETS:
            raise InputError(
                f"The folder of {ordered[0][1]} declares {len(ordered):,} KEMs, and the limit "
                f"for one folder is {_MOST_SETS}. Name the calls of one in an impl.toml."
            )
        return ordered

    def _sizes(self, call: str, file: str) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
        """Look beside the calls, then in what their file includes, then anywhere."""
        own = {name: self._own[name] for name in (*self._headers, file)}
        for files in ([file], reached(own, [file]), list(own)):
            numbers = {
                macro: (value, source)
                for source in reversed(files)
                if source.endswith((".h", ".hpp", ".rs"))
                for macro, value in interfaces.defined_numbers(self._texts[source]).items()
            }
            if macros := interfaces.find_sizes(numbers, call):
                values, sources = zip(*(numbers[macro] for macro in macros), strict=True)
                headers = (name for name in (file, *sources) if not name.endswith(_CODE))
                return tuple(dict.fromkeys(headers)), values
        return (), None

    @cached_property
    def _settings(self) -> dict[str, list[int]]:
        """The macros that the code tests, with the numbers to which its build files set them."""
        conditions = re.findall(r"#[ \t]*(?:el)?if[ \t(].*", self._code)
        tested = set(re.findall(r"\w+", " ".join(conditions)))
        settings = projects.macro_settings(self._files, self.path)
        return {macro: values for macro, values in settings.items() if macro in tested}

    def _levels(self, number: int, count: int) -> list[tuple[str, dict[str, int]]]:
        """Give the macros that the code leaves to its build files, with a name.

        A macro that they set to several values chooses the parameter set. If the headers declare
        one KEM, each value makes one. If they declare as many, the values go to them in order.
        """
        defined = interfaces.defined_numbers(self._code)
        open_ = {macro: values for macro, values in self._settings.items() if macro not in defined}
        settled = (macro for macro, values in open_.items() if len(values) in (1, count))
        fixed = {macro: open_[macro][number % len(open_[macro])] for macro in settled}
        if count > 1 or len(choosing := open_.keys() - fixed) != 1:
            return [("", fixed)]
        (macro,) = choosing
        return [(f"{macro}={value}", fixed | {macro: value}) for value in open_[macro][:_MOST_SETS]]

    def other_levels(self) -> str | None:
        """Say how to choose a set, if code with the usual names is built for several."""
        for macro, values in self._settings.items():
            if values[1:] and not any(one.calls for one in self.interfaces):
                return (
                    f"its build file sets {macro} to {', '.join(map(str, values))}, and only one "
                    f"is run. Choose it as in --flags=-D{macro}={values[0]}"
                )
        return None

    def _set_up(self, keygen: str) -> list[str]:
        """Name the set-up calls that only the project's programs make, in files that the KEM uses.

        Without them, a library may be wrong, or take its slowest path.
        """
        own = (t for n, t in self._files.items() if n.endswith(".c") and is_within(n, self.path))
        programs = "\n".join(filter(is_program, (text.decode("latin-1") for text in own)))
        made, in_programs = set(_SET_UP.findall(self._code)), _SET_UP.findall(programs)
        if not (unmade := [name for name in dict.fromkeys(in_programs) if name not in made]):
            return []
        files = {name: self._own[name] for name in (*self._sources, *self._headers)}
        roots = [name for name in self._sources if keygen in self._texts[name]]
        used = with_definitions(files, roots, (), private=files)
        offered = {call for name in used for call in _OF_NO_ARGUMENTS.findall(self._texts[name])}
        return [name for name in unmade if name in offered]

    def implementation(self, interface: Interface, build: str | None) -> Implementation:
        """Describe one KEM, with no name yet. `build` makes the project's library."""
        spare = Part(sources=tuple(map(glob.escape, self._spares)), spare=True)
        parts = [part for part in (spare, self._common()) if part and part.sources]
        sources, features = map(glob.escape, self._sources), conventions.needed_features(self._code)
        variant, fallback = self._variant(interface, features, sources=sources, parts=parts), None
        if self._libraries and not self._sources:
            library = min(self._libraries, key=lambda name: (not name.endswith(".a"), len(name)))
            pattern, place = glob.escape(library), posixpath.dirname(library)
            if interface.calls and self._libraries[1:]:  # their names show the linker which to take
                kind = "*.a" if library.endswith(".a") else "*.so*"
                pattern = posixpath.join(glob.escape(place), kind)
            variant = self._variant(interface, (), library=pattern)
        elif build and not self._builds_without_common():
            fallback = variant if variant.sources and not interface.calls else None
            variant = self._variant(interface, (), build=build)  # which chooses the instructions
        level, first_answer = self._metadata()
        return Implementation(
            name="",
            family=CUSTOM,
            parameters=ParameterSet(level=level),
            variant=variant,
            trusted=False,
            fallback=fallback,
            first_answer=first_answer,
            notes={"init": variant.init} if variant.init else {},
        )

    def _variant(self, interface: Interface, features: Iterable[str], **keys: Any) -> Variant:
        """Add the keys that do not depend on how the code is built."""
        code, first = self._code, next(iter(interface.headers), "")
        is_spread_out = posixpath.dirname(first) != self.path
        folders = [self.path, *map(posixpath.dirname, self._headers if is_spread_out else ())]
        is_compiled = self._libraries or any(name.endswith(".rs") for name in self._own)
        is_x86 = is_compiled and not self._sources
        keys |= {
            "description": f"The code in {self.path or 'the top folder'}",
            "targets": targets_on("x86") if is_x86 else conventions.targets_of(code),
            "include_dirs": [folder or "." for folder in dict.fromkeys(folders)],
            "defines": interface.defines,
            "headers": interface.headers,
            "calls": interface.calls,
            "size_macros": interface.sizes,
        }
        if set_up := self._set_up((interface.calls or ENTRY_POINTS)[0]):
            declaring = [
                next((h for h in self._headers if n in self._texts[h]), "") for n in set_up
            ]
            keys["headers"] = list(filter(None, dict.fromkeys([*interface.headers, *declaring])))
            keys["init"] = f"(void)({', '.join(f'{name}()' for name in set_up)})"
        is_cpp = self._sources and all(n.endswith(conventions.CPP_SUFFIXES) for n in self._sources)
        if is_cpp and 'extern "C"' not in code:  # only C++ can call these names
            calls = zip(interface.calls or ENTRY_POINTS, interfaces.ARGUMENTS, strict=True)
            keys |= {"calls": list(map("".join, calls)), "flags": ["-std=c++17"]}
        prefix = next(iter(_SIZE_MACRO.findall(self._texts.get(first, ""))), "")
        supercop = "crypto_kem.h" in self._lacking or "CRYPTO_NAMESPACE(" in code
        wide_random = bool(_WIDE_RANDOM.search(code)) and "PQCLEAN_randombytes" not in code
        return Variant(**conventions.implied_keys(keys, features, prefix, supercop, wide_random))

    def _builds_without_common(self) -> bool:
        """Say whether its Makefile takes headers from a common/ above, and not their sources."""
        makefile = self._texts.get(posixpath.join(self.path, "Makefile"), "")
        compiled = set(re.findall(r"([\w*-]{1,200})\.[co]\b", makefile))
        lacking = {"*", *(PurePosixPath(name).stem for name in self._lacking)}
        return f"../{COMMON}" in makefile and compiled.isdisjoint(lacking)

    def _common(self) -> Part | None:
        """Find the nearest common/ beside or above the folder that has a header which it lacks."""
        for common in (posixpath.join(parent, COMMON) for parent in upwards(self.path)[1:]):
            files = {n: text for n, text in self._files.items() if is_within(n, common)}
            wanted = [name for name in sorted(files) if posixpath.basename(name) in self._lacking]
            if wanted and not is_within(f"{self.path}/", common):
                folders = [common, *map(posixpath.dirname, reached(files, wanted))]
                bodies = b"".join(files.get(f"{h.removesuffix('.h')}.c", b"") for h in wanted)
                return Part(
                    sources=tuple(map(glob.escape, Folder(files, common, [])._sources)),
                    include_dirs=tuple(dict.fromkeys(folders)),
                    # The Cortex-M4 has no heap, so the supplied functions stand in there.
                    platform="x86" if re.search(rb"\b[mc]alloc ?\(", bodies) else None,
                    shared=True,
                    spare=True,
                )
        return None

    def _metadata(self) -> tuple[int, str | None]:
        """Read the claimed level and the hash of the first known answer from PQClean's META.yml."""
        texts = (self._files.get(posixpath.join(f, METADATA)) for f in upwards(self.path)[:2])
        text = next(filter(None, texts), b"")
        fields: dict[str, Any] = {}
        if text.count(b"[") + text.count(b"{") <= 100:  # PyYAML is quadratic in their depth
            with suppress(yaml.YAMLError, ValueError, TypeError, RecursionError):
                fields = dict(yaml.load(text[:20_000], yaml.BaseLoader) or {})  # only strings
        level, digest = fields.get("claimed-nist-level"), fields.get("nistkat-sha256")
        is_digest = isinstance(digest, str) and re.fullmatch("[0-9a-f]{64}", digest)
        return int(level or 0) if level in tuple("12345") else 0, digest if is_digest else None
