"""How a command that has results ends: its answer, its files, and its exit status."""

from typing import NoReturn

import typer

from kembench.cli.options import BasicOptions
from kembench.report.answer import answer
from kembench.report.exports import REPORTS
from kembench.report.figures import metric_tables
from kembench.report.labels import by_target
from kembench.report.profiles import profile_table, totals_table
from kembench.report.tables import job_tables, kernel_tables
from kembench.sdk.display import print_tables, say
from kembench.sdk.job import Job
from kembench_core.files import is_stream, replace_files
from kembench_core.vocabulary.results import ROUTINE_ARTIFACTS
from kembench_worker.host.cache import cache_key
from kembench_worker.settings import RunnerSettings

EXIT_STATUS = {"passed": 0, "failed": 1, "undecided": 3}
MORE = "Add -v for every figure."


def show(job: Job, *, verbose: bool = False, kernels: bool = False, profiles: bool = False) -> None:
    """Print the answer, and then every table or those that an option asked for."""
    runs, brief = job.runs, answer(job.runs, job.gate)
    tables = job_tables(runs, job.gate) if verbose else []
    for own in by_target(runs):
        if not verbose:
            tables += kernel_tables(own) if kernels or own[0].facts.subject == "function" else []
            tables += [one for one in metric_tables(own) if "throughput" in str(one.metric)]
        for run in own if profiles else ():
            tables += [profile_table(run), totals_table(run)]
    if not verbose:
        brief[-1].notes.append(MORE if any(r.measurements for r in runs) else "Add -v for the log.")
    print_tables((one for one in tables if one.rows), answer=brief)


def save_artifacts(job: Job, given: BasicOptions) -> None:
    """Without --output, only those that a person may want go to the cache, such as a waveform."""
    key = cache_key([artifact.sha256 for run in job.runs for artifact in run.artifacts])[:12]
    top = given.output or RunnerSettings().cache_dir / "artifacts" / key
    paths = job.save(top, without=() if given.output else ROUTINE_ARTIFACTS)
    if given.verbose:
        for path in paths:
            say(f"Saved {path}")
    elif paths:
        say(f"Saved {', '.join(dict.fromkeys(path.name for path in paths))} under {top}")


def conclude(job: Job, given: BasicOptions, text: str | None = None) -> NoReturn:
    """Print `text` or else the answer, write the files, and exit."""
    save_artifacts(job, given)
    if text or given.as_json:
        print(text or job.json())
    else:
        kernels, profiles = (getattr(given, name, False) for name in ("kernels", "profile"))
        show(job, verbose=given.verbose, kernels=kernels, profiles=profiles)
    contents = {}
    for option, path in given.reports.items():
        # The summary is appended, as other CI steps write to it too.
        is_added = option == "markdown" and path.exists() and not is_stream(path)
        report = REPORTS["summary" if option == "markdown" else option](job.runs, job.gate)
        contents[path] = (path.read_bytes() if is_added else b"") + report.encode(errors="replace")
    replace_files(contents)
    if job.gate and given.as_json:
        say(job.gate.summary)
    raise typer.Exit(EXIT_STATUS[job.status])
