"""Tokens share a target in turns. The test plays the workers."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.server import running_server
from support.stack import Api


@pytest.fixture(scope="module")
def server(stack, tmp_path_factory, toy_root):
    folder = tmp_path_factory.mktemp("server")
    with running_server(stack, folder, impls=toy_root, max_queued=5, lease_seconds=600) as running:
        yield running


@pytest.fixture
def user(server):
    yield lambda name: Api(server.url, server.admin.new_token("submit", name)["token"])
    for job in server.admin.json("/jobs", limit=200)["items"]:
        server.admin.post(f"/jobs/{job['id']}/cancel")


def take_next(server, target="bench"):
    claim = {"workers": {target: "bench@test"}}
    return server.admin.post("/batches/claim", json=claim).json()["job_id"]


def test_tokens_take_turns_and_each_job_knows_its_place(server, user):
    eager, second, third = map(user, ("eager", "second", "third"))
    a = [eager.submit("toy/ok", targets=["bench"]) for _ in range(5)]
    assert take_next(server) == a[0]
    b = [second.submit("toy/ok", targets=["bench"]) for _ in range(2)]
    c = third.submit("toy/ok", targets=["bench"])

    order = [b[0], c, a[1], b[1], *a[2:]]
    waiting = [server.admin.json(f"/jobs/{job}")["waiting"][0] for job in order]
    assert [one["place"] for one in waiting] == [1, 2, 3, 4, 5, 6, 7]
    assert (
        waiting[1]["text"]
        == "Place 2 of 7 in the queue for bench. No worker that can take it is online."
    )
    (queue,) = [one for one in server.admin.json("/queues") if one["target"] == "bench"]
    assert list(queue["by_token"].items()) == [("second", 2), ("third", 1), ("eager", 4)]
    assert [take_next(server) for _ in order] == order


def test_workers_that_ask_at_once_get_each_batch_once(server, user):
    eager = user("eager")
    jobs = [eager.submit("toy/ok", targets=["bench", "x86"]) for _ in range(4)]
    with ThreadPoolExecutor(8) as pool:
        taken = pool.map(lambda target: take_next(server, target), ["bench", "x86"] * 4)
    assert sorted(taken) == sorted(2 * jobs)


def test_a_full_queue_holds_up_no_other_token_or_target(user):
    eager, other = user("eager"), user("other")
    for _ in range(5):
        eager.submit("toy/ok", targets=["bench"])
    refusal = eager.post("/jobs", json={"implementations": ["toy/ok"], "targets": ["bench"]})
    assert (refusal.status_code, "queue for bench" in refusal.json()["detail"]) == (429, True)
    assert eager.submit("toy/ok") < other.submit("toy/ok", targets=["bench"])


def test_a_job_behind_a_running_one_says_that_the_workers_are_busy(stack):
    jobs = [stack.admin.submit(*["toy/hang"] * 30) for _ in range(2)]
    try:
        stack.admin.wait(jobs[0], "running")
        (waiting,) = stack.admin.json(f"/jobs/{jobs[1]}")["waiting"]
        assert (waiting["place"], waiting["workers"]) == (1, "busy")
    finally:
        for job in reversed(jobs):
            stack.admin.post(f"/jobs/{job}/cancel")
