"""The dashboard's routes, on results that a worker has measured."""

import csv
import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from kembench.report.latex import to_latex
from kembench.report.table import Table
from support.firmware import needs
from support.latex import complaints
from support.own_code import needs_sandbox, plain, zipped
from support.stack import environment

HOSTILE = ["=1+1", "a_b%", "<b>", r"\input{x}$&#~^", "[1]*--", "Lü 李 ×"]  # noqa: RUF001
FIGURE = {"value": 1234.5, "text": "1,234.5", "unit": "tsc_ticks", "provenance": "measured"}
SHEET = {
    "title": "T_1",
    "header": ["Name", "=Time"],
    "rows": [
        *([name, FIGURE] for name in HOSTILE),
        ["pqm4", FIGURE | {"provenance": "published"}],
    ],
    "notes": ["Compiler: gcc -DA_B=100%."],
}


def test_every_page_takes_code_that_has_no_time_for_the_f407(stack):
    needs("arm-none-eabi-gcc")
    names, api = ["toy/ok", "toy/large-frame"], stack.admin
    job = api.submit(*names, targets=["m4-emu"], baseline=names[0], fail_above=2, project="large")
    assert len(api.wait(job)["gate"]["changes"]) == 3
    queries = {"/compare": {"select": names, "target": "m4-emu"}, "/history": {"project": "large"}}
    for route in ("/overview", "/compare", "/trade-offs", "/history", f"/jobs/{job}/tables"):
        query = queries.get(route, {"target": "m4-emu"})
        assert api.get(route, params=query).status_code == 200, route
    assert "Time of an L4R5ZI" in api.get(f"/jobs/{job}/export?format=markdown").text


@pytest.fixture(scope="module")
def job(stack):
    options = {"kernels": True, "project": "paired", "baseline": "toy/ok"}
    return stack.admin.wait(stack.admin.submit("toy/ok", "toy/slow", "toy/heap", **options))


def export(stack, name, sheet=SHEET):
    return stack.admin.post("/tables/export", params={"format": name}, json=sheet)


def test_any_two_runs_of_a_job_are_paired(stack, job):
    first, slow, heap = (str(run["id"]) for run in job["runs"])

    def ratios(own, baseline):
        found = stack.admin.json("/compare", select=[own, baseline], baseline=baseline)
        return found["contenders"][0]["ratios"]

    stored = [c["speedup"] for c in job["runs"][1]["comparisons"][:3]]
    assert [ratio["speedup"] for ratio in ratios(slow, first)] == stored
    assert [1 / ratio["speedup"] for ratio in ratios(first, slow)] == pytest.approx(stored, 1e-3)
    assert [ratio["interval"] for ratio in ratios(heap, slow)] == ["confidence"] * 3


def test_a_paired_history_is_the_same_when_all_figures_are_searched(stack, job):
    query = {"project": "paired", "metric": "cycles", "operation": "decaps"}
    one, every = (stack.admin.json("/history", **query, all_figures=a) for a in (False, True))
    assert one["curve"] == every["curve"]
    assert one["curve"]["title"] == "Time of decaps, in percent of the first commit's (measured)"


def test_a_run_keeps_the_known_answers_that_were_checked(stack, job):
    answers = stack.admin.get(f"/results/{job['runs'][0]['id']}/artifacts/known-answers.rsp")
    assert answers.text.count("count = ") == 100


@pytest.mark.slow
def test_a_recipe_builds_the_same_code_again(stack, toy_root, tmp_path):
    needs_sandbox()
    needs("curl")
    reply = stack.admin.post("/uploads", params={"name": "my kem;"}, content=zipped(plain()))
    flags = ["-O1", "-O2 -DA=1"]
    job = stack.admin.wait(stack.admin.submit("toy/ok", reply.json()[0]["reference"], flags=flags))
    recipe = stack.admin.json(f"/jobs/{job['id']}/recipe", position=3)
    assert (recipe["request"]["flags"], recipe["request"]["seed"]) == (flags[1:], job["seed"])

    env = environment(url=stack.url, token=stack.token, impls=toy_root)
    env |= {"PATH": f"{Path(sys.executable).parent}:{env['PATH']}", "no_proxy": "*"}
    script = " && ".join(recipe["commands"]) + " --json"
    printed = subprocess.check_output(["sh", "-c", script], cwd=tmp_path, env=env)
    again, stored = (
        [(run["implementation"], run["setup"]["build_digest"]) for run in runs]
        for runs in (json.loads(printed)["runs"], job["runs"][2:])
    )
    assert again == stored


def test_a_table_keeps_text_numbers_and_provenance_apart(stack):
    rows = list(csv.DictReader(io.StringIO(export(stack, "csv").text)))
    assert [row["Name"] for row in rows[:3]] == ["'=1+1", "a_b%", "<b>"]
    assert (rows[-1]["'=Time"], rows[-1]["'=Time provenance"]) == ("1234.5", "published")
    assert [row["Name"] for row in export(stack, "json").json()["rows"][:-1]] == HOSTILE
    assert r"| \<b\> | 1,234.5 \[measured\] |" in export(stack, "markdown").text
    latex = export(stack, "latex").text
    assert r"\caption{T\_1.}" in latex
    assert r"Compiler: gcc -DA\_B=100\%." in latex
    ragged = export(stack, "csv", SHEET | {"rows": [["one"]]})
    assert "a cell for each entry of the header" in ragged.json()["detail"]


def test_the_latex_of_each_page_fits(stack, job, tmp_path):
    long = SHEET | {"rows": SHEET["rows"] * 150, "notes": ["A long setup. " * 100] * 30}
    whole_job = stack.admin.get(f"/jobs/{job['id']}/export?format=latex").text
    pages = [
        stack.admin.json("/compare", select=[run["id"] for run in job["runs"]])["tables"],
        stack.admin.json(f"/jobs/{job['id']}/tables", position=1)["tables"],
        [board["table"] for board in stack.admin.json("/overview")["leagues"]],
        [stack.admin.json("/trade-offs")["table"]],
    ]
    shown = (Table(**one) for page in pages for one in page if one)
    others = to_latex(replace(t, notes=t.notes + t.setup) for t in shown)
    sheets = export(stack, "latex").text + export(stack, "latex", long).text
    assert complaints(tmp_path, r"\clearpage".join([sheets, whole_job, others])) == []
