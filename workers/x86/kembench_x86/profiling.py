"""Records where an x86 run's time goes. It needs no hardware counter.

A timer samples the very object that was timed. Callgrind counts its calls and instructions, and
single steps do so for code that Valgrind cannot run, such as AVX-512.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise
from pathlib import Path

import numpy as np

from kembench_core.checking.calls import FUNCTIONS
from kembench_core.vocabulary.results import ProfileEntry
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_worker.build.spec import BuildSpec
from kembench_worker.readings import Chain, call_tree
from kembench_worker.sandbox.process import tool_version
from kembench_x86.driving import FINISHED, PROGRAM, Driver, driver
from kembench_x86.memcheck import VALGRIND
from kembench_x86.summary import X86Readings

LIBRARIES = "(shared libraries)"
CALLER = "kembench_operation"
"""The function of drivers/profile.c that calls the operation."""
_REPEATED = re.compile(rb"\x66?[\xf2\xf3]\x66?[\x40-\x4f]?[\xa4-\xa7\xaa-\xaf]")
_SAMPLING_MILLISECONDS, _QUICK_MILLISECONDS = 1000, 150
_NOTABLE = 0.005
_FEWEST_INPUTS, _MOST_INPUTS = 16, 256  # sampling goes round them
_CALLGRIND = (
    *(VALGRIND, "--quiet", "--tool=callgrind", "--callgrind-out-file=calls", "--demangle=no"),
    *("--collect-atstart=no", f"--toggle-collect={CALLER}", f"--dump-after={CALLER}"),
    *("--separate-callers=100", "--separate-recs=1", "--dump-instr=yes", "--dump-line=no"),
    *("--compress-strings=no", "--compress-pos=no", "--skip-plt=no"),
)
_NM = ("nm", "--numeric-sort", "--print-size", "--demangle", "--defined-only", PROGRAM)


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


def runs_to_profile(runs: list[X86Readings], gated: bool) -> list[X86Readings]:
    """Choose the KEMs that asked for a profile, and for a gate each pair that surely differs."""
    timed = {run.request.position: run for run in runs if run.status == "passed" and run.profiler}
    wanted = {position for position, run in timed.items() if run.request.profile}
    for position, run in timed.items() if gated else ():
        if base := timed.get(-1 if (at := run.request.baseline_position) is None else at):
            ratios = (run.times[op].speedup(base.times[op], "median") for op in OPERATIONS)
            if any(max(ratio.low, 1 / ratio.high) > 1 + _NOTABLE for ratio in ratios):
                wanted |= {position, base.request.position}
    return [timed[position] for position in sorted(wanted)]


def _functions_at(program: Driver, symbols: Symbols) -> list[list[str]]:
    """Name the addresses that the driver has just noted, for each operation."""
    files = (program.folder / f"addresses-{number}" for number in range(len(OPERATIONS)))
    return [list(map(symbols.at, np.fromfile(file, np.uint32).tolist())) for file in files]


def _traces(program: Driver, symbols: Symbols, avx512: bool) -> list[Trace]:
    """Give a trace of each operation, or none if it is too long to step through."""
    can_count = tool_version(VALGRIND) and not avx512
    if can_count and FINISHED in program.run([*_CALLGRIND, PROGRAM, "plain", "0"]):
        dumps = (program.folder / f"calls.{number + 1}" for number in range(len(OPERATIONS)))
        return [_trace_of_callgrind(dump, symbols, program.folder / PROGRAM) for dump in dumps]
    is_stepped = FINISHED in program.run([PROGRAM, "step", "0"])
    return list(map(_trace_of_steps, _functions_at(program, symbols))) if is_stepped else []


def add_profile(run: X86Readings, spec: BuildSpec, kem_object: Path) -> None:
    """Add the call trees of a run that has its times, and the figures that follow from them."""
    milliseconds = _QUICK_MILLISECONDS if run.request.quick else _SAMPLING_MILLISECONDS
    assert run.kem
    affordable = int(milliseconds / 1000 / sum(run.kem.costs.values()))
    inputs = run.kem.meter.inputs(min(max(affordable, _FEWEST_INPUTS), _MOST_INPUTS))
    with driver("profile", spec, kem_object, "-fPIE", "-pie", "-Wl,-z,now") as program:
        (program.folder / "inputs").write_bytes(b"".join(one.pack() for one in inputs))
        with spec.listing(list(_NM), program.folder, "The program cannot be read") as listing:
            symbols = Symbols(listing)
        if FINISHED not in (output := program.run([PROGRAM, "sample", str(milliseconds)])):
            spec.control.log(f"{run.label}: no profile, since sampling failed. {output}")
            return
        samples = list(map(Counter[str], _functions_at(program, symbols)))
        traces = _traces(program, symbols, run.facts.avx512)

    fewest = min(one.total() for one in samples)
    how = "" if traces else ", with no calls, since it is too long for single steps"
    run.setup["profile"] = f"{fewest} samples or more of each operation{how}"
    run.learnt["profile_samples"] = fewest
    for operation, sampled, trace in zip(OPERATIONS, samples, traces or [Trace()] * 3, strict=True):
        time = round(run.times[operation].median_figure().value)
        run.profile += profile_of(operation, FUNCTIONS[operation], time, sampled, trace)
        if count := trace.instructions.total():
            run.add(operation, "instructions", count, "instructions", "measured")
        found = [sampled[name] for name in run.request.implementation.variant.permutations]
        if found and all(found) and not run.figure("keccak_share", operation):
            share = round(100 * sum(found) / sampled.total(), 1)
            run.add(operation, "keccak_share", share, "percent", "measured")


def _entered(chain: Chain, function: str) -> Chain:
    """Go back to a function that is on the chain, or else into a new one."""
    return chain[: chain.index(function) + 1] if function in chain else (*chain, function)


def _trace_of_steps(functions: Iterable[str]) -> Trace:
    trace, chain = Trace(), Chain()
    for function, run in groupby(functions):
        before, chain = chain, () if function == CALLER else _entered(chain, function)
        if chain:
            trace.calls[chain] += len(chain) > len(before)
            trace.instructions[chain] += sum(1 for _ in run)
    return trace


def _trace_of_callgrind(dump: Path, symbols: Symbols, program: Path) -> Trace:
    """Read a dump in which each function is named with its callers, innermost first."""
    costs: list[tuple[str, str, int]] = []
    calls, names = Counter[str](), dict[str, str]()
    context = callee = before = ""
    is_own, code = False, program.read_bytes()
    for line in (rest := iter(dump.read_text(errors="replace").splitlines())):
        key, _, value = line.partition("=")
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
