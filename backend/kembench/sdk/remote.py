"""Jobs that run on a server."""

import time
import uuid
from string import punctuation
from typing import Any, Unpack
from urllib.parse import quote, urlencode

from kembench import schemas
from kembench.sdk.display import progress_display
from kembench.sdk.job import Code, Job, Options
from kembench.sdk.paths import job_spec
from kembench_core.custom.archives import MAX_ARCHIVE_BYTES
from kembench_core.errors import InputError, input_errors
from kembench_core.schemes.sources import SourceTree
from kembench_worker.service import client as rest

_POLL_SECONDS = 0.4
_OUTAGE_PATIENCE_SECONDS = 120


class Submission:
    """A job on a server, which may not have ended."""

    def __init__(self, api: rest.Client, reply: bytes) -> None:
        self._api = api
        self.state = schemas.Job.model_validate_json(reply)
        """The job as the REST API last gave it."""
        self.id, self.url = self.state.id, f"{api.url}/jobs/{self.state.id}"

    def wait(self, timeout: float | None = None, *, verbose: bool = False) -> Job:
        """Follow the job to its results. A `TimeoutError` or Ctrl-C leaves it running."""
        after, began = 0, time.monotonic()
        with progress_display(logs=verbose) as control:
            while True:
                lines = self._get(f"/jobs/{self.id}/logs?after={after}")
                log = schemas.LogPage.model_validate_json(lines)
                self.state = job = schemas.Job.model_validate_json(self._get(f"/jobs/{self.id}"))
                for line in log.lines:
                    control.log(line.text)
                if log.complete:
                    break
                if timeout is not None and time.monotonic() > began + timeout:
                    raise TimeoutError(f"Job {self.id} is still {job.status}: {self.url}")
                queue = job.status == "queued" and " ".join(one.text for one in job.waiting)
                after = log.next_after
                control.progress(job.progress, queue or job.stage)
                time.sleep(_POLL_SECONDS)
        return Job(
            job.runs,
            job.seed,
            job.gate,
            fetch=lambda run, artifact: self._get(f"/results/{run.id}/artifacts/{artifact.name}"),
        )

    def cancel(self) -> None:
        """End the job. Runs that have finished keep their results."""
        self._api.request("POST", f"/jobs/{self.id}/cancel")

    def _get(self, path: str) -> bytes:
        return self._api.request("GET", path, patience=_OUTAGE_PATIENCE_SECONDS).content

    def __repr__(self) -> str:
        return f"Job {self.id} is {self.state.status}: {self.url}"


class Client:
    """A server. `url` and `token` default to KEMBENCH_URL and KEMBENCH_TOKEN."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        given: dict[str, Any] = {"url": url, "token": token}
        with input_errors():
            self._api = rest.Client(rest.ClientSettings(**{n: v for n, v in given.items() if v}))

    def submit(
        self,
        *implementations: Code,
        base: Code | None = None,
        project: str | None = None,
        branch: str | None = None,
        commit: str | None = None,
        idempotency_key: str | None = None,
        verbose: bool = False,
        **options: Unpack[Options],
    ) -> Submission:
        """Upload any code of your own, and queue a job. With `base` it is a gate, as `compare` is.

        Repeating an `idempotency_key` gives the job that it first made.
        """
        tags = {"project": project, "branch": branch, "commit": commit}
        given: dict[str, Any] = {n: tag for n, tag in tags.items() if tag}  # CI may leave one empty
        given |= {"base": base, "verbose": verbose, **options}
        spec = job_spec(implementations, self._upload, sharing=True, **given)
        key = {"Idempotency-Key": quote(idempotency_key or str(uuid.uuid4()), safe=punctuation)}
        reply = self._api.request("POST", "/jobs", spec, key, patience=2, timeout=300)
        return Submission(self._api, reply.content)

    def job(self, job_id: int) -> Submission:
        """Look up a job that was submitted before."""
        return Submission(self._api, self._api.request("GET", f"/jobs/{job_id}").content)

    def _upload(self, tree: SourceTree, name: str) -> list[schemas.UploadEntry]:
        if len(archive := tree.to_zip()) > MAX_ARCHIVE_BYTES:
            limit = f"{MAX_ARCHIVE_BYTES >> 20} MiB"
            raise InputError(f"{name} is over the limit of {limit} when packed.")
        path = f"/uploads?{urlencode({'name': name})}"
        reply = self._api.request("POST", path, archive, rest.BINARY, patience=2)
        return [schemas.UploadEntry.model_validate(entry) for entry in reply.json()]
