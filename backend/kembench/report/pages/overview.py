"""The Overview page: each leaderboard, the FPGA designs, and the platforms side by side."""

from collections.abc import Iterator, Sequence
from statistics import mode

from pydantic import Field

from kembench.analysis.leaderboards import FAMILIES, Leaderboard, Standing, family_of, rank_latest
from kembench.analysis.results import Results, is_for_designs, platform
from kembench.analysis.times import exchange
from kembench.report.cells import ROUGH_RATIO, Cell, Words, count, figure, remarks, time_of
from kembench.report.designs import EXCHANGE, design_table
from kembench.report.labels import labelled
from kembench.report.notes import model_errors, time_scale
from kembench.report.speedups import provenance_of
from kembench.report.table import Table, headed, table
from kembench_core.statistics.groups import grouped, unique
from kembench_core.vocabulary.results import Model, Run, setup_differences
from kembench_core.vocabulary.subjects import OPERATIONS

_ABOUT = "\N{ALMOST EQUAL TO}"


class LeaderboardView(Leaderboard):
    table: Table
    chart: Table | None
    baseline: str | None = Field(description="The key of its Kyber, for a comparison of its runs.")


class OverviewPage(Model):
    leagues: list[LeaderboardView]
    designs: list[Run] = Field(description="The latest run of each FPGA design.")
    design_tables: dict[str, list[Table]] = Field(description="Of KEMs and multipliers, by target.")
    side_by_side: list[Table] = Field(description="For each level, all platforms against Kyber.")


def _rivalry(own: Standing, family: str) -> Cell:
    if not (rivalry := own.against(family)):
        return None
    run, rival = own.contender, rivalry.run
    ours, theirs = provenance_of(run), provenance_of(rival)
    remark = remarks(
        theirs != ours and f"against {theirs}",
        rival.facts.tuning == "portable" and "against portable C",
        ours == theirs == "measured" and not run.compares_with(rival) and "separate jobs",
    )
    ratio = figure(rivalry.speedup, ROUGH_RATIO, provenance=ours, remark=remark)
    ratio.text = ratio.text if run.compares_with(rival) else f"{_ABOUT} {ratio.text}"
    return ratio


def _rival_notes(board: Leaderboard) -> Iterator[str]:
    for family in FAMILIES:
        pairs = [(s.contender, one.run) for s in board.standings if (one := s.against(family))]
        if names := sorted({rival.implementation for _, rival in pairs}):
            ran = (setup_differences(a.setup, b.setup) for a, b in pairs if a.job_id and b.job_id)
            fields = ", ".join(unique(name.replace("_", " ") for own in ran for name in own))
            choice = ", whichever is most like the row's code" if names[1:] else ""
            differs = f" Its setup differs in: {fields}." if fields else ""
            yield f"{family} is {' or '.join(names)}{choice}.{differs}"
        if not all(run.compares_with(rival) for run, rival in pairs):
            yield f"A ratio with {_ABOUT} is not of one job or of quiet cycles on one processor."
    present = {family_of(standing.contender) for standing in board.standings}
    if lacking := [family for family in FAMILIES if family not in present]:
        yield f"No figures yet at this level: {', '.join(lacking)}."


