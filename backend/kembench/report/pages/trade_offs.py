"""The Trade-offs page: time against a cost, with the points that nothing beats on both axes."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel, Field

from kembench.analysis.results import Results, is_for_designs
from kembench.analysis.times import on_equal_terms, time_metrics
from kembench.report.cells import Figure, Words, count, figure_of, time_of
from kembench.report.designs import EXCHANGE, design_cell, design_table
from kembench.report.labels import LabelledRun, Lineup, labelled
from kembench.report.notes import model_errors, time_scale
from kembench.report.table import Table
from kembench_core.schemes.catalog import Catalog
from kembench_core.statistics.groups import unique
from kembench_core.vocabulary.results import Label, Model, Run
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_core.vocabulary.targets import DEFAULT_TARGET, can, target_named, targets_with

_COSTS = {
    "Bandwidth": "Public key + ciphertext, in bytes",
    "Stack": "Most stack, in bytes",
    "Security": "Security, in classical core-SVP bits",
}
_LEVELS = {"Level 1": 1, "Level 3": 3, "Level 5": 5, "All levels": None}
_DESIGNS = {"Whole KEMs": "kem", "Multipliers": "fpga"}
_WORKS = {"exchange": OPERATIONS} | {operation: (operation,) for operation in OPERATIONS}
_FRONT = (
    "Nothing beats a point of the front on both axes. Imports and schemes with a warning are "
    "not ranked."
)
_APART = (
    "These times come from separate jobs, and a machine's load can move them by a third. "
    "Compare can measure them together."
)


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
    options: list[str]
    value: str


class Spot(Model):
    key: str
    name: Words
    x: Figure
    y: Figure
    ranked: bool = Field(description="It may be on the front.")
    warning: str = Field(description="Its scheme's security warning.")


class TradeOff(Model):
    choices: list[Choice] = []
    x_title: str = ""
    y_title: str = ""
    spots: list[Spot] = []
    front: list[int] = Field([], description="Indices into `spots`, from the lowest cost up.")
    table: Table | None = None
    nothing: str = Field("", description="Why there are no spots.")
    missing: list[str] = Field([], description="The built-in designs that have no result here.")

    def choose(self, query: TradeOffQuery, name: str, options: Iterable[str], *usual: str) -> str:
        offered = list(options)
        wishes = (getattr(query, name), *usual, *offered)
        value = next((wish for wish in wishes if wish in offered), "")
        if offered[1:]:
            self.choices.append(Choice(name=name, options=offered, value=value))
        return value

    def add(self, run: LabelledRun, x: Figure | None, y: Figure | None, *, ranked: bool) -> None:
        """Give a run a spot, if it has both figures."""
        if x and y and x.value and y.value:
            name, warning = run.name, run.facts.warning
            name.text += " [not comparable]" if run.url and "caveat" in run.setup else ""
            ranked = ranked and not warning
            self.spots.append(
                Spot(key=run.key, name=name, x=x, y=y, ranked=ranked, warning=warning)
            )

    def find_front(self, more_is_better: bool = False) -> None:
        """Keep the spots that no other beats. Less is better, unless that is said of x."""
        sign = -1 if more_is_better else 1
        costs = {i: (sign * s.x.value, s.y.value) for i, s in enumerate(self.spots) if s.ranked}
        for index, own in sorted(costs.items(), key=lambda item: item[1]):
            if not any(o != own and o[0] <= own[0] and o[1] <= own[1] for o in costs.values()):
                self.front.append(index)


def _cost(one: Run, against: str, catalog: Catalog) -> Figure | None:
    if against == "Bandwidth":
        return count(one.facts.bandwidth)
    known = catalog.kems.get(one.facts.parameter_set or "")
    bits = known.security.classical_bits if known and known.security else None
    return figure_of(one.most_stack()) if against == "Stack" else count(bits)


def _of_kems(query: TradeOffQuery, latest: Sequence[Run], catalog: Catalog) -> TradeOff:
    plot = TradeOff(nothing=f"No KEM has both of these figures on {query.target} yet.")
    against = plot.choose(query, "against", _COSTS)
    operations = _WORKS[work := plot.choose(query, "operation", _WORKS)]
    # Of the published code, the portable says little and the rest is a scheme's best at something.
    timed = [one for one in on_equal_terms(latest) if one.job_id or one.facts.tuning != "portable"]
    timed = [one for one in timed if any(one.figure(m, operations[0]) for m in time_metrics(one))]
    known = {one.facts.level for one in [one for one in timed if one.job_id] or timed}
    levels = [name for name, level in _LEVELS.items() if level in {*known, None}]
    usual = "All levels" if against == "Security" else "Level 3"
    level = _LEVELS[plot.choose(query, "level", levels, usual)]
    timed = [one for one in timed if level in (None, one.facts.level)]
    own_first = sorted(timed, key=lambda one: not one.toolchain)
    times = (one.figure(metric, operations[0]) for one in own_first for metric in time_metrics(one))
    kinds = unique((time.metric, time.unit) for time in times if time)
    scales = {time_scale(*kind, timed): kind for kind in kinds}  # an axis has one unit and board
    metric, unit = scales.get(scale := plot.choose(query, "unit", scales), ("", ""))

    for run in (every := labelled(timed)):
        if (time := time_of(run, operations, metric)) and time.unit == unit:
            plot.add(run, _cost(run, against, catalog), time, ranked=run.status != "imported")
    plot.find_front(against == "Security")
    plot.x_title = _COSTS[against]
    plot.y_title = f"Time of {'an ' * (work == 'exchange')}{work} on {query.target}, in {scale}"

    shown = {spot.key for spot in plot.spots}
    runs = Lineup(run for run in every if run.key in shown)
    own = [run for run in runs if run.toolchain]
    apart = target_named(query.target).noisy and not all(r.compares_with(own[0]) for r in own)
    notes = [work == "exchange" and EXCHANGE, _FRONT, apart and _APART]
    notes += [against == "Security" and "The bits are estimates, whose sources are in the catalog."]
    if lacking := len(timed) - len(runs):
        notes.append(f"{lacking} more lack a figure on these axes.")
    notes += [*model_errors(runs), runs.origin()]
    rows = [
        (s.name, "yes" if i in plot.front else "no" if s.ranked else "not ranked", s.y, s.x)
        for i, s in sorted(enumerate(plot.spots), key=lambda item: item[1].y.value)
    ]
    name = f"Time against {against.lower()}"
    header = ["Implementation", "On the front", plot.y_title, plot.x_title]
    plot.table = runs.table(f"{name} on {query.target}", header, rows, notes, name=name)
    return plot


def _of_designs(query: TradeOffQuery, latest: Sequence[Run], catalog: Catalog) -> TradeOff:
    if not can(target := query.target, "area"):
        others = " or ".join(targets_with("area"))
        return TradeOff(nothing=f"{target} gives no area. Choose {others}.")
    plot = TradeOff(nothing=f"No design has an area on {target} yet.")
    measured = {one.facts.subject for one in latest if one.toolchain}
    usual = (name for name, kind in _DESIGNS.items() if kind in measured)
    subject = _DESIGNS[plot.choose(query, "designs", _DESIGNS, *usual)]
    work, level = "a product", None
    if subject == "kem":
        work = plot.choose(query, "operation", _WORKS)
        level = _LEVELS[plot.choose(query, "level", _LEVELS, "Level 3")]
    of_the_kind = (run for run in latest if run.facts.subject == subject)
    runs = labelled(run for run in of_the_kind if level in (None, run.facts.level))
    plot.missing = [
        name
        for name, one in catalog.implementations.items()
        if target in one.targets and one.kind == subject and level in (None, one.parameters.level)
        if name not in {run.implementation for run in runs}
    ]
    is_routed = can(target, "placements")
    plot.x_title = f"Area on {target}, in LUTs"
    plot.y_title = f"Time of {'an ' * (work == 'exchange')}{work}, in "
    plot.y_title += "microseconds" if is_routed else "clock cycles"
    for run in runs:
        time = design_cell(run, "latency" if is_routed else run.time_metric, work)
        plot.add(run, figure_of(run.figure("lut")), time, ranked=bool(run.toolchain))
    plot.find_front()
    plot.table = design_table(f"Designs on {target}, and published ones", runs, work)
    plot.table.name = "Area against time"
    plot.table.notes.append("Published designs are not ranked.")
    return plot


def trade_off(results: Results, query: TradeOffQuery) -> TradeOff:
    plot = _of_designs if is_for_designs(query.target) else _of_kems
    return plot(query, results.latest(query.target), results.catalog)
