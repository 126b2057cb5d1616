"""What the dashboard's queries make of results whose figures are known."""

from collections import namedtuple
from statistics import mean

import pytest
from sqlalchemy import update

from kembench.analysis.leaderboards import family_of, rivals
from kembench.analysis.results import Results
from kembench.analysis.times import on_equal_terms
from kembench.imports.reading import read_results
from kembench.report.pages.distributions import distributions
from kembench.report.pages.overview import overview
from kembench.report.pages.papers import check_papers
from kembench.report.pages.selection import SelectionQuery, compare
from kembench.report.pages.trade_offs import TradeOffQuery, trade_off
from kembench.settings import ServerSettings
from kembench.store.access import issue_token
from kembench.store.imports import store_import
from kembench.store.jobs import submit_job
from kembench.store.leases import LockedBatch
from kembench.store.results import ResultQuery, find_results
from kembench.store.tables import RunRow, SamplesRow, now
from kembench.store.uploads import store_uploads
from kembench_core.custom.uploads import find_uploads
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_core.jobs.work import Report
from kembench_core.vocabulary.results import Measurement, Run
from kembench_core.vocabulary.subjects import OPERATIONS
from support.builds import CATALOG
from support.database import PASSED, QUIET, store_job
from support.own_code import plain, tree_of

CTRU, KYBER, SABER = "ctru-768/avx2", "ml-kem-768/upstream", "saber/upstream"
MODELLED = {"targets": ["m4-emu"], "unit": "core_cycles", "provenance": "modelled"}
Rivalry = namedtuple("Rivalry", "rival key speedup")


def rivalries(db, name):
    """The ratio that the Overview shows against each family, with the run that it is against."""
    boards = overview(Results(db, CATALOG)).leagues
    ((board, own, row),) = [
        (board, run, dict(zip(board.table.header, row, strict=True)))
        for board in boards
        for run, row in zip(board.runs, board.table.rows, strict=True)
        if run.implementation == name
    ]
    return {
        family: Rivalry(rival.implementation, rival.key, row[f"Speed against {family}"].value)
        for rival, _ in rivals(own, board.runs)
        for family in [family_of(rival)]
    }


def leaderboard(db, target="x86"):
    """The rows of the target's first table as text, by their names, and its notes."""
    boards = overview(Results(db, CATALOG)).leagues
    table = next(board.table for board in boards if board.target == target)
    return {name: cells for name, *cells in table.texts()}, " ".join(table.notes)


def selection(db, *select, **options):
    return compare(Results(db, CATALOG), SelectionQuery(select=select, **options))


def test_a_leaderboard_ranks_each_sets_strongest_code(db):
    store_job(db, {"ctru-768/ref": 900, CTRU: 100, KYBER: 200, SABER: 400, "cntr-768/avx2": None})
    store_job(db, {"ctru-512/avx2": 50, "nfllwe-256/avx2": 1})
    boards = {
        board.level: [(run.implementation, run.exchange_time()) for run in board.runs]
        for board in overview(Results(db, CATALOG)).leagues
    }
    assert boards == {
        1: [("ctru-512/avx2", 150)],
        3: [(CTRU, 300), (KYBER, 600), (SABER, 1200)],
        0: [("nfllwe-256/avx2", 3)],
    }
    assert {f: r.speedup for f, r in rivalries(db, CTRU).items()} == {"Kyber": 2, "Saber": 4}


def test_kyber_is_the_fastest_ml_kem_of_the_job(db):
    store_job(db, {CTRU: 100, KYBER: 400, "ml-kem-768/avx2": 250, "ml-kem-768/ref": 900})
    kyber = rivalries(db, CTRU)["Kyber"]
    assert (kyber.rival, kyber.speedup) == ("ml-kem-768/avx2", 2.5)


def test_every_ratio_of_a_leaderboard_is_of_two_times_that_it_shows(db):
    store_job(db, {CTRU: 100, KYBER: 200, "ml-kem-768/upstream-avx512": 150})
    store_job(db, {KYBER: 300, SABER: 600}, setup={"machine": "another"})
    (board,) = overview(Results(db, CATALOG)).leagues
    times = {run.key: run.exchange_time() for run in board.runs}
    ratios = [
        (r.speedup, times[r.key] / times[run.key])
        for run in board.runs
        for r in rivalries(db, run.implementation).values()
    ]
    assert len(ratios) == 5
    assert all(given == follows for given, follows in ratios)
    rows, notes = leaderboard(db)
    assert rows[CTRU][1] == "3.00x [not paired]"
    assert "The setups differ in: machine." in notes


