"""The test plays the worker of the target `bench`, over the real queue and the real API."""

import hashlib

import pytest
from redis import Redis

from kembench_core.jobs.work import PROTOCOL
from support.stack import running_stack, wait_for

QUEUE = "kembench.bench"


@pytest.fixture(scope="module")
def stack(tmp_path_factory, toy_root):
    data = tmp_path_factory.mktemp("data")
    with running_stack(data, impls=toy_root, lease_seconds=3, max_attempts=2) as running:
        yield running


@pytest.fixture
def queue(stack):
    options = dict(line.split() for line in (stack.data / "redis.conf").read_text().splitlines())
    with Redis("127.0.0.1", int(options["port"]), password=options["requirepass"]) as client:
        client.delete(QUEUE)
        yield client


class Batch:
    def __init__(self, stack, queue):
        self.admin, self.worker, self.queue = stack.admin, stack.as_role("worker"), queue
        self.job = self.admin.submit("toy/ok", targets=["bench"])
        self.wait_to_be_woken()

    def wait_to_be_woken(self):
        wait_for(lambda: self.queue.rpop(QUEUE) and self.status == "queued")

    def claim(self):
        """Gives the attempt, or None if no batch waits."""
        reply = self.worker.post("/batches/claim", json={"workers": {"bench": "bench@test"}})
        if taken := reply.raise_for_status().json():
            assert taken["job_id"] == self.job
            self.id = taken["batch_id"]
        return taken and taken["attempt"]

    def beat(self, attempt, first_line=0, lines=()):
        body = {"progress": 0.5, "stage": "Half", "first_line": first_line, "lines": lines}
        return self.worker.post(f"/batches/{self.id}/heartbeat", json=body | {"attempt": attempt})

    def report(self, attempt, early=False, **changes):
        (run,) = self.admin.json(f"/jobs/{self.job}")["runs"]
        result = run | {"status": "passed", "checks": [{"name": "kat", "status": "passed"}]}
        body = {"attempt": attempt, "results": [result | changes], "early": early}
        return self.worker.put(f"/batches/{self.id}/results", json=body).status_code

    @property
    def status(self):
        return self.admin.json(f"/jobs/{self.job}")["status"]


@pytest.fixture
def batch(stack, queue):
    made = Batch(stack, queue)
    yield made
    stack.admin.post(f"/jobs/{made.job}/cancel")


def test_a_batch_is_claimed_once_and_its_result_stored_once(batch):
    assert [batch.claim(), batch.claim()] == [1, None]
    assert batch.report(1, implementation="toy/slow") == 422
    assert batch.report(1, checks=[{"name": "kat", "status": "failed"}]) == 422
    assert [batch.report(1), batch.report(1, status="failed")] == [204, 409]
    assert batch.status == "passed"


def test_an_early_verdict_outlives_its_worker_and_yields_to_the_result(batch):
    def shown():
        (run,) = batch.admin.json(f"/jobs/{batch.job}")["runs"]
        return batch.status, run["status"], run["error"]

    batch.claim()
    assert batch.report(1, early=True, status="failed", error="It leaks.") == 204
    batch.worker.post(f"/batches/{batch.id}/release", json={"attempt": 1})
    batch.claim()
    assert shown() == ("running", "failed", "It leaks.")
    assert batch.report(2, error=None) == 204
    assert shown() == ("passed", "passed", None)


def test_an_artifact_is_uploaded_before_its_result_and_comes_back_whole(batch):
    content = bytes(range(256)) * 8192  # over the limit of other bodies
    digest = hashlib.sha256(content).hexdigest()
    artifact = {"name": "a.bit", "description": "A", "size": len(content), "sha256": digest}

    def upload(data):
        headers = {"Content-Type": "application/octet-stream"}
        return batch.worker.put(f"/files/{digest}", content=data, headers=headers).status_code

    batch.claim()
    assert batch.report(1, artifacts=[artifact]) == 422
    assert [upload(content[1:]), upload(content), upload(content)] == [422, 204, 204]
    assert batch.report(1, artifacts=[artifact | {"name": "../a"}]) == 422
    assert batch.report(1, artifacts=[artifact]) == 204
    (run,) = batch.admin.json(f"/jobs/{batch.job}")["runs"]
    assert batch.admin.get(f"/results/{run['id']}/artifacts/a.bit").content == content
    assert batch.admin.get(f"/results/{run['id']}/artifacts/b.bit").status_code == 404


def test_a_worker_of_another_protocol_is_refused_and_takes_nothing(batch):
    presence = {"target": "bench", "compilers": [], "unavailable": {}}
    claim = {"workers": {"bench": "bench@test"}, "protocol": PROTOCOL + 1}
    for reply in (
        batch.worker.post("/batches/claim", json=claim),
        batch.worker.put("/workers/old", json=presence),
    ):
        assert (reply.status_code, "Install the same release" in reply.text) == (422, True)
    assert batch.claim() == 1


def test_a_lost_message_is_sent_again(batch):
    batch.wait_to_be_woken()  # the fixture has taken the first
    assert batch.claim() == 1


def test_a_repeated_heartbeat_logs_each_line_once(batch):
    batch.claim()
    batch.beat(1, 0, ["a", "b"])
    batch.beat(1, 0, ["a", "b", "\x1b[2J\x1b]0;title\x07c\0"])
    assert batch.admin.log(batch.job).splitlines()[1:] == ["a", "b", "c\ufffd"]


def test_only_the_attempt_that_holds_the_lease_counts(batch):
    batch.claim()
    batch.wait_to_be_woken()  # after the lease has run out
    assert batch.claim() == 2
    assert [batch.beat(1).status_code, batch.report(1), batch.report(2)] == [409, 409, 204]


def test_a_batch_that_keeps_losing_its_worker_fails(batch):
    batch.claim()
    batch.wait_to_be_woken()
    batch.claim()
    (run,) = batch.admin.wait(batch.job, "failed")["runs"]
    assert run["error"] == "Worker bench@test stopped answering. Gave up after 2 attempts."
    assert run["status"] == "unsupported"


def test_giving_a_batch_back_costs_no_attempt(batch):
    for attempt in (1, 2, 3):
        batch.claim()
        batch.worker.post(f"/batches/{batch.id}/release", json={"attempt": attempt})
        batch.wait_to_be_woken()
    assert batch.status == "queued"


def test_the_heartbeat_carries_a_cancellation(batch):
    batch.claim()
    assert batch.beat(1).json() == {"cancel": False}
    batch.admin.post(f"/jobs/{batch.job}/cancel")
    assert batch.beat(1).json() == {"cancel": True}
    assert (batch.report(1), batch.status) == (409, "cancelled")
