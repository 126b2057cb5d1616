"""Turns the timings of a batch into each run's figures."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median_low

from kembench_core.statistics import stats
from kembench_core.vocabulary.facts import AVX512, TIMING_WORDS, Timing
from kembench_core.vocabulary.results import Measurement, Statistic
from kembench_core.vocabulary.subjects import BATCH, BATCHES, OPERATIONS
from kembench_worker.readings import Readings
from kembench_x86.launch import COUNTER_UNITS, Launcher
from kembench_x86.permutations import Permutation
from kembench_x86.quiet import Calibration, Core
from kembench_x86.throughput import Throughput
from kembench_x86.timers import KemTimer
from kembench_x86.times import CORE_CYCLES, Times, measured, probed, summarised, time_figures
from kembench_x86.timing import Candidate

_LONG_CALL = 10_000_000
_LONG_CALL_CAVEAT = (
    "A call of over 10 million cycles may include shared moments, which the probes before and "
    "after it do not see."
)


@dataclass
class X86Readings(Readings):
    """A run together with the harnesses that wait for their turn on the quiet machine."""

    launcher: Launcher | None = None
    memory: dict[str, dict[str, int]] = field(default_factory=dict)
    footprint: dict[str, int] = field(default_factory=dict)
    permutations: list[Permutation] = field(default_factory=list)
    timer: KemTimer | None = None
    timing: Candidate | None = None
    kernel_timing: Candidate | None = None
    throughputs: list[Throughput] = field(default_factory=list)
    times: dict[str, Times] = field(default_factory=dict)
    """Those of its operations, permutations and kernels, which `settle_times` fills in."""
    calibration_error: float = 0
    profiler: Callable[[], None] | None = None
    """Adds its call trees, once it has its times."""

    def note_vectors(self, widest: str) -> None:
        self.setup["vector_instructions"], self.learnt["avx512"] = widest, widest == AVX512

    def settle_baseline(self, timed: Container[int]) -> None:
        """Hold code that has executed AVX-512 against such code, if that is among the `timed`."""
        wide = self.request.avx512_baseline_position
        if self.facts.avx512 and wide in timed and self.request.baseline_position is not None:
            self.request = self.request.model_copy(update={"baseline_position": wide})

    @property
    def candidates(self) -> list[Candidate]:
        return [candidate for candidate in (self.timing, self.kernel_timing) if candidate]


def settle_times(
    entries: Sequence[X86Readings], core: Core, plain_ticks: bool = False
) -> str | None:
    """Give all runs of a batch quiet core cycles, or else none of them, and then return why.

    It can be called between launches, to see what the readings so far come to.
    """
    passed = (entry for entry in entries if entry.status == "passed")
    timed = [(e, probed(c)) for e in passed for c in e.candidates if c.series and not c.error]
    if not timed:
        return None
    calibration = Calibration([one for _, found in timed for one in found.values()], core)
    reason = "the job asked for them" if plain_ticks else calibration.problem
    method: Timing = "counted" if core.counts_cycles else "calibrated"
    if reason:
        method = "counted_with_noise" if core.counts_cycles else "ticks"
    for entry, found in timed:
        for name, one in found.items():
            quiet = None if reason else calibration.convert(one)
            entry.times[name] = Times(one, quiet, calibration.shared)
        entry.learnt["timing"], entry.setup["timing"] = method, TIMING_WORDS[method]
        if reason:
            entry.setup["timing_reason"] = reason
        else:
            entry.setup.pop("timing_reason", None)
            entry.calibration_error = calibration.error
            if any(entry.times[name].median.value > _LONG_CALL for name in found):
                entry.setup["caveat"] = _LONG_CALL_CAVEAT
    return reason


def _keccak(entry: X86Readings) -> list[Measurement]:
    """Count the permutations, and model their share as the calls times a call's time alone."""
    counts, shares = [], []
    for operation in OPERATIONS if entry.permutations else ():
        calls = [(median_low(p.calls[operation]), p) for p in entry.permutations]
        states = sum(count * p.states for count, p in calls)
        counts.append(measured(operation, "keccak_permutations", states, "permutations"))
        if any(p.key not in entry.times for p in entry.permutations):
            continue
        share = entry.times[operation].share_of((count, entry.times[p.key]) for count, p in calls)
        shares.append(
            Measurement(
                operation=operation,
                metric="keccak_share",
                value=round(100 * share, 1),
                unit="percent",
                provenance="modelled",
            )
        )
    return counts + shares


def _overhead(times: Times, unit: str) -> Measurement:
    if times.quiet:
        return measured(None, "counter_overhead", round(times.quiet.overhead), CORE_CYCLES)
    return summarised(
        None, "counter_overhead", times.probed.overhead.astype(int).ravel().tolist(), unit
    )


def _rates(throughput: Throughput, unit: str) -> Iterator[Measurement]:
    suffix = "_all_cores" if throughput.all_cores else ""
    for metric, readings, metric_unit in (
        ("throughput", throughput.rates, "operations_per_second"),
        ("sustained_cycles", throughput.cycles, unit),
    ):
        summary = summarised(throughput.subject.operation, metric + suffix, readings, metric_unit)
        yield summary.model_copy(update={"minimum": min(readings), "maximum": max(readings)})


def interval_of(
    entry: X86Readings, operation: str, baseline: X86Readings, against: str
) -> dict[str, object]:
    """Give the ratio of two times with its confidence interval, and for a KEM that of the means."""
    own, theirs = entry.times[operation], baseline.times[against]
    judged: tuple[Statistic, ...] = ("median", "mean") if operation in OPERATIONS else ()
    return {
        **own.speedup(theirs, "median").as_speedup().model_dump(),
        "confidence": stats.CONFIDENCE,
        "statistics": {name: own.speedup(theirs, name).as_speedup() for name in judged},
    }


def add_figures(entry: X86Readings) -> None:
    """Fill in the samples and measurements of a run whose times are settled."""
    unit, operations = COUNTER_UNITS[entry.setup["counter"]], OPERATIONS if entry.timing else ()
    optional = entry.timer.optional if entry.timer else ()
    names = (*operations, *optional, *(entry.kernel_timing.series if entry.kernel_timing else ()))
    if set(optional) & set(BATCHES):
        entry.setup["batch"] = f"{BATCH} fresh keys, with the time of one operation"
    times = {name: entry.times[name] for name in names}
    entry.samples = {name: one.samples for name, one in times.items()}
    entry.probes = {name: one.probes for name, one in times.items()}
    entry.measurements = [
        *time_figures(times, operations, unit, entry.calibration_error),
        *(
            measured(operation, metric, size, "bytes")
            for metric, row in entry.memory.items()
            for operation, size in row.items()
        ),
    ]
    if entry.timing:
        entry.measurements += [
            *_keccak(entry),
            *(measured(None, metric, size, "bytes") for metric, size in entry.footprint.items()),
            _overhead(times[OPERATIONS[0]], unit),
            *(m for throughput in entry.throughputs for m in _rates(throughput, unit)),
        ]
        entry.add_random_bytes("measured")
