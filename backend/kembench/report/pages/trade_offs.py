"""The Trade-offs page: time against a cost, with the points that nothing beats on both axes."""

from collections.abc import Iterable

from pydantic import BaseModel, Field

from kembench.analysis.results import Results, is_for_designs
from kembench.analysis.times import on_equal_terms, time_metrics, total
from kembench.report.cells import Figure, Words, count, figure_of
from kembench.report.designs import EXCHANGE, design_cell, design_figure, design_notes
from kembench.report.labels import Lineup, Shown, labelled
from kembench.report.notes import model_errors, time_scale
from kembench.report.table import Table
from kembench_core.schemes.catalog import Catalog
from kembench_core.statistics.groups import grouped, is_on_front
from kembench_core.vocabulary.results import Label, Model, Run
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_core.vocabulary.targets import DEFAULT_TARGET, can, target_named, targets_with

_COSTS = {
    "Bandwidth": "Public key + ciphertext, in bytes",
    "Stack": "Most stack, in bytes",
    "Security": "Security, in classical core-SVP bits (an estimate)",
    "Area": "Area, in LUTs",
}
_LEVELS = {"Level 1": 1, "Level 3": 3, "Level 5": 5}
_DESIGNS = {"Whole KEMs": "kem", "Multipliers": "fpga"}
_WORKS = {"exchange": OPERATIONS} | {operation: (operation,) for operation in OPERATIONS}
_FRONT = (
    "Nothing beats a point of the front on both axes. Imports, published designs and schemes with "
    "a warning are not ranked."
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


def _cost(one: Run, against: str, catalog: Catalog) -> Figure | None:
    if against == "Bandwidth":
        return count(one.facts.bandwidth)
    if against == "Security":
        known = catalog.kems.get(one.facts.parameter_set or "")
        return count(known.security.classical_bits) if known and known.security else None
    return figure_of(one.most_stack() if against == "Stack" else one.figure("lut"))


def _front(spots: list[Spot], more_is_better: bool) -> list[int]:
    """Keep the spots that no other beats. Less is better, unless that is said of x."""
    sign = -1 if more_is_better else 1
    costs = {at: (sign * s.x.value, s.y.value) for at, s in enumerate(spots) if s.ranked}
    return [
        at for at in sorted(costs, key=costs.__getitem__) if is_on_front(costs[at], costs.values())
    ]


def _times(plot: TradeOff, query: TradeOffQuery, runs: Lineup, work: str) -> tuple[Shown, str]:
    """Give the times of those runs that have one in the chosen unit, and that unit's name."""
    if is_for_designs(query.target):
        is_routed = can(query.target, "placements")
        found = (design_figure(r, "latency" if is_routed else r.time_metric, work) for r in runs)
        times = [(run, m) for run, m in zip(runs, found, strict=True) if m]
        return times, "microseconds" if is_routed else "clock cycles"
    scales = grouped(  # an axis has one unit and board
        (time_scale(metric, m.unit, runs), (run, m))
        for run in sorted(runs, key=lambda run: not run.toolchain)
        for metric in time_metrics(run)
        if (m := total(run, _WORKS[work], metric))
    )
    return scales.get(scale := plot.choose(query, "unit", scales), []), scale


def _candidates(plot: TradeOff, query: TradeOffQuery, results: Results) -> list[Run]:
    """Give the runs of the chosen kind and level, and tell the plot which designs have none."""
    latest = on_equal_terms(results.latest(query.target))
    # Of the published code, the portable says little and the rest is a scheme's best at something.
    runs = [one for one in latest if one.job_id or one.facts.tuning != "portable"]
    measured = {one.facts.subject for one in runs if one.toolchain}
    kinds = _DESIGNS if is_for_designs(query.target) else ["Whole KEMs"]
    usual = (name for name, kind in _DESIGNS.items() if kind in measured)
    subject = _DESIGNS[plot.choose(query, "designs", kinds, *usual)]
    runs = [one for one in runs if one.facts.subject == subject]
    known = {one.facts.level for one in [one for one in runs if one.job_id] or runs}
    levels = [name for name, level in _LEVELS.items() if level in known and subject == "kem"]
    usual_level = "All levels" if query.against == "Security" else "Level 3"
    level = _LEVELS.get(plot.choose(query, "level", [*levels, "All levels"], usual_level))
    plot.missing = [
        name
        for name, one in results.catalog.implementations.items()
        if query.target in one.targets and one.kind == subject and is_for_designs(query.target)
        if level in (None, one.parameters.level) and all(run.implementation != name for run in runs)
    ]
    return [one for one in runs if level in (None, one.facts.level)]


def trade_off(results: Results, query: TradeOffQuery) -> TradeOff:
    target, are_designs = query.target, is_for_designs(query.target)
    if are_designs and not can(target, "area"):
        others = " or ".join(targets_with("area"))
        return TradeOff(nothing=f"{target} gives no area. Choose {others}.")
    plot = TradeOff(nothing=f"Nothing has both of these figures on {target} yet.")
    against = plot.choose(query, "against", (n for n in _COSTS if (n == "Area") == are_designs))
    runs = labelled(_candidates(plot, query, results))
    are_kems = all(run.facts.subject == "kem" for run in runs)
    work = plot.choose(query, "operation", _WORKS if are_kems else ["a product"])
    times, scale = _times(plot, query, runs, work)
    plot.x_title = _COSTS[against]
    plot.y_title = f"Time of {'an ' * (work == 'exchange')}{work} on {target}, in {scale}"

    shown = []
    for run, m in times:
        x, y, name = _cost(run, against, results.catalog), design_cell(m), run.name
        if x and y and x.value and y.value:
            name.text += " [not comparable]" if run.url and "caveat" in run.setup else ""
            is_checked = bool(run.toolchain or (run.url and not are_designs))
            marks = {"warning": run.facts.warning, "ranked": is_checked and not run.facts.warning}
            plot.spots.append(Spot(key=run.key, name=name, x=x, y=y, **marks))
            shown.append((run, m))
    plot.front = _front(plot.spots, against == "Security")

    drawn = Lineup(run for run, _ in shown)
    own = [run for run in drawn if run.toolchain]
    apart = target_named(target).noisy and not all(run.compares_with(own[0]) for run in own)
    areas = [(run, lut) for run in drawn if are_designs and (lut := run.figure("lut"))]
    notes = [
        *(work == "exchange" and EXCHANGE, _FRONT, apart and _APART),
        (lacking := len(runs) - len(drawn)) and f"{lacking} more lack a figure on these axes.",
        *(*design_notes(shown + areas if areas else []), *model_errors(drawn), drawn.origin()),
    ]
    rows = [
        (s.name, "yes" if i in plot.front else "no" if s.ranked else "not ranked", s.y, s.x)
        for i, s in sorted(enumerate(plot.spots), key=lambda item: item[1].y.value)
    ]
    title = "Area against time" if are_designs else f"Time against {against.lower()}"
    header = ["Implementation", "On the front", plot.y_title, plot.x_title]
    plot.table = drawn.table(f"{title} on {target}", header, rows, notes, name=title)
    return plot
