"""Writes a Vivado script for a design. No Vivado has run it."""

from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.fpga import VIVADO_MARK, is_vhdl
from kembench_fpga.project import Project

_MHZ = 200
_CELLS = " -cells [get_cells -hier -filter {{REF_NAME == {0} || ORIG_REF_NAME == {0}}}]"

_SCRIPT = """\
# Synthesises, places and routes {name} out of context. This script has not been tried.
#
#   vivado -mode batch -source vivado.tcl [-tclargs PART]
#   kembench import vivado.rpt
#
# Vivado stops improving a design once it meets the clock of vivado.xdc. To find its limit,
# shorten that period until the slack is just negative.
cd [file dirname [file normalize [info script]]]
set part [expr {{$argc > 0 ? [lindex $argv 0] : "xc7a200tsbg484-3"}}]

{reading}
read_xdc -mode out_of_context vivado.xdc
synth_design -mode out_of_context -part $part -top {top} -verilog_define SYNTHESIS \\
  -include_dirs {{{folders}}}{generics}
opt_design
place_design
phys_opt_design
route_design

# The last line of each report tells the importer which design it belongs to.
set report [open vivado.rpt w]
foreach command {{{{report_utilization{cells}}} report_timing_summary}} {{
  puts $report [eval $command -return_string]
  puts $report {{| {mark} : {name} {digest}}}
}}
close $report
"""


def _command(file: str) -> str:
    if is_vhdl(file):
        return f"read_vhdl -vhdl2008 {{{file}}}"
    return f"read_verilog {'-sv ' * (not file.endswith('.v'))}{{{file}}}"


def archive(name: str, project: Project, build_digest: str) -> bytes:
    """Give the design's own sources with a script and constraints, as a zip archive."""
    design = project.design
    script = _SCRIPT.format(
        name=name,
        digest=build_digest,
        mark=VIVADO_MARK,
        top=design.top,
        cells=_CELLS.format(design.core) if design.core else "",
        reading="\n".join(map(_command, project.files)),
        folders=" ".join(sorted(project.folders)),
        generics="".join(f" -generic {key}={value}" for key, value in design.parameters.items()),
    )
    period = 1000 / max(_MHZ, design.clock_mhz)
    ports = "-nocase -regexp {.*cl(oc)?k(_i)?}" if design.bare else "clk_i"
    clock = f"create_clock -name clk_i -period {period:.3f} [get_ports {ports}]\n"
    added = {"vivado.tcl": script.encode(), "vivado.xdc": clock.encode()}
    return SourceTree({**project.sources.files, **added}).to_zip()
