"""Commands that measure, on this machine or on a server."""

from pathlib import Path
from zipfile import ZipFile

import typer

from kembench.cli import options
from kembench.cli.options import flag, gate_fields, option, with_options
from kembench.cli.verdict import conclude
from kembench.cli.watching import watch_code
from kembench.schemas import UploadEntry
from kembench.sdk import local
from kembench.sdk.display import note, say
from kembench.sdk.paths import job_spec
from kembench_core.errors import InputError
from kembench_core.functions.finding import find_code
from kembench_core.schemes.sources import SourceTree

_QUICK = flag("--quick", "Make a few checks and a short timing, not for a paper.")
_WATCH = flag("--watch", "Take a quick look at each save, and show the change.")
_FUNCTION = "FILE:NAME in C or assembly, or a kernel such as ml-kem-768/avx2:ntt."


@with_options
def run(
    given: options.JobOptions,
    implementations: list[str] = options.IMPLEMENTATIONS,
    samples: bool = flag("--samples", "Print JSON that includes the raw samples and probes."),
    no_sandbox: bool = options.NO_SANDBOX,
    quick: bool = _QUICK,
    watch: bool = _WATCH,
    bundle: Path | None = options.file("Write a zip that `reproduce` reruns."),
) -> None:
    """Build, check and measure here, with no server."""
    if given.list_files and not bundle:
        raise InputError("--list-files lists a bundle, so it needs --bundle.")
    if watch:
        watch_code(implementations, given, not no_sandbox, writes=bool(samples or bundle))
    given.make_folders()
    job = local.run(
        *implementations, quick=quick, bundle=bundle, sandbox=not no_sandbox, **given.keywords
    )
    if bundle:
        for name in ZipFile(bundle).namelist() if given.list_files else ():
            say(name)
        say(f"Wrote {bundle}.")
    conclude(job, given, job.json(samples=True) if samples else None)


@with_options
def compare(
    given: options.CommonOptions,
    base: str = typer.Argument(help=options.NAME_OR_PATH),
    head: str = typer.Argument(help="The same, with your change."),
    fail_above: list[str] | None = options.FAIL_ABOVE,
    no_sandbox: bool = options.NO_SANDBOX,
    quick: bool = _QUICK,
) -> None:
    """Time two versions together here. Fail if HEAD is surely slower, or if a check fails.

    It exits with 3 if it cannot decide. Two git revisions alone, such as `main HEAD`, stand
    for the current folder at each.
    """
    keywords = given.keywords | gate_fields(fail_above)
    given.make_folders()
    conclude(local.compare(base, head, quick=quick, sandbox=not no_sandbox, **keywords), given)


@with_options
def kernel(
    given: options.BasicOptions,
    functions: list[str] = typer.Argument(metavar="FUNCTION...", help=_FUNCTION),
    no_sandbox: bool = options.NO_SANDBOX,
    quick: bool = _QUICK,
    watch: bool = _WATCH,
) -> None:
    """Check single functions against the first, and give their cycles, stack and size.

    The arguments come from the C prototype, which a function in assembly shares.
    """
    for whole in (one for one in functions if ":" not in one):
        raise InputError(f"Name a function or a kernel, as in {whole}:ntt.")
    if watch:
        watch_code(functions, given, not no_sandbox)
    given.make_folders()
    conclude(local.run(*functions, quick=quick, sandbox=not no_sandbox, **given.keywords), given)


@with_options
def submit(
    given: options.JobOptions,
    implementations: list[str] = options.IMPLEMENTATIONS,
    wait: bool = flag("--wait", "Follow the job to its results."),
    idempotency_key: str | None = option("Repeating a key returns the job that it first made."),
    base: str | None = option("Time this too, and gate on it as `compare` does."),
    fail_above: list[str] | None = options.FAIL_ABOVE,
    project: str | None = options.PROJECT,
    branch: str | None = option("The project's branch."),
    commit: str | None = option("The commit that is measured."),
) -> None:
    """Queue a job on the server in KEMBENCH_URL, with the token in KEMBENCH_TOKEN."""
    from kembench.sdk.remote import Client

    for name in (name for name in ("output", *given.reports) if getattr(given, name) and not wait):
        raise InputError(f"--{name} needs --wait.")
    keywords = given.keywords | (gate_fields(fail_above) if fail_above else {})
    if given.list_files:
        job_spec(implementations, _list, base=base, sharing=True, **keywords | {"verbose": True})
        return
    keywords |= {"project": project, "branch": branch, "commit": commit, "base": base}
    given.make_folders()
    queued = Client().submit(*implementations, idempotency_key=idempotency_key, **keywords)
    say(str(queued))
    for waiting in (one for one in queued.state.waiting if one.workers != "idle"):
        note(waiting.text)
    has_ended = wait or queued.state.finished_at  # a repeated key may give a job that has ended
    job = queued.wait(verbose=given.verbose) if has_ended else None
    brief = None if wait else str(queued.id)
    text = queued.state.model_dump_json(indent=2) if given.as_json else brief
    if job:
        conclude(job, given, text)
    print(text)


def _list(tree: SourceTree, label: str) -> list[UploadEntry]:
    print(*tree.files, sep="\n")
    return list(map(UploadEntry.of, find_code(tree, label)))
