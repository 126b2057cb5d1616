"""Runs a job on a server."""

import time
import uuid
from functools import partial
from string import punctuation
from typing import Annotated
from urllib.parse import quote, urlencode

import typer

from kembench.cli import options
from kembench.cli.display import messages, progress_display
from kembench.cli.paths import Resolver
from kembench.cli.saving import save_artifacts
from kembench.cli.verdict import conclude, show
from kembench.jobs.schemas import Job, LogPage
from kembench.uploads.schemas import UploadEntry
from kembench_core.custom.archives import MAX_ARCHIVE_BYTES
from kembench_core.custom.uploads import find_uploads
from kembench_core.errors import InputError
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.results import Artifact, Run
from kembench_worker.service.client import BINARY, Client, ClientSettings

_POLL_SECONDS = 0.4
_OUTAGE_PATIENCE_SECONDS = 120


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
    if base and given.baseline:
        raise InputError("--base is the baseline too, so give only one of them.")
    if given.list_files:
        every = [*implementations, *filter(None, (base, given.baseline))]
        Resolver(_list, given.target, sharing=True, verbose=True).every(every)
        return
    client = Client(ClientSettings())
    resolver = Resolver(partial(_upload, client), given.target, sharing=True, verbose=given.verbose)
    names = resolver.every(implementations)
    baseline = (chosen := base or given.baseline) and resolver.one(chosen)
    spec = given.spec(
        [baseline, *names] if base and baseline else names,
        baseline=baseline,
        **(options.gate_fields(fail_above) if base or fail_above else {}),
        project=project or None,  # a CI variable may be empty
        branch=branch or None,
        commit=commit or None,
    )
    given.make_folders()
    key = quote(idempotency_key or str(uuid.uuid4()), safe=punctuation)
    reply = client.request("POST", "/jobs", spec, {"Idempotency-Key": key}, patience=2, timeout=300)
    job = Job.model_validate_json(reply.content)
    messages.print(f"Job {job.id} is {job.status}: {client.url}/jobs/{job.id}", soft_wrap=True)
    for waiting in (one for one in job.waiting if one.workers != "idle"):
        messages.print(waiting.text, style="dim", soft_wrap=True)
    if wait:
        job = _follow(client, job.id, given.verbose)
        save_artifacts(job.runs, partial(_download, client), given.output, given.verbose)

    if given.as_json:
        print(job.model_dump_json(indent=2))
    elif wait:
        show(job.runs, job.gate, given)
    else:
        print(job.id)
    if job.finished_at:
        conclude(job.runs, job.gate, given)


def _list(tree: SourceTree, name: str) -> list[UploadEntry]:
    print(*sorted(tree.files), sep="\n")
    return list(map(UploadEntry.of, find_uploads(tree, name)))


def _upload(client: Client, tree: SourceTree, name: str) -> list[UploadEntry]:
    if len(archive := tree.to_zip()) > MAX_ARCHIVE_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_ARCHIVE_BYTES >> 20} MiB when packed.")
    path = f"/uploads?{urlencode({'name': name})}"
    reply = client.request("POST", path, archive, BINARY, patience=2)
    return [UploadEntry.model_validate(entry) for entry in reply.json()]


def _download(client: Client, run: Run, artifact: Artifact) -> bytes:
    path = f"/results/{run.id}/artifacts/{artifact.name}"
    return client.request("GET", path, patience=_OUTAGE_PATIENCE_SECONDS).content


def _follow(client: Client, job_id: int, verbose: bool) -> Job:
    """Follow a job until it ends. Ctrl-C stops the watching, not the job."""

    def get(path: str) -> bytes:
        return client.request("GET", path, patience=_OUTAGE_PATIENCE_SECONDS).content

    after = 0
    with progress_display(logs=verbose) as control:
        while True:
            log = LogPage.model_validate_json(get(f"/jobs/{job_id}/logs?after={after}"))
            job = Job.model_validate_json(get(f"/jobs/{job_id}"))
            for line in log.lines:
                control.log(line.text)
            if log.complete:
                return job
            queue = " ".join(waiting.text for waiting in job.waiting)
            after = log.next_after
            control.progress(job.progress, queue if job.status == "queued" and queue else job.stage)
            time.sleep(_POLL_SECONDS)
