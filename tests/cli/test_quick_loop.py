"""Quick looks, watching, the cache of compiled files, and git revisions."""

import json
import subprocess
import threading
from dataclasses import replace

import pytest

from kembench.sdk import display
from kembench.sdk.git import read_at
from kembench.sdk.paths import plan
from kembench_core.errors import InputError
from kembench_core.jobs.plan import JobSpec
from kembench_worker.build.pipeline import build_object
from kembench_worker.control import Control
from kembench_worker.settings import RunnerSettings
from support.own_code import copy_of, needs_sandbox, plain, run_own, spec_of, tree_of
from support.stack import COMMAND, environment, wait_for


def test_a_quick_look_says_so_and_still_finds_a_wrong_answer():
    wrong = ("common/sponge.h", "0x1F", "0x1D")
    good, bad = run_own(copy_of("ml-kem-512/ref"), copy_of("ml-kem-512/ref", wrong), quick=True)
    assert [check.verdict for check in good.checks] == ["partial"] * 3
    assert (good.facts.warning, good.setup["scheme"]) == ("quick look", "ml-kem-512")
    assert good.artifacts == []
    assert "First difference: count 0, field pk" in bad.error


def test_no_job_of_a_server_can_be_quick():
    with pytest.raises(ValueError, match="quick"):
        JobSpec(implementations=["ctru-768/ref"], quick=True)


def test_only_the_files_that_an_edit_reaches_are_compiled(tmp_path):
    settings = RunnerSettings(cache_dir=tmp_path, share_objects=True)

    def compiled(files, settings=settings):
        stages = []
        control = Control(progress=lambda _, stage: stages.append(stage))
        build_object(replace(spec_of(files), settings=settings, control=control))
        return {stage.split()[-1] for stage in stages if "kembench-" not in stage}

    files = plain() | {"a b.c": '#define H "my header.h"\n#include H', "my header.h": ""}
    files |= {"x.s": '.include "x.inc"\n', "x.inc": ""}
    assert compiled(files) == {"b.c", "kem.c", "x.s"}
    assert compiled(files | {"my header.h": "int x;"}) == {"b.c", "x.s"}
    assert compiled(files | {"x.inc": "nop\n"}) == {"x.s"}
    assert compiled(files | plain("HASHES 2")) == {"kem.c", "x.s"}
    on_a_worker = RunnerSettings(cache_dir=tmp_path)
    assert compiled(files | {"x.inc": "ret\n"}, on_a_worker) == {"b.c", "kem.c", "x.s"}


def test_watching_shows_each_change_and_outlives_an_error(tmp_path):
    needs_sandbox()
    folder, log = tmp_path / "kem", tmp_path / "log"
    tree_of(plain()).write(folder)
    command = [*COMMAND, "run", str(folder), "--watch", "--target=m4-emu"]
    with (
        log.open("w") as file,
        subprocess.Popen(command, env=environment(), stdout=file, stderr=file) as process,
    ):
        try:
            for looks, files in enumerate(({"kem.c": "oops"}, plain("HASHES 2"), {}), 1):
                wait_for(lambda count=looks: log.read_text().count("Waiting for a save") >= count)
                tree_of(files).write(folder)
        finally:
            process.terminate()
    first, broken, slower, _ = log.read_text().split("Waiting for a save")
    assert (process.returncode, "change" in first) == (0, False)
    assert "kem.c does not compile" in broken
    change = next(line for line in slower.splitlines() if line.startswith("  change")).split()[3]
    assert 90 < float(change.rstrip("%")) < 100
    assert "The largest part is in" in slower


@pytest.fixture
def repository(tmp_path):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *identity, *words], cwd=tmp_path, check=True, capture_output=True)

    git("init")
    (tmp_path / "kem").mkdir()
    (tmp_path / "kem/api.h").symlink_to("../api.h")
    for hashes in (1, 3):
        files = plain(f"HASHES {hashes}")
        tree_of({"api.h": files["api.h"], "kem/kem.c": files["kem.c"]}).write(tmp_path)
        git("add", ".")
        git("commit", "-m", "A step")
    (tmp_path / "kem/kem.c").write_text("not committed")
    return tmp_path


def test_compare_takes_two_revisions_and_leaves_the_working_tree(repository):
    needs_sandbox()
    command = [*COMMAND, "compare", "HEAD~1", "HEAD", "--target=m4-emu", "--quick", "--json"]
    done = subprocess.run(command, cwd=repository / "kem", env=environment(), capture_output=True)
    assert done.returncode == 1, done.stderr
    result = json.loads(done.stdout)
    assert [run["implementation"] for run in result["runs"]] == [
        "custom/kem-head-1",
        "custom/kem-head",
    ]
    assert result["gate"]["verdict"] == "regression"
    assert (repository / "kem/kem.c").read_text() == "not committed"


def commit(repository):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["add", "."], ["commit", "-m", "A step"]):
        subprocess.run(["git", *identity, *words], cwd=repository, check=True, capture_output=True)


def test_absolute_links_and_checkouts_are_read_at_the_revision(repository):
    tree_of({"outer/impl.toml": f'checkout = "{repository}/kem"'}).write(repository)
    (repository / "linked").mkdir()
    (repository / "linked/kem.c").symlink_to(repository / "kem/kem.c")
    (repository / "linked/all").symlink_to(repository / "kem")
    commit(repository)
    (repository / "kem/kem.c").write_text("newer")
    for folder, name in (("outer", "kem.c"), ("linked", "kem.c"), ("linked", "all/kem.c")):
        assert read_at(repository / folder, "HEAD", None).files[name] == b"not committed"


def test_a_revision_that_reaches_out_of_its_repository_is_refused(repository, tmp_path_factory):
    tree_of(plain()).write(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    tree_of({"outer/impl.toml": f'checkout = "{elsewhere}"'}).write(repository)
    (repository / "kem/more.c").symlink_to(elsewhere / "kem.c")
    commit(repository)
    for folder in ("outer", "kem"):
        with pytest.raises(InputError, match=r"outside (its|the) repository"):
            read_at(repository / folder, "HEAD", None)


@pytest.mark.parametrize("revision", ["none", "--output=x", ""])
def test_a_wrong_revision_is_named(repository, revision):
    with pytest.raises(InputError, match=f"has no revision '{revision}'"):
        plan([f"{repository}/kem@{revision}"])


def test_a_silent_step_is_named_where_there_is_no_terminal(monkeypatch):
    lines, printed = [], threading.Event()
    monkeypatch.setattr(display, "_SILENCE_SECONDS", 0)
    monkeypatch.setattr(display, "note", lambda line: (lines.append(line), printed.set()))
    with display.progress_display() as control:
        control.progress(0.5, "checking kat, call 7")
        assert printed.wait(60)
    assert lines[0].endswith(" s: checking kat, call 7")
