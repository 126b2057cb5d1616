"""The gate on code whose time depends on its input."""

from types import SimpleNamespace

import pytest

from kembench_core.checking.kem import OPERATIONS
from kembench_core.statistics.gate import judge, needs_more_samples
from kembench_m4.runner import M4Readings, speedups
from kembench_x86 import timing
from support.own_code import plain, run_own


def keygen_change(base, head, target):
    runs = run_own(plain(base), plain(head), targets=[target], fail_above=2)
    gate = judge(runs, 2)
    assert not gate.faults
    return next(change for change in gate.changes if change.operation == "keygen"), runs


@pytest.mark.parametrize("target", ["x86", "m4-emu"])
def test_one_slow_key_in_eight_is_a_regression(target, monkeypatch):
    monkeypatch.setattr(timing, "LAUNCHES", 12)
    monkeypatch.setattr("kembench_m4.runner.GATE_EXCHANGES", (63,))
    change, _ = keygen_change("SLOW_KEYS 0", "SLOW_KEYS 100", target)
    mean = change.statistics["mean"]
    assert (change.verdict, mean.verdict) == ("regression", "regression")
    assert change.statistics["median"].percent < 100 < mean.low


def test_other_samples_of_one_distribution_are_no_regression_once_there_are_enough(monkeypatch):
    monkeypatch.setattr("kembench_m4.runner.GATE_EXCHANGES", (31,))
    monkeypatch.setenv("KEMBENCH_GATE_TIMEOUT", "600")
    looks = []

    def look(*arguments):
        looks.append(needs_more_samples(*arguments))
        return looks[-1]

    monkeypatch.setattr("kembench_worker.batch.needs_more_samples", look)
    runs = run_own(plain("RETRY_TAG 1"), plain("RETRY_TAG 2"), targets=["m4-emu"], fail_above=40)
    assert (looks[0], judge(runs, 40).verdict) == (True, "ok")
    assert [len(run.samples["keygen"][0][0]) for run in runs] == [15, 15]  # as with no gate


@pytest.mark.parametrize(("looks", "launches"), [(2, 16), (3, 4)])
def test_x86_doubles_its_launches_while_undecided_and_then_starts_afresh(
    looks, launches, monkeypatch
):
    verdicts = iter([True] * looks + [False])
    monkeypatch.setenv("KEMBENCH_GATE_TIMEOUT", "600")
    monkeypatch.setattr("kembench_worker.batch.needs_more_samples", lambda *_: next(verdicts))
    monkeypatch.setattr("kembench_x86.runner.runs_to_profile", lambda *_: [])
    monkeypatch.setattr(timing, "LAUNCHES", 4)
    monkeypatch.setattr(timing, "MOST_LAUNCHES", 16)
    runs = run_own(plain(), plain("HASHES 2"), fail_above=2)
    assert [len(run.samples["decaps"]) for run in runs] == [launches] * 2
    assert (next(verdicts, None), len(runs[1].comparisons)) == (None, 3)


def test_a_gate_that_never_decides_stops_at_its_timeout(monkeypatch):
    monkeypatch.setenv("KEMBENCH_GATE_TIMEOUT", "0.5")
    monkeypatch.setattr("kembench_worker.batch.needs_more_samples", lambda *_: True)
    runs = run_own(plain(), plain("HASHES 2"), fail_above=2, quick=True)
    assert [run.status for run in runs] == ["passed"] * 2
    assert len(runs[0].samples["decaps"]) == len(runs[1].samples["decaps"]) > timing.QUICK_LAUNCHES


def test_inputs_that_slow_both_sides_alike_cancel():
    base = [1000 * (1 + number % 9) for number in range(63)]
    for ratio in speedups(base, [round(1.03 * cycles) for cycles in base[:40]]).values():
        assert (ratio.low, ratio.high) == pytest.approx((1 / 1.03, 1 / 1.03))
    assert speedups(base, [1000]) == {}


@pytest.mark.parametrize(
    ("cycles", "count"),
    [(lambda n: 1000, 63), (lambda n: 1000 * (1 + n % 2), 1023), (lambda n: 10**9, 5)],
)
def test_a_gate_takes_as_many_inputs_as_the_spread_needs_and_the_budget_allows(cycles, count):
    def exchange(number):
        share = {operation: cycles(number) * (operation == "keygen") for operation in OPERATIONS}
        return {operation: SimpleNamespace(cycles=(n,)) for operation, n in share.items()}

    run, kem = M4Readings(None), SimpleNamespace(exchange=exchange)
    run.time_exchange(kem)
    run.extend_for_gate(kem)
    assert run.by_input("keygen", 0) == list(map(cycles, range(count)))
