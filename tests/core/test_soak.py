"""A soak names the first exchange that goes wrong, and the rate that it could have seen."""

import numpy as np
import pytest

from kembench_core.checking.soak import rarest_failure, soak


def exchanges(wrong=(), column=0):
    def make(first, count, decapsulates):
        seeds = np.arange(first, first + count, dtype=np.uint64)
        rows = np.stack([seeds] * 4, axis=1)
        rows[np.isin(seeds, wrong), column] += 1
        return rows

    return make


def test_each_exchange_is_made_once_and_counted():
    made, progress = [], []

    def own(first, count, decapsulates):
        made.extend(range(first, first + count))
        return exchanges()(first, count, decapsulates)

    found = soak([(own, exchanges())] * 3, "ours", 5000, 0, progress.append)
    assert (sorted(made), max(progress)) == (list(range(5000)), 5000)
    assert found.detail.startswith("5,000 exchanges decapsulate correctly, and give the outputs of")


@pytest.mark.parametrize(
    ("column", "words"),
    [(0, "starting with the keys"), (1, "the ciphertext"), (3, "decapsulation gave another")],
)
def test_the_first_wrong_exchange_is_named(column, words):
    lane = (exchanges((4321, 4900), column), exchanges())
    found = soak([lane] * 2, "ours", 5000, 0, lambda done: None)
    assert found.status == "failed"
    assert found.detail.startswith("In exchange 4,321 of seed 0")
    assert words in found.detail


def test_the_rarest_failure_follows_the_rule_of_three():
    assert "1 in 333,808 (2^-18.3)" in rarest_failure(1_000_000)
