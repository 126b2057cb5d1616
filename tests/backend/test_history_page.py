"""What the History page makes of commits whose figures are known."""

import json

import pytest

from kembench.analysis.results import Results
from kembench.report.pages.history import HistoryQuery, history
from kembench.store.jobs import latest_verdict
from support.builds import CATALOG
from support.database import QUIET, store_job

CTRU = "ctru-768/avx2"
MODELLED = {"targets": ["m4-emu"], "unit": "core_cycles", "provenance": "modelled"}


def values(page):
    return [figure.value for figure in page.curve.figures]


def test_history_in_quiet_cycles_needs_no_base_and_leaves_out_ticks(db):
    for number, time in enumerate([500, 1000, 1002, 1030]):
        place = {"project": "p", "branch": "main", "commit": f"c{number}"}
        store_job(db, {CTRU: time}, **(QUIET if number else {}), **place)
    found = history(Results(db, CATALOG), HistoryQuery(project="p"))
    assert "in quiet core cycles" in found.curve.note
    assert (found.curve.failed, values(found)) == ({0: "c0 left out"}, [1000, 1002, 1030])
    ((kind, end, low, high),) = [(c.kind, c.end, c.low, c.high) for c in found.curve.changes]
    assert (kind, end, round(low, 1), round(high, 1)) == ("step", 2, 2.4, 3.2)


@pytest.mark.parametrize("field", ["compiler", "harness"])
def test_history_marks_a_step_and_a_drift_but_no_change_of_setup(db, field):
    times = [1000] * 3 + [1100] * 3 + [1110, 1120, 1130, 1140, 1140, 2000]
    for number, time in enumerate(times):
        setup = {field: "newer" if time == 2000 else "older"}
        place = {"project": "p", "branch": "main", "commit": f"c{number}"}
        store_job(db, {"ctru-768/m4": time}, setup=setup, **MODELLED, **place)
    store_job(db, {"ctru-768/m4": 1}, **MODELLED, project="p", branch="trial", commit="x")

    found = history(Results(db, CATALOG), HistoryQuery(project="p"))
    assert (found.branches, "have no noise" in found.curve.note) == (["main", "trial"], True)
    assert values(found) == times
    shifts = [(c.kind, c.start, c.end, round(c.percent, 2)) for c in found.curve.changes]
    assert shifts == [("step", 2, 3, 10), ("drift", 5, 9, 3.64)]
    assert found.curve.notes[-1] == f"The setup changed: {field}."


@pytest.mark.parametrize("first_try", ["failed", "unsupported", "cancelled"])
def test_a_retried_commit_keeps_its_place(db, first_try):
    def commit(name, time):
        return store_job(db, {"ctru-768/m4": time}, **MODELLED, project="p", commit=name)

    commit("a", 1000)
    commit("b", None).runs[0].status = first_try
    for name, time in {"c": 1100, "d": None, "b": 1000}.items():
        commit(name, time)
    found = history(Results(db, CATALOG), HistoryQuery(project="p"))
    assert found.curve.commits == ["a", "b", "c"]
    assert [(c.end, round(c.percent)) for c in found.curve.changes] == [(2, 10)]
    assert found.curve.failed == {3: "d failed"}


def test_history_says_when_it_has_too_few_commits_to_judge(db):
    for number, time in enumerate([100, 200]):
        store_job(db, {CTRU: time}, project="p", commit=f"c{number}")
    found = history(Results(db, CATALOG), HistoryQuery(project="p", all_figures=True))
    assert "from noise: Time of keygen, Time of encaps" in found.tables[0].notes[1]


def test_history_bears_any_figure_that_was_stored(db):
    for number, time in enumerate([1e-300, 1e308, 5, -1, 1e308]):
        store_job(db, {"ctru-768/m4": time}, **MODELLED, project="p", commit=f"c{number}")
    found = history(Results(db, CATALOG), HistoryQuery(project="p"))
    assert json.dumps(found.model_dump(mode="json"), allow_nan=False)
    assert len(values(found)) == 5


def test_a_run_that_no_worker_could_run_leaves_history_and_the_badge_alone(db):
    for number in range(2):
        job = store_job(
            db, {"ctru-768/m4": None if number else 9}, **MODELLED, project="p", commit=f"c{number}"
        )
    assert latest_verdict(db, "p", None) == "failed"
    job.runs[0].status = "unsupported"
    db.flush()
    assert latest_verdict(db, "p", None) == "passed"
    assert values(history(Results(db, CATALOG), HistoryQuery(project="p"))) == [9]
