"""Finishes the description of a user's folder. Only a compiler can tell its sizes and names."""

import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from kembench_core.custom.interfaces import SIZE_MACROS
from kembench_core.custom.layouts import implied_options
from kembench_core.errors import KembenchError
from kembench_core.schemes.catalog import ENTRY_POINTS, Implementation
from kembench_core.vocabulary.manifest import MAX_KEY_BYTES, Layout, Sizes
from kembench_worker.build.objects import symbol_bytes, symbol_sizes
from kembench_worker.build.platforms import BuildPlatform


def with_platform_options(
    implementation: Implementation, platform: BuildPlatform
) -> Implementation:
    """Add the flags and macros that the code expects.

    The variant then also says all that the layout does about the calls and the sizes.
    """
    layout = implementation.custom and implementation.custom.layout
    assert layout
    variant = implementation.variant
    # A project's own build chooses the instructions for each of its files.
    implied = implied_options(layout, x86=platform.has_x86_features and not variant.build)
    update = {
        "flags": (*implied["flags"], *variant.flags),
        "cpu_features": (*implied["cpu_features"], *variant.cpu_features),
        "defines": {**platform.defines, **implied["defines"], **variant.defines},
        "headers": layout.headers,
        "size_macros": variant.size_macros or _prefixed(layout, SIZE_MACROS),
        "calls": variant.calls or _prefixed(layout, ENTRY_POINTS),
    }
    return implementation.model_copy(update={"variant": variant.model_copy(update=update)})


def _prefixed(layout: Layout, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(layout.prefix + name for name in names)


def probe_of(headers: Iterable[str], sizes: Iterable[str], calls: Iterable[str]) -> str:
    """Write C whose object has an array of each size, and an array named after each call."""
    lines = ["#include <stddef.h>", "#include <stdint.h>"]
    lines += [f'#include "{header}"' for header in headers]
    lines += ["#define KEMBENCH_JOIN(a, b) a##b", "#define KEMBENCH_NAME(a, b) KEMBENCH_JOIN(a, b)"]
    lines += [
        "#define KEMBENCH_QUOTE(...) #__VA_ARGS__",
        "#define KEMBENCH_TEXT(a) KEMBENCH_QUOTE(a)",
    ]
    for name, size in zip(Sizes.model_fields, sizes, strict=True):
        lines.append(f"char kembench_{name}[{size}] = {{0}};")
        if name == "public_key" and (prefix := re.fullmatch(r"(\w*)PUBLICKEYBYTES", size)):
            lines += [f"#ifdef {prefix[1]}ALGNAME"]
            lines += [f"char kembench_own_name[] = KEMBENCH_TEXT({prefix[1]}ALGNAME);", "#endif"]
    for index, name in enumerate(calls):
        lines.append(f"char KEMBENCH_NAME(kembench_call{index}_, {name}) = 1;")
    return "\n".join(lines) + "\n"


def with_interface(implementation: Implementation, probe: Path) -> Implementation:
    assert implementation.custom
    found = symbol_sizes(probe)
    try:
        sizes = Sizes(**{name: found.get(f"kembench_{name}", 0) for name in Sizes.model_fields})
    except ValidationError:
        raise KembenchError("A size in api.h is 0.") from None
    if max(sizes.model_dump().values()) > MAX_KEY_BYTES:
        raise KembenchError(f"A size in api.h is over the limit of {MAX_KEY_BYTES >> 20} MiB.")
    calls = sorted(
        filter(None, (re.fullmatch(r"kembench_call(\d)_(\w+)", s) for s in found)),
        key=lambda m: m[1],
    )
    custom = {"layout": None, "entry_points": tuple(call[2] for call in calls), "own_name": ""}
    if "kembench_own_name" in found:
        text = symbol_bytes(probe, "kembench_own_name")[:100].decode(errors="replace")
        custom["own_name"] = re.sub(r'" *"|[^ -~]', "", text).strip('"')
    return implementation.model_copy(
        update={
            "parameters": implementation.parameters.model_copy(update={"sizes": sizes}),
            "custom": implementation.custom.model_copy(update=custom),
        }
    )
