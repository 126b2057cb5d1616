"""Gathers a user's objects, their parts and the supplied functions, and links them into one."""

from collections.abc import Iterator, Sequence
from os.path import commonprefix
from pathlib import Path
from typing import TYPE_CHECKING

from kembench_core.custom.interfaces import returns_nothing
from kembench_core.custom.projects import VENDORED, is_within
from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_core.schemes.sources import matching_files
from kembench_core.vocabulary.manifest import Part
from kembench_core.vocabulary.subjects import BATCHES, OPTIONAL_FUNCTIONS
from kembench_worker.build import machine_code, supplied
from kembench_worker.build.errors import DOES_NOT_LINK
from kembench_worker.build.objects import Unit, function_names, symbol_sizes
from kembench_worker.build.steps import compile_each
from kembench_worker.harness.kernel_harness import DECRYPTOR, KERNEL_TABLE

if TYPE_CHECKING:
    from kembench_worker.build.compiling import ObjectBuilder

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
_SHARED = "kembench-shared"  # how the archives begin that do not make the code tuned
_SUPPLIED = f"{_SHARED}-supplied"
_ADAPTER = """void {name}(void *, void *, void *);
int kembench_{export}(void *a, void *b, void *c) {{ {name}(a, b, c); return 0; }}
"""


def archives_beside(builder: "ObjectBuilder", tree: Path) -> Iterator[str]:
    """Compile the code's parts, and then the supplied functions, each into an archive."""
    platform, compiler = builder.PLATFORM, [*builder.compiler, "-fno-lto", "-w"]

    def archive(name: str, command: list[str], files: list[str], spare: bool = False) -> list[str]:
        members = compile_each(builder, tree, command, files, name, spare=spare)
        if members:
            builder.run_step(
                [f"{platform.tool_prefix}ar", "rcD", f"{name}.a", *members], tree, DOES_NOT_LINK
            )
        return [f"{name}.a"] if members else []

    for number, part in enumerate(builder.parts):
        name = f"{_SHARED if part.shared else 'kembench-part'}-{number}"
        command = [*compiler, *_options(builder, part)]
        yield from archive(name, command, matching_files(tree, part.sources), part.spare)
    files = list(supplied.files_to_compile(builder.sources, platform))
    yield from archive(_SUPPLIED, [*compiler, *supplied.OPTIONS, *platform.supplied_options], files)


def _options(builder: "ObjectBuilder", part: Part) -> list[str]:
    """Give a part's macros and include folders. A part that has none gets the KEM's."""
    if not part.include_dirs:
        return builder.compile_command()[len(builder.compiler) :]
    defines = [f"-D{name}={value}" for name, value in part.defines.items()]
    return [*defines, *(f"-I{folder}" for folder in (*part.include_dirs, supplied.HEADERS))]


def combine(builder: "ObjectBuilder", inputs: Sequence[str], tree: Path, output: Path) -> None:
    """Drop what the entry points do not reach, and make every other symbol local."""
    implementation, custom = builder.implementation, builder.implementation.custom
    exports = [KERNEL_TABLE] if builder.kernels else list(ENTRY_POINTS)
    if builder.kernels and implementation.variant.core_decryption:
        exports.append(DECRYPTOR)
    names = (
        list(custom.entry_points)
        if custom and custom.entry_points and not builder.kernels
        else exports
    )
    renamed, adapters = {}, list[str]()
    link = [*builder.compiler, "-r", "-nostdlib", "-Wl,--gc-sections", "-Wl,-z,noexecstack"]
    link += ["-Wl,--force-group-allocation"]  # or a program's C++ templates could replace ours
    if builder.toolchain.compiler.startswith("gcc"):
        link.append("-flinker-output=nolto-rel")  # under -flto, generate the code now
    has_optional = builder.PLATFORM.name == "x86" and not builder.kernels
    files = [name for name in inputs if not name.startswith(("-", "/"))]
    units = builder.units(tree, files) if custom or has_optional else {}
    further = _optional_calls(builder, names, units) if has_optional else {}
    if custom:
        _let_its_own_names_win(builder, tree, units)
        names, adapters = _with_adapters(builder, tree, names, exports)
        link += [f"-Wl,--wrap={name}" for name in supplied.GENERATORS]
        renamed = {"__wrap_randombytes": "randombytes", "randombytes": "own_randombytes"}
    link += [f"-Wl,--require-defined={name}" for name in names]
    optional = (*DERANDOMISED, NEEDS) if builder.library else ()
    link += [f"-Wl,--undefined={name}" for name in optional]
    link += ["-Wl,--start-group", *adapters, *inputs, "-Wl,--end-group"]
    usual = output.with_name(USUAL_OBJECT) if further else output
    builder.run_step([*link, "-o", str(usual)], tree, DOES_NOT_LINK)
    if further:
        link += [f"-Wl,--require-defined={name}" for name in further.values()]
        builder.run_step([*link, "-o", str(output)], tree, DOES_NOT_LINK)

    if custom and not builder.kernels:
        _survey(builder, units, tree, usual)
    names, exports = [*names, *further.values()], [*exports, *further]
    for name, export in zip(names, exports, strict=True):
        renamed |= {export: f"own_{export}", name: export} if name != export else {}
    edits = [f"--redefine-sym={old}={new}" for old, new in renamed.items()]
    edits += [f"--keep-global-symbol={name}" for name in (*exports, *optional[:2])]
    edits += [f"--strip-symbol={name}" for name in set(optional) - symbol_sizes(output).keys()]
    edits += [f"--remove-section={name}" for name in (".llvmbc", ".llvmcmd")]  # Rust's
    builder.run_step(
        [f"{builder.PLATFORM.tool_prefix}objcopy", *edits, str(output)], tree, DOES_NOT_LINK
    )


