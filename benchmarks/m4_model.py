"""The error of the Cortex-M4 timing model, from its validation file."""

from statistics import mean

from figures import renew
from measuring import Goal, report

from kembench.report.table import Table
from kembench_m4.timing_model import PROFILES, WORST_ERRORS, errors

LIMITS = (0.02, 0.04)
METHOD = """
The model ran pqm4's own code, and is held against what pqm4 measured on boards. Its compilers
differ from ours, so results state the error on operations whose time gcc 12 and 14 agree on within
1%. [The rules](../workers/m4_runner/README.md) were chosen with these figures in view.
"""


def _row(board: str, depends: bool) -> list[str]:
    found = errors(board, depends)
    return [
        f"{board}, {'depends on the compiler' if depends else 'as results state it'}",
        str(len(found)),
        f"{mean(map(abs, found)):.1%}",
        f"{min(found):+.1%} to {max(found):+.1%}",
    ]


def main() -> None:
    rows = [_row(board, depends) for board in PROFILES for depends in (False, True)]
    header = ["Board", "Operations", "Mean absolute error", "Range"]
    renew("The Cortex-M4 model's error", METHOD, Table("Errors", header, rows))
    report(
        [
            Goal(f"{board}, worst error", f"{limit:.0%}", f"{worst:.1%}", worst < limit)
            for board, worst, limit in zip(PROFILES, WORST_ERRORS, LIMITS, strict=True)
        ]
    )


if __name__ == "__main__":
    main()
