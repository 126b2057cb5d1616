"""The third step of a build: links one object, which exports the calls under their usual names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix
from pathlib import Path

from kembench_core.custom.interfaces import returns_nothing
from kembench_core.custom.needs import own_files
from kembench_core.custom.projects import VENDORED, is_within
from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_core.vocabulary.subjects import BATCHES, OPTIONAL_FUNCTIONS
from kembench_worker.build import supplied
from kembench_worker.build.compiling import SHARED, compile_archive
from kembench_worker.build.elf import function_names, symbol_sizes, undefined_symbols
from kembench_worker.build.glue import ADAPTED
from kembench_worker.build.spec import DOES_NOT_LINK, X86, BuildSpec, Unit, read_units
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
_VOID = """void {name}(void *, void *, void *);
int kembench_{export}(void *a, void *b, void *c) {{ {name}(a, b, c); return 0; }}
"""
_FORWARD = """int {name}(void *, void *, void *);
int kembench_{export}(void *a, void *b, void *c) {{ return {name}(a, b, c); }}
"""


@dataclass(frozen=True)
class Linked:
    path: Path
    """The object with the three usual calls alone."""
    functions: set[str]
    """With those of assembly that are global and state no type, which no later symbol shows."""
    units: list[Unit]
    """The code's own that the linker took."""


def link_object(spec: BuildSpec, tree: Path, inputs: Sequence[str], output: Path) -> Linked:
    """Drop what the entry points do not reach, and make every other symbol local."""
    units = read_units(spec, tree, [name for name in inputs if not name.startswith(("-", "/"))])
    defined = set[str]().union(*(unit.functions for unit in units.values()))
    needed = set[str]().union(*(unit.needs for unit in units.values()))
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
    link += ["-Wl,--start-group", *adapters, *inputs, *_supplied(spec, tree, lacking, defined)]
    link += ["-Wl,--end-group"]
    usual = output.with_name(USUAL_OBJECT) if further else output
    spec.run_step([*link, "-o", str(usual)], tree, DOES_NOT_LINK)
    if further:
        link += [f"-Wl,--require-defined={name}" for name in further.values()]
        spec.run_step([*link, "-o", str(output)], tree, DOES_NOT_LINK)

    functions = function_names(usual)
    _rename(spec, tree, output, exports | further, optional)
    own = (unit for origin, unit in units.items() if not origin.startswith(f"./{SHARED}"))
    return Linked(usual, functions, [unit for unit in own if unit.functions & functions])


def _rename(
    spec: BuildSpec, tree: Path, output: Path, exports: dict[str, str], optional: Sequence[str]
) -> None:
    renamed = {"__wrap_randombytes": "randombytes", "randombytes": "own_randombytes"}
    defined = symbol_sizes(output).keys()
    for export, name in exports.items():
        if name != export:
            renamed |= {name: export, export: f"own_{export}"}
    edits = [f"--redefine-sym={old}={new}" for old, new in renamed.items()]
    edits += [f"--keep-global-symbol={name}" for name in (*exports, *optional[:2])]
    edits += [f"--strip-symbol={name}" for name in set(optional) - defined]
    edits += [f"--remove-section={name}" for name in (".llvmbc", ".llvmcmd")]  # Rust's
    spec.run_step([spec.tool("objcopy"), *edits, str(output)], tree, DOES_NOT_LINK)


def _supplied(spec: BuildSpec, tree: Path, lacking: set[str], defined: set[str]) -> list[str]:
    """Give an archive of the supplied functions. The code's own of the same names win."""
    files = supplied.files_to_compile(lacking, spec.platform)
    options = [*supplied.OPTIONS, *spec.platform.supplied_options]
    archives = compile_archive(spec, tree, options, files, f"{SHARED}-supplied", False)
    ours = (unit.functions for unit in read_units(spec, tree, archives).values()) if files else ()
    if weak := [f"--weaken-symbol={name}" for name in sorted(set[str]().union(*ours) & defined)]:
        spec.run_step([spec.tool("objcopy"), *weak, *archives], tree, DOES_NOT_LINK)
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
    exports, source = dict(zip(ENTRY_POINTS, spec.symbols, strict=True)), ""
    for export, name in exports.items():
        is_void = returns_nothing(name, texts)
        if is_void or (name not in defined and spec.linkage.files and name != export):
            source += (_VOID if is_void else _FORWARD).format(name=name, export=export)
            exports[export] = f"kembench_{export}"
        elif name not in defined and spec.linkage.files:
            exports[export] = ""  # the program calls it directly
    (tree / "kembench-wrappers.c").write_text(source)
    files = ["kembench-wrappers.c"] if source else []
    archive = compile_archive(spec, tree, [], files, "kembench-wrappers", False)
    return {export: name for export, name in exports.items() if name}, archive


def _optional_calls(spec: BuildSpec, defined: set[str]) -> dict[str, str]:
    """Find each optional function's own name, which begins as those of the usual calls do."""
    stem, found = commonprefix(spec.symbols), dict[str, str]()  # noqa: RUF071, for no paths
    for group in _TOGETHER:
        exports = [OPTIONAL_FUNCTIONS[name] for name in group]
        present = {
            export: name
            for export in exports
            for name in (export, export.replace("crypto_kem_", stem))
            if name in defined
        }
        if len(present) == len(exports):
            found |= present
        elif present:
            lacking = " and ".join(export for export in exports if export not in present)
            spec.control.log(f"Without {lacking}, {next(iter(present))} is not used.")
    return found


def system_libraries(spec: BuildSpec, kem_object: Path) -> list[str]:
    """Name the system's libraries that the manifest states, or that the code calls."""
    needed = undefined_symbols(kem_object)
    called = (name for name, sign in _SYSTEM_LIBRARIES.items() if any(map(sign.match, needed)))
    return list(dict.fromkeys((*spec.variant.libraries, *called)))
