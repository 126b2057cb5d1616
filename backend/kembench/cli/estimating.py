"""Estimates for parameter sets that need not exist yet, and code for them."""

import re
from pathlib import Path

import typer

from kembench.cli.options import CSV, JSON, LATEX, VERBOSE, option
from kembench.report.designers import claims_table
from kembench.report.estimates import counts_table, sweep_answer, sweep_table
from kembench.report.exports import TableFormat, table_file
from kembench.sdk.display import print_tables, progress_display
from kembench_core.checking.soak import MOST_EXCHANGES
from kembench_core.errors import InputError
from kembench_core.estimates.code import PORTABLE, changed_code
from kembench_core.estimates.counting import counted
from kembench_core.estimates.estimate import Estimate
from kembench_core.estimates.sets import Candidate
from kembench_core.estimates.sweep import Sweep, run_sweep
from kembench_core.files import replace_files
from kembench_core.schemes.catalog import known_catalog
from kembench_core.vocabulary.toolchain import Toolchain
from kembench_worker.control import Control

_POWER = re.compile(r"(?:2\^|2\*\*)?(-\d{1,6}(?:\.\d{1,6})?)", re.ASCII)
_CHANGES = "Such as eta=3, or for a sweep eta=2,3,4 or du=9..11. Can be repeated."
_COUNT = "Also build each set, and count its failures in this many exchanges."
_VARIANT = "The code that --count builds. avx2 gives the same bytes faster."


def _log2(text: str | None) -> float | None:
    if text is None:
        return None
    if not (match := _POWER.fullmatch(text)):
        raise InputError(f"--max-failure takes a power of 2, such as 2^-128, not {text[:80]!r}.")
    return float(match[1])


def _count(sweep: Sweep, sets: list[Estimate], variant: str, count: int, control: Control) -> None:
    """Build each set, and add the failures that it has in so many exchanges."""
    from kembench_core.custom.uploads import find_uploads
    from kembench_worker.build.spec import BuildSpec
    from kembench_worker.settings import TrustingSettings
    from kembench_x86.standalone import failures_of

    # All are generated first, so that a refusal comes before any is counted.
    trees = [changed_code(Candidate.of(sweep.set, one.parameters), variant, None) for one in sets]
    # The code is built-in code with other numbers, so it needs no sandbox.
    settings = TrustingSettings(share_objects=True)
    for done, (one, tree) in enumerate(zip(sets, trees, strict=True)):
        (own,) = find_uploads(tree, one.name)
        part = control.part(done / len(sets), (done + 1) / len(sets), f"{one.name}: ")
        spec = BuildSpec(own.implementation, own.sources, Toolchain(), settings, part)
        one.counted = counted(variant, count, failures_of(spec, count, sweep.seed), sweep.seed)


def estimate(
    name: str = typer.Argument(metavar="SET", help="A set to start from: ctru-768."),
    changes: list[str] | None = option(_CHANGES, "NAME=VALUES", "--with"),
    max_failure: str | None = option("Leave out sets that fail more often.", "2^-N"),
    min_bits: int | None = option("Leave out sets with fewer classical bits.", "N"),
    max_bandwidth: int | None = option("Leave out sets with a larger pk + ct.", "BYTES"),
    count: int | None = option(_COUNT, "N", min=1, max=MOST_EXCHANGES),
    variant: str = option(_VARIANT, default=PORTABLE),
    seed: int = option("For sampled failure rates, and for --count.", default=0),
    verbose: bool = VERBOSE,
    as_json: bool = JSON,
    csv: Path | None = CSV,
    latex: Path | None = LATEX,
) -> None:
    """Estimate a set's sizes, security and failure rate, with any parameters changed.

    ML-KEM and Kyber have k, q, eta1, eta2, du and dv. AKCN-MLWE has k, q, eta, dt, du, dv and
    nearest. Saber has l, mu, eq, ep and et. CTRU and CNTR have n, eta and q2.
    """
    sweep = Sweep(
        set=name,
        changes=changes or [],
        max_failure_log2=_log2(max_failure),
        min_bits=min_bits,
        max_bandwidth=max_bandwidth,
        seed=seed,
    )
    with progress_display() as control:
        result = run_sweep(sweep, control.part(0, 0.1 if count else 1).progress)
        if count:
            _count(sweep, result.estimates, variant, count, control.part(0.1, 1))
    standard = {one.standard for one in result.estimates}
    tables = [
        whole := sweep_table(name, result),
        counts_table(result.estimates) if count and result.estimates else None,
        claims_table({n: one for n, one in known_catalog().kems.items() if n in standard}),
    ]
    brief = sweep_answer(name, result)
    if as_json:
        print(result.model_dump_json(indent=2))
    else:
        brief.notes.extend(["Add -v for the method and every figure."] * (not verbose))
        print_tables(filter(None, tables) if verbose else (), answer=[brief])
    files: dict[TableFormat, Path | None] = {"csv": csv, "latex": latex}
    replace_files({path: table_file(whole, kind).encode() for kind, path in files.items() if path})
