"""Builds an operation's call tree from a trace, and shares its time out by a timer's samples."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise
from pathlib import Path

from kembench_core.vocabulary.results import ProfileEntry
from kembench_worker.readings import Chain, call_tree

LIBRARIES = "(shared libraries)"
CALLER = "kembench_operation"
"""The function of drivers/profile.c that calls the operation."""

_REPEATED = re.compile(rb"\x66?[\xf2\xf3]\x66?[\x40-\x4f]?[\xa4-\xa7\xaa-\xaf]")


@dataclass
class Trace:
    calls: Counter[Chain] = field(default_factory=Counter)
    instructions: Counter[Chain] = field(default_factory=Counter)


class Symbols:
    """The functions of a program, from `nm --numeric-sort --print-size`."""

    def __init__(self, listing: Iterable[str]) -> None:
        self._starts, self._names, end = [0], [LIBRARIES], 0
        for line in listing:
            start, rest = line.rstrip("\n").split(" ", 1)
            size, rest = rest.split(" ", 1) if rest[1:2] != " " else ("0", rest)
            # A label inside a function is no function. The stubs for libraries follow _init.
            if rest[0] in "tTwW" and not rest[2:].startswith(".") and int(start, 16) >= end:
                self._starts.append(int(start, 16))
                self._names.append(LIBRARIES if rest[2:] == "_init" else rest[2:])
                end = int(start, 16) + int(size, 16)
        self.names = set(self._names)

    def at(self, address: int) -> str:
        return self._names[bisect_right(self._starts, address) - 1]


def _entered(chain: Chain, function: str) -> Chain:
    """Go back to a function that is on the chain, or else into a new one."""
    return chain[: chain.index(function) + 1] if function in chain else (*chain, function)


def trace_of_steps(addresses: Iterable[int], symbols: Symbols) -> Trace:
    trace, chain = Trace(), Chain()
    for function, run in groupby(map(symbols.at, addresses)):
        before, chain = chain, () if function == CALLER else _entered(chain, function)
        if chain:
            trace.calls[chain] += len(chain) > len(before)
            trace.instructions[chain] += sum(1 for _ in run)
    return trace


def trace_of_callgrind(lines: Iterable[str], symbols: Symbols, program: Path) -> Trace:
    """Read a dump in which each function is named with its callers, innermost first."""
    costs: list[tuple[str, str, int]] = []
    calls, names = Counter[str](), dict[str, str]()
    context = callee = before = ""
    is_own, rest, code = False, iter(lines), program.read_bytes()
    for line in rest:
        key, _, value = line.rstrip("\n").partition("=")
        if key == "ob":
            is_own = value.endswith(f"/{program.name}")
        elif key == "fn":
            context = value
        elif key == "cfn":
            callee = value
        elif key == "calls":
            calls[callee] += int(value.split()[0])
            next(rest, "")  # the callee's cost, which its own lines give again
        elif key.startswith("0x") and len(words := key.split()) > 1:
            function = symbols.at(int(words[0], 16)) if is_own else LIBRARIES
            name = context.partition("'")[0]
            names.setdefault(name, name if is_own and name in symbols.names else function)
            count = int(words[1])
            # Callgrind counts each round of a string instruction, and a processor counts it once.
            if is_own and costs and _REPEATED.match(code, int(words[0], 16)):
                count = 0 if words[0] == before else min(count, costs[-1][2])
            costs.append((context, function, count))
            before = words[0]

    def chain_of(context: str) -> Chain:
        chain = Chain()
        for name in reversed(context.partition(CALLER)[0].split("'")[:-1]):
            chain = _entered(chain, names.get(name, LIBRARIES))
        return chain

    trace, contexts = Trace(), {*calls, *(cost[0] for cost in costs)}
    chains = {context: chain_of(context) for context in contexts}
    for context, function, count in costs:
        if chains[context]:
            trace.instructions[_entered(chains[context], function)] += count
    for context, count in calls.items():
        if len(chains[context]) > len(chain_of(context.partition("'")[2])):
            trace.calls[chains[context]] += count
    return trace


def profile_of(
    operation: str, root: str, cycles: int, samples: Mapping[str, int], trace: Trace
) -> list[ProfileEntry]:
    """Give the tree, whose own cycles sum to `cycles`. With an empty trace it has one level.

    A function's samples are split among its places in the tree, by their instructions.
    """
    root, totals = min((chain[0] for chain in trace.instructions), default=root), Counter[str]()
    for chain, count in trace.instructions.items():
        totals[chain[-1]] += count
    traced = (+trace.instructions).items()
    shares = {chain: samples.get(chain[-1], 0) * n / totals[chain[-1]] for chain, n in traced}
    shares |= {_entered((root,), f): n for f, n in samples.items() if not totals[f] and f != CALLER}
    if not (whole := sum(shares.values())):
        return []
    ends = [round(cycles * end / whole) for end in accumulate(shares.values())]
    own = {chain: b - a for chain, (a, b) in zip(shares, pairwise([0, *ends]), strict=True)}
    return call_tree(operation, own, trace.calls, trace.instructions)
