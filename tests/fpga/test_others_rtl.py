"""VHDL, adapters that mark their own cycles, and the script for Vivado."""

import subprocess
from functools import partial

import numpy as np
import pytest

from kembench.imports import vivado as reports
from kembench_core.custom.template import adapter_template
from kembench_core.custom.uploads import find_uploads
from kembench_core.schemes.sources import SourceTree
from kembench_fpga import model, vhdl, vivado
from kembench_fpga.simulation import simulated
from support import designs
from support.builds import CATALOG
from support.designs import (
    artifact,
    catalog_of,
    computed,
    figures,
    linted,
    new_flow,
    project_of,
    run_designs,
)
from support.firmware import needs
from support.marks import in_ci
from support.own_code import needs_sandbox

NAME = "custom/mine"
example = partial(catalog_of, adapter_template("adapter/multiplier"))

REPORT = """
| Tool Version : Vivado v.2023.2 (lin64)
| Design       : ml_kem
| Device       : xc7a200tsbg484-3
| Site Type  | Used |
| Slice LUTs | 9000 |
"""


def test_a_vhdl_core_is_timed_by_its_adapters_marks(tmp_path):
    needs(vhdl.GHDL)
    flow, a = new_flow(), np.arange(model.N)
    project = vhdl.translated(project_of(example(tmp_path), NAME), flow)
    assert "no warning" in linted(project, flow).detail
    with simulated(project, flow) as link:
        _, *cycles = computed(link, "ntt", a)
        assert computed(link, "polymul", a, a)[0] == list(model.polymul(a, a))
    # Seven layers of 128 butterflies at two cycles, and one for `done`. A read takes two cycles.
    assert cycles == [7 * 128 * 2 + 1, 3 * 256]


def test_an_error_in_vhdl_names_its_line(tmp_path):
    needs(vhdl.GHDL)
    needs_sandbox()
    catalog = example(tmp_path, ("example_core.vhd", "pending   <= y;", "pending <= why;"))
    (run,) = run_designs(catalog, "fpga-sim", NAME)
    assert run.status == "failed"
    assert "example_core.vhd:" in run.error
    assert '"why"' in run.error


@pytest.mark.slow
def test_vhdl_is_synthesised_and_its_own_files_go_to_vivado(tmp_path):
    needs(vhdl.GHDL)
    needs_sandbox()
    (run,) = run_designs(example(tmp_path), "fpga-xc7", NAME)
    assert figures(run, "lut")[None] > 0, run.error
    script = SourceTree.from_zip(artifact(run, "vivado.zip")).files["vivado.tcl"]
    assert b"read_vhdl -vhdl2008 {example_core.vhd}" in script


TWICE = "module twice(input clk, input [{0}:0] a, output reg [{0}:0] y); {1} endmodule"
ADDS = "reg [{0}:0] x; always @(posedge clk) begin x <= a; y <= y + x; end"


def found_in(files):
    return find_uploads(SourceTree({name: text.encode() for name, text in files.items()}), "folder")


def area_of(bits, target):
    needs_sandbox()
    (upload,) = found_in({"twice.v": TWICE.format(bits - 1, ADDS.format(bits - 1))})
    name = upload.implementation.name
    catalog = CATALOG.including({name: (upload.implementation, upload.sources)})
    (run,) = run_designs(catalog, target, name)
    return run, {m.metric: m.value for m in run.measurements}


def test_the_tops_of_a_folder_with_no_manifest():
    uploads = found_in(
        {
            "a.sv": "module Top_A #(W = 1) (c); leaf #(W) u (c); ntt n (c); endmodule",
            "b.v": "module leaf (c); endmodule\n// Top_B b (c);\nmodule Top_B (c); endmodule",
            "z.sv": "package types; endpackage",
            "ntt.vhd": "entity ntt is port (c : in bit); end; -- entity ghost is port",
            "tb/all.sv": "module all (input c); Top_A a (c); endmodule",
            "check.v": "module check; Top_B b (0); endmodule",
        }
    )
    designs = [upload.implementation.design for upload in uploads]
    assert [(one.top, one.bare) for one in designs] == [("Top_A", True), ("Top_B", True)]
    assert (designs[0].sources[0], designs[0].vhdl_top) == ("z.sv", "ntt")
    assert "tb/all.sv" not in designs[0].sources


def test_bare_rtl_is_not_simulated():
    run, _ = area_of(12, "fpga-sim")
    assert (run.status, "With no adapter" in run.error) == ("unsupported", True)


@pytest.mark.parametrize("case", in_ci("bare"))
def test_bare_rtl_gets_its_area(case):
    run, found = area_of(12, "fpga-xc7")
    assert (run.status, found) == ("passed", {"lut": 12, "ff": 24, "dsp": 0, "bram": 0}), run.error
    assert designs.verdicts(run) == {"lint": "passed", "netlist": "skipped"}


@pytest.mark.slow
@pytest.mark.parametrize(("bits", "fits"), [(12, True), (200, False)])
def test_bare_rtl_gets_its_clock_if_it_fits(bits, fits):
    run, found = area_of(bits, "fpga-ecp5")
    assert (run.status, found.get("ff"), "fmax" in found) == ("passed", 2 * bits, fits), run.error


def test_an_implicit_net_is_a_warning(tmp_path):
    catalog = designs.toy_catalog(tmp_path, designs.toy_with("assign loose = start_i;"))
    check = linted(project_of(catalog, "toy-core/ok"), new_flow())
    assert check.status == "passed"
    assert check.detail.endswith("so have one bit: loose.")


def test_the_vivado_scripts_reports_name_the_design(tmp_path):
    """OpenOCD's Tcl runs the script, with Vivado's commands replaced. That shows no more."""
    needs("openocd")
    name, folder = "ml-kem-768/rtl", tmp_path / "unpacked"
    archive = vivado.archive(name, project_of(CATALOG, name), "d1gest")
    SourceTree.from_zip(archive).write(folder)
    stand_ins = f"""
        set argc 0
        foreach step {{opt place phys_opt route}} {{ proc ${{step}}_design {{}} {{}} }}
        foreach step {{verilog xdc}} {{ proc read_$step args {{ open [lindex $args end] }} }}
        proc synth_design args {{ echo "synth_design $args" }}
        proc report_utilization args {{ return {{{REPORT}}} }}
        proc report_timing_summary args {{ report_utilization }}
    """
    command = ["openocd", "-c", stand_ins, "-f", folder / "vivado.tcl", "-c", "shutdown"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "-top ml_kem" in output
    assert "-generic K=3" in output

    (record,) = reports.read((folder / "vivado.rpt").read_text(), None)
    assert (record.implementation, record.setup["build_digest"]) == (name, "d1gest")
