"""Figures that others have published: pqm4's, and those of KEMs and multipliers on FPGAs."""

import csv
import tomllib
from collections.abc import Collection
from functools import cache
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from kembench_core.bundled import bundled
from kembench_core.statistics.groups import grouped
from kembench_core.vocabulary.facts import Facts
from kembench_core.vocabulary.results import Measurement, Model, Run
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_core.vocabulary.targets import target_named

_PQM4_METRICS = {
    "cycles": ("cycles", "core_cycles"),
    "stack_bytes": ("stack", "bytes"),
    "hashing_percent": ("hashing_share", "percent"),
}
_PQM4_SETUP = ("clock_mhz", "flash_wait_states", "stated_compiler")


class Published(Model):
    implementation: str = Field(description="As its source names it, such as `saber/m4fspeed`.")
    level: int = Field(description="The NIST security level that is claimed.")
    platform: str
    board: str
    source: str
    url: str
    setup: dict[str, str]
    measurements: list[Measurement] = Field(description="Cycles are the source's means.")
    fastest: bool = Field(False, description="Of its scheme's implementations on its board.")

    def values(self, metric: str) -> list[float]:
        return [m.value for m in self.measurements if m.metric == metric]

    def as_run(self) -> Run:
        setup = {"machine": self.board, "source": self.source, **self.setup}
        setup["claimed_level"] = str(self.level)
        if self.platform == "m4":
            tuning = "portable" if self.implementation.endswith("/clean") else "tuned"
            setup |= {"statistic": "mean", "tuning": tuning}
        facts = Facts.of_others(self.implementation, self.platform, setup)
        fields = dict(self, target=self.platform, setup=setup, facts=facts)
        return Run(**fields, position=0, toolchain=None, status="published")


def _from_pqm4(rows: list[dict[str, str]]) -> Published:
    first = rows[0]
    return Published(
        implementation=f"{first['scheme']}/{first['implementation']}",
        level=int(first["level"]),
        platform="m4",
        board=first["board"],
        source=f"pqm4 at {first['source_commit'][:7]}",
        url=f"https://github.com/mupq/pqm4/blob/{first['source_commit']}/benchmarks.csv",
        setup={name: first[name] for name in _PQM4_SETUP},
        measurements=[
            Measurement(
                operation=row["operation"],
                metric=metric,
                value=float(row[column]),
                unit=unit,
                provenance="published",
                sample_count=int(row["executions"]) if metric == "cycles" else None,
            )
            for column, (metric, unit) in _PQM4_METRICS.items()
            for row in rows
        ],
    )


@cache
def published_figures() -> list[Published]:
    rows = csv.DictReader((bundled("published") / "pqm4.csv").read_text().splitlines())
    groups = grouped(((row["scheme"], row["implementation"], row["board"]), row) for row in rows)
    entries = list(map(_from_pqm4, groups.values()))
    rivals = grouped(((one.implementation.partition("/")[0], one.board), one) for one in entries)
    for own in rivals.values():
        min(own, key=lambda entry: sum(entry.values("cycles"))).fastest = True
    return entries


def published_rivals(target: str, levels: Collection[str]) -> list[Published]:
    """Give the fastest published code of each scheme at those levels, on the target's platform."""
    own = (one for one in published_figures() if one.platform == target_named(target).platform)
    return [one for one in own if one.fastest and str(one.level) in levels]


class _Figures(Model, extra="forbid"):
    level: int = 0
    cycles: list[PositiveInt]
    latency: PositiveFloat | None = None
    fmax: PositiveFloat
    lut: PositiveInt
    ff: PositiveInt
    bram: PositiveFloat
    dsp: PositiveInt | None = None

    def measurements(self) -> list[Measurement]:
        operations = OPERATIONS if self.cycles[1:] else ("polymul",)
        times = list(zip(operations, self.cycles, strict=True))
        cells = self.model_dump(include={"lut", "ff", "dsp", "bram"}, exclude_none=True)
        latencies = [(op, self.latency or round(cycles / self.fmax, 3)) for op, cycles in times]
        rows = [
            *((op, "cycles", cycles, "clock_cycles") for op, cycles in times),
            *((op, "latency", latency, "microseconds") for op, latency in latencies),
            *((None, metric, count, "cells") for metric, count in cells.items()),
            (None, "fmax", self.fmax, "mhz"),
        ]
        return [
            Measurement(operation=op, metric=metric, value=value, unit=unit, provenance="published")
            for op, metric, value, unit in rows
        ]


class _Design(Model, extra="forbid"):
    name: str
    device: str
    source: str
    url: str
    caveat: str | None = None
    transfers: Literal["counted", "not counted", "not stated"] | None = None
    figures: dict[str, _Figures]


@cache
def published_designs() -> list[Published]:
    text = (bundled("published") / "designs.toml").read_text("utf-8")
    return [
        Published(
            implementation=f"{set_name}/{design.name}".removeprefix("/"),
            level=figures.level,
            platform="fpga",
            board=design.device,
            source=design.source,
            url=design.url,
            setup=design.model_dump(include={"caveat", "transfers"}, exclude_none=True),
            measurements=figures.measurements(),
        )
        for design in map(_Design.model_validate, tomllib.loads(text)["designs"])
        for set_name, figures in design.figures.items()
    ]
