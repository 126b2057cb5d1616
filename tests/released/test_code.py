"""The Python names that the released manual shows are still there."""

from pkgutil import resolve_name

import pytest


@pytest.mark.parametrize(
    "name",
    [
        "kembench_core.vocabulary.metrics:Metric",
        "kembench_core.vocabulary.targets:Target",
        "kembench_worker.batch:BatchRunner",
        "kembench_worker.harness.kem_harness:KemHarness",
        "kembench_worker.runner:Runner",
        "kembench_x86.standalone:running_harness",
    ],
)
def test_a_name_of_the_released_manual_is_still_there(name):
    assert callable(resolve_name(name))
