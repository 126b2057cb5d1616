"""What the benchmarks share."""

import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from kembench.report.markup import to_markdown
from kembench.report.tables import Table
from kembench_core.kem import OPERATIONS
from kembench_core.results import Run

KEMBENCH = [sys.executable, "-m", "kembench"]


class _Output(BaseModel):
    runs: list[Run]


def run_together(*arguments: str, env: Mapping[str, str] | None = None) -> list[Run]:
    """One `kembench run`. It stops the benchmark if a run fails."""
    result = subprocess.run(
        [*KEMBENCH, "run", "--json", *arguments], capture_output=True, text=True, env=env
    )
    runs = _Output.model_validate_json(result.stdout).runs if result.stdout else []
    if not runs or any(run.status == "failed" for run in runs):
        sys.exit(result.stderr)
    return runs


def operation_values(run: Run, metric: str) -> list[float]:
    return [m.value for m in run.measurements if m.metric == metric and m.operation in OPERATIONS]


def triple(values: Iterable[float], spec: str) -> str:
    return " / ".join(format(value, spec) for value in values) or "-"


@dataclass(frozen=True)
class Goal:
    subject: str
    target: str
    found: str
    met: bool | None
    """None if this machine cannot measure it."""


def report(goals: list[Goal], *tables: Table) -> None:
    """Print Markdown, and exit with 1 if a target is missed."""
    verdicts = {True: "met", False: "MISSED", None: "not measured"}
    rows = [[goal.subject, goal.target, goal.found, verdicts[goal.met]] for goal in goals]
    print(to_markdown([*tables, Table("Targets", ["What", "Target", "Found", "Verdict"], rows, 4)]))
    sys.exit(any(goal.met is False for goal in goals))
