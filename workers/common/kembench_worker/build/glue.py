"""Writes and compiles what needs the code's own headers: a probe, and an adapter of its calls."""

import re
from collections.abc import Sequence
from pathlib import Path

from kembench_core.checking.kat import OUTPUT_FIELDS
from kembench_core.custom.interfaces import ARGUMENTS, SIZE_MACROS
from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_core.vocabulary.manifest import Sizes, Variant
from kembench_worker.build.spec import BuildSpec

ADAPTED = ("kembench_keypair", "kembench_enc", "kembench_dec")
"""The calls of impls/supplied/include/kembench_adapter.h."""
PROBE = "probe.o"
_BUFFER = re.compile(r"(?<![\w.>:])(?:(pk|sk|ct|ss|seed)\b|coins\[(\w+)\])")


def is_adapted(variant: Variant) -> bool:
    """Say whether the code's calls have another shape than NIST's."""
    are_names = all(call.isidentifier() for call in variant.calls or ())
    return not are_names or bool(variant.init or variant.seed or variant.key_objects)


def compile_probe(spec: BuildSpec, tree: Path, folder: Path, options: Sequence[str] = ()) -> None:
    """Make the `PROBE`, which has an array of each size, and a variable named after each call."""
    variant, lines = spec.variant, ['#include "kembench_probe.h"']
    for name, size in zip(Sizes.model_fields, variant.size_macros or SIZE_MACROS, strict=True):
        lines.append(f"KEMBENCH_SIZE({name}, {size});")
        if name == "public_key" and (prefix := re.fullmatch(r"(\w*)PUBLICKEYBYTES", size)):
            lines += [f"#ifdef {prefix[1]}ALGNAME", f"KEMBENCH_NAME({prefix[1]}ALGNAME);", "#endif"]
    calls = ADAPTED if is_adapted(variant) else variant.calls or ENTRY_POINTS
    lines += [f"KEMBENCH_CALL({index}, {name});" for index, name in enumerate(calls)]
    header = next((Path(name).name for name in variant.headers), "A size")
    _compile(spec, tree, lines, folder / PROBE, options, f"{header} does not compile")


def compile_adapter(spec: BuildSpec, tree: Path, output: Path, options: Sequence[str] = ()) -> None:
    """Make an object with the three usual calls, out of the manifest's expressions."""
    variant, stated = spec.variant, spec.implementation.parameters.known_sizes
    sizes = variant.size_macros or SIZE_MACROS
    if not variant.finds_its_sizes and stated:
        sizes = tuple(stated.model_dump().values())
    macros = {f"{name}_BYTES": size for name, size in zip(OUTPUT_FIELDS, sizes, strict=True)}
    calls = zip(("KEYGEN", "ENCAPS", "DECAPS"), variant.calls or ENTRY_POINTS, strict=True)
    for (name, call), arguments in zip(calls, ARGUMENTS, strict=True):
        expression = call + arguments if call.isidentifier() else call
        macros[name], macros[f"{name}_COINS"] = _with_buffers(expression)
    others = {"init": variant.init, "seed": variant.seed}
    others |= {f"key_{name}": value for name, value in variant.key_objects or ()}
    macros |= {name.upper(): _with_buffers(text)[0] for name, text in others.items() if text}
    lines = [f"#define KEMBENCH_{name} {' '.join(str(x).split())}" for name, x in macros.items()]
    lines.append('#include "kembench_adapter.h"')
    _compile(spec, tree, lines, output, options, "The manifest's calls do not compile")


def _with_buffers(expression: str) -> tuple[str, str]:
    """Make each buffer an array of its size. Also give the bytes of all `coins[N]` together."""
    coins = ["0"]

    def array(found: re.Match[str]) -> str:
        if found[1]:
            return f"KEMBENCH_ARRAY({found[1]}, KEMBENCH_{found[1]}_BYTES)"
        coins.append(found[2])
        return f"KEMBENCH_ARRAY(coins + {' + '.join(coins[:-1])}, {found[2]})"

    return _BUFFER.sub(array, expression), f"({' + '.join(coins)})"


def _compile(
    spec: BuildSpec,
    tree: Path,
    lines: list[str],
    output: Path,
    options: Sequence[str],
    failure: str,
) -> None:
    """`options` are those of the project's own build, which may choose the parameter set."""
    headers = spec.variant.headers
    cpp = any("++" in word for word in (*spec.compiler, *options) if word.startswith("-std="))
    cpp |= any(name.endswith((".hpp", ".hh", ".hxx")) for name in headers)
    source = f"kembench-{output.stem}.{'cpp' if cpp else 'c'}"
    includes = [f'#include "{name}"' for name in ("stddef.h", "stdint.h", *headers)]
    (tree / source).write_text("\n".join([*includes, *lines, ""]))
    command = spec.compile_command(options, spec.options(), cpp)
    command += ["-w", "-Wno-implicit-function-declaration", "-fno-lto"]
    spec.run_step([*command, "-c", source, "-o", str(output)], tree, failure)
