"""The Overview page: each leaderboard, the FPGA designs, and the platforms side by side."""

from collections.abc import Iterator, Sequence
from statistics import mode

from pydantic import Field

from kembench.analysis.leaderboards import FAMILIES, Leaderboard, family_of, rank_latest, rivals
from kembench.analysis.results import Results, platform
from kembench.analysis.times import exchange
from kembench.report.cells import Cell, Words, count, remarks, time_of
from kembench.report.designs import EXCHANGE, design_table
from kembench.report.labels import Lineup, Versus, labelled
from kembench.report.notes import model_errors, time_scale
from kembench.report.speedups import ratio_cell, ratio_notes
from kembench.report.table import Table, headed, table
from kembench_core.statistics.groups import grouped, unique
from kembench_core.vocabulary.results import Model, Ratio, Run
from kembench_core.vocabulary.subjects import OPERATIONS


class LeaderboardView(Leaderboard):
    table: Table
    chart: Table | None
    baseline: str | None = Field(description="The key of its Kyber, for a comparison of its runs.")


class OverviewPage(Model):
    leagues: list[LeaderboardView]
    design_tables: dict[str, list[Table]] = Field(description="Of KEMs and multipliers, by target.")
    side_by_side: list[Table] = Field(description="For each level, all platforms against Kyber.")


def _with_rivals(board: Leaderboard) -> Lineup:
    """Give each run a ratio against each family, for a whole exchange."""
    runs = labelled(board.runs)
    for run in runs if board.level else ():
        found = ((rival, Ratio(operation="exchange", speedup=x)) for rival, x in rivals(run, runs))
        run.ratios = [run.versus(rival, ratio) for rival, ratio in found]
    return runs


def _against(family: str, runs: Lineup) -> list[Versus]:
    return [ratio for ratio in runs.ratios() if family_of(ratio.baseline) == family]


def _rivalry(ratio: Versus) -> Cell:
    """A heading names only the family, so the cell says if its code is not tuned."""
    cell, is_portable = ratio_cell(ratio), ratio.baseline.facts.tuning == "portable"
    cell.remark = remarks(cell.remark, is_portable and "against portable C")
    return cell


def _rival_notes(runs: Lineup) -> Iterator[str]:
    for family in FAMILIES:
        if names := unique(ratio.baseline.label for ratio in _against(family, runs)):
            choice = ", whichever is most like the row's code" if names[1:] else ""
            yield f"{family} is {' or '.join(names)}{choice}."
    if lacking := [family for family in FAMILIES if family not in map(family_of, runs)]:
        yield f"No figures yet at this level: {', '.join(lacking)}."
    yield from ratio_notes(runs.ratios())


def _view(board: Leaderboard, runs: Lineup) -> LeaderboardView:
    """Each metric and unit of time has a column. The chart shows the one that most runs have."""
    scales = [(time.metric, time.unit) for run in runs if (time := exchange(run))]

    def time_in(run: Run, metric: str, unit: str) -> Cell:
        time = time_of(run, OPERATIONS, metric)
        return time if time and time.unit == unit else None

    header = ["Implementation", *(f"Exchange, in {time_scale(*s, runs)}" for s in unique(scales))]
    header += [f"Speed against {family}" for family in FAMILIES]
    header += ["Keccak permutations", "Key + ciphertext, in bytes"]
    hashes = [count(sum(run.of_exchange("keccak_permutations")) or None) for run in runs]
    rows = []
    for run, hashed in zip(runs, hashes, strict=True):
        times = (time_in(run, *scale) for scale in unique(scales))
        ratios = {family_of(ratio.baseline): _rivalry(ratio) for ratio in run.ratios}
        bandwidth = count(run.facts.bandwidth)
        rows.append([run.name, *times, *map(ratios.get, FAMILIES), hashed, bandwidth])
    notes = [
        f"{EXCHANGE} Each set has its strongest code.",
        any(hashes) and "Much of a lead can be less hashing: compare the Keccak permutations.",
        *(_rival_notes(runs) if board.level else ["These are no equals of any others."]),
        *model_errors(runs),
        runs.origin(),
    ]
    title = f"{f'Level {board.level}' if board.level else 'Not ranked,'} on {board.target}"
    chart = table(
        f"Time at level {board.level} on {board.target}, in {time_scale(*mode(scales), runs)}",
        ["Implementation", "keygen + encaps + decaps (lower is better)"],
        [(run.name, cell) for run in runs if (cell := time_in(run, *mode(scales)))],
        role="chart",
    )
    kybers = [ratio.baseline.key for ratio in _against("Kyber", runs)]
    return LeaderboardView(
        **dict(board),
        table=runs.table(title, header, rows, notes),
        chart=chart if board.level and runs[1:] else None,
        baseline=mode(kybers) if kybers else None,
    )


def _challenges(runs: Lineup) -> list[Versus]:
    """Give the ratios against Kyber of all other built-in code."""
    others = (r for r in _against("Kyber", runs) if family_of(r.run) != "Kyber")
    return [ratio for ratio in others if ratio.run.toolchain and not ratio.run.facts.own_code]


def _side_by_side(level: int, ratios: list[Versus]) -> Table:
    """Give each parameter set a row, and each target a column."""
    rows = [
        {"Scheme": Words(text=name, scheme=name)} | {r.run.target: _rivalry(r) for r in own}
        for name, own in grouped((r.run.facts.parameter_set or "", r) for r in ratios).items()
    ]
    pairs = grouped((r.run.target, f"{r.run.label} against {r.baseline.label}") for r in ratios)
    notes = [EXCHANGE, *(f"On {target}: {'; '.join(own)}." for target, own in pairs.items())]
    title, notes = f"Speed against Kyber at level {level}", [*notes, *ratio_notes(ratios)]
    runs = Lineup(ratio.run for ratio in ratios)
    return runs.table(title, *headed(rows), notes, role="chart", parity=1)


def _design_tables(target: str, designs: Sequence[Run], results: Results) -> Iterator[Table]:
    shown = (one for one in designs if one.facts.subject != "kem" or one.figure("lut"))
    for subject, own in grouped((one.facts.subject, one) for one in shown).items():
        levels, others = {0, *(one.facts.level for one in own)}, results.published(target)
        own += [one for one in others if one.facts.subject == subject and one.facts.level in levels]
        kind = "Whole KEMs" if subject == "kem" else "Kyber multipliers"
        yield design_table(f"{kind} on {target}, and published ones", labelled(own))


def overview(results: Results) -> OverviewPage:
    (boards, designs), side_by_side = rank_latest(results), []
    lineups = [(board, _with_rivals(board)) for board in boards]
    for level in (3, 1, 5):  # each platform shows its fullest target
        each = sorted((_challenges(own) for board, own in lineups if board.level == level), key=len)
        fullest = {platform(own[0].run.target): own for own in each if own}
        if len(fullest) > 1:
            ratios = [r for name in sorted(fullest, reverse=True) for r in fullest[name]]
            side_by_side.append(_side_by_side(level, ratios))
    by_target = grouped((design.target, design) for design in designs).items()
    return OverviewPage(
        leagues=[_view(*pair) for pair in lineups],
        design_tables={name: list(_design_tables(name, own, results)) for name, own in by_target},
        side_by_side=side_by_side,
    )
