from typing import Annotated, Literal

from pydantic import Field

from kembench.paging import ID_LIMIT, PageQuery
from kembench_core.vocabulary.results import Label, Outcome, Provenance, Run

ImplementationFilter = Annotated[
    str | None,
    Field(
        pattern=r"^[ -~]{1,200}$",
        description="A full name such as `ctru-768/avx2`, or a set such as `ctru-768`.",
    ),
]


def hide_tool_output(run: Run) -> None:
    """Say only what failed. Any line of a message may quote sources or a tool."""
    failed = next((f"The {c.name} check failed." for c in run.checks if c.fails_the_run), None)
    if run.error and run.status != "cancelled":
        cause = failed or f"The run {'failed' if run.status == 'failed' else 'was not made'}."
        run.error = f"{cause} Sign in to see why."
    for check in run.checks:
        is_ours = not run.facts.own_code and check.status != "failed"
        is_plain = (is_ours or check.verdict == "passed") and not check.findings
        check.detail, check.findings = check.detail.partition("\n")[0] if is_plain else "", []


class ResultQuery(PageQuery):
    implementation: ImplementationFilter = None
    target: Label | None = None
    status: Literal[Outcome, "imported"] | None = None
    job_id: int | None = Field(None, ge=0, lt=ID_LIMIT)
    metric: Label | None = None
    operation: Label | None = None
    provenance: Provenance | None = None
