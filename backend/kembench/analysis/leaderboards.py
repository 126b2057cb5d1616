"""Where each parameter set stands against Kyber, Saber and NTRU, on each target and level."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from pydantic import Field
from sqlalchemy.orm import Session

from kembench.analysis.finding import latest_runs
from kembench.analysis.ratios import speedup
from kembench.analysis.results import (
    is_for_designs,
    load_runs,
    published_results,
    with_earlier_reports,
    with_our_cycles,
)
from kembench_core.schemes.catalog import Catalog
from kembench_core.vocabulary.results import Model, Provenance, Run, setup_differences
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_core.vocabulary.targets import DEFAULT_TARGET

MOST_OF_USERS_CODE = 12
"""How many of the most recently measured are shown on each target."""

Family = Literal["Kyber", "Saber", "NTRU"]

FAMILIES: dict[Family, tuple[str, ...]] = {
    "Kyber": ("ml-kem-", "kyber"),
    "Saber": ("saber", "lightsaber", "firesaber"),
    "NTRU": ("ntruhrss", "ntruhps"),
}
_MODELLED_BOARD = "STM32F4DISCOVERY"


class Rivalry(Model):
    family: Family
    rival: str = Field(
        description="The family's strongest implementation. If it has code with and without "
        "AVX-512, that which is like this one's."
    )
    key: str
    provenance: Provenance
    portable: bool = Field(description="The rival is portable C, not its authors' tuned code.")
    speedup: float = Field(description="The rival's time for an exchange over this one's.")
    together: bool = Field(description="One job timed both.")
    comparable: bool = Field(
        False, description="One job timed both, or both have quiet core cycles of one kind of core."
    )
    setup_differences: list[str]


class Standing(Model):
    contender: Run
    time: float = Field(description="Of an exchange: keygen, encaps and decaps together.")
    unit: str
    provenance: Provenance
    rivalries: list[Rivalry] = Field(description="Empty for a scheme with a security warning.")


class Leaderboard(Model):
    target: str
    level: int = Field(description="0 gathers what claims none or has a warning. It is no ranking.")
    standings: list[Standing]


class Overview(Model):
    leagues: list[Leaderboard]
    designs: list[Run] = Field(description="The latest run of each FPGA design.")


def family_of(result: Run) -> Family | None:
    name = result.implementation
    return next((family for family, starts in FAMILIES.items() if name.startswith(starts)), None)


def _strongest(results: Iterable[Run], against: Run | None = None) -> Run:
    """Choose the strongest code. Tuned code comes first, whatever another job's time says.

    Times decide only within one unit. Core cycles come before ticks, unless `against` has ticks.
    """
    wanted_unit = _timing(against)[1] if against else "core_cycles"

    def weakness(one: Run) -> tuple[bool, bool, bool, str, float]:
        time, unit, _ = _timing(one)
        other_vectors = against is not None and one.facts.avx512 != against.facts.avx512
        return one.facts.tuning == "portable", other_vectors, unit != wanted_unit, unit, time

    return min(results, key=weakness)


def _timing(result: Run) -> tuple[float, str, Provenance]:
    time, first = result.exchange_time(), result.figure("cycles", "keygen")
    assert time and first
    return time, first.unit, first.provenance


def _standing(own: Run, families: dict[Family, list[Run]]) -> Standing:
    time, unit, provenance = _timing(own)
    rivalries = []
    for family, members in families.items():
        rival = _strongest(members, against=own)
        if rival is not own and (factor := speedup(own, rival, OPERATIONS)):
            rivalry = Rivalry(
                family=family,
                rival=rival.implementation,
                key=rival.key,
                provenance=_timing(rival)[2],
                portable=rival.facts.tuning == "portable",
                speedup=factor,
                together=own.shares_a_batch_with(rival),
                comparable=own.compares_with(rival),
                setup_differences=setup_differences(own.setup, rival.setup),
            )
            rivalries.append(rivalry)
    return Standing(contender=own, time=time, unit=unit, provenance=provenance, rivalries=rivalries)


def _published_rivals(catalog: Catalog, level: int, runs: list[Run]) -> list[Run]:
    """Give the fastest of each family, on the board of these runs if it has figures."""
    by_family = defaultdict(list)
    for entry in published_results(catalog, runs[0].target):
        if entry.facts.level == level:
            by_family[family_of(entry)].append(entry)
    boards = [run.setup.get("machine", "").upper() for run in runs] + [_MODELLED_BOARD]
    return [
        _strongest(next(filter(None, on_each), entries))
        for entries in by_family.values()
        for on_each in [([e for e in entries if e.setup["machine"] in b] for b in boards)]
    ]


def _leaderboard(catalog: Catalog, level: int, runs: list[Run]) -> Leaderboard:
    by_set = defaultdict(list)
    for run in runs:
        by_set[run.implementation if run.facts.own_code else run.facts.parameter_set].append(run)
    published = _published_rivals(catalog, level, runs)
    families = {
        family: members
        for family in FAMILIES
        if level and (members := [one for one in (*runs, *published) if family_of(one) == family])
    }
    by_key = {one.key: one for one in (*runs, *published)}
    entrants = [one.key for one in (*map(_strongest, by_set.values()), *published)]
    standings = []
    for key in entrants:  # a rival joins them, so that each ratio is of two times that are shown
        standings.append(_standing(by_key[key], families))
        entrants += [r.key for r in standings[-1].rivalries if r.key not in entrants]
    if level:
        standings.sort(key=lambda standing: (standing.unit, standing.time))
    else:
        standings.sort(key=lambda standing: standing.contender.implementation)
    return Leaderboard(target=runs[0].target, level=level, standings=standings)


def overview(db: Session, catalog: Catalog) -> Overview:
    """Rank the latest runs. Imports are left out, since nothing has checked their code."""
    chosen, of_users = defaultdict[bool, list[int]](list), defaultdict[str, int](int)
    for run in latest_runs(db, list(catalog.implementations)):
        of_users[run.target] += run.is_custom
        is_recent = run.is_custom and of_users[run.target] <= MOST_OF_USERS_CODE
        if is_recent or run.implementation in catalog.implementations:
            chosen[is_for_designs(run.target)].append(run.run_id)

    metrics = ["cycles", "generator_cycles", "keccak_permutations"]
    runs = load_runs(db, catalog, chosen[False], metrics).values()
    on_fpgas = load_runs(db, catalog, chosen[True]).values()
    designs = [run for run in on_fpgas if run.toolchain]
    imports = (with_earlier_reports(db, catalog, run) for run in on_fpgas if not run.toolchain)
    reports = [with_our_cycles(run, designs) for run in imports]
    kems = [run for run in (*runs, *designs) if run.toolchain and run.exchange_time()]
    boards = defaultdict(list)
    for kem in kems:
        boards[kem.target, 0 if kem.facts.warning else kem.facts.level].append(kem)
    in_order = sorted(boards, key=lambda key: (key[0] != DEFAULT_TARGET, key[0], key[1] or 9))
    designs += filter(None, reports)
    return Overview(
        leagues=[_leaderboard(catalog, key[1], boards[key]) for key in in_order],
        designs=sorted(designs, key=lambda run: (run.target, run.id)),
    )
