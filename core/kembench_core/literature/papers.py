"""The format of `published/papers/*.toml`: what each paper claims, and how a job tests it."""

import tomllib
from functools import cache
from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from kembench_core.bundled import bundled
from kembench_core.vocabulary.results import Model
from kembench_core.vocabulary.targets import target_named, targets_on


class Citation(Model, extra="forbid"):
    authors: str
    title: str
    year: int | None = None
    doi: str | None = None


class PaperClaim(Model, extra="forbid"):
    statement: str
    location: str = Field(description="Where the paper says it.")
    note: str = Field("", description="How our test differs from the paper's.")
    untestable: str | None = Field(None, description="Why kembench cannot test it.")
    target: str = "x86"
    implementation: str | None = None
    baseline: str | None = Field(None, description="Then the claim is a speed-up over this.")
    metric: str | None = Field("cycles", description="Empty if `figures` is by metric.")
    unit: str = ""
    figures: dict[str, PositiveFloat] = Field({}, description="The paper's, by operation.")
    baseline_figures: dict[str, PositiveFloat] = Field({}, description="The paper's too.")

    @model_validator(mode="after")
    def _is_tested_or_says_why_not(self) -> Self:
        if bool(self.untestable) == bool(self.implementation and self.figures):
            raise ValueError("a claim needs an implementation and figures, or else `untestable`")
        if self.baseline_figures.keys() != (self.figures.keys() if self.baseline else set()):
            raise ValueError("a baseline needs the same figures as the implementation")
        return self

    @property
    def implementations(self) -> list[str]:
        return [name for name in (self.implementation, self.baseline) if name]

    @property
    def targets(self) -> tuple[str, ...]:
        """Those that can test it. A design has the same cycles on all of its own."""
        alike = targets_on(target_named(self.target).platform)
        return alike if self.unit == "clock_cycles" else (self.target,)

    @property
    def stated(self) -> dict[str, float]:
        """The figures, or with a baseline the speed-ups."""
        ratios = {op: time / self.figures[op] for op, time in self.baseline_figures.items()}
        return ratios or self.figures

    def measurement(self, subject: str) -> tuple[str, str | None]:
        """Give the metric and the operation behind a key of `figures`."""
        return (self.metric, subject) if self.metric else (subject, None)


class Paper(Model, extra="forbid"):
    citation: Citation
    hardware: str
    errata: list[str]
    claims: list[PaperClaim]
    sets: list[str] = Field([], description="Its parameter sets, whose estimates go beside it.")


@cache
def papers() -> dict[str, Paper]:
    files = sorted((bundled("published") / "papers").glob("*.toml"))
    return {file.stem: Paper(**tomllib.loads(file.read_text("utf-8"))) for file in files}
