"""fpga-xc7 and fpga-ecp5, with the real Yosys and nextpnr."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kembench_core.custom.template import adapter_template
from kembench_core.errors import KembenchError
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_fpga import ecp5, synthesis, xc7
from kembench_fpga.bench import Bench
from kembench_fpga.project import Clock
from kembench_fpga.synthesis import YOSYS
from kembench_worker.control import Cancelled, Control
from kembench_worker.host.hostlock import quiet_host
from kembench_worker.readings import Readings
from support import designs
from support.builds import CATALOG
from support.designs import artifact, figures, run_designs, toy_catalog, verdicts
from support.own_code import needs_sandbox
from support.stack import are_gone, wait_for

SMALL, LARGE = "kyber-polymul/k2red-2", "kyber-polymul/k2red-16"


def adapter(folder, *edits):
    needs_sandbox()
    return designs.catalog_of(adapter_template("adapter/kem"), folder, *edits)


def whole(run):
    return {m.metric: m.value for m in run.measurements if m.operation is None}


@pytest.mark.slow
@pytest.mark.ci
def test_a_small_synthesis_and_then_the_same_from_the_cache():
    (run,) = run_designs(CATALOG, "fpga-xc7", SMALL, quick=True)
    assert run.status == "passed", run.error
    totals = whole(run)
    assert totals["dsp"] == 2
    assert 500 < totals["lut"] < 2000
    assert {(m.metric in totals, m.provenance) for m in run.measurements} == {
        (True, "synthesized"),
        (False, "simulated"),
    }
    modules = {usage.module: usage for usage in run.modules}
    assert (modules["butterfly"].instances, modules["butterfly"].resources["dsp"]) == (2, 2)
    assert modules["twiddle_rom"].resources["bram"] == totals["bram"] > 0
    assert modules["ram_bank"].resources["lut"] >= 512 * 12 / 64  # it has only distributed RAM
    assert sum(u.resources["lut"] for u in run.modules) == totals["lut"]
    assert modules["k2red"].resources["lut"] > 100
    assert verdicts(run)["netlist"] == "passed"
    assert b"synth_xilinx" in artifact(run, "yosys.log")

    stages = []
    control = Control(progress=lambda fraction, stage: stages.append(stage))
    (again,) = run_designs(CATALOG, "fpga-xc7", SMALL, control=control, quick=True)
    assert again.measurements == run.measurements
    assert {stage.rpartition(" ")[2] for stage in stages[1:]} == {"linting", "checking"}


def test_memories_and_shift_registers_count_as_luts():
    cells = {"LUT6": 10, "INV": 1, "RAM32M": 2, "SRL16E": 3, "CARRY4": 9, "FDRE": 5, "RAMB18E1": 3}
    assert xc7.count_resources(cells) == {"lut": 22, "ff": 5, "dsp": 0, "bram": 1.5}
    with pytest.raises(KembenchError, match="URAM288"):
        xc7.count_resources({"URAM288": 1})


def test_the_ends_of_a_carry_chain_belong_to_its_owner():
    core = "u_host.u_driver.u_core."
    carries = {"$a0": [1], "$a1": [1, 2], f"{core}sum": [2], "$b0": [3], "u_uart.timer": [3]}
    cells = {name: ("TRELLIS_COMB", nets) for name, nets in carries.items()}
    cells[f"{core}ram"] = ("TRELLIS_RAMW", [])
    assert ecp5.core_resources(cells, core) == {"lut": 5, "ff": 0, "dsp": 0, "bram": 0}


@given(st.floats(10, 400))
def test_every_allowed_clock_has_a_pll_setting_and_a_baud_rate(mhz):
    clock = Clock.at_most(mhz)
    assert 0.94 * mhz < clock.mhz <= mhz
    assert 400 <= 25 * clock.multiplier <= 800
    assert 25 * clock.multiplier / clock.divider / clock.bit_cycles == pytest.approx(1, rel=0.016)


@pytest.mark.slow
def test_a_synthesis_error_names_its_line(tmp_path):
    source = designs.toy_with("`ifdef SYNTHESIS\nassign done_o = planted;\n`endif")
    (run,) = run_designs(toy_catalog(tmp_path, source), "fpga-xc7", "toy-core/ok")
    assert (run.status, run.measurements) == ("failed", [])
    assert run.error.startswith("Synthesis failed: toy-core/toy_core.sv:")
    assert "planted" in run.error


@pytest.mark.slow
def test_a_long_step_pauses_for_timing_and_can_be_cancelled(tmp_path):
    YOSYS.run(["--version"], tmp_path, designs.new_flow())
    (tmp_path / "forever.ys").write_text(
        "read_verilog +/xilinx/cells_sim.v; design -reset\n" * 9999
    )
    started = threading.Event()
    control = Control(progress=lambda *_: started.set())
    flow = designs.new_flow(control)
    with ThreadPoolExecutor() as pool:
        step = pool.submit(YOSYS.run, ["-q", "-s", "forever.ys"], tmp_path, flow)
        try:
            assert started.wait(60)
            (tool,) = (p for p in psutil.Process().children() if "forever.ys" in p.cmdline())
            with quiet_host(flow.settings.host_lock, Control()):
                wait_for(lambda: tool.status() == psutil.STATUS_STOPPED)
            wait_for(lambda: tool.status() != psutil.STATUS_STOPPED)
        finally:
            control.stop.set()
        assert isinstance(step.exception(60), Cancelled)
    assert are_gone([tool])


@pytest.mark.slow
@pytest.mark.ci
def test_the_bitstream_of_the_largest_design():
    (run,) = run_designs(CATALOG, "fpga-ecp5", LARGE)
    assert verdicts(run)["timing"] == "passed", run.error
    totals, latency = whole(run), figures(run, "latency")["polymul"]
    assert (totals["dsp"], run.setup["placement_seed"], run.setup["clock"]) == (16, "1", "110 MHz")
    log = artifact(run, "nextpnr.log").decode()
    assert f"{totals['fmax']:.2f} MHz (PASS at 110." in log.rpartition("Max frequency")[2]
    assert latency == pytest.approx(225 / totals["fmax"], abs=0.001)
    assert figures(run, "area_time")["polymul"] == pytest.approx(totals["lut"] * latency, rel=1e-3)
    cells = totals["lut"] + totals["ff"]
    assert totals["up_score"] == pytest.approx(1000 * totals["fmax"] / cells, abs=0.01)
    assert b"LFE5U-85F-6CABGA381" in artifact(run, "ulx3s.bit")[:64]
    assert b"41113043" in artifact(run, "ulx3s.svf")[:500]


@pytest.mark.slow
def test_several_placements_report_their_median():
    (run,) = run_designs(CATALOG, "fpga-ecp5", SMALL, placements=3)
    by_seed = dict(part.split(": ") for part in run.setup["fmax_by_seed"].split(", "))
    found = sorted(float(text.removesuffix(" MHz")) for text in by_seed.values())
    fmax = next(m for m in run.measurements if m.metric == "fmax")
    assert [fmax.q1, fmax.value, fmax.q3] == found
    assert by_seed[run.setup["placement_seed"]] == f"{fmax.value:.2f} MHz"


@pytest.mark.slow
def test_missed_timing_gives_no_bitstream():
    (run,) = run_designs(designs.with_design(CATALOG, SMALL, clock_mhz=400), "fpga-ecp5", SMALL)
    assert (run.status, verdicts(run)["timing"], run.measurements) == ("failed", "failed", [])
    assert "below its clock of 400 MHz" in run.error
    assert [a.name for a in run.artifacts] == ["vivado.zip", "yosys.log", "nextpnr.log"]


def test_missed_timing_has_one_verdict_if_it_is_measured_anyway(tmp_path, monkeypatch):
    for name in (ecp5.BITSTREAM, ecp5.SVF):
        (tmp_path / name).touch()
    monkeypatch.setattr(ecp5, "pack", lambda *_: tmp_path)
    spec = JobSpec(implementations=["ml-kem-768/rtl"], targets=["fpga-ecp5"], measure_anyway=True)
    run = Readings(plan_job(spec, CATALOG).runs[0])
    bench = Bench(run, None, designs.project_of(CATALOG, "ml-kem-768/rtl"), designs.new_flow())
    bench.bitstream(ecp5.Placement(1, "heap", 5.0, "from a to b", {}, tmp_path))
    assert [(check.name, check.status) for check in run.checks] == [("timing", "failed")]


@pytest.mark.slow
def test_a_design_that_does_not_fit(tmp_path):
    ports, _, body = designs.TOY.partition("  localparam int NeverDone")
    hungry = """
      logic [160:0][11:0] chain_q;
      always_ff @(posedge clk_i) begin
        chain_q[0] <= in_data_i;
        for (int i = 0; i < 160; i++) chain_q[i+1] <= 12'(24'(chain_q[i]) * in_data_i >> 6);
      end
      assign {out_data_o, in_ready_o, done_o, out_valid_o} = {chain_q[160], chain_q[160][2:0]};
    endmodule"""
    source = f"{ports}`ifdef SYNTHESIS\n{hungry}\n`else\n  localparam int NeverDone{body}`endif\n"
    flow = designs.new_flow()
    project = designs.project_of(toy_catalog(tmp_path, source), "toy-core/ok")
    netlist = synthesis.synthesise(project, flow)
    with pytest.raises(ecp5.DoesNotFit, match=r"LFE5U-85F-6BG381: it needs 160 MULT18X18D of 156"):
        ecp5.place_and_route(netlist, ecp5.synthesise_top(netlist, flow), 1, flow)


@pytest.mark.slow
@pytest.mark.ci
def test_logic_that_only_synthesis_sees_gets_no_area(tmp_path):
    edit = ("example_core.sv", "== 31;", "== 31\n`ifdef SYNTHESIS\n- 1\n`endif\n;")
    (run,) = run_designs(adapter(tmp_path, edit), "fpga-xc7", "custom/mine", quick=True)
    assert (verdicts(run)["kat"], run.measurements) == ("skipped", [])
    assert "The netlist check failed. The synthesised logic differs from the RTL." in run.error


@pytest.mark.slow
@pytest.mark.parametrize("target", ["fpga-xc7", "fpga-ecp5"])
def test_an_adapters_area_is_left_out(tmp_path, target):
    catalog = adapter(tmp_path)
    with_adapter = designs.with_design(catalog, "custom/mine", core=None)
    core, both = (run_designs(c, target, "custom/mine")[0] for c in (catalog, with_adapter))
    assert whole(both)["ff"] - whole(core)["ff"] >= 16 + 2 + 3  # its address, op and state
    assert core.setup["area"] == "that of the module example_core"


@pytest.mark.slow
def test_a_core_that_the_design_lacks_is_named(tmp_path):
    catalog = designs.with_design(adapter(tmp_path), "custom/mine", core="exemplar")
    (run,) = run_designs(catalog, "fpga-xc7", "custom/mine", quick=True)
    assert "a module with one instance in adapter, and exemplar has 0." in run.error
