"""Where each parameter set stands against Kyber, Saber and NTRU, on each target and level."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from pydantic import Field

from kembench.analysis.finding import latest_runs
from kembench.analysis.results import Results, is_for_designs, with_our_cycles
from kembench.analysis.times import TIMES, exchange, on_equal_terms, speedup
from kembench_core.schemes.catalog import CUSTOM
from kembench_core.statistics.groups import grouped
from kembench_core.vocabulary.results import Model, Run
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_core.vocabulary.targets import DEFAULT_TARGET

MOST_OF_USERS_CODE = 12
"""How many of the most recently measured are shown on each target."""

AnyRun = TypeVar("AnyRun", bound=Run)

FAMILIES = {
    "Kyber": ("ml-kem-", "kyber"),
    "Saber": ("saber", "lightsaber", "firesaber"),
    "NTRU": ("ntruhrss", "ntruhps"),
}


class Leaderboard(Model):
    target: str
    level: int = Field(description="0 gathers what claims none or has a warning. It is no ranking.")
    runs: list[Run] = Field(description="Beside pqm4's figures, their times include the generator.")


def family_of(result: Run) -> str | None:
    name = result.implementation
    return next((family for family, starts in FAMILIES.items() if name.startswith(starts)), None)


def _rank(run: Run) -> tuple[int, str, float]:
    """Times decide only within one metric and unit. Core cycles come before ticks."""
    time = exchange(run)
    assert time
    return TIMES.index(time.metric), time.unit, time.value


def _strongest(runs: Iterable[AnyRun], against: Run | None = None) -> AnyRun:
    """Choose the strongest code. Tuned code comes first, whatever another job's time says."""
    scale = against and _rank(against)[:2]

    def weakness(one: Run) -> tuple[object, ...]:
        rank, other_vectors = _rank(one), against and one.facts.avx512 != against.facts.avx512
        return one.facts.tuning == "portable", other_vectors, against and rank[:2] != scale, rank

    return min(runs, key=weakness)


def rivals(own: Run, field: Iterable[AnyRun]) -> Iterator[tuple[AnyRun, float]]:
    """Give each family's strongest code, with its time for an exchange over the run's own."""
    for members in grouped((family, one) for one in field if (family := family_of(one))).values():
        rival = _strongest(members, against=own)
        if rival is not own and (factor := speedup(own, rival, OPERATIONS)):
            yield rival, factor


def _place(run: Run) -> object:
    """Each set enters with its strongest code, and each family with its best published figures."""
    if not run.toolchain:
        return "published", family_of(run)
    return run.implementation if run.facts.own_code else run.facts.parameter_set


def _leaderboard(results: Results, target: str, level: int, runs: list[Run]) -> Leaderboard:
    published = results.published(target) if level else []
    field = on_equal_terms([*runs, *(one for one in published if one.facts.level == level)])
    first, places = min(field[: len(runs)], key=_rank), grouped((_place(r), r) for r in field)
    entrants = [_strongest(own, None if own[0].toolchain else first) for own in places.values()]
    for run in entrants if level else ():  # so that each ratio is of two times that are shown
        entered = {one.key for one in entrants}
        entrants += [rival for rival, _ in rivals(run, field) if rival.key not in entered]
    entrants.sort(key=lambda run: _rank(run) if level else (run.implementation,))
    return Leaderboard(target=target, level=level, runs=entrants)


def rank_latest(results: Results) -> tuple[list[Leaderboard], list[Run]]:
    """Rank the latest runs, and list each FPGA design's. Unchecked imports are never ranked."""
    latest = latest_runs(results.db, built_in := results.catalog.implementations)
    chosen = [run for run in latest if run.implementation in built_in]
    of_users = grouped((r.target, r) for r in latest if r.implementation.startswith(f"{CUSTOM}/"))
    chosen += [run for own in of_users.values() for run in own[:MOST_OF_USERS_CODE]]
    on_fpgas = {run.id for run in chosen if is_for_designs(run.target)}
    metrics = [*TIMES, "generator_cycles", "keccak_permutations"]
    runs = results.load({run.id for run in chosen} - on_fpgas, metrics)
    designs = sorted(results.load(on_fpgas).values(), key=lambda run: (run.target, run.id))
    ours = [run for run in designs if run.toolchain]
    joined = (r if r.toolchain else with_our_cycles(results.whole(r), ours) for r in designs)
    kems = (run for run in (*runs.values(), *ours) if run.toolchain and exchange(run))
    boards = grouped(((k.target, 0 if k.facts.warning else k.facts.level), k) for k in kems)
    in_order = sorted(boards, key=lambda key: (key[0] != DEFAULT_TARGET, key[0], key[1] or 9))
    return [_leaderboard(results, *key, boards[key]) for key in in_order], [*filter(None, joined)]
