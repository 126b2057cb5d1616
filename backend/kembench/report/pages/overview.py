"""The Overview page: a chart and a table for each leaderboard, and tables of FPGA designs."""

from collections.abc import Iterator
from statistics import mode

from pydantic import Field

from kembench.analysis.leaderboards import FAMILIES, Leaderboard, Overview, Standing, family_of
from kembench.analysis.results import is_for_designs, published_results
from kembench.report.cells import ROUGH_RATIO, Cell, count, figure, remarks, time_of
from kembench.report.designs import design_table
from kembench.report.labels import LabelledRun, labelled
from kembench.report.notes import model_errors, time_unit
from kembench.report.pages.side_by_side import side_by_side
from kembench.report.setups import origin_note, setup_caption
from kembench.report.table import ResultTable, table, unique
from kembench_core.schemes.catalog import Catalog
from kembench_core.vocabulary.results import Model, Run
from kembench_core.vocabulary.subjects import OPERATIONS

_ABOUT = "\N{ALMOST EQUAL TO}"


class LeaderboardView(Leaderboard):
    table: ResultTable
    chart: ResultTable | None


class OverviewPage(Model):
    leagues: list[LeaderboardView]
    designs: list[Run] = Field(description="The latest run of each FPGA design.")
    side_by_side: list[ResultTable] = Field(
        description="For each level, a chart of speeds against Kyber on every platform."
    )
    design_tables: dict[str, ResultTable] = Field({}, description="Of multipliers, by target.")
    kem_design_tables: dict[str, ResultTable] = Field({}, description="Of whole KEMs, by target.")


def _rivalry(standing: Standing, family: str) -> Cell:
    if not (found := next((r for r in standing.rivalries if r.family == family), None)):
        return None
    published = "published" in (found.provenance, standing.provenance)
    remark = remarks(
        found.provenance != standing.provenance and f"against {found.provenance}",
        found.portable and "against portable C",
        not (found.comparable or published) and "separate jobs",
    )
    ratio = figure(found.speedup, ROUGH_RATIO, provenance=standing.provenance, remark=remark)
    ratio.text = ratio.text if found.comparable else f"{_ABOUT} {ratio.text}"
    return ratio


def _rival_notes(board: Leaderboard) -> Iterator[str]:
    rivalries = [rivalry for standing in board.standings for rivalry in standing.rivalries]
    for family in FAMILIES:
        if own := [rivalry for rivalry in rivalries if rivalry.family == family]:
            names = sorted({rivalry.rival for rivalry in own})
            choice = ", with AVX-512 only against code that may use it" if names[1:] else ""
            fields = ", ".join(
                unique(n.replace("_", " ") for r in own for n in r.setup_differences)
            )
            differs = fields and own[0].provenance != "published"
            yield f"{family} is {' or '.join(names)}{choice}." + (
                f" Its setup differs in: {fields}." if differs else ""
            )
    if not all(rivalry.comparable for rivalry in rivalries):
        yield f"A ratio with {_ABOUT} is neither of one job nor of quiet cycles on one processor."
    present = {family_of(standing.contender) for standing in board.standings}
    if lacking := [family for family in FAMILIES if family not in present]:
        yield f"No figures yet at this level: {', '.join(lacking)}."


def _leaderboard_table(board: Leaderboard) -> ResultTable:
    runs = labelled(standing.contender for standing in board.standings)
    units = unique(standing.unit for standing in board.standings)

    def cells(own: Standing, run: LabelledRun) -> Iterator[Cell]:
        yield run.name
        yield from (time_of(run, OPERATIONS) if unit == own.unit else None for unit in units)
        generator = sum(map(run.generator_cycles, OPERATIONS))
        yield figure(own.time + generator, provenance=own.provenance) if generator else None
        yield from (_rivalry(own, family) for family in FAMILIES)
        yield count(sum(run.of_exchange("keccak_permutations")) or None)
        yield count(run.facts.bandwidth)

    header = ["Implementation", *(f"Exchange, in {time_unit(unit, runs)}" for unit in units)]
    header += ["With pqm4's generator"]
    header += [f"Speed against {family}" for family in FAMILIES]
    header += ["Keccak permutations", "Key + ciphertext, in bytes"]
    notes = ["An exchange is keygen, encaps and decaps together, for each set's strongest code."]
    if is_for_designs(board.target):
        notes.append("These cycles leave out transfers, and their ratios hold at equal clocks.")
    if any(run.of_exchange("generator_cycles") for run in runs):
        notes.append("A ratio against pqm4's figures is of the time with its random generator.")
    if any(run.of_exchange("keccak_permutations") for run in runs):
        notes.append("Much of a lead can be less hashing: compare the Keccak permutations.")
    notes += (
        _rival_notes(board)
        if board.level
        else ["These are no equals of the others, or of each other."]
    )
    title = (
        f"Level {board.level} on {board.target}"
        if board.level
        else f"Not ranked, on {board.target}"
    )
    rows, caption = map(cells, board.standings, runs), setup_caption(runs)
    return table(
        title, header, rows, [*notes, *model_errors(runs), origin_note(runs)], setup=caption
    )


def _leaderboard_chart(board: Leaderboard) -> ResultTable:
    """Draw the times in the unit that most have, since one scale cannot hold two."""
    unit = mode(standing.unit for standing in board.standings)
    runs = labelled(standing.contender for standing in board.standings)
    runs = [run for run, own in zip(runs, board.standings, strict=True) if own.unit == unit]
    return table(
        f"Time at level {board.level} on {board.target}, in {time_unit(unit, runs)}",
        ["Implementation", "keygen + encaps + decaps (lower is better)"],
        [(run.name, time_of(run, OPERATIONS)) for run in runs],
        role="chart",
    )


def _view(board: Leaderboard) -> LeaderboardView:
    chart = _leaderboard_chart(board) if board.level and board.standings[1:] else None
    return LeaderboardView(**dict(board), table=_leaderboard_table(board), chart=chart)


def present_overview(overview: Overview, catalog: Catalog) -> OverviewPage:
    boards = overview.leagues
    page = OverviewPage(
        leagues=list(map(_view, boards)),
        designs=overview.designs,
        side_by_side=list(side_by_side(boards)),
    )
    for target in unique(design.target for design in overview.designs):
        own = [design for design in overview.designs if design.target == target]
        if multipliers := [one for one in own if one.facts.subject != "kem"]:
            title = f"Kyber multipliers on {target}"
            page.design_tables[target] = design_table(title, labelled(multipliers))
        if kems := [one for one in own if one.facts.subject == "kem" and one.figure("lut")]:
            levels = {0, *(one.facts.level for one in kems)}
            others = published_results(catalog, target)
            kems += [o for o in others if o.facts.subject == "kem" and o.facts.level in levels]
            title = f"Whole KEMs on {target}, and published ones"
            page.kem_design_tables[target] = design_table(title, labelled(kems))
    return page
