"""The third step of a build: links one object, which exports the calls under their usual names."""

import re
import struct
from collections.abc import Sequence
from os.path import commonprefix
from pathlib import Path
from typing import NamedTuple

from kembench_core.custom.conventions import VENDORED
from kembench_core.custom.interfaces import returns_nothing
from kembench_core.custom.needs import own_files
from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_core.schemes.sources import is_within
from kembench_core.vocabulary.subjects import BATCHES, OPTIONAL_FUNCTIONS
from kembench_worker.build import elf, supplied
from kembench_worker.build.compiling import SHARED, compile_archive
from kembench_worker.build.glue import ADAPTED
from kembench_worker.build.spec import X86, BuildSpec
from kembench_worker.harness.kernel_harness import DECRYPTOR, KERNEL_TABLE

DERANDOMISED = ("crypto_kem_keypair_derand", "crypto_kem_enc_derand")
NEEDS = "kembench_needs"
"""A library keeps these three if the code has them. impls/common/entry.h explains them."""
USUAL_OBJECT = "usual.o"
"""Beside an object with optional calls, this one has only what the three usual calls reach."""

_TOGETHER = (
    *((name,) for name in BATCHES),
    ("prepared_pk_bytes", "prepare_pk", "encaps_prepared"),
    ("prepared_sk_bytes", "prepare_sk", "decaps_prepared"),
)
_SYSTEM_LIBRARIES = {
    "crypto": re.compile(r"(EVP|AES|OPENSSL|OSSL|ERR|CRYPTO|BN|RAND|HMAC|SHA\d*|MD5)(_|$)"),
    "stdc++": re.compile(r"_Z|__cxa_(?!atexit|finalize|thread)|__gxx_"),
    "gmp": re.compile(r"__gmp"),
}
_WRAPPER = """{result} {name}(void *, void *, void *);
int kembench_{export}(void *a, void *b, void *c) {{ return {name}(a, b, c){instead}; }}
"""


class Linked(NamedTuple):
    path: Path
    """The object with the three usual calls alone."""
    functions: set[str]
    """With those of assembly that are global and state no type, which no later symbol shows."""
    sources: set[str | None]
    """Those of the code's own units that the linker took."""


def link_object(spec: BuildSpec, tree: Path, inputs: Sequence[str], output: Path) -> Linked:
    """Drop what the entry points do not reach, and make every other symbol local."""
    units = spec.read_units(tree, [name for name in inputs if not name.startswith(("-", "/"))])
    defined = {name for unit in units.values() for name in unit.functions}
    needed = {name for unit in units.values() for name in unit.needs}
    if spec.kernels:
        tables = [KERNEL_TABLE, *[DECRYPTOR] * bool(spec.variant.core_decryption)]
        exports, further, adapters = {name: name for name in tables}, {}, list[str]()
    else:
        exports, adapters = _usual_calls(spec, tree, defined)
        further = _optional_calls(spec, defined) if spec.platform is X86 else {}
    if spec.linkage.holds_the_kem:  # a shared library takes these from the program
        exports |= {name: f"__wrap_{name}" for name in supplied.GENERATORS[1:]}
    lacking = needed - (defined - {*supplied.GENERATORS}) | exports.keys()

    link = [*spec.compiler, "-r", "-nostdlib", "-Wl,--gc-sections", "-Wl,-z,noexecstack"]
    link += ["-Wl,--force-group-allocation"]  # or a program's C++ templates could replace ours
    if spec.toolchain.compiler.startswith("gcc"):
        link.append("-flinker-output=nolto-rel")  # under -flto, generate the code now
    link += [f"-Wl,--wrap={name}" for name in supplied.GENERATORS]
    link += [f"-Wl,--require-defined={name}" for name in exports.values()]
    optional = (*DERANDOMISED, NEEDS) if spec.library else ()
    link += [f"-Wl,--undefined={name}" for name in optional]
    group = [*adapters, *inputs, *_supplied(spec, tree, lacking, defined)]
    link += ["-Wl,--start-group", *group, "-Wl,--end-group"]
    usual = output.with_name(USUAL_OBJECT) if further else output
    spec.run_step([*link, "-o", str(usual)], tree)
    if further:
        link += [f"-Wl,--require-defined={name}" for name in further.values()]
        spec.run_step([*link, "-o", str(output)], tree)
    functions = elf.function_names(usual)

    renamed = {"__wrap_randombytes": "randombytes", "randombytes": "own_randombytes"}
    # The program calls a shared library's usual names directly. Their wrappers stay as local
    # namesakes, at which a trace can start and a finding can be placed.
    direct = exports.keys() & set(spec.symbols) - defined if spec.linkage.files else set()
    for export, name in (exports := exports | further).items():
        renamed |= {name: export} if name != export else {}
        renamed |= {export: f"own_{export}"} if name != export and export not in direct else {}
    edits = [f"--redefine-sym={old}={new}" for old, new in renamed.items()]
    edits += [f"--keep-global-symbol={name}" for name in sorted({*exports, *optional[:2]} - direct)]
    edits += [f"--strip-symbol={name}" for name in optional if name not in elf.symbol_sizes(output)]
    edits += [f"--remove-section={name}" for name in (".llvmbc", ".llvmcmd")]  # Rust's
    spec.run_step([spec.tool("objcopy"), *edits, str(output)], tree)
    own = (unit for origin, unit in units.items() if not origin.startswith(f"./{SHARED}"))
    return Linked(usual, functions, {unit.source for unit in own if unit.functions & functions})


