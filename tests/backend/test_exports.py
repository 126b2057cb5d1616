import csv
import io

import pytest

from kembench.report.cells import RATIO, estimate, figure_of
from kembench.report.latex import to_latex
from kembench.report.markup import to_markdown
from kembench.report.spreadsheet import to_csv
from kembench.report.table import Table
from kembench.report.tables import job_tables
from kembench_core.vocabulary.results import Comparison, Measurement, Run
from kembench_core.vocabulary.subjects import OPERATIONS


@pytest.fixture(scope="module")
def job(stack):
    names = ("toy/ok", "toy/slow", "toy/syntax-error")
    return stack.admin.wait(stack.admin.submit(*names, kernels=True))


def export(stack, job, name):
    return stack.admin.get(f"/jobs/{job['id']}/export", params={"format": name})


def test_json_is_the_job(stack, job):
    assert export(stack, job, "json").json() == job


def test_csv_has_each_figure_with_its_setup_and_its_own_ratios(stack, job):
    rows = list(csv.DictReader(io.StringIO(export(stack, job, "csv").text)))
    figures = [(run, m) for run in job["runs"] for m in run["measurements"]]
    assert len(rows) == len(figures) + 1
    assert "does not compile" in rows[-1]["error"]
    for row, (run, m) in zip(rows, figures, strict=False):
        assert [row[k] for k in ("value", "unit", "provenance")] == [
            str(m[k]) for k in ("value", "unit", "provenance")
        ]
        assert row["setup_machine"] == run["setup"]["machine"]

    wanted = ("1", "slow", "cycles")
    (row,) = [r for r in rows if (r["position"], r["operation"], r["metric"]) == wanted]
    ratios = {c["baseline_operation"]: c for c in job["runs"][1]["comparisons"][-2:]}
    assert (row["baseline"], float(row["speedup"])) == ("toy/ok", ratios["slow"]["speedup"])
    assert row["alternative_to"] == "keccak"
    assert float(row["alternative_speedup"]) == ratios["keccak"]["speedup"]


@pytest.mark.parametrize("name", ["markdown", "latex"])
def test_tables_show_figures_with_their_labels(stack, job, name):
    text, run = export(stack, job, name).text, job["runs"][1]
    times = "x" if name == "markdown" else r"$\times$"
    time, ratio = Measurement(**run["measurements"][0]), run["comparisons"][0]
    assert f"{figure_of(time).text} (" in text
    assert (
        estimate(ratio["speedup"], RATIO, (ratio["low"], ratio["high"])).text[:-1] + times in text
    )
    for label in ("(measured)", "Keccak share on x86, in percent (modelled)", "its keccak"):
        assert label in text
    assert "toy/ok is portable C, not the scheme authors' tuned code." in text


def run_with(position=0, **fields):
    identity = {"position": position, "implementation": "a", "target": "x86", "toolchain": {}}
    return Run(**identity | {"status": "passed"} | fields)


def test_a_table_never_mixes_units_or_provenances():
    kinds = [("tsc_ticks", "measured"), ("core_cycles", "measured"), ("core_cycles", "modelled")]
    figures = [
        Measurement(operation="keygen", metric="cycles", value=1, unit=unit, provenance=provenance)
        for unit, provenance in kinds
    ]
    tables = job_tables([run_with(i, measurements=[m]) for i, m in enumerate(figures)])
    assert [table.title for table in tables[:3]] == [
        "Time on x86, in time-stamp counter ticks (measured)",
        "Time on x86, in core cycles (measured)",
        "Time on x86, in core cycles (modelled)",
    ]


def test_fpga_figures_keep_their_labels():
    lut = Measurement(operation=None, metric="lut", value=7, unit="cells", provenance="synthesized")
    fmax = Measurement(operation=None, metric="fmax", value=99.5, unit="mhz", provenance="routed")
    usage = {"module": "m", "instances": 2, "resources": {"lut": 8}, "provenance": "synthesized"}
    runs = [
        run_with(0, target="fpga-xc7", measurements=[lut], modules=[usage]),
        run_with(1, target="fpga-ecp5", measurements=[fmax], setup={"placement_seed": "4"}),
    ]
    text = to_latex(job_tables(runs))
    assert "in cells (synthesized).}" in text
    assert "Yosys's estimate for the core alone, not a vendor's" in text
    assert r"m & 2 & 8 & 100.0\% \\" in text
    assert "in MHz (routed)" in text
    assert "a: seed 4." in text
    rows = csv.DictReader(io.StringIO(to_csv(runs)))
    assert [(row["metric"], row["module"], row["value"]) for row in rows] == [
        ("lut", "", "7"),
        ("module_lut", "m", "8"),
        ("fmax", "", "99.5"),
    ]


def test_text_stays_text():
    table = Table("t", ["h"], [[r"a_b% \input{x} <b>|"]])
    assert r"a\_b\% \textbackslash{}input\{x\} \textless{}b" in to_latex([table])
    assert r"| a_b% \\input{x} \<b\>\| |" in to_markdown([table])
    (row,) = csv.DictReader(io.StringIO(to_csv([run_with(setup={"testbed": "=1+1"})])))
    assert row["setup_testbed"] == "'=1+1"


def test_a_speedup_is_also_given_without_the_time_of_hashing():
    def kem(position, time, permutations, share, **fields):
        figures = {"cycles": time, "keccak_permutations": permutations, "keccak_share": share}
        measurements = [
            Measurement(operation=op, metric=metric, value=value, unit="u", provenance="modelled")
            for op in OPERATIONS
            for metric, value in figures.items()
        ]
        return run_with(position, measurements=measurements, **fields)

    known = {"metric": "cycles", "baseline": "b", "baseline_position": 0, "setup_differences": []}
    known |= {"speedup": 3, "low": 3, "high": 3, "confidence": 0.95}
    ratios = [Comparison(operation=op, baseline_operation=op, **known) for op in OPERATIONS]
    tables = job_tables([kem(0, 300, 40, 60), kem(1, 100, 10, 20, comparisons=ratios)])
    notes = " ".join(next(one for one in tables if one.title.startswith("Speed-up")).notes)
    assert "10 / 10 / 10 Keccak permutations, against 40 / 40 / 40." in notes
    assert "Without their time, the speed-ups are about 1.5 / 1.5 / 1.5" in notes
