"""Programs and workers of the last release keep working."""

import os
from pkgutil import resolve_name

import pytest

from kembench_core.moved import renamed
from support import released
from support.server import running_server
from support.stack import started, wait_for


@pytest.fixture(scope="module")
def roots(tmp_path_factory):
    return released.extract(tmp_path_factory.mktemp("released"))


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


def test_a_renamed_argument_is_taken_by_either_name():
    subtract = renamed(old="new")(lambda first, new: first - new)
    assert subtract(5, old=2) == subtract(5, new=2) == subtract(5, 2) == 3


def test_a_released_worker_serves_the_jobs_that_it_could(
    roots, stack, toy_root, tmp_path, monkeypatch
):
    with running_server(stack, tmp_path, impls=toy_root) as server:
        api, access = server.admin, {"url": server.url, "token": server.token("worker")}
        too_new = api.submit("toy/ok", ticks=True)
        usual = api.submit("toy/ok", "toy/slow", kernels=True)
        with monkeypatch.context() as patch:
            patch.setenv("PYTHONPATH", os.pathsep.join(map(str, roots)))
            with started("worker", "--name=old", impls=toy_root, **access):
                job = api.wait(usual)
                assert [(w["name"], w["protocol"]) for w in api.json("/workers")] == [("old", 1)]
        assert job["status"] == "passed", job["runs"]
        facts = job["runs"][0]["facts"]
        assert (facts["level"], facts["tuning"], facts["timing"]) == (1, "portable", None)
        titles = [table["title"] for table in api.json(f"/jobs/{usual}/tables")["tables"]]
        assert any(title.startswith("Kernel time on x86") for title in titles)

        assert api.json(f"/jobs/{too_new}")["status"] == "queued"
        with started("worker", "--name=new", impls=toy_root, **access):
            assert api.wait(too_new)["runs"][0]["facts"]["timing"] == "ticks"
            wait_for(lambda: len(api.json("/workers")) == 2)
