"""The short output, on made-up runs, and the files that commands write."""

import os
import resource
import signal

import pytest

from kembench import Job
from kembench.cli.verdict import show
from kembench.report.tables import job_tables
from kembench_core.errors import KembenchError
from kembench_core.files import replace_files
from kembench_core.vocabulary.checks import conclude
from kembench_core.vocabulary.results import Finding, Run
from kembench_core.vocabulary.subjects import OPERATIONS
from support.stack import lines_on_screen

FURTHER = ("keygen_batch", "encaps_batch", "decaps_batch", "prepare_pk", "encaps_prepared")


def timed(position, name, time, operations=OPERATIONS, **fields):
    figures = [
        {"operation": operation, "metric": metric, "unit": unit, "provenance": "measured"}
        | {"value": value * (1 if operation in OPERATIONS else 7)}
        for operation in operations
        for metric, value, unit in (("cycles", time, "core_cycles"), ("stack", 1000, "bytes"))
    ]
    run = {"position": position, "implementation": name, "target": "x86", "toolchain": {}}
    usual = {"status": "passed", "facts": {"kernels": {}}, "measurements": figures}
    return Run.model_validate(run | usual | fields)


@pytest.fixture
def printed(capsys):
    def lines(*runs):
        show(Job(runs, seed=0, fetch=None))
        text = capsys.readouterr().out
        assert lines_on_screen(text) <= 15
        return [" ".join(line.split()) for line in text.splitlines()]

    return lines


def test_batches_and_prepared_keys_stay_apart(printed):
    plain, further = timed(0, "a", 100), timed(0, "a", 100, (*OPERATIONS, *FURTHER))
    assert printed(further) == printed(plain)
    headers = [table.header[1:] for table in job_tables([further]) if "Time" in table.title]
    assert headers == [list(OPERATIONS), list(FURTHER)]


def test_code_that_leaks_has_marked_figures_and_its_line_once(printed):
    places = (Finding(what="a branch", function="f", file="kem.c", line=n) for n in range(15, 40))
    leak = conclude("constant-time", places, "A long account of the method. " * 30)
    facts = {"measured_anyway": True, "warning": "FAILED constant-time, IND-CPA only"}
    leaky = timed(0, "mine", 100, status="failed", checks=[leak], error=leak.detail, facts=facts)
    lines = printed(leaky, timed(1, "base", 200))
    assert lines[2] == "mine failed constant-time 100 100 100 1,000"
    assert lines[5:8] == [
        "mine: constant-time failed: a branch in f (kem.c:15), and 24 more.",
        "mine: IND-CPA only.",
        "Code that failed a check is timed, but never compared or ranked.",
    ]


def test_a_pass_says_what_it_leaves_open(printed):
    place = Finding(what="a secret", function="f")
    checks = [conclude("residue", [place], ""), conclude("memory", [], "", partial=True)]
    facts = {"own_code": True, "parameter_set": "ml-kem-768"}
    lines = printed(
        *(timed(n, name, 100, checks=checks, facts=facts) for n, name in enumerate("ab"))
    )
    assert (
        "All: recognised as ml-kem-768; residue failed (advisory); memory passed in part." in lines
    )


def test_a_write_that_fails_leaves_every_old_file(tmp_path):
    old = {tmp_path / "api.h": b"old header", tmp_path / "paper.zip": b"old bundle"}
    replace_files(old)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))  # as on a full disk
    try:
        with pytest.raises(KembenchError, match=r"Cannot write .*paper.zip: File too large"):
            replace_files({tmp_path / "api.h": b"new", tmp_path / "paper.zip": bytes(5000)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == old


def test_links_permissions_and_pipes_stay_what_they_are(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to("real")
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        replace_files({link: b"new", pipe: b"piped"})
        assert reader.read() == b"piped"
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (
        True,
        b"new",
        0o600,
    )


def test_a_long_name_is_folded_and_no_figure_is(capsys):
    name = "custom/" + "a-very-long-name-" * 6
    show(Job([timed(0, name, 123_456_789)], seed=0, fetch=None))
    _, header, row, *rest = capsys.readouterr().out.split("\n\n")[0].splitlines()
    assert max(map(len, (header, row, *rest))) <= 100
    assert row.split()[2:5] == ["123,456,789"] * 3
    assert "".join(line.split()[0] for line in (row, *rest)) == name