def _optional_calls(
    builder: "ObjectBuilder", names: list[str], units: dict[str, Unit]
) -> dict[str, str]:
    """Find each optional function's own name, which begins as the three usual `names` do."""
    defined = set[str]().union(*(unit.functions for unit in units.values()))
    stem, found = commonprefix(names), dict[str, str]()  # noqa: RUF071, for these are no paths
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
            builder.control.log(f"Without {lacking}, {next(iter(present))} is not used.")
    return found


def _let_its_own_names_win(builder: "ObjectBuilder", tree: Path, units: dict[str, Unit]) -> None:
    """Weaken each supplied function that has the name of one of the code's own."""
    ours, theirs = set[str](), set[str]()
    for origin, unit in units.items():
        (ours if origin.startswith(f"./{_SUPPLIED}") else theirs).update(unit.functions)
    if options := [f"--weaken-symbol={name}" for name in sorted(ours & theirs)]:
        objcopy = f"{builder.PLATFORM.tool_prefix}objcopy"
        builder.run_step([objcopy, *options, f"{_SUPPLIED}.a"], tree, DOES_NOT_LINK)


def _with_adapters(
    builder: "ObjectBuilder", tree: Path, names: list[str], exports: list[str]
) -> tuple[list[str], list[str]]:
    """Wrap each call that is `void` in one that returns 0. Give the calls, and the new object."""
    texts = [
        text.decode("latin-1")
        for name, text in builder.own_files.items()
        if name.endswith((".c", ".cpp", ".rs")) and not is_within(name, VENDORED)
    ]
    void = {
        export: name
        for name, export in zip(names, exports, strict=True)
        if returns_nothing(name, texts)
    }
    if not void:
        return names, []
    source = "".join(_ADAPTER.format(name=name, export=export) for export, name in void.items())
    (tree / "kembench-adapters.c").write_text(source)
    command = [*builder.compiler, "-fno-lto"]
    objects = compile_each(builder, tree, command, ["kembench-adapters.c"], "kembench-adapters")
    return [
        f"kembench_{e}" if e in void else n for n, e in zip(names, exports, strict=True)
    ], objects


def _survey(builder: "ObjectBuilder", units: dict[str, Unit], tree: Path, output: Path) -> None:
    """Write what the linked code turns out to be, beside its object."""
    objdump = [f"{builder.PLATFORM.tool_prefix}objdump", *machine_code.OBJDUMP_OPTIONS, str(output)]
    with builder.listing(objdump, tree, "The code cannot be disassembled") as listing:
        functions = machine_code.read_functions(listing, function_names(output))
    kinds = set[str]().union(*(function.kinds for function in functions.values()))
    own = (unit for origin, unit in units.items() if not origin.startswith(f"./{_SHARED}"))
    linked = symbol_sizes(output).keys()
    used = [unit for unit in own if unit.functions & linked]
    survey = machine_code.Survey(
        tuned=machine_code.is_tuned(used, kinds, builder.own_files),
        kinds=tuple(sorted(kinds)),
        functions=tuple(functions),
        permutations=machine_code.find_permutations(functions),
    )
    output.with_name(machine_code.SURVEY).write_text(survey.model_dump_json())
