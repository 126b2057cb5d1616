"""Timing keeps to its budget, whatever the code costs, and waits for a quiet core."""

from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kembench_core.checking.kem import OPERATIONS
from kembench_worker.control import Control
from kembench_worker.findings import Findings
from kembench_x86 import timing
from kembench_x86.timers import fit_schedule
from support.own_code import plain, run_own


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(seconds=0)
    monkeypatch.setattr(timing, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    return now


class Candidate(timing.Candidate):
    def __init__(self, clock, block_seconds, blocks=timing.BLOCKS):
        super().__init__(Findings(None), nullcontext)
        self.clock, self.block_seconds, self.blocks = clock, block_seconds, blocks

    def time_block(self, *_):
        self.clock.seconds += self.block_seconds
        return {"keygen": None}

    @property
    def shape(self):
        return np.shape(list(self.series["keygen"].values()))


def time_together(*candidates, wants_more=lambda: False, extra_seconds=0):
    timing.Turns(candidates, 0, Control()).plan(timing.LAUNCHES, wants_more, extra_seconds)


@given(st.lists(st.floats(1e-7, 0.5), min_size=3, max_size=3))
def test_a_launch_has_its_share_of_the_budget_or_else_one_reading_of_each(costs):
    blocks, series = fit_schedule(dict(zip(OPERATIONS, costs, strict=True)), 16, timing.BLOCKS)
    readings = list(series.values())
    block = sum(cost * (count + 1) for cost, count in zip(costs, readings, strict=True))
    fits = blocks * block <= timing.BUDGET_SECONDS / timing.LAUNCHES
    assert min(readings) >= 1
    assert fits or (blocks, readings) == (1, [1, 1, 1])


def test_slow_code_gets_fewer_launches_and_leaves_the_others_theirs(clock):
    slow, fast = Candidate(clock, 2, blocks=1), Candidate(clock, 0.005)
    time_together(slow, fast)
    assert slow.shape == (10, 1)
    assert fast.shape == (timing.LAUNCHES, timing.BLOCKS)


def test_sampling_goes_on_until_there_is_enough_or_the_time_is_up(clock):
    content, never = Candidate(clock, 1 / 64), Candidate(clock, 1 / 64)
    time_together(content, wants_more=lambda: content.launches < 50, extra_seconds=15)
    time_together(never, wants_more=lambda: True, extra_seconds=15)
    assert (content.planned_launches, content.launches, never.launches) == (40, 52, 40 + 15 * 16)


def test_a_slow_key_generation_makes_for_fewer_exchanges(monkeypatch):
    monkeypatch.setattr(timing, "BUDGET_SECONDS", 0.02)
    monkeypatch.setattr(timing, "LAUNCHES", 4)
    (run,) = run_own(plain("KEYGEN_STEPS 3000000"))
    assert run.status == "passed", run.error
    assert np.size(run.samples["keygen"]) < 4 * 16
    assert {m.operation for m in run.measurements if m.metric == "mean_cycles"} == set(OPERATIONS)
