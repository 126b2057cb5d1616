"""`import kembench`, as a script or a notebook uses it."""

import math
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import kembench
from kembench_core.vocabulary.subjects import OPERATIONS
from support.own_code import needs_sandbox, plain, tree_of


@pytest.fixture(scope="module")
def job(toy_root):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KEMBENCH_IMPLS", str(toy_root))
        return kembench.run("toy/ok", "toy/slow", "toy/crash", targets="x86", seed=5)


def test_a_failed_run_is_a_result(job):
    assert (job.status, job.seed, job.gate) == ("failed", 5, None)
    assert [run.status for run in job.runs] == ["passed", "passed", "failed"]
    assert "toy/crash: roundtrip failed" in str(job)


def test_records_are_the_figures_with_the_same_keys_and_types(job):
    records = job.records()
    times = [r for r in records if (r["implementation"], r["metric"]) == ("toy/slow", "cycles")]
    assert [r["value"] for r in times] == [
        job.runs[1].figure("cycles", o).value for o in OPERATIONS
    ]
    assert (times[2]["baseline"], times[2]["speedup"] < 1) == ("toy/ok", True)
    assert len({tuple((key, type(value)) for key, value in r.items()) for r in records}) == 1
    assert (records[-1]["status"], math.isnan(records[-1]["value"])) == ("failed", True)


def test_tables_and_charts(job, tmp_path):
    assert r"\label{tab:time-on-x86}" in job.latex()
    page = ElementTree.fromstring(f"<p>{job._repr_html_()}</p>")
    assert [row[0].text for row in page.iter("tr")][1:] == ["toy/ok", "toy/slow", "toy/crash"]
    assert "toy/slow" in job.chart("speedup")._repr_html_()
    (written,) = job.chart("cycles").save(tmp_path / "new/time.PDF")
    assert (written.name, written.read_bytes()[:4]) == ("time.PDF", b"%PDF")
    with pytest.raises(kembench.InputError, match="Did you mean 'stack'"):
        job.chart("stacks")
    with pytest.raises(kembench.InputError, match="pdf"):
        job.chart().save(tmp_path / "time.doc")


def test_each_target_gets_its_own_chart_and_sentence(job, tmp_path):
    other = job.runs[0].model_copy(update={"target": "m4-emu", "position": 3})
    both = kembench.Job([*job.runs, other], job.seed, fetch=job.fetch)
    names = [path.name for path in both.chart().save(tmp_path / "time.svg")]
    assert names == ["time-x86.svg", "time-m4-emu.svg"]
    assert "times as fast as toy/ok on x86" in str(both)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "x86"}, "target: Extra inputs"),
        ({"flags": "-O3 -o x"}, "The flag '-o' is not allowed"),
        ({"targets": ["x64"]}, "Unknown target 'x64'"),
        ({"quick": True, "bundle": "paper.zip"}, "makes no bundle"),
    ],
)
def test_unusable_input_raises_one_kind_of_error(options, message):
    with pytest.raises(kembench.InputError, match=message):
        kembench.run("ctru-768/ref", **options)


def test_a_server_gates_a_folder(stack, tmp_path):
    needs_sandbox()
    tree_of(plain()).write(tmp_path)
    client = kembench.Client(stack.url, stack.token)
    queued = client.submit(tmp_path, base=tmp_path, project="api")
    job = client.job(queued.id).wait()
    assert (job.status, job.gate.verdict, len(job.runs)) == ("passed", "ok", 2)
    assert "generated.rsp" in {path.name for path in job.save(tmp_path / "files")}


def test_waiting_can_time_out(stack):
    queued = kembench.Client(stack.url, stack.token).submit("toy/hang")
    with pytest.raises(TimeoutError, match=f"Job {queued.id} is still"):
        queued.wait(timeout=0)
    queued.cancel()
    assert (queued.wait().status, queued.state.status) == ("failed", "cancelled")


@pytest.mark.parametrize(("command", "heavy"), [("--help", "pydantic"), ("list", "numpy")])
def test_a_quick_command_loads_nothing_heavy(command, heavy):
    arguments = [sys.executable, "-X", "importtime", "-m", "kembench", command]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert loaded & {"typer", heavy, "httpx", "kembench_worker.runner"} == {"typer"}


def test_a_bad_address_is_unusable_input():
    with pytest.raises(kembench.InputError, match="URL"):
        kembench.Client("nonsense", "token")
