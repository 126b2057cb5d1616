"""Estimates for parameter sets that need not exist yet, and code for them."""

import re
from pathlib import Path
from typing import Annotated

import typer

from kembench.cli import options
from kembench.report.designers import claims_table
from kembench.report.estimates import counts_table, sweep_answer, sweep_table
from kembench.report.exports import TableFormat, table_file
from kembench.sdk.display import print_answer, print_tables, progress_display
from kembench_core.checking.soak import MOST_EXCHANGES
from kembench_core.errors import InputError
from kembench_core.estimates.code import PORTABLE, changed_code, generated_files
from kembench_core.estimates.counting import counted
from kembench_core.estimates.estimate import Count
from kembench_core.estimates.sets import Candidate
from kembench_core.estimates.sweep import Sweep, run_sweep
from kembench_core.files import replace_files
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_core.schemes.known import known_catalog
from kembench_worker.control import Control

_POWER = re.compile(r"(?:2\^|2\*\*)?(-\d{1,6}(?:\.\d{1,6})?)", re.ASCII)


def _log2(text: str | None) -> float | None:
    if text is None:
        return None
    if not (match := _POWER.fullmatch(text)):
        raise InputError(f"--max-failure takes a power of 2, such as 2^-128, not {text[:80]!r}.")
    return float(match[1])


def _count(
    candidate: Candidate, variant: str, exchanges: int, seed: int, control: Control
) -> Count:
    from kembench.sdk.paths import Resolver
    from kembench_worker.settings import TrustingSettings
    from kembench_x86.standalone import failures_of

    code = Resolver()
    (own,) = code.keep(changed_code(candidate, variant, None), candidate.name)
    catalog = known_catalog().including(code.uploads)
    plan = plan_job(JobSpec(implementations=[own.reference]), catalog)
    # The code is built-in code with other numbers, so it needs no sandbox.
    settings = TrustingSettings(share_objects=True)
    failures = failures_of(plan.runs[0], plan.sources, exchanges, seed, settings, control)
    return counted(variant, exchanges, failures, seed)


def estimate(
    name: Annotated[str, typer.Argument(metavar="SET", help="A set to start from: ctru-768.")],
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--with",
            metavar="NAME=VALUES",
            help="Such as eta=3, or for a sweep eta=2,3,4 or du=9..11. Can be repeated.",
        ),
    ] = None,
    max_failure: Annotated[
        str | None, typer.Option(metavar="2^-N", help="Leave out sets that fail more often.")
    ] = None,
    min_bits: Annotated[
        int | None, typer.Option(metavar="N", help="Leave out sets with fewer classical bits.")
    ] = None,
    max_bandwidth: Annotated[
        int | None, typer.Option(metavar="BYTES", help="Leave out sets with a larger pk + ct.")
    ] = None,
    count: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=MOST_EXCHANGES,
            help="Also build each set, and count its failures in this many exchanges.",
        ),
    ] = None,
    variant: Annotated[
        str, typer.Option(help="The code that --count builds. avx2 gives the same bytes faster.")
    ] = PORTABLE,
    seed: Annotated[int, typer.Option(help="For sampled failure rates, and for --count.")] = 0,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
    csv: options.Csv = None,
    latex: options.Latex = None,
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
        kept = [Candidate.of(name, one.parameters) for one in result.estimates]
        if count:
            for candidate in kept:  # refuse before any is counted
                generated_files(candidate, variant)
            for at, (one, candidate) in enumerate(zip(result.estimates, kept, strict=True)):
                ends = (0.1 + 0.9 * done / len(kept) for done in (at, at + 1))
                part = control.part(next(ends), next(ends), f"{one.name}: ")
                one.counted = _count(candidate, variant, count, seed, part)
    standard = {one.standard for one in result.estimates}
    tables = [
        whole := sweep_table(name, result),
        counts_table(result.estimates) if count and kept else None,
        claims_table({n: one for n, one in known_catalog().kems.items() if n in standard}),
    ]
    brief = sweep_answer(name, result)
    if as_json:
        print(result.model_dump_json(indent=2))
    else:
        brief.notes.extend(["Add -v for the method and every figure."] * (not verbose))
        print_answer([brief])
        print_tables(filter(None, tables) if verbose else (), after=[brief])
    files: dict[TableFormat, Path | None] = {"csv": csv, "latex": latex}
    replace_files({path: table_file(whole, kind).encode() for kind, path in files.items() if path})
