from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kembench_core.statistics.trends import Link, chained, exact, find_shifts, noisy, with_intervals

TRIALS = 40
COMMITS = np.arange(30)
FLAT, STEP, DRIFT = np.ones(30), 1 + 0.06 * (COMMITS >= 15), 1.008 ** np.minimum(COMMITS, 15)


def timed_apart(times, random):
    values = times * np.exp(random.normal(0, 0.002, len(times)))
    values[random.integers(2, 12)] *= 1.3  # a busy machine
    return noisy(list(values), [], 2)


def timed_in_pairs(times, random):
    ratios = times[1:] / times[:-1] * np.exp(random.normal(0, 0.004, len(times) - 1))
    links = [
        Link(f"{n + 1}", f"{n}", True, (r, r / 1.008, r * 1.008)) for n, r in enumerate(ratios)
    ]
    return chained([Link("0"), *links])


@pytest.mark.parametrize("timing", [timed_apart, timed_in_pairs])
@pytest.mark.parametrize(("times", "kinds"), [(FLAT, []), (STEP, ["step"]), (DRIFT, ["drift"])])
def test_planted_changes_are_found_in_noise(timing, times, kinds):
    random = np.random.default_rng(1)
    found = [find_shifts(timing(times, random), 2) for _ in range(TRIALS)]
    assert sum([shift.kind for shift in shifts] == kinds for shifts in found) >= TRIALS - 2


@given(st.lists(st.integers(90, 110), min_size=1, max_size=30))
def test_exact_shifts_are_real_and_miss_no_step(values):
    shifts = find_shifts(exact(values, []), 2)
    for shift in shifts:
        assert shift.percent == pytest.approx(100 * (values[shift.end] / values[shift.start] - 1))
    assert all(a.end <= b.start for a, b in pairwise(shifts))
    pairs = enumerate(pairwise(values))
    steps = [at for at, pair in pairs if 100 * max(pair) > 102 * min(pair)]
    assert [shift.start for shift in shifts if shift.kind == "step"] == steps


def test_a_drift_has_only_the_commits_that_make_it():
    (drift,) = find_shifts(exact([1000, 1001, 1002, 1017, 1032, 1033], []), 2)
    assert (drift.kind, drift.start, drift.end) == ("drift", 2, 4)


@pytest.mark.parametrize("pace", [1.013, 1.0175])
def test_noise_does_not_stretch_a_short_drift(pace):
    random, times = np.random.default_rng(1), pace ** np.clip(COMMITS - 15, 0, 2)

    def span():
        values = times * np.exp(random.normal(0, 0.0015, len(times)))
        ends = [(value * 0.997, value * 1.003) for value in values]
        (drift,) = find_shifts(with_intervals(values, ends, []), 2)
        assert drift.low > 2
        return drift.start, drift.end

    assert [span() for _ in range(TRIALS)].count((15, 17)) >= TRIALS - 2


def test_an_exact_figure_can_leave_zero_and_return():
    shifts = find_shifts(exact([0, 0, 8192, 8192, 0, 0], []), 2)
    assert [(s.kind, s.end, s.percent) for s in shifts] == [("step", 2, None), ("step", 4, -100)]


def test_ratios_to_one_fixed_base_do_not_multiply():
    links = [Link(code, "base", False, (r, r, r)) for code, r in zip("abc", (2, 2, 3), strict=True)]
    assert [place[0] for place in chained(links).percentages()] == pytest.approx([100, 100, 150])


def test_a_revert_returns_to_its_level_with_no_error():
    there, back = (1.1, 1.09, 1.11), (0.9, 0.89, 0.91)
    trend = chained([Link("a"), Link("b", "a", True, there), Link("a", "b", True, back)])
    assert trend.percentages()[2] == (100, 100, 100)


def test_too_few_separate_timings_show_nothing():
    assert find_shifts(noisy([1, 1, 2, 2], [], 2), 2) == []
