"""How a command that has results ends: its answer, its report files, and its exit status."""

from collections.abc import Sequence
from typing import NoReturn

import typer

from kembench.cli.display import messages, print_answer, print_tables
from kembench.cli.options import CommonOptions
from kembench.report.answer import answer
from kembench.report.exports import REPORTS
from kembench.report.gate import gate_tables
from kembench.report.tables import asked_tables, build_tables
from kembench_core.files import is_stream, replace_files
from kembench_core.statistics.gate import Gate
from kembench_core.vocabulary.results import Run

EXIT_STATUS = {"passed": 0, "failed": 1, "undecided": 3}
MORE = "Add -v for every figure."


def outcome(runs: Sequence[Run], gate: Gate | None) -> str:
    if gate and gate.verdict == "undecided":
        return "undecided"
    has_passed = gate.passes if gate else all(run.status == "passed" for run in runs)
    return "passed" if has_passed else "failed"


def show(runs: Sequence[Run], gate: Gate | None, given: CommonOptions) -> None:
    """Print the answer, and then the tables that were asked for."""
    brief = answer(runs, gate)
    if given.verbose:
        tables = gate_tables(gate, runs) if gate else []
        tables += build_tables(runs, profiles=given.profile)
    else:
        brief[-1].notes.append(MORE if any(r.measurements for r in runs) else "Add -v for the log.")
        kernels = getattr(given, "kernels", False)
        tables = asked_tables(runs, kernels=kernels, profiles=given.profile)
    print_answer(brief)
    print_tables(tables, after=brief)


def conclude(runs: Sequence[Run], gate: Gate | None, given: CommonOptions) -> NoReturn:
    """Write the reports and exit. The summary is appended, as other CI steps write to it too."""
    contents = {}
    for option, path in given.reports.items():
        is_added = option == "markdown" and path.exists() and not is_stream(path)
        text = REPORTS["summary" if option == "markdown" else option](runs, gate)
        contents[path] = (path.read_bytes() if is_added else b"") + text.encode(errors="replace")
    replace_files(contents)
    if gate and given.as_json:
        messages.print(gate.summary, soft_wrap=True)
    raise typer.Exit(EXIT_STATUS[outcome(runs, gate)])
