"""fpga-sim with a design that it has never heard of, sound and broken."""

import gzip
import re

import numpy as np
import psutil
import pytest

from kembench_core.errors import InputError
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_core.schemes.catalog import Catalog
from kembench_core.vocabulary.subjects import DESIGN_OPERATIONS
from kembench_fpga import simulation
from kembench_fpga.multiplier import MultiplierChecker
from kembench_fpga.simulation import simulated
from kembench_fpga.verilator import lint
from kembench_worker.control import Cancelled, Control
from support import designs
from support.designs import (
    artifact,
    computed,
    figures,
    project_of,
    run_designs,
    toy_catalog,
    toy_with,
    verdicts,
)
from support.marks import in_ci


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    return toy_catalog(tmp_path_factory.mktemp("with a space"))


def values_in_waveform(run, signal):
    text = gzip.decompress(artifact(run, "fault.vcd.gz")).decode()
    code = re.search(rf"\$var wire +\d+ (\S+) {signal} ", text)[1]
    return [int(bits, 2) for bits in re.findall(rf"^b?([01]+) ?{re.escape(code)}$", text, re.M)]


@pytest.mark.slow
def test_the_counter_reads_the_latency_that_a_design_is_known_to_have(toys):
    fast, slow = run_designs(toys, "fpga-sim", "toy-core/ok", "toy-core/slow")
    assert figures(fast, "cycles") == dict.fromkeys(DESIGN_OPERATIONS, 40), fast.error
    assert figures(slow, "cycles") == dict.fromkeys(DESIGN_OPERATIONS, 100)
    assert figures(fast, "transfer_cycles") == {"ntt": 512, "intt": 512, "pwm": 768, "polymul": 768}
    assert [(c.speedup, c.setup_differences) for c in slow.comparisons] == [(0.4, [])] * 4
    assert fast.artifacts == []


def test_warnings_go_to_a_file_and_their_number_to_the_verdict(tmp_path):
    lines, catalog = [], toy_catalog(tmp_path, toy_with("logic spare, other;"))
    flow, project = designs.new_flow(Control(log=lines.append)), project_of(catalog, "toy-core/ok")
    check, warnings = lint(project, flow)
    assert check.status == "passed"
    assert check.detail == "Verilator -Wall has 2 warnings, in verilator.log."
    assert ("spare" in warnings, lines) == (True, [])


UNSOUND = {
    "no reset": ("logic blank_q; always_ff @(posedge clk_i) blank_q <= blank_q;", "blank_q"),
    "rarely set": ("logic [19:0] b_q; always_ff @(posedge clk_i) b_q <= b_q;", "&b_q"),
    "x": ("logic [19:0] unknown; assign unknown = start_i ? '0 : 'x;", "unknown == 0"),
}


@pytest.mark.parametrize("fault", ["rarely set", *in_ci("no reset", "x")])
def test_a_result_that_depends_on_the_state_at_power_up_fails(tmp_path, fault):
    declaration, condition = UNSOUND[fault]
    source = designs.TOY.replace("assign out_data_o =", f"{declaration} assign out_data_o =")
    source = source.replace("Fault == LateMistake && runs_q == 1000", condition)
    (run,) = run_designs(toy_catalog(tmp_path, source), "fpga-sim", "toy-core/ok", quick=True)
    assert (run.status, run.measurements) == ("failed", [])
    if fault != "no reset":  # the usual start shows that one, or else it is like the others
        assert "power-up check failed. The registers started with " in run.error


def test_a_second_run_starts_no_simulator_and_a_longer_one_catches_up(toys, monkeypatch):
    project, flow = project_of(toys, "toy-core/late-mistake"), designs.new_flow()
    zero, new = np.zeros(256, int), np.random.default_rng().integers(3329, size=256)

    def mistake_after(*operands):
        with simulated(project, flow) as link:
            results = [computed(link, "ntt", one)[0] for one in operands]
        return any(results[-1])

    assert not mistake_after(new, *[zero] * 998)
    assert mistake_after(new, *[zero] * 999)  # which shows only if the first 999 were replayed
    monkeypatch.setattr(simulation, "converse", lambda *_, **__: None)
    assert mistake_after(new, *[zero] * 999)