@pytest.mark.parametrize("flags", [["-O0", "-O3"], ["-O3", "-O0"]])
def test_a_name_means_one_run_on_every_page(db, flags):
    (upload,) = store_uploads(db, find_uploads(tree_of(plain()), "mine"))
    mine = upload.reference.partition("@")[0]

    def times():
        pages = [
            [run for board in overview(Results(db, CATALOG)).leagues for run in board.runs],
            Results(db, CATALOG).latest("x86"),
            [one.run for one in selection(db, CTRU, KYBER, mine).contenders],
        ]
        first, *others = ({r.implementation: r.exchange_time() / 3 for r in p} for p in pages)
        assert others == [first, first]
        return [first[name] for name in (CTRU, KYBER, mine)]

    names = (CTRU, KYBER, upload.reference)
    store_job(db, {n: {"-O0": 900, "-O3": 100 + at} for at, n in enumerate(names)}, flags=flags)
    assert times() == [100, 101, 102]
    store_job(db, {KYBER: 200})
    assert times() == [100, 200, 102]
    store_job(db, dict.fromkeys(names, 700), flags=["-O1"])  # only users' code can have changed
    assert times() == [100, 200, 700]


def test_a_baseline_with_no_results_gives_no_ratios(db):
    store_job(db, {CTRU: 100, KYBER: 200})
    found = selection(db, CTRU, KYBER, SABER, baseline=SABER)
    assert (found.baseline, found.job.baseline) == (None, SABER)
    assert [one.ratios for one in found.contenders] == [[], []]


def test_an_outlier_does_not_set_the_scale_of_the_distributions(db):
    job = store_job(db, {CTRU: 100, KYBER: 200, SABER: 9000})
    for run, readings in zip(job.runs, ([100] * 19 + [50_000], [200] * 20, [9000]), strict=True):
        run.samples = [SamplesRow(operation="keygen", readings=[[readings]])]
        run.measurements[0].sample_count = len(readings)
    db.flush()
    pair, all_three = (
        distributions(
            Results(db, CATALOG), [one.run.id for one in selection(db, *names).contenders], None
        )
        for names in ((CTRU, KYBER), (CTRU, KYBER, SABER))
    )
    assert (pair.span, pair.logarithmic, all_three.logarithmic) == ([100, 200], False, True)
    assert f"slowest readings of {CTRU} lie beyond" in pair.note


def test_a_trial_of_flags_or_a_failure_does_not_replace_a_baseline(db):
    store_job(db, {CTRU: 100})
    store_job(db, {KYBER: 200})
    store_job(db, {KYBER: 5000}, flags=["-O0"])
    store_job(db, {KYBER: None})
    assert rivalries(db, CTRU)["Kyber"].speedup == 2


def test_portable_and_published_rivals_are_named_as_such(db):
    store_job(db, {CTRU: 100, "ml-kem-768/ref": 700})
    store_job(db, {"ctru-768/m4": 200_000, "ml-kem-768/ref": 900_000}, **MODELLED)
    assert leaderboard(db)[0][CTRU][1] == "7.00x [against portable C]"
    on_m4 = leaderboard(db, "m4-emu")[0]["ctru-768/m4"][1:4]
    assert {cell.partition("[")[2] for cell in on_m4} == {"modelled; against published]"}


def test_on_the_cortex_m4_a_rival_that_ran_faster_replaces_the_published_one(db):
    times = {"ml-kem-768/m4": 550_000, "saber/m4": 600_000, "ntruhrss701/m4": 1_400_000}
    store_job(db, {"ctru-768/m4": 200_000, "saber/m4-stack": 700_000, **times}, **MODELLED)
    on_m4 = leaderboard(db, "m4-emu")[0]["ctru-768/m4"][1:4]
    assert [cell.split()[0] for cell in on_m4] == ["2.75x", "3.00x", "7.00x"]
    assert not any("published" in cell for cell in on_m4)


