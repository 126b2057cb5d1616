"""Runs a Yosys script on a design."""

import re
from collections.abc import Callable
from pathlib import Path

from kembench_core.errors import KembenchError
from kembench_fpga.flow import Flow
from kembench_fpga.project import Project
from kembench_fpga.yowasp import YOSYS, read_log
from kembench_worker.host.scratch import scratch_folder
from kembench_worker.sandbox.process import CommandFailed

LOG = "yosys.log"
_PASSES = 50  # roughly, in a synthesis script
_PASS = re.compile(r"^\d+\.(\d+)\. Executing (\w+) pass", re.MULTILINE)
_ERROR = re.compile(r"^.*(?:error|ERROR): .*$", re.MULTILINE)


def synthesise(project: Project, script: Callable[[str], str], output: str, flow: Flow) -> Path:
    """Give a folder with the log and `output`. `script` gets the command to read the design."""

    def fill(folder: Path) -> None:
        with scratch_folder(folder.parent) as tree:
            reading = f"read_slang -j 1 {' '.join(project.write(tree))}"  # WASI has no threads

            def show_progress() -> None:
                number, name = [("0", "reading"), *_PASS.findall(read_log(tree / LOG))][-1]
                flow.control.progress(int(number) / _PASSES, f"synthesising ({name.lower()})")

            try:
                YOSYS.run(["-q", "-l", LOG, "-p", script(reading)], tree, flow, show_progress)
            except CommandFailed as failure:
                errors = _ERROR.findall(f"{read_log(tree / LOG)}\n{failure.output}")
                causes = "\n".join(list(dict.fromkeys(errors))[:20]) or failure
                raise KembenchError(f"Synthesis failed: {causes}") from None
            for name in (LOG, output):
                (tree / name).rename(folder / name)

    inputs = (project.digest, script(""), YOSYS.version, Path(__file__).read_text())
    return flow.cached("synthesis", fill, *inputs)
