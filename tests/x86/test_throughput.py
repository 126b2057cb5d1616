"""Rates are of calls that really happened and gave the right outputs."""

import csv
import io
import os
from pathlib import Path

import pytest

from kembench.report.spreadsheet import to_csv
from kembench.report.tables import job_tables
from kembench_x86 import host, throughput, timing
from support.builds import CATALOG, needs_cpu


@pytest.fixture(scope="module", autouse=True)
def brief():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(throughput, "RUN_SECONDS", 0.05)
        patch.setattr(throughput, "WARM_UP_SECONDS", 0.01)
        patch.setattr(timing, "LAUNCHES", 3)
        yield


@pytest.fixture(scope="module")
def toys(measure):
    names = ["paced", "tires", "gives-up"]
    return dict(zip(names, measure(*names, throughput=True), strict=True))


@pytest.fixture(scope="module")
def nfllwe(measure):
    needs_cpu(CATALOG.implementation("nfllwe-256/avx2"))
    names = ("nfllwe-256/avx2", "ml-kem-768/ref")
    return measure(*names, throughput=True, baseline=names[1])


def rates(result):
    return {(m.operation, m.metric): m for m in result.measurements if "throughput" in m.metric}


def test_no_rate_beats_a_known_pace(toys):
    """A call of this toy waits 20 microseconds. A busy machine can only lower its rate."""
    result = toys["paced"]
    cores = int(result.setup["physical_cores"])
    limits = {("decaps", "throughput"): 50_000, ("decaps", "throughput_all_cores"): cores * 50_000}
    assert rates(result).keys() == limits.keys()
    for key, m in rates(result).items():
        assert 500 < m.minimum <= m.value <= m.maximum < limits[key]
        assert (m.unit, m.provenance, m.sample_count) == ("operations_per_second", "measured", 5)


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("tires", "wrong outputs while it was timed"), ("gives-up", "1 calls that did not return 0")],
)
def test_one_bad_call_among_hundreds_fails_the_run(toys, name, complaint):
    assert (toys[name].status, toys[name].measurements) == ("failed", [])
    assert complaint in toys[name].error


@pytest.mark.slow
def test_a_wrong_core_decryption_fails_the_run(measure, monkeypatch):
    variant = CATALOG.implementation("nfllwe-256/avx2").variant
    monkeypatch.setattr(type(variant), "core_decryption", property(lambda _: "sha256"), False)
    needs_cpu(CATALOG.implementation("nfllwe-256/avx2"))
    (result,) = measure("nfllwe-256/avx2", throughput=True)
    assert result.error == "The throughput run of core_decryption gave another shared secret."


def test_threads_of_one_core_count_once(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3, 5})
    siblings = lambda path: str(int(path.parts[-3].removeprefix("cpu")) % 4)  # noqa: E731
    monkeypatch.setattr(Path, "read_text", siblings)
    assert host.physical_cores(5) == [5, 0, 2, 3]


@pytest.mark.slow
def test_core_decryption_and_decapsulation_are_kept_apart(nfllwe):
    assert {operation for operation, _ in rates(nfllwe[0])} == {"decaps", "core_decryption"}
    assert {operation for operation, _ in rates(nfllwe[1])} == {"decaps"}
    one, every = (table for table in job_tables(nfllwe) if table.title.startswith("Throughput"))
    assert one.header[1:] == ["decaps", "core_decryption"]
    assert [bool(cell and cell.range) for row in one.rows for cell in row[1:]] == [1, 1, 1, 0]
    assert any("does not compare with decaps" in note for note in one.notes)
    assert any(note.startswith("Physical cores") for note in every.notes)


def test_every_table_and_row_carries_the_warning(nfllwe):
    warning = "IND-CPA only, far below NIST level 1"
    tables = [table.as_text() for table in job_tables(nfllwe)]
    cells = {cell for table in tables for row in table.rows for cell in row if "nfllwe" in cell}
    assert cells == {f"nfllwe-256/avx2 [{warning}]"}
    (speedups,) = (table for table in tables if table.title.startswith("Speed-up"))
    assert any("not a ranking" in note for note in speedups.notes)

    rows = list(csv.DictReader(io.StringIO(to_csv(nfllwe))))
    marks = {(row["implementation"], row["setup_security"]) for row in rows}
    assert marks == {("nfllwe-256/avx2", warning), ("ml-kem-768/ref", "")}
    assert all(row["minimum"] for row in rows if row["metric"] == "throughput")
