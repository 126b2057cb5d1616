"""A package adds a target and a metric, and nothing of kembench is edited."""

import csv
import re

import pytest
from playwright.sync_api import expect

from support import outside
from support.browser import plotted, sign_in
from support.stack import kembench, running_stack

TARGET = "entropy-meter"
TITLE = f"Entropy drawn on {TARGET}, in bytes (measured)"


@pytest.fixture(scope="module")
def lab(tmp_path_factory, toy_root):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(outside.install(tmp_path_factory.mktemp("outside"))))
        data = tmp_path_factory.mktemp("data")
        with running_stack(data, "--no-starter", targets=(TARGET, "bench"), impls=toy_root) as up:
            yield up


@pytest.fixture(scope="module")
def job(lab):
    found = lab.admin.wait(lab.admin.submit("toy/ok", "toy/crash", "toy/slow", targets=[TARGET]))
    assert [run["status"] for run in found["runs"]] == ["passed", "failed", "passed"]
    return found["id"]


def test_the_command_prints_its_table(lab, toy_root):
    result = kembench("run", "toy/ok", "--target", TARGET, "--checks=all", "-v", impls=toy_root)
    assert re.search(r"Entropy drawn\ntoy/ok +passed +64\n", result.stdout), result
    assert re.search(rf"{re.escape(TITLE)}\n.*keygen.*\n.*\ntoy/ok +64", result.stdout), result
    verdicts = r"Skipped +Passed *\n.*\ntoy/ok +passed +\S.*Constant time.*  +\S.*Rejection"
    assert re.search(verdicts, result.stdout), result.stdout
    refused = kembench("run", "toy/ok", "--target", TARGET, "--throughput", impls=toy_root)
    assert (refused.returncode, "only for KEMs on x86" in refused.stderr) == (2, True)


def test_the_catalog_and_the_exports_have_it(lab, job):
    catalog = lab.admin.json("/catalog")
    (target,) = [target for target in catalog["targets"] if target["name"] == TARGET]
    assert (target["platform"], target["capabilities"]) == ("x86", ["toolchain"])
    (metric,) = [metric for metric in catalog["metrics"] if metric["name"] == "entropy"]
    assert (metric["label"], metric["better"], metric["exact"]) == ("Entropy drawn", "lower", True)
    for name in ("markdown", "latex"):
        assert TITLE in lab.admin.get(f"/jobs/{job}/export?format={name}").text
    row = next(csv.DictReader(lab.admin.get(f"/jobs/{job}/export").text.splitlines()))
    assert (row["target"], row["metric"], row["value"]) == (TARGET, "entropy", "64")


def test_compare_charts_it_and_the_form_offers_it(page, lab, job):
    sign_in(page, lab, f"/submit?target={TARGET}")
    expect(page.get_by_role("checkbox", name="toy/ok")).to_be_enabled()
    expect(page.get_by_label("Also measure throughput")).to_have_count(0)
    page.goto(f"{lab.url}/compare?target={TARGET}")
    expect(page.get_by_role("img", name=TITLE)).to_be_visible()
    assert plotted(page) == {"toy/ok": [64], "toy/slow": [64]}
    expect(page.get_by_text("Lower is better.")).to_be_visible()


def test_a_runner_of_the_released_interface_works_with_a_metric_that_nobody_declared(page, lab):
    (run,) = lab.admin.wait(lab.admin.submit("toy/ok", targets=["bench"]))["runs"]
    sign_in(page, lab, "/compare?target=bench")
    expect(page.get_by_role("img", name="Source size on bench, in bytes")).to_be_visible()
    assert plotted(page) == {"toy/ok": [run["measurements"][0]["value"]]}
