"""The search that lays out an operation's hashes over the lanes."""

import importlib
import random

import pytest

from support.vectors import REPO


@pytest.fixture
def schedule(monkeypatch):
    monkeypatch.syspath_prepend(REPO / "impls/common/tools")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return importlib.import_module("schedule")


@pytest.mark.parametrize("lanes", [4, 8])
def test_each_hash_keeps_its_lane_and_waits_for_its_input(schedule, lanes):
    chance = random.Random(lanes)
    for _ in range(60):
        hashes = []
        for _ in range(chance.randint(1, 12)):
            length, out_length = 8 * chance.randint(0, 80), 8 * chance.randint(1, 50)
            earlier = chance.sample(hashes, chance.randint(0, min(2, len(hashes))))
            needs = {chance.randint(0, length): earlier}
            hashes.append(schedule.Hash(schedule.SHAKE256, "", length, "", out_length, b"", needs))

        steps = schedule.search(hashes, schedule.COSTS[lanes])

        assert all(len(set(step.values())) == len(step) for step in steps)
        spans = [[t for t, step in enumerate(steps) if i in step] for i in range(len(hashes))]
        for i, (one, span) in enumerate(zip(hashes, spans, strict=True)):
            assert span == list(range(span[0], span[0] + one.steps))
            assert len({steps[t][i] for t in span}) == 1
            for offset, others in one.needs.items():
                assert all(spans[hashes.index(o)][-1] < span[offset // 136] for o in others)


def test_the_serial_chain_sets_the_pace_of_ml_kem_768(schedule, monkeypatch):
    monkeypatch.syspath_prepend(REPO / "impls/ml-kem/tools")
    operations = importlib.import_module("ml_kem_schedule_tables").STANDARD[1].operations()
    found = [schedule.search(operations[name], schedule.COSTS[8]) for name in operations]
    assert [len(steps) for steps in found[:3]] == [13, 11, 9]
