"""Faults of the real services, each in the middle of a build and with more jobs queued."""

import os

import pytest
from celery import Celery
from redis import Redis

from kembench_core.jobs.work import WAKE_TASK, queue_name
from support import stalling
from support.firmware import needs
from support.stack import are_gone, running_stack, wait_for
from support.stalling import assert_one_result


def work_folders(cache):
    return [name for _, folders, _ in os.walk(cache) for name in folders if "scratch-" in name]


@pytest.fixture(scope="module")
def stack(tmp_path_factory, toy_root, compiler):
    data, cache = map(tmp_path_factory.mktemp, ("data", "cache"))
    settings = {"impls": toy_root, "cache_dir": cache, "lease_seconds": 4, "max_attempts": 2}
    with running_stack(data, **settings) as running:
        yield running
        wait_for(lambda: not work_folders(cache))
        assert running.harnesses() == []


def kill(stack, word):
    process = stack.service(word)
    process.kill()
    wait_for(lambda: are_gone([process]))


def empty_redis(stack):
    with Redis.from_url(stack.setting("REDIS_URL")) as redis:
        redis.flushall()


def repeat_messages(stack):
    with Celery(broker=stack.setting("REDIS_URL"), set_as_current=False) as celery:
        for _ in range(60):
            celery.send_task(WAKE_TASK, queue=queue_name("x86"))


FAULTS = {
    "the API is killed": lambda stack: kill(stack, "kembench.api"),
    "Redis is killed": lambda stack: kill(stack, "redis-server"),
    "Redis is emptied": empty_redis,
    "PostgreSQL is killed": lambda stack: kill(stack, "postgres -D"),
    "messages are repeated": repeat_messages,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_every_job_ends_with_one_result(stack, compiler, fault):
    running, process = compiler.stall(stack.admin)
    queued = stack.admin.submit("toy/ok")
    try:
        FAULTS[fault](stack)
    finally:
        compiler.release()
    stack.admin.wait_until_ready()
    for job in (running, queued):
        assert_one_result(stack.admin.wait(job))
    assert stack.admin.log(queued).count("took the x86 runs") == 1
    assert are_gone([process])


def test_a_killed_workers_job_goes_first_and_leaves_no_compiler(stack, compiler):
    running, process = compiler.stall(stack.admin)
    worker = stack.service("--target x86")
    supervisor = worker.parent()
    supervisor.suspend()  # so that no new worker starts before the lease has ended
    later = stack.admin.submit("toy/ok")
    worker.kill()
    try:
        wait_for(lambda: are_gone([process]))
        stack.admin.wait(running, "queued")
    finally:
        compiler.release()
        supervisor.resume()
    first, second = stack.admin.wait(running), stack.admin.wait(later)
    assert_one_result(first)
    assert first["finished_at"] < second["started_at"]


def test_cancelling_kills_the_compiler(stack, compiler):
    running, process = compiler.stall(stack.admin)
    queued = stack.admin.submit("toy/ok")
    assert stack.admin.post(f"/jobs/{running}/cancel").json()["status"] == "cancelled"
    assert_one_result(stack.admin.wait(queued))
    assert are_gone([process])
    compiler.release()


def test_a_run_that_kills_its_worker_is_given_up_alone(stack):
    flags = ["-O1", "-DKILLS_ITS_WORKER", "-O2"]
    job = stack.admin.submit("toy/ok", compilers=[stalling.NAME], flags=flags)
    first, poison, last = stack.admin.wait(job, "failed")["runs"]
    assert [run["status"] for run in (first, poison, last)] == ["passed", "unsupported", "passed"]
    assert "Gave up after 2 attempts." in poison["error"]
    assert last["comparisons"]


@pytest.mark.slow
def test_cancelling_stops_synthesis(tmp_path):
    needs("verilator")

    def synthesisers():
        living = (p for p in stack.descendants() if not are_gone([p]))
        return [p for p in living if "run_yosys" in p.cmdline() and "--version" not in p.cmdline()]

    with running_stack(
        tmp_path / "data", targets=["fpga-xc7"], cache_dir=tmp_path / "cache"
    ) as stack:
        job = stack.admin.submit("kyber-polymul/k2red-2", targets=["fpga-xc7"])
        processes = wait_for(synthesisers, 900)
        assert work_folders(tmp_path / "cache")
        stack.admin.post(f"/jobs/{job}/cancel").raise_for_status()
        wait_for(lambda: are_gone(processes) and not work_folders(tmp_path / "cache"), 10)
        assert stack.admin.json(f"/jobs/{job}")["runs"][0]["status"] == "cancelled"
