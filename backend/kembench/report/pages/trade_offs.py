"""The Trade-offs page: time against a cost, with the points that nothing beats on both axes."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel, Field

from kembench.analysis.results import is_for_designs
from kembench.report.cells import Figure, Words, count, figure_of, time_of
from kembench.report.designs import design_cell, design_table
from kembench.report.labels import labelled
from kembench.report.notes import model_errors, time_unit
from kembench.report.setups import origin_note, setup_caption
from kembench.report.table import ResultTable, table
from kembench_core.schemes.catalog import Catalog
from kembench_core.vocabulary.metrics import unit_name
from kembench_core.vocabulary.results import Label, Model, Provenance, Run
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_core.vocabulary.targets import DEFAULT_TARGET, can, target_named, targets_with

_COSTS = {
    "Bandwidth": "Public key + ciphertext, in bytes",
    "Stack": "Most stack, in bytes",
    "Security": "Security, in classical core-SVP bits",
}
_ALL_LEVELS = "All levels"
_DESIGNS = {"Whole KEMs": "kem", "Multipliers": "fpga"}


class TradeOffQuery(BaseModel, extra="forbid"):
    """A choice that is not among its options gets the usual one."""

    target: Label = DEFAULT_TARGET
    against: str = ""
    operation: str = ""
    level: str = ""
    unit: str = ""
    designs: str = ""


class Choice(Model):
    name: str = Field(description="The field of the query.")
    label: str
    options: list[str]
    value: str


class Spot(Model):
    key: str
    name: Words
    x: Figure
    y: Figure
    provenance: Provenance | None
    ranked: bool = Field(description="It may be on the front.")
    warning: str = Field("", description="Its scheme's security warning.")


class TradeOff(Model):
    choices: list[Choice] = []
    x_title: str = ""
    y_title: str = ""
    spots: list[Spot] = []
    front: list[int] = Field([], description="Indices into `spots`, from the lowest cost up.")
    table: ResultTable | None = None
    nothing: str = Field("", description="Why there are no spots.")
    missing: list[str] = Field([], description="The built-in designs that have no result here.")

    def choose(self, name: str, options: Iterable[str], wanted: str, *usual: str) -> str:
        offered = list(options)
        value = next((one for one in (wanted, *usual, *offered) if one in offered), "")
        self.choices += (
            [Choice(name=name, label=name.capitalize(), options=offered, value=value)]
            if offered[1:]
            else []
        )
        return value

    def find_front(self, more_is_better: bool = False) -> None:
        """Keep the spots that no other beats. Less is better, unless that is said of x."""
        sign = -1 if more_is_better else 1
        costs = {i: (sign * s.x.value, s.y.value) for i, s in enumerate(self.spots) if s.ranked}
        self.front = [
            index
            for index, own in sorted(costs.items(), key=lambda item: item[1])
            if not any(o != own and o[0] <= own[0] and o[1] <= own[1] for o in costs.values())
        ]


def _time(run: Run, work: str) -> Figure | None:
    time = time_of(run, OPERATIONS if work == "exchange" else [work])
    return time if time and time.value and (work != "exchange" or run.exchange_time()) else None


def _cost(one: Run, against: str, catalog: Catalog) -> Figure | None:
    if against == "Bandwidth":
        return count(one.facts.bandwidth)
    known = catalog.kems.get(one.facts.parameter_set or "")
    bits = known.security.classical_bits if known and known.security else None
    return figure_of(one.most_stack()) if against == "Stack" else count(bits)


def _of_kems(query: TradeOffQuery, latest: Sequence[Run], catalog: Catalog) -> TradeOff:
    plot = TradeOff(nothing=f"No KEM has both of these figures on {query.target} yet.")
    against = plot.choose("against", _COSTS, query.against)
    work = plot.choose("operation", ("exchange", *OPERATIONS), query.operation)
    times = {one.key: time for one in latest if (time := _time(one, work))}
    timed = [one for one in latest if one.key in times]
    known = {one.facts.level for one in [one for one in timed if one.job_id] or timed}
    levels = [f"Level {level}" for level in (3, 1, 5) if level in known]
    usual = [] if against == "Security" else levels
    level = plot.choose("level", [*sorted(levels), _ALL_LEVELS], query.level, *usual, _ALL_LEVELS)
    timed = [one for one in timed if level in (_ALL_LEVELS, f"Level {one.facts.level}")]
    own_first = sorted(timed, key=lambda one: not one.toolchain)
    units = {unit_name(u): u for one in own_first if (u := times[one.key].unit)}
    unit = units.get(plot.choose("unit", units, query.unit), "")

    # Of the published code, the portable says little and the rest is a scheme's best at something.
    timed = [one for one in timed if one.job_id or one.facts.tuning != "portable"]
    runs = []
    for run in labelled(timed):
        time, cost = times[run.key], _cost(run, against, catalog)
        if cost and cost.value and time.unit == unit:
            ranked = not run.facts.warning and time.provenance != "imported"
            plot.spots.append(
                Spot(
                    key=run.key,
                    name=run.name,
                    x=cost,
                    y=time,
                    provenance=time.provenance,
                    ranked=ranked,
                    warning=run.facts.warning,
                )
            )
            runs.append(run)
    plot.find_front(against == "Security")
    subject = "an exchange" if work == "exchange" else work
    plot.x_title = _COSTS[against]
    plot.y_title = f"Time of {subject} on {query.target}, in {time_unit(unit, runs)}"

    own = [run for run in runs if run.toolchain]
    apart = any(
        r.job_id != own[0].job_id and not r.facts.compares_across_jobs(own[0].facts) for r in own
    )
    notes = {
        "An exchange is keygen, encaps and decaps together.": work == "exchange",
        "Nothing beats a point of the front on both axes. Imports and schemes with a warning are "
        "not ranked.": True,
        "These times come from separate jobs, and a machine's load can move them by a third. "
        "Compare can measure them together.": apart and target_named(query.target).noisy,
        "The bits are estimates, whose sources are in the catalog.": against == "Security",
        f"{len(timed) - len(runs)} more lack a figure on these axes.": len(timed) > len(runs),
    }
    rows = [
        (s.name, "yes" if i in plot.front else "no" if s.ranked else "not ranked", s.y, s.x)
        for i, s in sorted(enumerate(plot.spots), key=lambda item: item[1].y.value)
    ]
    name = f"Time against {against.lower()}"
    plot.table = table(
        f"{name} on {query.target}",
        ["Implementation", "On the front", plot.y_title, plot.x_title],
        rows,
        [*(note for note, holds in notes.items() if holds), *model_errors(runs), origin_note(runs)],
        name=name,
        setup=setup_caption(runs),
    )
    return plot


def _of_designs(query: TradeOffQuery, latest: Sequence[Run], catalog: Catalog) -> TradeOff:
    if not can(target := query.target, "area"):
        return TradeOff(
            nothing=f"{target} gives no area. Choose {' or '.join(targets_with('area'))}."
        )
    plot = TradeOff(
        x_title=f"Area on {target}, in LUTs", nothing=f"No design has an area on {target} yet."
    )
    measured = {one.facts.subject for one in latest if one.toolchain}
    usual = (name for name, kind in _DESIGNS.items() if kind in measured)
    subject = _DESIGNS[plot.choose("designs", _DESIGNS, query.designs, *usual)]
    latest, work = [one for one in latest if one.facts.subject == subject], "a product"
    built_in = [one for one in catalog.implementations.values() if target in one.targets]
    built_in = [one for one in built_in if one.kind == subject]
    if subject == "kem":
        work = plot.choose("operation", ("exchange", *OPERATIONS), query.operation)
        levels = {"Level 1": 1, "Level 3": 3, "Level 5": 5, _ALL_LEVELS: None}
        if level := levels[plot.choose("level", levels, query.level, "Level 3")]:
            latest = [one for one in latest if one.facts.level == level]
            built_in = [one for one in built_in if one.parameters.level == level]
    is_routed, runs = can(target, "placements"), labelled(latest)
    unit = "microseconds" if is_routed else "clock cycles"
    plot.y_title = f"Time of {'an exchange' if work == 'exchange' else work}, in {unit}"
    names = {run.implementation for run in runs}
    plot.missing = [one.name for one in built_in if one.name not in names]
    for run in runs:
        area = figure_of(run.figure("lut"))
        time = design_cell(run, "latency" if is_routed else "cycles", work)
        if area and time and area.value and time.value:
            name = run.name
            name.text += " [not comparable]" if "caveat" in run.setup else ""
            plot.spots.append(
                Spot(
                    key=run.key,
                    name=name,
                    x=area,
                    y=time,
                    provenance=area.provenance,
                    ranked=bool(run.toolchain) and not run.facts.warning,
                    warning=run.facts.warning,
                )
            )
    plot.find_front()
    plot.table = design_table(f"Designs on {target}, and published ones", runs, work)
    plot.table.name = "Area against time"
    plot.table.notes.append(
        "Published designs are not ranked."
        + " They have a vendor's count of six-input LUTs and the clock of a Xilinx device, from "
        "which their cycles are derived." * (subject != "kem")
    )
    return plot


def trade_off(query: TradeOffQuery, latest: Sequence[Run], catalog: Catalog) -> TradeOff:
    if is_for_designs(query.target):
        return _of_designs(query, latest, catalog)
    return _of_kems(query, latest, catalog)
