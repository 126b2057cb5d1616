"""One batch, from its claim to its stored results. Heartbeats carry its log and its progress."""

import logging
import threading
from contextlib import suppress
from typing import Any

from kembench_core.errors import KembenchError
from kembench_core.jobs import work
from kembench_core.jobs.plan import BatchRequest
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.results import RunResult
from kembench_worker.control import Cancelled, Control
from kembench_worker.runner import Runner, run_batch
from kembench_worker.service.client import BINARY, Client, Refused, Unreachable
from kembench_worker.settings import RunnerSettings

_PATIENCE_SECONDS = 60  # a claimed batch is worth waiting out a restart of the server
_log = logging.getLogger(__name__)


class ClaimedBatch:
    def __init__(
        self, client: Client, asked: work.Assignment, worker: str, stop: threading.Event
    ) -> None:
        """It sets `stop` too, when the job is cancelled or the lease is lost."""
        self._client, self._asked, self._worker = client, asked, worker
        self._path = f"/batches/{asked.batch_id}"
        self._log = logging.LoggerAdapter(_log, {"job": asked.job_id, "batch": asked.batch_id})
        self._state: dict[str, Any] = {"attempt": asked.attempt, "first_line": 0}
        self._lines: list[str] = []
        self._sending = threading.Lock()
        self._control = Control(
            log=lambda text: self._lines.extend(text.splitlines()),
            progress=lambda done, stage: self._state.update(progress=done, stage=stage),
            stop=stop,
            owner=f"job {asked.job_id} of the worker {worker}",
            waiting=lambda reason: self._state.update(waiting_for=reason),
            working_on=self._note_position,
            verdict=self._send_verdict,
        )

    def run(self, runner: Runner, settings: RunnerSettings) -> None:
        """Raises Cancelled once it is stopped."""
        self._log.info("Job %s: started.", self._asked.job_id)
        finished = threading.Event()
        (heart := threading.Thread(target=self._beat_until, args=[finished], daemon=True)).start()
        try:
            results = self._results(runner, settings)
            for digest, content in {d: c for run in results for d, c in run.files.items()}.items():
                self._client.request("PUT", f"/files/{digest}", content, BINARY, _PATIENCE_SECONDS)
        except Cancelled:
            self._log.info("Job %s: stopped.", self._asked.job_id)
            raise
        finally:
            finished.set()
            heart.join()
        report = work.Report(attempt=self._asked.attempt, results=results)
        self._client.request("PUT", f"{self._path}/results", report, patience=_PATIENCE_SECONDS)
        self._log.info("Job %s: finished.", self._asked.job_id)

    def release(self) -> None:
        self._client.request(
            "POST", f"{self._path}/release", work.Lease(attempt=self._asked.attempt)
        )

    def _results(self, runner: Runner, settings: RunnerSettings) -> list[RunResult]:
        asked = self._asked
        try:
            sources = {one: self._download(one) for one in {r.source_digest for r in asked.runs}}
            request = BatchRequest(asked.runs, sources, asked.seed, asked.fail_above)
            return run_batch(runner, request, settings, self._control)
        except (Cancelled, Unreachable):
            raise
        except Exception as error:  # a bug must end the job, not the worker
            self._log.exception("Job %s failed.", asked.job_id)
            reason = f"The worker {self._worker} could not run it.\n{type(error).__name__}: {error}"
            self._control.log(reason)
            return [run.result("unsupported", error=reason) for run in asked.runs]

    def _download(self, digest: str) -> SourceTree:
        reply = self._client.request("GET", f"/sources/{digest}", patience=_PATIENCE_SECONDS)
        if (tree := SourceTree.from_zip(reply.content)).digest != digest:
            raise KembenchError(f"The sources from the server do not have the digest {digest}.")
        return tree

    def _note_position(self, position: int | None) -> None:
        """Tell the server at once, since the run may kill this process before the next beat."""
        self._state["position"] = position
        self._beat()

    def _send_verdict(self, result: RunResult) -> None:
        report = work.Report(attempt=self._asked.attempt, results=[result], early=True)
        with suppress(Refused, Unreachable):  # the batch's results have it too
            self._client.request("PUT", f"{self._path}/results", report, timeout=5)

    def _beat_until(self, finished: threading.Event) -> None:
        while not finished.wait(work.HEARTBEAT_SECONDS):
            self._beat()
        while self._state["first_line"] < len(self._lines) and self._beat():
            pass

    def _beat(self) -> bool:
        """Return whether the server took the heartbeat and still wants the work."""
        with self._sending:
            state, first = dict(self._state), self._state["first_line"]
            lines = self._lines[first : first + work.MAX_LINES_PER_HEARTBEAT]
            if reason := state.pop("waiting_for", None):
                state["stage"] = reason
            beat = work.Heartbeat(**state, lines=[line[: work.MAX_LINE_LENGTH] for line in lines])
            try:
                reply = self._client.request("POST", f"{self._path}/heartbeat", beat, timeout=5)
                self._state["first_line"] += len(lines)
                if not work.HeartbeatReply.model_validate_json(reply.content).cancel:
                    return True
            except Unreachable:
                return False  # work on: the lease may still hold when the server is back
            except Refused as refusal:
                self._log.warning("%s", refusal)
        self._control.stop.set()
        return False