def test_only_against_pqm4_does_a_time_include_its_generator(db):
    cost = {"operation": "encaps", "metric": "generator_cycles", "value": 100_000}
    store_job(db, {"ctru-768/m4": 200_000, "ml-kem-768/ref": 900_000}, more=[cost], **MODELLED)
    theirs = "published:saber/m4fspeed@STM32F4DISCOVERY"

    def our_times(baseline):
        chosen = selection(db, "ctru-768/m4", baseline, baseline=baseline, target="m4-emu")
        times = chosen.contenders[1].run.of_exchange("cycles")
        return [
            time / ratio.speedup
            for time, ratio in zip(times, chosen.contenders[0].ratios, strict=True)
        ]

    assert our_times(theirs) == pytest.approx([200_000, 300_000, 200_000])
    assert our_times("ml-kem-768/ref") == pytest.approx([200_000] * 3)


def on_both_boards(db, f407, l4r5zi, generator):
    figures = (("cycles_l4r5zi", l4r5zi), ("generator_cycles", generator))
    more = [{"operation": op, "metric": m, "value": v} for m, v in figures for op in OPERATIONS]
    store_job(db, {"ctru-768/m4": f407}, more=more, **MODELLED)


def test_a_published_time_meets_the_model_of_its_own_board(db):
    on_both_boards(db, f407=200_000, l4r5zi=300_000, generator=1000)
    ours, nucleo = "ctru-768/m4", "published:ml-kem-768/m4fspeed@NUCLEO-L4R5ZI"
    discovery = "published:saber/m4fspeed@STM32F4DISCOVERY"

    def keygen_speedups(baseline):
        found = selection(db, ours, nucleo, discovery, baseline=baseline, target="m4-emu")
        return [one.ratios[0].speedup if one.ratios else None for one in found.contenders], found

    assert keygen_speedups(ours)[0] == [None, 301_000 / 642_096, 201_000 / 645_222]
    assert keygen_speedups(discovery)[0] == [645_222 / 201_000, None, None]
    speedups, found = keygen_speedups(nucleo)
    assert speedups == [642_096 / 301_000, None, None]
    tables = found.tables
    (summary,) = [table for table in tables if table.name == "Summary on m4-emu"]
    assert (
        "times in core cycles of an L4R5ZI, speed-ups against ml-kem-768/m4fspeed" in summary.title
    )
    assert [row[1].value for row in summary.rows] == [301_000, 642_096, 645_222]
    assert summary.rows[2][1].remark == "in core cycles of an STM32F407"


def test_a_trade_off_holds_one_board(db):
    on_both_boards(db, f407=200_000, l4r5zi=300_000, generator=1000)
    for unit, board, time in (
        ("", "DISCOVERY", 603_000),
        ("core cycles of an L4R5ZI", "L4R5ZI", 903_000),
    ):
        query = TradeOffQuery(target="m4-emu", unit=unit)
        ours, *theirs = trade_off(Results(db, CATALOG), query).spots
        assert (ours.y.value, {spot.key.endswith(board) for spot in theirs}) == (time, {True})


def test_a_real_l4r5zi_has_only_that_boards_rivals(db):
    board = {"targets": ["m4-board"], "unit": "core_cycles", "setup": {"machine": "NUCLEO-L4R5ZI"}}
    store_job(db, {"ctru-768/m4": 200_000}, **board)
    ((family, rivalry),) = rivalries(db, "ctru-768/m4").items()
    assert (family, rivalry.key.partition("@")[2]) == ("Kyber", "NUCLEO-L4R5ZI")


def test_no_time_of_an_l4r5zi_shares_a_metric_with_an_stm32f407():
    figures = [
        Measurement(
            operation="keygen", metric=name, value=9, unit="core_cycles", provenance="measured"
        )
        for name in ("cycles", "mean_cycles", "stack")
    ]
    known = {"position": 0, "implementation": "a/m4", "target": "m4-board", "toolchain": None}
    run = Run(**known, status="imported", setup={"board": "NUCLEO-L4R5ZI"}, measurements=figures)
    (restated,) = on_equal_terms([run])
    metrics = [m.metric for m in restated.measurements]
    assert metrics == ["cycles_l4r5zi", "mean_cycles_l4r5zi", "stack"]


