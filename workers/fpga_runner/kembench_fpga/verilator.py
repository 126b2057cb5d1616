"""Lints a design with Verilator, and compiles it into a simulator."""

import re
import shutil
from pathlib import Path
from typing import Literal

from kembench_core.errors import KembenchError
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.results import Check
from kembench_fpga.flow import PRINTED, Flow
from kembench_fpga.project import HARNESS, Project
from kembench_worker.sandbox.process import CommandFailed, tool_version

VERILATOR, CXX = "verilator", "g++"
SIMULATOR, LOG = "simulator", "verilator.log"

# With one of these, hardware may differ from its simulation. Other warnings are only counted.
_FATAL = [f"-Werror-{name}" for name in ("COMBDLY", "LATCH", "MULTIDRIVEN", "PINMISSING")]
_IMPLICIT_NET = re.compile(r"^%Warning-IMPLICIT: .*: '(\S+)'$", re.MULTILINE)
_TRACING = ("--trace", "--trace-structs")

Purpose = Literal["checks", "waveform", "state", "look"]
_BUILDS: dict[Purpose, tuple[str, ...]] = {
    "checks": ("-O1",),
    "waveform": ("-O1", *_TRACING),
    "state": ("-O0", *_TRACING, "--trace-max-array", "65536", "--trace-max-width", "65536"),
    "look": ("-O0",),
}
"""The optimisation and Verilator's options. The last two make too few calls to repay a compiler."""


def _reading(project: Project) -> list[str]:
    design, top = project.design, ["kembench_host"]
    if design.bare:
        top = [design.top, *(f"-G{name}={value}" for name, value in design.parameters.items())]
    files = (*project.arguments, *project.host_files)
    return ["--no-timing", "-Wno-fatal", "--top-module", *top, *files]


def lint(project: Project, flow: Flow) -> tuple[Check, str]:
    """Give the verdict, and the warnings of a design that passes, for the file LOG."""
    flow.control.progress(0, "linting")
    command = [VERILATOR, "--lint-only", "-Wall", *_FATAL, *_reading(project)]
    try:
        warnings = (flow.made(command, project.tree()) / PRINTED).read_text()
    except CommandFailed as failure:
        _, found, rest = failure.output.partition("%Error")
        return Check(name="lint", status="failed", detail=found + rest or str(failure)), ""
    if not (count := warnings.count("%Warning")):
        return Check(name="lint", status="passed", detail="Verilator -Wall has no warning."), ""
    detail = f"Verilator -Wall has {count} warning{'s' * (count > 1)}, in {LOG}."
    if nets := _IMPLICIT_NET.findall(warnings):
        detail += f" These nets are not declared, and so have one bit: {', '.join(nets[:8])}."
    return Check(name="lint", status="passed", detail=detail), warnings


def build_simulator(project: Project, flow: Flow, purpose: Purpose) -> Path:
    """Give a folder with the program, and the sources, whose data files it may read."""
    level, *options = _BUILDS[purpose]

    def fill(folder: Path) -> None:
        flow.control.progress(0, "compiling the simulator")
        project.tree().write(folder)
        compile_model(folder, options + _reading(project), f"{HARNESS}/simulator.cpp", flow, level)

    versions = tool_version(VERILATOR), tool_version(CXX), Path(__file__).read_text()
    try:
        return flow.cached("simulators", fill, project.digest, purpose, *versions)
    except CommandFailed as failure:
        raise KembenchError(f"The simulator does not build: {failure}") from None


def _unit(files: list[str]) -> bytes:
    return "".join(f'#include "{file}"\n' for file in files).encode()


def compile_model(
    folder: Path, arguments: list[str], main: str, flow: Flow, level: str = "-O2"
) -> None:
    """Verilator's own makefile is not used, because it refuses a folder with a space."""
    options = ("--cc", "-O3", "--assert", "--x-initial", "unique", "--x-assign", "unique")
    flow.compile([VERILATOR, *options, "--Mdir", "model", *arguments], folder)
    root = flow.compile([VERILATOR, "--getenv", "VERILATOR_ROOT"], folder)
    traced = "--trace" in arguments
    compiler = [CXX, "-c", "-std=c++17", "-w", f"-DVM_TRACE={traced:d}", "-I.", "-Imodel"]
    compiler += [f"-I{root}/include", f"-I{root}/include/vltstd"]

    def compile_unit(name: str, level: str, files: list[str]) -> str:
        (folder / f"model/{name}.cc").write_bytes(_unit(files))
        flow.compile([*compiler, level, f"model/{name}.cc", "-o", f"model/{name}.o"], folder)
        return f"model/{name}.o"

    generated = sorted(path.name for path in (folder / "model").glob("*.cpp"))
    hot = [name for name in generated if not name.endswith("Slow.cpp") and "Trace" not in name]
    cold = [name for name in generated if name not in hot]
    library = ["verilated.cpp", "verilated_threads.cpp", *["verilated_vcd_c.cpp"] * traced]
    shared = SourceTree({"runtime.cc": _unit(library)})
    with flow.control.threads() as pool:
        objects = pool.map(compile_unit, ("hot", "cold"), (level, "-O0"), ([*hot, main], cold))
        runtime = flow.made([*compiler, "-O0", "runtime.cc"], shared, tool_version(VERILATOR))
    inputs = (*objects, str(runtime / "runtime.o"))
    flow.compile([CXX, *inputs, "-pthread", "-o", SIMULATOR], folder, runtime / "runtime.o")
    shutil.rmtree(folder / "model")
