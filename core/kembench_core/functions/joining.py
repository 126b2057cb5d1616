"""Makes a job's single functions fit one another, and writes the C that calls a user's."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import TypeVar

from kembench_core.checking.functions import fenced_offsets
from kembench_core.errors import InputError, unknown_name
from kembench_core.functions.prototypes import Unit
from kembench_core.schemes.catalog import Implementation
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.manifest import Kernel
from kembench_core.vocabulary.signatures import ALL, MOST_BYTES, Argument, Contract, Signature

CALLER = "kembench_run"
"""In kembench_function.h, it only calls a user's function, so a figure leaves it out if it can."""
TABLE_FILE = "kembench-kernel.c"

T = TypeVar("T")
_MISREAD = "kembench has misread the length of {0}. Give it with --length {0}=N."


def _table(kernel: Kernel, signature: Signature) -> bytes:
    """Describe one function to kembench_function.h. C is included, as it may be static."""
    offsets, size = fenced_offsets(signature)
    symbol, given = kernel.symbol, [one for one in signature.arguments if one.role != "result"]

    def place(one: Argument) -> str:
        return f"({one.type} *)((uint8_t *)kembench_work + {offsets[one.name]})"

    included = f'#include "{kernel.file}"\nextern __typeof__({symbol}) {symbol};'
    declared = included if str(kernel.file).endswith(".c") else f"void {symbol}(void);"
    lines = ['#include "kembench_kernel.h"', declared]
    for one in (one for one in given if one.size):
        advice = _MISREAD.format(one.name)
        lines.append(f'_Static_assert({one.size} == {one.count * one.width}, "{advice}");')
    macros = {
        "FUNCTION": symbol,
        "NAME": f'"{symbol}"',
        "BYTES": size,
        "TYPES": ", ".join(one.type if one.role == "value" else "void *" for one in given),
        "ARGUMENTS": ", ".join("*" * (one.role == "value") + place(one) for one in given),
    }
    for result in signature.arguments[len(given) :]:
        macros |= {"RESULT_TYPE": result.type, "RESULT": place(result)}
    lines += [f"#define KEMBENCH_{name} {value}" for name, value in macros.items()]
    return "\n".join([*lines, '#include "kembench_function.h"', ""]).encode()


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)


def _declared(prototype: str, macros: Mapping[str, object]) -> Signature:
    unit = Unit({"": f"{prototype};".encode()}, {n: str(value) for n, value in macros.items()})
    try:
        if len(unit.read("").functions) != 1:
            raise InputError("it declares no function")
        arguments = unit.signature(*unit.functions).arguments
    except InputError as reason:
        raise InputError(f"The prototype {prototype!r} is of no use, because {reason}.") from None
    return _without_sizes(Signature(arguments=arguments))


def _without_sizes(signature: Signature) -> Signature:
    """Make a signature fit for another file, which may lack the types and macros of its own."""
    arguments = tuple(one.model_copy(update={"size": ""}) for one in signature.arguments)
    return signature.model_copy(update={"arguments": arguments})


def _under(signature: Signature, contract: Contract) -> Signature:
    """Apply what a contract says about arguments of these names."""

    def settled(one: Argument) -> Argument:
        update: dict[str, object] = {"public": one.public or one.name in contract.public}
        length = contract.lengths.get(one.name) or (not one.length and contract.lengths.get(ALL))
        if length and one.role in ("input", "output"):
            update |= {"length": length, "size": ""}
        usual, (least, most) = contract.ranges.get(ALL), one.limits
        suits = usual and least <= usual[0] and usual[1] <= most and not _is_length(one)
        update["range"] = contract.ranges.get(one.name) or (usual if suits else one.range)
        return one.model_copy(update=update)

    return Signature(
        arguments=tuple(map(settled, signature.arguments)),
        modulo=contract.modulo or signature.modulo,
        any_order=contract.any_order or signature.any_order,
    )


def _is_length(one: Argument) -> bool:
    return one.role == "value" and one.type.endswith("long")


