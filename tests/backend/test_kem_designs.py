"""Whole KEMs on FPGAs in the dashboard, from results whose figures are known."""

import pytest
from sqlalchemy.orm import Session

from kembench.analysis.results import Results, with_our_cycles
from kembench.analysis.times import speedup
from kembench.report.designs import design_figure
from kembench.report.pages.overview import overview
from kembench.report.pages.selection import SelectionQuery, compare
from kembench.report.pages.trade_offs import TradeOffQuery, trade_off
from kembench.store.engine import migrate
from kembench_core.vocabulary.results import Measurement, Run
from kembench_core.vocabulary.subjects import OPERATIONS
from support.builds import CATALOG
from support.database import connected, new_database, store_job

KYBER, CTRU = "ml-kem-768/rtl", "ctru-768/rtl"
AREA = {"metric": "lut", "operation": None, "value": 9000, "unit": "cells"}
ON_XC7 = {"targets": ["fpga-xc7"], "unit": "clock_cycles", "provenance": "simulated"}


@pytest.fixture(scope="module")
def db(stack):
    with connected(new_database(stack)) as engine:
        migrate(engine)
        with Session(engine) as session:
            times = {KYBER: 3000, CTRU: 2000, "kyber-polymul/k2red-2": None}
            store_job(session, times, more=[AREA], setup={"build_digest": "b"}, **ON_XC7)
            store_job(session, {"ctru-768/avx2": 100, "ml-kem-768/upstream": 400})
            yield session


def test_a_design_is_ranked_against_our_kyber_and_published_saber(db):
    shown = overview(Results(db, CATALOG))
    (board,) = [board for board in shown.leagues if board.target == "fpga-xc7"]
    names = [run.implementation for run in board.runs]
    assert names == [CTRU, KYBER, "kyber768/bisheh-niasar", "saber/sinha-roy-basso"]
    assert board.table.header[2:4] == ["Speed against Kyber", "Speed against Saber"]
    assert [round(cell.value, 2) for cell in board.table.rows[0][2:4]] == [1.5, 3.35]
    assert "Saber is saber/sinha-roy-basso" in " ".join(board.table.notes)

    (table,) = (one.as_text() for one in shown.design_tables["fpga-xc7"])
    assert table.header[:3] == ["Implementation", "Exchange, cycles", "LUT"]
    assert ["kyber768/xing-li (Artix-7)", "24,290 [published]"] in [row[:2] for row in table.rows]
    assert any("Streamlined NTRU Prime, not NTRU-HRSS" in note for note in table.notes)


def test_one_chart_has_a_scheme_against_kyber_on_each_platform(db):
    (chart,) = overview(Results(db, CATALOG)).side_by_side
    table = chart.as_text()
    assert table.header == ["Scheme", "x86", "fpga-xc7"]
    assert table.rows == [["ctru-768", "4.00x [measured]", "1.50x [simulated]"]]


def test_area_against_time_keeps_kems_and_multipliers_apart(db):
    def plot(**choices):
        return trade_off(Results(db, CATALOG), TradeOffQuery(target="fpga-xc7", **choices))

    kems = plot()
    assert [(kems.spots[at].name.text, kems.spots[at].y.value) for at in kems.front] == [
        (CTRU, 6000)
    ]
    assert (len(kems.spots), kems.missing) == (5, ["cntr-768/rtl"])
    assert 4805 in [spot.y.value for spot in plot(operation="decaps").spots]
    table = plot(operation="decaps").table.as_text()
    assert table.header[2] == "Time of decaps on fpga-xc7, in clock cycles"
    assert table.rows[0][:3] == [CTRU, "yes", "2,000 [simulated]"]
    assert {spot.y.value for spot in plot(designs="Multipliers").spots} == {263, 69}


def test_a_vivado_report_gets_the_cycles_of_its_own_build_alone(db):
    ours = Results(db, CATALOG).latest("fpga-xc7")[:1]
    fmax = Measurement(operation=None, metric="fmax", value=200, unit="mhz", provenance="imported")

    def attached(digest):
        update = {"setup": {"build_digest": digest}, "measurements": [fmax]}
        return with_our_cycles(ours[0].model_copy(update=update), ours)

    assert attached("b").of_exchange("latency") == [10, 10, 10]
    assert attached("another") is None


def core(**figures):
    measurements = [
        {"operation": None if metric == "stream_bits" else op, "metric": metric, "value": value}
        | {"unit": "clock_cycles", "provenance": "simulated"}
        for metric, value in figures.items()
        for op in OPERATIONS
    ]
    fields = {"position": 0, "implementation": KYBER, "target": "fpga-ecp5", "toolchain": {}}
    return Run(**fields, status="passed", setup={}, measurements=measurements)


def test_a_core_meets_a_published_count_with_its_transfers():
    assert speedup(core(cycles=1000, total_cycles=2000), core(cycles=3000), OPERATIONS) == 1.5


def test_a_latency_that_was_stored_without_transfers_is_shown_with_them():
    old = core(cycles=1000, total_cycles=2500, latency=10)
    new = core(cycles=1000, total_cycles=2500, latency=25, stream_bits=8)
    assert [design_figure(run, "latency", "decaps").value for run in (old, new)] == [25, 25]


def test_a_summary_has_the_time_of_a_published_core_beside_one_with_transfers(db):
    theirs = "published:kyber768/xing-li@Artix-7"
    total = [{"operation": op, "metric": "total_cycles", "value": 1000} for op in OPERATIONS]
    with db.begin_nested() as savepoint:
        store_job(db, {CTRU: 900}, more=total, **ON_XC7)
        query = SelectionQuery(target="fpga-xc7", select=[CTRU, theirs], baseline=theirs)
        tables = compare(Results(db, CATALOG), query).tables
        savepoint.rollback()
    (summary,) = [table for table in tables if table.name.startswith("Summary")]
    assert [row[1].value for row in summary.rows] == [1000, 6316]
    assert summary.rows[0][4].value == 6.316