def test_a_leaderboard_is_in_the_order_of_its_ratios(db):
    on_both_boards(db, f407=740_000, l4r5zi=1, generator=10_000)  # Saber's mean is 746,692
    (board,) = overview(Results(db, CATALOG)).leagues
    assert [run.implementation for run in board.runs[:2]] == ["saber/m4fspeed", "ctru-768/m4"]
    speedup = rivalries(db, "ctru-768/m4")["Saber"].speedup
    assert speedup == board.runs[0].exchange_time() / 2_250_000 < 1


def test_different_units_give_no_ratio(db):
    store_job(db, {CTRU: 100})
    store_job(db, {KYBER: 200}, unit="core_cycles")
    assert rivalries(db, CTRU) == {}
    assert selection(db, CTRU, KYBER).contenders[0].ratios == []


def test_quiet_cycles_of_separate_jobs_compare_only_on_one_kind_of_core(db):
    store_job(db, {CTRU: 1000}, **QUIET)
    store_job(db, {KYBER: 2000}, **QUIET)
    store_job(db, {SABER: 4000}, unit="core_cycles", setup=QUIET["setup"] | {"machine": "other"})
    same, other = selection(db, CTRU, KYBER), selection(db, CTRU, SABER)
    assert (same.notice.apart, same.notice.serious, other.notice.serious) == (True, False, True)
    ratio = same.contenders[0].ratios[0]
    assert (ratio.low, ratio.speedup, ratio.high) == pytest.approx((1.9915, 2, 2.0085), abs=1e-4)
    assert other.contenders[0].ratios[0].interval is None
    assert ["not paired" in cell for cell in leaderboard(db)[0][CTRU][1:3]] == [False, True]


def test_cycles_of_two_platforms_give_no_ratio(db):
    m4 = store_job(db, {"ctru-768/m4": 100}, **MODELLED).runs[0]
    store_job(db, {KYBER: 200}, **QUIET)
    assert selection(db, str(m4.id), KYBER).contenders[0].ratios == []


def test_fewer_ticks_do_not_beat_cycles(db):
    store_job(db, {"ctru-768/avx512": 90})
    store_job(db, {CTRU: 100, KYBER: 200}, **QUIET)
    assert rivalries(db, CTRU)["Kyber"].speedup == 2


def test_avx512_code_meets_an_avx512_rival(db):
    ours, wide = "ctru-768/avx512", "ml-kem-768/upstream-avx512"
    store_job(db, {KYBER: 200, wide: 160, ours: 80, "cntr-768/avx2": 100}, **QUIET)
    assert rivalries(db, ours)["Kyber"].rival == wide
    assert rivalries(db, "cntr-768/avx2")["Kyber"].rival == KYBER
    assert selection(db, KYBER, wide, ours).baseline == 1
    assert selection(db, wide, KYBER, "cntr-768/avx2").baseline == 1


def test_a_trial_of_a_compiler_is_compared_by_its_key(db):
    together = store_job(db, {CTRU: 100, KYBER: 200})
    newer = store_job(db, {CTRU: 50}, compilers=["clang"], setup={"compiler": "clang"})
    found = selection(db, CTRU, KYBER)
    assert (found.notice, found.baseline) == (None, 1)
    assert {one.run.job_id for one in found.contenders} == {together.id}

    apart = selection(db, str(newer.runs[0].id), KYBER, SABER)
    own = apart.contenders[0]
    assert (apart.notice.apart, apart.missing) == (True, [SABER])
    assert "They differ in: compiler." in apart.notice.text
    assert {(ratio.speedup, ratio.interval) for ratio in own.ratios} == {(4, None)}
    assert (apart.job.implementations, apart.job.baseline) == ([CTRU, KYBER, SABER], KYBER)


def test_a_failed_run_cannot_be_selected(db):
    failed = str(store_job(db, {CTRU: None}).runs[0].id)
    assert selection(db, failed, CTRU).missing == [failed, CTRU]