def _agreed(own: Signature, every: Sequence[Signature]) -> Signature:
    """Fill in what a signature leaves open, from the arguments in the same place of the others."""
    listed = " and ".join(dict.fromkeys(map(str, every)))

    def peers(one: Argument, side: Callable[[Signature], list[Argument]]) -> list[Argument]:
        places = [at for at, other in enumerate(side(own)) if other == one][:1]
        return [peer for at in places for other in every for peer in side(other)[at : at + 1]]

    def agreed(one: Argument) -> Argument:
        inputs, outputs = peers(one, attrgetter("inputs")), peers(one, attrgetter("outputs"))
        if not (length := one.length or _first(other.length for other in (*outputs, *inputs))):
            raise InputError(f"How long is {one.name}? Say so with --length {one.name}=N.")
        if any(other.length not in (None, length) for other in (*inputs, *outputs)):
            raise InputError(f"The arguments do not match: {listed}.")
        if not inputs:
            return one
        least, most = max(a.limits[0] for a in inputs), min(a.limits[1] for a in inputs)
        if not (stated := _first(other.range for other in inputs)) and _is_length(one):
            raise InputError(f"What is {one.name}? Say so with --range {one.name}=N.")
        low, high = stated or (least, most)
        if not least <= low <= high <= most:
            holds = f"{one.name}, which holds {least}..{most}"
            raise InputError(f"{low}..{high} is no range for {holds}.")
        public = any(other.public for other in inputs)
        return one.model_copy(update={"length": length, "range": (low, high), "public": public})

    if len({len(other.outputs) for other in every}) > 1:
        raise InputError(f"The outputs do not match: {listed}.")
    return Signature(
        arguments=tuple(map(agreed, own.arguments)),
        modulo=_first(other.modulo for other in every),
        any_order=any(other.any_order for other in every),
    )


def _signatures(functions: Sequence[Implementation], contract: Contract) -> list[Signature | None]:
    kernels = [kernel for function in functions for kernel in function.kernels.values()]
    usual = [kernel.contract or Contract() for kernel in kernels]
    stated = [
        _declared(own.prototype, function.defines) if own.prototype else kernel.signature
        for function, kernel, own in zip(functions, kernels, usual, strict=True)
    ]
    if not (shared := _declared(contract.prototype, {}) if contract.prototype else _first(stated)):
        if contract != Contract() or any(kernel.file for kernel in kernels):
            first = functions[0].variant.description
            raise InputError(f"Give a C prototype with --prototype. {first}.")
        return stated  # kernels of tables, whose operands are plain bytes
    every = [_under(one or _without_sizes(shared), contract) for one in stated]
    inputs = [one for signature in every for one in signature.inputs]
    names = list(dict.fromkeys(one.name for one in inputs))
    for name in {*contract.lengths, *contract.public, *contract.ranges} - {ALL, *names}:
        raise unknown_name("argument", name, names)
    if (for_all := contract.ranges.get(ALL)) and all(one.range != for_all for one in inputs):
        raise InputError("No argument can hold the range {}..{}.".format(*for_all))
    # What the job says goes before what a manifest says.
    return [_agreed(one, [*every, *map(_under, every, usual)]) for one in every]


def is_single(implementation: Implementation) -> bool:
    return any(kernel.symbol for kernel in implementation.kernels.values())


def join_functions(
    functions: Sequence[Implementation], sources: Sequence[SourceTree], contract: Contract
) -> tuple[list[Implementation], list[SourceTree]]:
    """Give single functions one operation, named after the first, and signatures that agree."""
    for other in (one for one in functions if not is_single(one)):
        raise InputError(f"{other.name} is no single function, such as ml-kem-768/ref:ntt.")
    (operation,), joined, trees = functions[0].kernels, list[Implementation](), []
    signatures = _signatures(functions, contract)
    for function, tree, signature in zip(functions, sources, signatures, strict=True):
        (kernel,), variant = function.kernels.values(), function.variant
        if signature and fenced_offsets(signature)[1] > MOST_BYTES:
            raise InputError(f"The arguments of {function.name} are over {MOST_BYTES:,} bytes.")
        if signature and kernel.file:
            tree = SourceTree({**tree.files, TABLE_FILE: _table(kernel, signature)})
            files = () if kernel.file.endswith(".c") else variant.sources
            variant = variant.model_copy(update={"sources": files, "kernel_sources": (TABLE_FILE,)})
        fields = {"signature": signature, "computes": operation if joined else None}
        kernels = {operation: kernel.model_copy(update=fields | {"contract": None})}
        joined.append(function.model_copy(update={"variant": variant, "kernels": kernels}))
        trees.append(tree)
    return joined, trees