def _view(board: Leaderboard) -> LeaderboardView:
    """Each metric and unit of time has a column. The chart shows the one that most runs have."""
    runs = labelled(standing.contender for standing in board.standings)
    scales = [(time.metric, time.unit) for run in runs if (time := exchange(run))]

    def time_in(run: Run, metric: str, unit: str) -> Cell:
        time = time_of(run, OPERATIONS, metric)
        return time if time and time.unit == unit else None

    header = ["Implementation", *(f"Exchange, in {time_scale(*s, runs)}" for s in unique(scales))]
    header += [f"Speed against {family}" for family in FAMILIES]
    header += ["Keccak permutations", "Key + ciphertext, in bytes"]
    hashes = [count(sum(run.of_exchange("keccak_permutations")) or None) for run in runs]
    rows = []
    for own, run, hashed in zip(board.standings, runs, hashes, strict=True):
        times = (time_in(run, *scale) for scale in unique(scales))
        ratios = (_rivalry(own, family) for family in FAMILIES)
        rows.append([run.name, *times, *ratios, hashed, count(run.facts.bandwidth)])
    notes = [
        f"{EXCHANGE} Each set has its strongest code.",
        is_for_designs(board.target) and "The ratios hold at equal clocks.",
        any(hashes) and "Much of a lead can be less hashing: compare the Keccak permutations.",
        *(_rival_notes(board) if board.level else ["These are no equals of any others."]),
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
    kybers = [kyber.key for own in board.standings if (kyber := own.against("Kyber"))]
    return LeaderboardView(
        **dict(board),
        table=runs.table(title, header, rows, notes),
        chart=chart if board.level and runs[1:] else None,
        baseline=mode(kybers) if kybers else None,
    )


def _challengers(board: Leaderboard) -> dict[str, Standing]:
    """Give the standings of built-in code other than Kyber's that have a ratio against it."""
    return {
        run.facts.parameter_set or "": own
        for own in board.standings
        if (run := own.contender).toolchain and not run.facts.own_code
        if family_of(run) != "Kyber" and own.against("Kyber")
    }


def _side_by_side(boards: Sequence[Leaderboard]) -> Table:
    """Set one level's boards beside each other, with a row for each parameter set."""
    columns = {board.target: _challengers(board) for board in boards}
    rows = [
        {"Scheme": Words(text=name, scheme=name)}
        | {target: _rivalry(own[name], "Kyber") for target, own in columns.items() if name in own}
        for name in unique(name for own in columns.values() for name in own)
    ]
    notes = ["Kyber's time for keygen, encaps and decaps over the scheme's. Higher is better."]
    for target, own in columns.items():
        kybers = ((s.contender, kyber) for s in own.values() if (kyber := s.against("Kyber")))
        pairs = "; ".join(f"{run.implementation} against {kyber.rival}" for run, kyber in kybers)
        notes.append(f"On {target}{', at equal clocks' * is_for_designs(target)}: {pairs}.")
    runs = labelled(standing.contender for own in columns.values() for standing in own.values())
    title, notes = f"Speed against Kyber at level {boards[0].level}", [*notes, *model_errors(runs)]
    return runs.table(title, *headed(rows), notes, role="chart", parity=1)


def _design_tables(target: str, designs: Sequence[Run], results: Results) -> Iterator[Table]:
    if kems := [one for one in designs if one.facts.subject == "kem" and one.figure("lut")]:
        levels, others = {0, *(one.facts.level for one in kems)}, results.published(target)
        kems += [one for one in others if one.facts.subject == "kem" and one.facts.level in levels]
        yield design_table(f"Whole KEMs on {target}, and published ones", labelled(kems))
    if multipliers := [one for one in designs if one.facts.subject != "kem"]:
        yield design_table(f"Kyber multipliers on {target}", labelled(multipliers))


def overview(results: Results) -> OverviewPage:
    (boards, designs), side_by_side = rank_latest(results), []
    for level in (3, 1, 5):  # each platform shows its fullest target
        own = [board for board in boards if board.level == level and _challengers(board)]
        fullest = {platform(b.target): b for b in sorted(own, key=lambda b: len(_challengers(b)))}
        if len(fullest) > 1:
            in_order = sorted(fullest.values(), key=lambda board: board.target, reverse=True)
            side_by_side.append(_side_by_side(in_order))
    by_target = grouped((design.target, design) for design in designs).items()
    return OverviewPage(
        leagues=list(map(_view, boards)),
        designs=designs,
        design_tables={name: list(_design_tables(name, own, results)) for name, own in by_target},
        side_by_side=side_by_side,
    )