def test_filters_find_runs_by_their_figures(db):
    store_job(db, {CTRU: 100, KYBER: None})
    store_job(db, {"ctru-768/m4": 100}, **MODELLED)
    filters = [
        {"provenance": "modelled"},
        {"metric": "cycles", "operation": "keygen"},
        {"metric": "x"},
    ]
    assert [len(find_results(db, ResultQuery(**one)).items) for one in filters] == [1, 2, 0]


def test_overview_compare_and_papers_take_the_same_runs_and_give_one_ratio(db):
    def speedup():
        papers = list(check_papers(Results(db, CATALOG)))
        (claim,) = [
            c for paper in papers for c in paper.claims if c.implementations == [CTRU, KYBER]
        ]
        stated = f"{claim.statement} ({claim.location})"
        rows = [row for paper in papers for row in paper.table.rows if row[0] == stated]
        ours, theirs = selection(db, CTRU, KYBER).contenders
        rivalry = rivalries(db, CTRU)["Kyber"]
        assert {row[1].link for row in rows} == {f"/jobs/{ours.run.job_id}/runs/0"}
        assert rivalry.key == theirs.run.key
        found = [*(r.speedup for r in ours.ratios), *(row[4].value for row in rows)]
        assert found == pytest.approx([rivalry.speedup] * 6)
        return rivalry.speedup

    store_job(db, {CTRU: 100, KYBER: 900}, flags=["-O1"])
    assert speedup() == 9
    store_job(db, {CTRU: 100, KYBER: 300})
    store_job(db, {CTRU: 100, KYBER: 800}, flags=["-O1"])
    assert speedup() == 3
    store_job(db, {KYBER: 200})
    assert speedup() == 2
    tables = (one.table.as_text() for one in check_papers(Results(db, CATALOG)))
    assert any("2.00x [measured; not paired]" in row for table in tables for row in table.rows)
    store_job(db, {CTRU: 100, KYBER: 400}, **QUIET)
    store_job(db, {KYBER: 500}, **QUIET)
    assert speedup() == 5


def test_overview_and_compare_give_one_ratio_against_pqm4(db):
    costs = [{"operation": op, "metric": "generator_cycles", "value": 50_000} for op in OPERATIONS]
    store_job(db, {"ctru-768/m4": 200_000}, more=costs, **MODELLED)
    rivalry = rivalries(db, "ctru-768/m4")["Saber"]
    ours, theirs = selection(
        db, "ctru-768/m4", rivalry.key, baseline=rivalry.key, target="m4-emu"
    ).contenders
    assert rivalry.speedup == pytest.approx(theirs.run.exchange_time() / 750_000)
    assert rivalry.speedup == pytest.approx(mean(ratio.speedup for ratio in ours.ratios))
    rows, notes = leaderboard(db, "m4-emu")
    assert (rows["ctru-768/m4"][0], "include the chip's random" in notes) == (
        "750,000 [modelled]",
        True,
    )

    file = b"Scheme,Implementation,Key Generation [cycles] (mean)\nsaber (9 executions),x,500000\n"
    token, _ = issue_token(db, "importer", "submit")
    job = store_import(db, read_results(file, None, {}), token, None).job_id
    key = find_results(db, ResultQuery(job_id=job)).items[0].key
    ours, _ = selection(db, "ctru-768/m4", key, baseline=key, target="m4-emu").contenders
    assert [ratio.speedup for ratio in ours.ratios] == [2]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ([CTRU, SABER, KYBER], KYBER),
        ([CTRU, "ml-kem-512/upstream", SABER], SABER),
        (["ctru-768/avx512", KYBER, "ml-kem-768/upstream-avx512"], "ml-kem-768/upstream-avx512"),
        (["ctru-768/rtl", "ml-kem-768/rtl"], "ml-kem-768/rtl"),
    ],
)
def test_a_job_and_compare_choose_one_baseline(db, names, expected):
    target = "fpga-sim" if expected.endswith("/rtl") else "x86"
    job = store_job(db, dict.fromkeys(names, 100), targets=[target])
    planned = job.batches[0].requests[0]["baseline_position"]
    assert planned == selection(db, *names, target=target).baseline == names.index(expected)


