"""Quiet core cycles, on a made-up core whose truth is known."""

import csv
import io

import numpy as np
import pytest

from kembench.report.spreadsheet import to_csv
from kembench.report.tables import job_tables
from kembench_core.statistics.gate import judge
from kembench_x86.quiet import counter_step, densest_low_group
from support.made_up_core import EFFECTS, OVERHEAD, MadeUpCore, holds_the_truth


def figure(result, metric, operation="keygen"):
    (found,) = [m for m in result.measurements if (m.metric, m.operation) == (metric, operation)]
    return found


@pytest.mark.parametrize("shared", [0, 0.3, 0.7])
@pytest.mark.parametrize("counts_cycles", [False, True])
def test_cycles_are_free_of_the_clock_the_other_thread_and_the_counter(shared, counts_cycles):
    baseline, own = MadeUpCore(shared=shared, counts_cycles=counts_cycles).results()
    assert own.facts.timing == ("counted" if counts_cycles else "calibrated")
    for run, truth in ((baseline, 40_000), (own, 10_000)):
        for metric in ("cycles", "mean_cycles"):
            found = figure(run, metric)
            assert (found.value, found.unit) == (pytest.approx(truth, rel=0.003), "core_cycles")
    assert own.comparisons[0].speedup == pytest.approx(4, rel=0.004)
    assert figure(own, "counter_overhead", None).value == pytest.approx(OVERHEAD, abs=1)
    assert figure(own, "quiet_share", None).value == pytest.approx(100 - 105 * shared, abs=8)


def test_the_raw_median_stays_in_ticks():
    baseline, _ = MadeUpCore(shared=0.7).results()
    ticks = figure(baseline, "ticks")
    assert (ticks.unit, ticks.value > 50_000) == ("tsc_ticks", True)


def test_intervals_hold_the_truth_and_are_narrow():
    jobs = [MadeUpCore(seed).results()[1] for seed in range(15)]
    figures = [m for run in jobs for m in run.measurements if m.low]
    ratios = [c for run in jobs for c in run.comparisons]
    assert len(figures) == 90
    assert np.mean([m.low <= 10_000 <= m.high for m in figures]) >= 0.95
    assert np.mean([c.low <= 4 <= c.high for c in ratios]) >= 0.95
    assert max(one.high / one.low for one in (*figures, *ratios)) < 1.012


@pytest.mark.parametrize(
    ("core", "reason"),
    [
        (MadeUpCore(shared=0.97), "the core was too seldom quiet"),
        (MadeUpCore(shared=1), "the core was too seldom quiet"),
        (MadeUpCore(width=None), "the latencies of this core are not known"),
        (MadeUpCore(multiplication=4), "a loop of known length came out -25.0% off"),
    ],
)
def test_a_method_that_did_not_work_gives_ticks_and_says_why(core, reason):
    runs = core.results()
    for run in runs:
        assert (run.facts.timing, run.setup["timing_reason"]) == ("ticks", reason)
        assert "core_cycles" not in {m.unit for m in run.measurements}
        assert run.probes["keygen"].cycles == []
    (table,) = [table for table in job_tables(runs) if table.title.startswith("Time on")]
    assert f"Times are plain ticks, because {reason}." in table.notes


def test_a_counter_on_a_core_that_is_never_quiet_says_so():
    run, _ = MadeUpCore(shared=1, counts_cycles=True).results()
    assert (run.facts.timing, figure(run, "cycles").low) == ("counted_with_noise", None)


def test_slow_inputs_stay_in_the_mean_and_fail_the_gate():
    runs = MadeUpCore().results(10_000, [10_000] * 7 + [90_000])
    mean = figure(runs[1], "mean_cycles")
    assert figure(runs[1], "cycles").value == pytest.approx(10_000, rel=0.005)
    assert 15_000 < mean.low < 20_000 < mean.high
    change = judge(runs, 2).changes[0]
    assert (change.verdict, change.statistic) == ("regression", "mean")
    assert change.statistics["median"].verdict == "ok"
    rows = csv.DictReader(io.StringIO(to_csv(runs)))
    speedups = {row["metric"]: row["speedup"] for row in rows if row["operation"] == "keygen"}
    assert float(speedups["mean_cycles"]) < 0.6 < 0.99 < float(speedups["cycles"])


def test_every_table_of_calibrated_cycles_says_so():
    titles = [table.title for table in job_tables(MadeUpCore().results())]
    timed = [title for title in titles if "cycles" in title or title.startswith("Speed-up")]
    assert len(timed) == 4
    assert all("calibrated and not counted" in title for title in timed)
    counted = job_tables(MadeUpCore(counts_cycles=True).results())
    assert not any("calibrated" in table.title for table in counted)


def test_a_long_call_gets_a_caveat():
    long, short = MadeUpCore().results(baseline=50_000_000)
    assert ("caveat" in long.setup, "caveat" in short.setup) == (True, False)


def test_errors_of_the_clock_are_not_the_quiet_value():
    errors, quiet, shared = np.full(10, 4900), np.linspace(5070, 5100, 560), np.full(430, 8600)
    values = np.concatenate([[3000, 3900], errors, quiet, shared])
    assert densest_low_group(values) == pytest.approx(5085, abs=1)
    assert densest_low_group(np.array([5085.0])) is None


@pytest.mark.parametrize("effect", EFFECTS)
def test_intervals_hold_the_truth_whatever_misleads(effect):
    for seed in range(3):
        _, run = MadeUpCore(seed, **EFFECTS[effect]).results()
        assert run.facts.is_quiet == ("never" not in effect)
        assert holds_the_truth(run)
        if run.facts.is_quiet:  # an operation that is steady keeps its narrow interval
            assert figure(run, "cycles").high / figure(run, "cycles").low < 1.012


def test_a_few_slow_blocks_do_not_move_the_mean():
    mean = figure(MadeUpCore(shared=0, slow_blocks=0.1).results()[1], "mean_cycles", "encaps")
    assert 9900 < mean.low < mean.high < 10_100


def test_sampling_outlasts_a_slow_state_that_passes():
    _, run = MadeUpCore(shared=0, slow_blocks=0.6, slow_launches=20, patience=60).results()
    found = figure(run, "cycles", "encaps")
    assert 20 < len(run.samples["encaps"]) <= 60
    assert 9900 < found.low < 10_000 < found.high < 10_100


def test_sampling_ends_if_a_slow_state_stays():
    _, run = MadeUpCore(slow_places=10, launches=8, patience=60).results()
    assert len(run.samples["encaps"]) == 24
    assert holds_the_truth(run)


def test_inputs_with_two_times_are_steady():
    _, run = MadeUpCore(patience=60).results(own=[10_000] * 2 + [16_000] * 5)
    found = figure(run, "cycles")
    assert len(run.samples["keygen"]) == 20
    assert 15_800 < found.low < found.high < 16_200


def test_ticks_of_a_core_that_nobody_shares_give_a_narrow_ratio():
    _, run = MadeUpCore(shared=0, width=None).results()
    assert run.facts.timing == "ticks"
    assert 3.7 < run.comparisons[0].low < 4 < run.comparisons[0].high < 4.3


def test_the_step_of_a_coarse_counter_is_found():
    assert counter_step(np.rint(25.5 * np.arange(100, 140))) == 25
    assert counter_step(np.arange(3000.0, 3100)) == 0