@pytest.mark.slow
def test_one_wrong_result_among_thousands_breaks_the_known_answers(toys):
    (run,) = run_designs(toys, "fpga-sim", "toy-core/late-mistake")
    assert (run.status, run.measurements) == ("failed", [])
    assert (verdicts(run)["arithmetic"], verdicts(run)["kat"]) == ("passed", "failed")
    assert "on ML-KEM's inputs, 256 of 256 coefficients are wrong" in run.error
    assert values_in_waveform(run, "runs_q") == [999, 1000]


@pytest.mark.slow
def test_a_core_that_never_signals_done(toys):
    (run,) = run_designs(toys, "fpga-sim", "toy-core/never-done")
    assert "In ntt, the core did not end in 4,194,304 cycles. Data moved in 256 of" in run.error
    assert (verdicts(run)["arithmetic"], verdicts(run)["kat"]) == ("failed", "skipped")
    assert values_in_waveform(run, "start_i") == [0, 1, 0]


@pytest.mark.slow
def test_a_failed_assertion_ends_the_waveform(toys):
    (run,) = run_designs(toys, "fpga-sim", "toy-core/assertion")
    assert "planted assertion" in run.error
    assert values_in_waveform(run, "op_i")[-1] == 2


@pytest.mark.parametrize("fault", ["ignores-valid", *in_ci("deaf")])
def test_other_faults_are_named(toys, fault):
    complaint = "Data moved in 0 of them" if fault == "deaf" else "In ntt on throttled inputs"
    flow = designs.new_flow()
    with simulated(designs.project_of(toys, f"toy-core/{fault}"), flow) as link:
        check = MultiplierChecker(link, flow.control).check_arithmetic(seed=1)
    assert check.status == "failed"
    assert complaint in check.detail


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        (toy_with("assign = ;"), r"toy_core.sv:\d+:\d+: syntax error"),
        (toy_with("logic held; always_comb if (start_i) held = in_valid_i;"), "LATCH"),
        (designs.TOY.replace("out_ready_i", "taken_i"), "taken_i|out_ready_i"),
        (designs.TOY.replace("module toy_core", "module other"), "module.*: 'toy_core'"),
    ],
    ids=["syntax", "latch", "wrong port", "wrong top"],
)
def test_a_lint_error_is_in_the_first_line(tmp_path, source, complaint):
    (run,) = run_designs(toy_catalog(tmp_path, source), "fpga-sim", "toy-core/ok")
    assert (run.status, verdicts(run)) == ("failed", {"lint": "failed"})
    assert re.search(complaint, run.error.partition("\n")[0]), run.error


def test_cancelling_inside_the_kem_leaves_no_simulator(toys):
    def progress(fraction, stage):
        if fraction > 0.5:
            control.stop.set()

    control = Control(progress=progress)
    with pytest.raises(Cancelled):
        run_designs(toys, "fpga-sim", "toy-core/ok", control=control)
    assert "simulator" not in [child.name() for child in psutil.Process().children()]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({}, "does not run on x86|Unknown target 'x86'"),
        ({"targets": ["fpga-sim"], "flags": ["-O2"]}, "takes no compiler or flags"),
        ({"targets": ["fpga-xc7"], "placements": 3}, "Only fpga-ecp5 and fpga-board"),
    ],
)
def test_a_job_that_makes_no_sense_for_rtl_is_refused(toys, options, complaint):
    with pytest.raises(InputError, match=complaint):
        plan_job(JobSpec(implementations=["toy-core/ok"], **options), toys)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"toy_core"', '"toy_core; shell"', "designs.ok.top"),
        ("Cycles = 100", 'Cycles = "1); //"', "parameters.Cycles"),
        ("clock_mhz = 10", "clock_mhz = 1", "clock_mhz"),
    ],
)
def test_a_bad_manifest_is_refused(tmp_path, old, new, complaint):
    manifest = toy_catalog(tmp_path).root / "toy-core/impl.toml"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(InputError, match=complaint):
        Catalog.load(tmp_path)


def test_a_file_name_cannot_become_a_command(tmp_path):
    catalog = toy_catalog(tmp_path)
    (tmp_path / "toy-core" / "a; help .sv").touch()
    with pytest.raises(InputError, match="rename 'toy-core/a; help"):
        catalog.sources(catalog.implementation("toy-core/ok"))
