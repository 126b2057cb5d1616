"""Records where an x86 run's time goes. It needs no hardware counter.

A timer samples the very object that was timed. Callgrind counts its calls and instructions, and
single steps do so for code that Valgrind cannot run, such as AVX-512.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_worker.build.spec import BuildSpec
from kembench_worker.sandbox.process import tool_version
from kembench_x86 import call_trees
from kembench_x86.build import Build
from kembench_x86.call_trees import CALLER, Symbols, Trace
from kembench_x86.driving import FINISHED, PROGRAM, Driver, driver
from kembench_x86.memcheck import VALGRIND
from kembench_x86.summary import X86Readings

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


def _addresses(program: Driver, number: int) -> list[int]:
    return list(np.fromfile(program.folder / f"addresses-{number}", np.uint32).tolist())


def _traces(program: Driver, symbols: Symbols, avx512: bool) -> Iterator[Trace]:
    """Give a trace of each operation, or none if it is too long to step through."""
    can_count = tool_version(VALGRIND) and not avx512
    if can_count and FINISHED in program.run([*_CALLGRIND, PROGRAM, "plain", "0"]):
        for number in range(len(OPERATIONS)):
            with (program.folder / f"calls.{number + 1}").open(errors="replace") as dump:
                yield call_trees.trace_of_callgrind(dump, symbols, program.folder / PROGRAM)
    elif FINISHED in program.run([PROGRAM, "step", "0"]):
        for number in range(len(OPERATIONS)):
            yield call_trees.trace_of_steps(_addresses(program, number), symbols)


def add_profile(run: X86Readings, spec: BuildSpec, build: Build) -> None:
    """Add the call trees of a run that has its times, and the figures that follow from them."""
    milliseconds = _QUICK_MILLISECONDS if run.request.quick else _SAMPLING_MILLISECONDS
    assert run.kem
    affordable = int(milliseconds / 1000 / sum(run.kem.costs.values()))
    inputs = run.kem.meter.inputs(min(max(affordable, _FEWEST_INPUTS), _MOST_INPUTS))
    with driver("profile", spec, build, "-fPIE", "-pie", "-Wl,-z,now") as program:
        (program.folder / "inputs").write_bytes(b"".join(one.pack() for one in inputs))
        with spec.listing(list(_NM), program.folder, "The program cannot be read") as listing:
            symbols = Symbols(listing)
        if FINISHED not in (output := program.run([PROGRAM, "sample", str(milliseconds)])):
            spec.control.log(f"{run.label}: no profile, since sampling failed. {output}")
            return
        samples = [Counter(map(symbols.at, _addresses(program, n))) for n in range(len(OPERATIONS))]
        traces = list(_traces(program, symbols, run.facts.avx512))

    fewest = min(one.total() for one in samples)
    how = "" if traces else ", with no calls, since it is too long for single steps"
    run.setup["profile"] = f"{fewest} samples or more of each operation{how}"
    run.learnt["profile_samples"] = fewest
    for number, operation in enumerate(OPERATIONS):
        time, trace = run.figure("cycles", operation), traces[number] if traces else Trace()
        assert time
        tree = call_trees.profile_of(
            operation, ENTRY_POINTS[number], round(time.value), samples[number], trace
        )
        run.profile += tree
        if traces:
            run.add(
                operation, "instructions", trace.instructions.total(), "instructions", "measured"
            )
        found = [samples[number][name] for name in run.request.implementation.variant.permutations]
        if found and all(found) and not run.figure("keccak_share", operation):
            share = sum(found) / samples[number].total()
            run.add(operation, "keccak_share", round(100 * share, 1), "percent", "measured")
