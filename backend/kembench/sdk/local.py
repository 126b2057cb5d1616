"""Jobs that run on this machine, with no server."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Unpack, cast

from kembench.sdk.display import progress_display
from kembench.sdk.job import Code, Job, Options
from kembench.sdk.paths import or_revision, plan
from kembench_core.errors import InputError, input_errors
from kembench_core.files import make_folder, replace_files
from kembench_core.jobs.plan import BatchRequest, Plan
from kembench_core.vocabulary.results import RunResult
from kembench_worker.runner import load_runner, run_batch
from kembench_worker.sandbox import is_confined
from kembench_worker.settings import RunnerSettings, TrustingSettings


def run(
    *implementations: Code,
    quick: bool = False,
    bundle: str | PathLike[str] | None = None,
    sandbox: bool = True,
    verbose: bool = False,
    **options: Unpack[Options],
) -> Job:
    """Build, check and measure here. A run that fails is a result, and raises nothing.

    `bundle` names a zip to write, which `kembench reproduce` measures again.
    """
    if bundle and quick:
        raise InputError("A quick look is not for a paper, so it makes no bundle.")
    planned = plan(implementations, quick=quick, sharing=bool(bundle), verbose=verbose, **options)
    if bundle:
        make_folder(Path(bundle).parent)
    job = measure(planned, sandbox, verbose)
    if bundle:
        from kembench.bundle.writing import bundle_of_plan

        replace_files({Path(bundle): bundle_of_plan(planned, cast(list[RunResult], job.runs))})
    return job


def compare(
    base: Code,
    head: Code,
    *,
    quick: bool = False,
    sandbox: bool = True,
    verbose: bool = False,
    **options: Unpack[Options],
) -> Job:
    """Time two versions together here, and judge the change in the job's `gate`.

    A git revision alone, such as `main`, stands for the current folder at that revision.
    """
    base, head = or_revision(base), or_revision(head)
    planned = plan([head], base=base, most=1, quick=quick, verbose=verbose, **options)
    return measure(planned, sandbox, verbose)


def measure(planned: Plan, sandbox: bool, verbose: bool) -> Job:
    """Run a plan of the user's own, and judge its gate."""
    batches = [planned.batch(runs) for runs in planned.by_target().values()]
    results = [run for runs in execute(batches, own_settings(sandbox), verbose) for run in runs]
    files = {digest: content for result in results for digest, content in result.files.items()}
    gate = planned.spec.gate_on(results)
    return Job(results, planned.seed, gate, fetch=lambda run, artifact: files[artifact.sha256])


@input_errors()
def own_settings(sandbox: bool) -> RunnerSettings:
    """For code that the user has named. A bundle is a stranger's, and gets a worker's settings."""
    return (RunnerSettings if sandbox else TrustingSettings)(share_objects=True, prefixes="*")


def execute(
    batches: Sequence[BatchRequest], settings: RunnerSettings, verbose: bool
) -> list[list[RunResult]]:
    for request in (run for batch in batches for run in batch.runs):
        is_confined(request.implementation, settings)  # refuse before any work is done
    with progress_display(logs=verbose) as control:
        return [
            run_batch(load_runner(batch.runs[0].target, settings), batch, settings, control)
            for batch in batches
        ]
