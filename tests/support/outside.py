"""A package outside kembench: the manual's example, and a runner of the released interface."""

import re
import tomllib

from support.vectors import REPO

RELEASED_RUNNER = """
from kembench_core.vocabulary.results import Check, Measurement
from kembench_worker.findings import Findings
from kembench_worker.runner import Requirement


class Runner:
    def __init__(self, settings):
        pass

    def requirements(self):
        return [Requirement("Nothing", "found", "every run", "", True)]

    def compilers(self):
        return ["gcc"]

    def obstacle(self, implementation):
        return None

    def run(self, request, workdir, control):
        results = []
        for run in request.runs:
            findings = Findings(run)
            findings.accept([Check(name="kat", status="passed")], control)
            size = sum(map(len, request.sources[run.source_digest].files.values()))
            figure = Measurement(
                operation=None, metric="source_size", value=size, unit="bytes",
                provenance="measured",
            )
            results.append(findings.result(measurements=[figure]))
        return results
"""


def install(folder):
    """Write the modules and their entry points, for a PYTHONPATH that names `folder`."""
    manual = (REPO / "docs/architecture.md").read_text()
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", manual, re.DOTALL):
        (folder / name).write_text(code)
    (folder / "released_runner.py").write_text(RELEASED_RUNNER)
    (project,) = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    groups = tomllib.loads(project)["project"]["entry-points"]
    groups["kembench.runners"]["bench"] = "released_runner:Runner"
    (info := folder / "outside-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: outside\nVersion: 1.0\n")
    sections = (
        f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in points.items())
        for group, points in groups.items()
    )
    (info / "entry_points.txt").write_text("".join(sections))
    return folder
