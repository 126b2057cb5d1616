"""The KEMs and multipliers that others have built on FPGAs, from `published/designs.toml`."""

import tomllib
from functools import cache
from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from kembench_core.bundled import bundled
from kembench_core.literature.published import Published
from kembench_core.vocabulary.manifest import Strict
from kembench_core.vocabulary.results import Measurement
from kembench_core.vocabulary.subjects import OPERATIONS


class _Figures(Strict):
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


class _Design(Strict):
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