def test_a_claim_passes_over_runs_that_lack_its_figure(db):
    name, made = "kyber-polymul/k2red-16", {"targets": ["fpga-sim"], "unit": "clock_cycles"}
    store_job(db, {name: 71}, more=[{"operation": "ntt"}], **made)
    store_job(db, {name: 99}, **made)
    (paper,) = [one for one in check_papers(Results(db, CATALOG)) if one.name == "kyber-fpga"]
    assert paper.table.rows[0][4].value == 71


def test_a_claim_says_that_it_could_not_run_and_takes_cycles_from_the_simulator(db):
    def shown():
        (paper,) = [one for one in check_papers(Results(db, CATALOG)) if one.name == "kyber-fpga"]
        cells = [row[1] for row in paper.table.rows]
        return [getattr(cell, "text", cell) for cell in (cells[0], cells[-1])], paper.table.rows[0]

    name = "kyber-polymul/k2red-16"
    assert shown()[0] == ["not run yet"] * 2
    store_job(db, {name: None}, targets=["fpga-xc7"])
    db.execute(update(RunRow).values(status="unsupported", error="Yosys is missing."))
    assert all(text.startswith(f"{name} could not run in job") for text in shown()[0])
    made = {"unit": "clock_cycles", "provenance": "simulated", "more": [{"operation": "ntt"}]}
    store_job(db, {name: 71}, targets=["fpga-sim"], **made)
    (cycles, area), row = shown()
    assert (cycles, row[4].value) == (name, 71)
    assert "could not run" in area


def test_the_jobs_of_each_paper_are_valid_and_cover_its_claims(db):
    papers = list(check_papers(Results(db, CATALOG)))
    assert len(papers) == 5
    for paper in papers:
        runs = [run for job in paper.jobs for run in plan_job(job, CATALOG).runs]
        planned = {(run.implementation.name, run.target) for run in runs}
        assert planned == {(name, c.target) for c in paper.claims for name in c.implementations}
        assert paper.errata
        assert any(claim.untestable for claim in paper.claims)


def test_own_code_keeps_its_sizes_and_its_warning_beside_the_set_that_it_matches(db):
    store_job(db, {KYBER: 30_000})
    (entry,) = store_uploads(db, find_uploads(tree_of(plain()), "seeded"))
    (row,) = store_job(db, {entry.reference: 20_000}).runs
    sizes = CATALOG.kems["ml-kem-768"].sizes.model_dump() | {"secret_key": 64}
    known = {"parameter_set": "ml-kem-768", "level": 3, "sizes": sizes, "warning": "a seed"}
    row.facts = row.facts | known
    db.flush()

    page = compare(Results(db, CATALOG), SelectionQuery(select=[str(row.id), KYBER]))
    own, kyber = next(one for one in page.tables if one.name == "Sizes").texts()
    assert (own[0], own[-1], kyber[-1]) == ("custom/seeded [a seed]", "64", "2,400")


@pytest.mark.parametrize("losses", [0, 1])
def test_only_runs_that_took_turns_are_paired(db, losses):
    """A batch that loses its worker too often, with no run to blame, goes one run at a time."""
    job = submit_job(
        db, CATALOG, JobSpec(implementations=[CTRU, KYBER]), issue_token(db, "a", "submit")[0]
    )
    batch = LockedBatch(db, ServerSettings(max_attempts=1), job.batches[0].id)
    for _ in range(losses):
        batch.claim("worker")
        batch.row.lease_expires_at = now()
        batch.reclaim()
    time = {"metric": "cycles", "value": 100, "unit": "tsc_ticks", "provenance": "measured"}
    figures = {
        "measurements": [time | {"operation": operation} for operation in OPERATIONS],
        "samples": dict.fromkeys(OPERATIONS, [[[99, 100, 101]]] * 4),
    }
    while not job.finished_at:
        taken = batch.claim("worker")
        assert len(taken.runs) == 2 - losses
        results = [run.result("passed", checks=PASSED, **figures) for run in taken.runs]
        batch.complete(Report(attempt=taken.attempt, results=results))
    db.flush()

    page = compare(Results(db, CATALOG), SelectionQuery(select=[CTRU, KYBER]))
    assert {one.interval for one in page.contenders[0].ratios} == {None if losses else "confidence"}
    assert bool(page.notice and page.notice.apart) == bool(losses)
