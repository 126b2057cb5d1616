"""Turns a design's VHDL into SystemVerilog with GHDL, so that later steps see one language."""

import glob

from kembench_core.errors import KembenchError, Unsupported
from kembench_core.vocabulary.fpga import is_vhdl
from kembench_fpga.flow import Flow
from kembench_fpga.ghdl_netlist import as_verilog
from kembench_fpga.project import Project
from kembench_worker.sandbox.process import CommandFailed, tool_version

GHDL = "ghdl"
TRANSLATION = "kembench-vhdl.sv"
_DUMP = "kembench-vhdl.dump"
_INTO_DUMP = ("sh", "-c", f'exec "$@" >{_DUMP}', "sh")
_OPTIONS = ("synth", "--std=08", "-fsynopsys", "-frelaxed", "--no-formal", "--out=dump")
# The style of a netlist is not the user's.
_QUIET = ("DECLFILENAME", "UNUSED", "UNDRIVEN", "WIDTH", "UNOPTFLAT", "UNSIGNED", "CMPCONST")
_PREAMBLE = "".join(f"/* verilator lint_off {warning} */\n" for warning in _QUIET)


def translated(project: Project, flow: Flow) -> Project:
    """Replace the VHDL files. The design's parameters become the generics of a VHDL top."""
    design = project.design
    entity = design.vhdl_top or design.top
    generics = design.parameters if entity == design.top else {}
    if not (version := tool_version(GHDL)):
        raise Unsupported("This worker has no GHDL, which reads VHDL: apt install ghdl.")
    flow.control.progress(0, "translating VHDL")
    values = (f"-g{name}={value}" for name, value in generics.items())
    command = [GHDL, *_OPTIONS, *values, *filter(is_vhdl, project.files), "-e", entity]
    try:
        folder = flow.made([*_INTO_DUMP, *command], project.sources, version)
    except CommandFailed as failure:
        raise KembenchError(f"GHDL cannot translate {entity}:\n{failure.output}") from None
    others = [glob.escape(name) for name in project.files if not is_vhdl(name)]
    verilog = _PREAMBLE + as_verilog((folder / _DUMP).read_text("latin-1"))
    return project.made_of(
        {**project.sources.files, TRANSLATION: verilog.encode()},
        sources=(*others, TRANSLATION),
        parameters={} if generics else design.parameters,
    )