def _supplied(spec: BuildSpec, tree: Path, lacking: set[str], defined: set[str]) -> list[str]:
    """Give an archive of the supplied functions. The code's own of the same names win."""
    files = supplied.files_to_compile(lacking, spec.platform)
    options = supplied.options(spec.platform)
    archives = compile_archive(spec, tree, options, files, f"{SHARED}-supplied", spare=False)
    ours = spec.read_units(tree, archives).values() if archives else ()
    if weak := sorted(f"--weaken-symbol={n}" for unit in ours for n in unit.functions & defined):
        spec.run_step([spec.tool("objcopy"), *weak, *archives], tree)
    return archives


def _usual_calls(
    spec: BuildSpec, tree: Path, defined: set[str]
) -> tuple[dict[str, str], list[str]]:
    """Give each call's symbol, with an archive of the wrappers that some need.

    Those are the calls that are `void`, and those that lie in a shared library.
    """
    texts = [
        text.decode("latin-1")
        for name, text in own_files(spec.sources.files, spec.variant).items()
        if name.endswith((".c", ".cpp", ".cc", ".rs")) and not is_within(name, VENDORED)
        if spec.symbols != ADAPTED
    ]
    exports, source = {}, ""
    for export, name in zip(ENTRY_POINTS, spec.symbols, strict=True):
        is_void = returns_nothing(name, texts)
        if is_void or (spec.linkage.files and name not in defined):
            result, instead = ("void", ", 0") if is_void else ("int", "")
            source += _WRAPPER.format(name=name, export=export, result=result, instead=instead)
            exports[export] = f"kembench_{export}"
        else:
            exports[export] = name
    (tree / "kembench-wrappers.c").write_text(source)
    files = ["kembench-wrappers.c"] if source else []
    # With no lines, a finding names the call and not this file.
    return exports, compile_archive(spec, tree, ["-g0"], files, "kembench-wrappers", spare=False)


def _optional_calls(spec: BuildSpec, defined: set[str]) -> dict[str, str]:
    """Find each optional function's own name, which begins as those of the usual calls do."""
    stem, found = commonprefix(spec.symbols), dict[str, str]()  # noqa: RUF071, for no paths
    for group in _TOGETHER:
        exports = [OPTIONAL_FUNCTIONS[name] for name in group]
        names = ((e, name) for e in exports for name in (e, e.replace("crypto_kem_", stem)))
        present = {export: name for export, name in names if name in defined}
        if not (lacking := [export for export in exports if export not in present]):
            found |= present
        elif present:
            spec.control.log(f"Without {' and '.join(lacking)}, {next(iter(present))} is not used.")
    return found


def stated_coins(code: Path) -> tuple[int, ...]:
    """Give the bytes that the two `_derand` calls take, if the code is ours or a copy of it."""
    is_stated = NEEDS in elf.symbol_sizes(code)
    return struct.unpack_from("<2I", elf.value_of(code, NEEDS)) if is_stated else ()


def system_libraries(spec: BuildSpec, kem_object: Path) -> list[str]:
    """Name the system's libraries that the manifest states, or that the code calls."""
    needed = elf.undefined_symbols(kem_object)
    called = (name for name, sign in _SYSTEM_LIBRARIES.items() if any(map(sign.match, needed)))
    return list(dict.fromkeys((*spec.variant.libraries, *called)))
