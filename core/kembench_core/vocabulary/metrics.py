"""What each metric and unit is called, and how its figures are to be read."""

from typing import Any, Literal

from pydantic import Field

from kembench_core.vocabulary.model import Label, Model


class Metric(Model, frozen=True):
    name: Label
    label: str
    better: Literal["lower", "higher"] | None = Field("lower", description="Null if neither is.")
    exact: bool = Field(False, description="It is counted, so one build always gives one figure.")
    minor: bool = Field(False, description="A page keeps it out of its first choice of charts.")
    note: str = Field("", description="How it is taken, if the label does not say so.")


_NOTES = {
    "unmodelled_instructions": "Divisions and floating-point arithmetic. Their time is a guess.",
    "keccak_permutations": "A call that permutes several states counts each of them.",
    "keccak_share": "The part of the operation's time that its permutations take. On x86 that is "
    "the counted calls times the cost of a call alone, or else their share of a profile.",
    "hashing_share": "The part of the operation's time that whole hash functions take.",
    "transfer_cycles": "Moving the inputs and the result, at the full rate of the design's "
    "streams. Only the time with transfers includes it.",
    "recovery_cycles": "From a core's last byte until it takes another operation, as when it "
    "clears its memories. No other figure includes it.",
    "stack_written": "The deepest word that was written, which is what a board and pqm4 measure.",
    "random_bytes": "What the operation draws from randombytes: the median of the known answers' "
    "calls.",
    "generator_cycles": "What the chip's generator would add. pqm4's figures include it, and no "
    "other here does.",
    "ticks": "All readings, with the clock and the core's other thread as they were. They do not "
    "repeat from job to job.",
}


def _metric(name: str, label: str, **traits: Any) -> Metric:
    return Metric(name=name, label=label, note=_NOTES.get(name, ""), **traits)


METRICS = (
    _metric("cycles", "Time"),
    _metric("mean_cycles", "Mean time"),
    _metric("cycles_l4r5zi", "Time of an L4R5ZI"),
    _metric("mean_cycles_l4r5zi", "Mean time of an L4R5ZI"),
    _metric("time", "Time by the clock"),
    _metric("total_size", "Size", exact=True),
    _metric("value", "Value", better=None),
    _metric("instructions", "Instructions", exact=True),
    _metric("unmodelled_instructions", "Unmodelled instructions", exact=True),
    _metric("stack", "Stack", exact=True),
    _metric("code_size", "Code size", exact=True),
    _metric("heap", "Heap", exact=True),
    _metric("keccak_permutations", "Keccak permutations", exact=True),
    _metric("keccak_share", "Keccak share", better=None),
    _metric("hashing_share", "Hashing share", better=None),
    _metric("transfer_cycles", "Transfer time", exact=True),
    _metric("total_cycles", "Time with transfers", exact=True),
    _metric("stream_bits", "Stream width", better=None, exact=True),
    _metric("recovery_cycles", "Recovery time", exact=True, minor=True),
    _metric("latency", "Latency"),
    _metric("area_time", "Area-time product"),
    *(_metric(name, name.upper(), exact=True) for name in ("lut", "ff", "dsp", "bram")),
    _metric("fmax", "Fmax", better="higher"),
    _metric("up_score", "UP score", better="higher"),
    _metric("stack_written", "Stack written", exact=True, minor=True),
    _metric("random_bytes", "Random bytes", exact=True, minor=True),
    _metric("generator_cycles", "Time of pqm4's generator", minor=True),
    _metric("static_ram", "Static RAM", exact=True, minor=True),
    _metric("ticks", "Raw time", minor=True),
    _metric("throughput", "Throughput on one core", better="higher", minor=True),
    _metric("sustained_cycles", "Sustained time on one core", minor=True),
    _metric("throughput_all_cores", "Throughput on all cores", better="higher", minor=True),
    _metric("sustained_cycles_all_cores", "Sustained time on all cores", minor=True),
    _metric("quiet_share", "Quiet readings", better="higher", minor=True),
    _metric("calibration_error", "Calibration error", better=None, minor=True),
    _metric("counter_overhead", "Counter overhead", minor=True),
)
"""The built-in ones, in the order of their charts. A target can add its own."""

_UNITS = {
    "tsc_ticks": "time-stamp counter ticks",
    "counter_ticks": "ticks of an unnamed counter",
    "mhz": "MHz",
    "lut_microseconds": "LUT-microseconds",
    "khz_per_cell": "kHz per cell",
}


def unit_name(unit: str) -> str:
    return _UNITS.get(unit, unit.replace("_", " "))


def power(log2: float | None) -> str:
    """Write a failure rate."""
    return "never" if log2 is None else f"2^{round(log2, 1) + 0:g}" if log2 < -0.05 else "always"
