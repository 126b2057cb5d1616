"""`kembench submit`."""

from typing import Annotated

import typer

from kembench.cli import options
from kembench.cli.verdict import conclude
from kembench.schemas import UploadEntry
from kembench.sdk.display import note, say
from kembench.sdk.paths import Resolver
from kembench.sdk.remote import Client
from kembench_core.errors import InputError
from kembench_core.schemes.sources import SourceTree


@options.with_options
def submit(
    implementations: options.Implementations,
    *,
    given: options.JobOptions,
    wait: Annotated[bool, typer.Option("--wait", help="Follow the job to its results.")] = False,
    idempotency_key: Annotated[
        str | None, typer.Option(help="Repeating a key returns the job that it first made.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(help="Time this too, and gate on it as `compare` does.")
    ] = None,
    fail_above: options.FailAbove = None,
    project: options.Project = None,
    branch: Annotated[str | None, typer.Option(help="The project's branch.")] = None,
    commit: Annotated[str | None, typer.Option(help="The commit that is measured.")] = None,
) -> None:
    """Queue a job on the server in KEMBENCH_URL, with the token in KEMBENCH_TOKEN."""
    for flag in ("output", *given.reports):
        if getattr(given, flag) and not wait:
            raise InputError(f"--{flag} needs --wait.")
    if given.list_files:
        Resolver(_list, sharing=True, verbose=True).spec(implementations, base, **given.job)
        return
    keywords = given.keywords | (options.gate_fields(fail_above) if fail_above else {})
    keywords |= {"project": project, "branch": branch, "commit": commit}
    given.make_folders()
    queued = Client().submit(
        *implementations, base=base, idempotency_key=idempotency_key, **keywords
    )
    say(str(queued))
    for waiting in (one for one in queued.state.waiting if one.workers != "idle"):
        note(waiting.text)
    if wait or queued.state.finished_at:  # a repeated key may give a job that has ended
        job = queued.wait(verbose=given.verbose)
    text = queued.state.model_dump_json(indent=2) if given.as_json else None
    if not wait:
        text = text or str(queued.id)
    if queued.state.finished_at:
        conclude(job, given, text)
    print(text)


def _list(tree: SourceTree, name: str) -> list[UploadEntry]:
    print(*sorted(tree.files), sep="\n")
    return Resolver().keep(tree, name)
