"""Limits, monitoring, clean-up, and backup."""

import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from kembench.stack.supervisor import MAX_LOG_BYTES
from support.database import connected
from support.own_code import needs_sandbox, plain, zipped
from support.server import running_server
from support.stack import Api, kembench, running_stack, wait_for

AGEING = """
UPDATE jobs SET finished_at = finished_at - interval '9 days';
UPDATE runs SET finished_at = finished_at - interval '9 days';
UPDATE files SET used_at = used_at - interval '9 days';
UPDATE sources SET unused_since = unused_since - interval '9 days';
"""


def execute(url, statements):
    with connected(url) as engine, engine.begin() as connection:
        connection.exec_driver_sql(statements)


@pytest.fixture(scope="module")
def server(stack, tmp_path_factory, toy_root):
    settings = {"impls": toy_root, "max_queued": 100, "log_format": "json"}
    with running_server(stack, tmp_path_factory.mktemp("server"), **settings) as running:
        yield running


def test_a_burst_is_accepted_up_to_the_queues_limit_and_shows_in_the_metrics(server):
    def submit(_):
        return server.admin.post("/jobs", json={"implementations": ["toy/ok"]})

    with ThreadPoolExecutor(100) as pool:  # more than the API has threads
        replies = list(pool.map(submit, range(105)))
    assert sorted(reply.status_code for reply in replies) == [202] * 100 + [429] * 5
    refusal = submit(0)
    assert "limit of 100" in refusal.json()["detail"]
    assert refusal.headers["Retry-After"]
    server.admin.post("/jobs/1/cancel")

    families = text_string_to_metric_families(server.admin.get(f"{server.url}/metrics").text)
    found = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert found["kembench_batches_queued", "x86"] == 99
    assert found["kembench_workers_online", "x86"] == 0
    assert found["kembench_jobs_ended_total", "cancelled"] == 1
    assert found["kembench_request_seconds_count", "submit_job", "429"] == 6

    text = (server.folder / "api.log").read_text()
    lines = list(map(json.loads, text.splitlines()))
    assert [(line["level"], line["outcome"]) for line in lines if "job" in line] == [
        ("INFO", "cancelled")
    ]
    assert server.token("admin") not in text


def test_a_server_is_not_ready_on_the_tables_of_another_release(server):
    url, anyone = server.settings["database_url"], Api(server.url)
    execute(url, "UPDATE alembic_version SET version_num = 'x' || version_num")
    answers = anyone.get("/ready"), anyone.get("/health")
    execute(url, "UPDATE alembic_version SET version_num = substr(version_num, 2)")
    assert [answer.status_code for answer in answers] == [503, 200]
    assert anyone.get(f"{server.url}/ready").status_code == 200


def test_a_services_log_is_rotated(stack):
    log = stack.data / "logs/redis.log"
    with log.open("ab") as file:
        file.write(bytes(MAX_LOG_BYTES))
    wait_for(lambda: log.stat().st_size < MAX_LOG_BYTES)
    assert log.with_suffix(".log.1").stat().st_size > MAX_LOG_BYTES


def test_a_backup_restores_all_and_a_clean_up_keeps_every_figure(stack, tmp_path, toy_root):
    needs_sandbox()
    used, unused = (
        stack.admin.post("/uploads", content=zipped(files)).json()[0]["reference"]
        for files in (plain(), plain("NEVER_RUN"))
    )
    job = stack.admin.wait(stack.admin.submit("toy/ok", used))
    run, log = (f"/results/{job['runs'][0]['id']}", f"/jobs/{job['id']}/logs")
    answers, sources = (
        f"{run}/artifacts/known-answers.rsp",
        f"/sources/{job['runs'][1]['setup']['source_digest']}",
    )
    paths = [f"/jobs/{job['id']}", log, f"{run}/samples", answers, sources]
    file, data = tmp_path / "lab.dump", tmp_path / "data"

    assert kembench("backup", file, "--data", stack.data).returncode == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "not empty" in kembench("restore", file, "--data", stack.data).stderr
    (tmp_path / "cut.dump").write_bytes(file.read_bytes()[:-2000])
    assert kembench("restore", tmp_path / "cut.dump", "--data", data).returncode == 1
    assert kembench("restore", file, "--data", data).returncode == 0

    with running_stack(data, impls=toy_root) as restored:
        api = Api(restored.url, stack.token)
        assert [api.get(p).content for p in paths] == [stack.admin.get(p).content for p in paths]

        def clean(days, **options):
            return api.post("/cleanup", json={"older_than_days": days, **options}).json()["removed"]

        execute(restored.setting("DATABASE_URL"), AGEING)
        aged = api.json(paths[0])
        assert set(clean(10, samples=True).values()) == {0}
        expected = clean(8, dry_run=True)
        assert clean(8) == expected
        assert api.json(log) == {"lines": [], "next_after": 0, "complete": True}
        assert "A clean-up has removed" in api.get(answers).json()["detail"]
        assert api.post("/jobs", json={"implementations": [unused]}).status_code == 422
        assert api.json(f"{run}/samples")

        options = {"url": restored.url, "token": stack.token}
        assert (
            "samples: " in kembench("clean", "--server-older-than=8", "--samples", **options).stdout
        )
        assert (api.json(f"{run}/samples"), api.json(paths[0])) == ({}, aged)
        assert api.wait(api.submit(used))["status"] == "passed"
