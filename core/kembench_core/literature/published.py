"""Figures that others have published, which ship with the product."""

import csv
from collections.abc import Collection
from functools import cache

from pydantic import Field

from kembench_core.bundled import bundled
from kembench_core.statistics.groups import grouped
from kembench_core.vocabulary.facts import Facts
from kembench_core.vocabulary.results import Measurement, Model, Run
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
