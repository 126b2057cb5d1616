"""Each scheme's speed against Kyber on x86, the Cortex-M4 and the FPGA, in one chart."""

from collections.abc import Iterator, Sequence

from kembench.analysis.leaderboards import Leaderboard, Rivalry, Standing, family_of
from kembench.report.cells import ROUGH_RATIO, Figure, Words, figure, remarks
from kembench.report.labels import labelled
from kembench.report.notes import model_errors
from kembench.report.setups import setup_caption
from kembench.report.table import ResultTable, table, unique
from kembench_core.vocabulary.targets import target_named

Duels = dict[str, tuple[Standing, Rivalry]]
"""By parameter set."""


def _duels(board: Leaderboard) -> Duels:
    """Give the standings of built-in code other than Kyber's that have a ratio against it."""
    return {
        own.contender.facts.parameter_set or "": (own, rivalry)
        for own in board.standings
        for rivalry in own.rivalries
        if rivalry.family == "Kyber"
        and own.contender.toolchain
        and not own.contender.facts.own_code
        and family_of(own.contender) != "Kyber"
    }


def _cell(own: Standing, rivalry: Rivalry) -> Figure:
    remark = remarks(
        rivalry.provenance != own.provenance and f"against {rivalry.provenance}",
        rivalry.portable and "against portable C",
        not rivalry.comparable and rivalry.provenance == "measured" and "separate jobs",
    )
    return figure(rivalry.speedup, ROUGH_RATIO, provenance=own.provenance, remark=remark)


def _chart(level: int, columns: dict[str, Duels]) -> ResultTable:
    sets = unique(name for duels in columns.values() for name in duels)
    rows = [
        [Words(text=name, scheme=name), "Kyber"]
        + [_cell(*duels[name]) if name in duels else None for duels in columns.values()]
        for name in sets
    ]
    notes = ["Kyber's time for keygen, encaps and decaps over the scheme's. Higher is better."]
    for target, duels in columns.items():
        pairs = (f"{own.contender.implementation} against {r.rival}" for own, r in duels.values())
        in_cycles = target_named(target).platform == "fpga"
        notes.append(f"On {target}{', at equal clocks' * in_cycles}: {'; '.join(pairs)}.")
    runs = labelled(own.contender for duels in columns.values() for own, _ in duels.values())
    return table(
        f"Speed against Kyber at level {level}",
        ["Scheme", "Baseline", *columns],
        rows,
        [*notes, *model_errors(runs)],
        role="chart",
        parity=1,
        setup=setup_caption(runs),
    )


def side_by_side(boards: Sequence[Leaderboard]) -> Iterator[ResultTable]:
    """Give a chart for each level that two platforms have. Each shows its fullest target."""
    for level in (3, 1, 5):
        duels = {board.target: _duels(board) for board in boards if board.level == level}
        fullest = {
            target_named(target).platform: target
            for target in sorted(duels, key=lambda target: len(duels[target]))
            if duels[target]
        }
        if len(fullest) > 1:
            in_order = sorted(fullest.values(), reverse=True)
            yield _chart(level, {target: duels[target] for target in in_order})
