"""Records where an x86 run's time goes. It needs no hardware counter.

A timer samples the very object that was timed, and a trace counts its calls and instructions.
"""

import shutil
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np

from kembench_core.checking.calls import FUNCTIONS
from kembench_core.vocabulary.results import ProfileEntry
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_worker.harness.kem_meter import KemMeter
from kembench_worker.readings import Chain, call_tree
from kembench_x86.build import FINISHED, PROGRAM, Build, Driver, driver
from kembench_x86.summary import X86Readings
from kembench_x86.tracing.tracer import blocks_of_an_exchange, tracing
from kembench_x86.tracing.translation import CannotTrace

LIBRARIES = "(shared libraries)"
CALLER = "kembench_operation"
"""The function of drivers/profile.c that calls the operation."""
_SAMPLING_MILLISECONDS, _QUICK_MILLISECONDS = 1000, 150
_NOTABLE = 0.005
_FEWEST_INPUTS, _MOST_INPUTS = 16, 256  # sampling goes round them
_NM = ("nm", "--numeric-sort", "--print-size", "--demangle", "--defined-only")


@dataclass
class Counts:
    calls: Counter[Chain] = field(default_factory=Counter)
    instructions: Counter[Chain] = field(default_factory=Counter)


class _Symbols:
    """The functions of a program in the driver's folder."""

    def __init__(self, program: Driver, file: str) -> None:
        self._starts, self._names, end = [0], [LIBRARIES], 0
        with program.spec.listing([*_NM, file], program.folder, "The program cannot be read") as nm:
            for start, rest in (line.rstrip("\n").split(" ", 1) for line in nm):
                size, rest = rest.split(" ", 1) if rest[1:2] != " " else ("0", rest)
                # A label inside a function is no function. The stubs for libraries follow _init.
                if rest[0] in "tTwW" and not rest[2:].startswith(".") and int(start, 16) >= end:
                    self._starts.append(int(start, 16))
                    self._names.append(LIBRARIES if rest[2:] == "_init" else rest[2:])
                    end = int(start, 16) + int(size, 16)

    def at(self, address: int) -> str:
        return self._names[bisect_right(self._starts, address) - 1]


def runs_to_profile(runs: list[X86Readings], gated: bool) -> list[X86Readings]:
    """Choose the KEMs that asked for a profile, and for a gate each pair that surely differs."""
    timed = {run.request.position: run for run in runs if run.status == "passed" and run.kem}
    wanted = {position for position, run in timed.items() if run.request.profile}
    for position, run in timed.items() if gated else ():
        if base := timed.get(-1 if (at := run.request.baseline_position) is None else at):
            ratios = (run.times[op].speedup(base.times[op], "median") for op in OPERATIONS)
            if any(max(ratio.low, 1 / ratio.high) > 1 + _NOTABLE for ratio in ratios):
                wanted |= {position, base.request.position}
    return [timed[position] for position in sorted(wanted)]


def add_profile(run: X86Readings) -> None:
    """Add the call trees of a run that has its times, and the figures that follow from them."""
    assert run.kem
    assert run.build
    build, meter = run.build, run.kem.meter
    milliseconds = _QUICK_MILLISECONDS if run.request.quick else _SAMPLING_MILLISECONDS
    affordable = int(milliseconds / 1000 / sum(run.kem.costs.values()))
    inputs = meter.inputs(min(max(affordable, _FEWEST_INPUTS), _MOST_INPUTS))
    with driver("profile", build.spec, build.kem_object, "-fPIE", "-pie", "-Wl,-z,now") as program:
        (program.folder / "inputs").write_bytes(b"".join(one.pack() for one in inputs))
        if FINISHED not in (output := program.run([PROGRAM, str(milliseconds)])):
            build.spec.control.log(f"{run.label}: no profile, since sampling failed. {output}")
            return
        files = (program.folder / f"addresses-{number}" for number in range(len(OPERATIONS)))
        name = _Symbols(program, PROGRAM).at
        samples = [Counter(map(name, np.fromfile(file, np.uint32).tolist())) for file in files]
        shutil.copy(build.harness, program.folder)
        counts = _counts(build, meter, _Symbols(program, build.harness.name))

    run.learnt["profile_samples"] = fewest = min(one.total() for one in samples)
    run.setup["profile"] = f"{fewest} samples or more of each operation"
    if untraced := ", ".join(operation for operation in OPERATIONS if operation not in counts):
        run.setup["profile"] += f", with no calls in {untraced}, which could not be traced"
    for operation, sampled in zip(OPERATIONS, samples, strict=True):
        counted, time = counts.get(operation, Counts()), run.figure("cycles", operation)
        assert time
        run.profile += profile_of(operation, round(time.value), sampled, counted)
        if count := counted.instructions.total():
            run.add(operation, "instructions", count, "instructions", "measured")
        found = [sampled[name] for name in run.request.implementation.variant.permutations]
        if found and all(found) and not run.figure("keccak_share", operation):
            share = round(100 * sum(found) / sampled.total(), 1)
            run.add(operation, "keccak_share", share, "percent", "measured")


def _entered(chain: Chain, function: str) -> Chain:
    """Go back to a function that is on the chain, or else into a new one."""
    return chain[: chain.index(function) + 1] if function in chain else (*chain, function)


def _counts(build: Build, meter: KemMeter, symbols: _Symbols) -> dict[str, Counts]:
    """Trace each operation of the timed program, unless it is too long or starts threads."""
    found: dict[str, Counts] = {}
    with tracing(build) as tracer, suppress(CannotTrace):
        for operation, trace in blocks_of_an_exchange(tracer, meter):
            if trace.is_cut_short:
                continue
            logger = tracer.translator
            starts, blocks = [probe.address for probe in logger.probes], trace.log["probe"]
            places = (start - tracer.program_start for start in starts)
            names = [symbols.at(at) if at in tracer.functions.text else LIBRARIES for at in places]
            sizes = np.array([len(logger.blocks[start]) for start in starts])[blocks]
            functions = np.unique(names, return_inverse=True)[1][blocks]
            turns = np.flatnonzero(np.diff(functions, prepend=-1))
            counts, chain = found.setdefault(operation, Counts()), Chain()
            for block, size in zip(blocks[turns], np.add.reduceat(sizes, turns), strict=True):
                before, chain = chain, _entered(chain, names[block])
                counts.calls[chain] += len(chain) > len(before)
                counts.instructions[chain] += int(size)
    return found


def profile_of(
    operation: str, cycles: int, samples: Mapping[str, int], counts: Counts
) -> list[ProfileEntry]:
    """Give the tree, whose own cycles sum to `cycles`. With no counts it has one level.

    A function's samples are split among its places in the tree, by their instructions.
    """
    root = min((chain[0] for chain in counts.instructions), default=FUNCTIONS[operation])
    totals = Counter[str]()
    for chain, count in counts.instructions.items():
        totals[chain[-1]] += count
    traced = counts.instructions.items()
    shares = {chain: samples.get(chain[-1], 0) * n / totals[chain[-1]] for chain, n in traced}
    shares |= {_entered((root,), f): n for f, n in samples.items() if not totals[f] and f != CALLER}
    if not (whole := sum(shares.values())):
        return []
    ends = [round(cycles * end / whole) for end in accumulate(shares.values())]
    own = {chain: b - a for chain, (a, b) in zip(shares, pairwise([0, *ends]), strict=True)}
    return call_tree(operation, own, counts.calls, counts.instructions)
