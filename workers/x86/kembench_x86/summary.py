"""Turns the timings of a batch into each run's figures."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field

import numpy as np

from kembench_core.vocabulary.facts import AVX512, TIMING_WORDS, Timing
from kembench_core.vocabulary.results import Measurement
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_worker.control import Control
from kembench_worker.readings import Readings
from kembench_x86.build import Build
from kembench_x86.launch import Launcher
from kembench_x86.quiet import TICKS, Calibration, Core
from kembench_x86.throughput import Throughput
from kembench_x86.timers import KemTimer, KernelTimer
from kembench_x86.times import QuietTimes, Times

_LONG_CALL = 10_000_000
_LONG_CALL_CAVEAT = (
    "A call of over 10 million cycles may include shared moments, which the probes before and "
    "after it do not see."
)


@dataclass
class X86Readings(Readings):
    """A run together with the programs that wait for their turn on the quiet machine."""

    launcher: Launcher | None = None
    kem: KemTimer | None = None
    kernels: KernelTimer | None = None
    throughputs: list[Throughput] = field(default_factory=list)
    build: Build | None = None
    """That of the KEM."""
    untimed: list[Measurement] = field(default_factory=list)
    """The figures that needed no quiet machine."""
    times: dict[str, Times] = field(default_factory=dict)
    """Those of its operations, permutations and kernels, which `settle` fills in."""

    def note_vectors(self, widest: str) -> None:
        self.setup["vector_instructions"], self.learnt["avx512"] = widest, widest == AVX512

    def settle_baseline(self, timed: Container[int]) -> None:
        """Hold code that has executed AVX-512 against such code, if that is among the `timed`."""
        wide = self.request.avx512_baseline_position
        if self.facts.avx512 and wide in timed and self.request.baseline_position is not None:
            self.request = self.request.model_copy(update={"baseline_position": wide})


def settle(runs: Sequence[X86Readings], core: Core, control: Control) -> bool:
    """Turn the readings so far into figures, and say whether all runs have come through.

    All get quiet core cycles, or else none of them.
    """
    passed = [run for run in runs if run.status == "passed"]
    if not (candidates := [one for run in passed for one in (run.kem, run.kernels) if one]):
        return False
    calibration = Calibration(candidates, core)
    method: Timing = "counted" if core.counts_cycles else "calibrated"
    if reason := calibration.problem:
        method = "counted_with_noise" if core.counts_cycles else "ticks"
    if reason and not core.plain_ticks:
        control.log(f"The times are not quiet core cycles, because {reason}.")
    for run in passed:
        run.learnt["timing"], run.setup["timing"] = method, TIMING_WORDS[method]
        run.setup.pop("timing_reason", None)
        run.setup |= {"timing_reason": reason} if reason else {}
        with run.ending_on_error(control):
            for (candidate, name), probed in calibration.probed.items():
                if candidate.run is run:
                    run.times[name] = (Times if reason else QuietTimes)(name, probed, calibration)
            _fill_in(run, calibration)
    return all(run.status == "passed" for run in runs)


def _fill_in(run: X86Readings, calibration: Calibration) -> None:
    """All times get a median. A KEM's three operations, whose inputs matter, get a mean too."""
    permutations = run.kem.permutations if run.kem else {}
    times = {name: one for name, one in run.times.items() if name not in permutations}
    run.samples = {name: one.samples.tolist() for name, one in times.items()}
    run.probes = {name: one.probes() for name, one in times.items()}
    run.measurements = []
    for one in times.values():
        one.add_to(run, "median")
    for name in OPERATIONS if run.kem else ():
        times[name].add_to(run, "mean")
    for name in times if calibration.unit == TICKS else ():
        run.add_readings(name, "ticks", times[name].samples.ravel().tolist(), TICKS, "measured")
    if quiet := [one for one in times.values() if isinstance(one, QuietTimes)]:
        share = float(np.concatenate([one.kept for one in quiet], axis=None).mean())
        run.add(None, "quiet_share", round(100 * share, 1), "percent", "measured")
        run.add(None, "calibration_error", round(100 * calibration.error, 2), "percent", "measured")
        if any(one.median.value > _LONG_CALL for one in quiet):
            run.setup["caveat"] = _LONG_CALL_CAVEAT
    run.measurements += run.untimed
    if first := run.kem and times["keygen"]:
        run.add(None, "counter_overhead", round(first.overhead), first.unit, "measured")
    # Keccak's share is modelled as the calls of each permutation, times the cost of one alone.
    for operation in OPERATIONS if permutations else ():
        share = sum(
            one.calls[operation] * times[operation].speedup(run.times[name], "median").estimate
            for name, one in permutations.items()
        )
        run.add(operation, "keccak_share", round(100 * share, 1), "percent", "modelled")
    for throughput in run.throughputs:
        throughput.add_to(run, calibration.unit)
