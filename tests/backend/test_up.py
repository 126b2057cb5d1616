"""Starting and stopping the whole stack."""

import secrets
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from kembench.stack.network import free_port
from kembench.store.engine import connect
from kembench.store.tables import Base
from support.database import borrowed_servers
from support.own_code import plain, zipped
from support.stack import Api, are_gone, kembench, running_stack, started, wait_for


@pytest.mark.parametrize(
    "stop", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
def test_a_restart_loses_no_job_or_result(tmp_path, toy_root, stop):
    with running_stack(tmp_path, impls=toy_root, call_timeout=600, lease_seconds=4) as first:
        finished = first.admin.wait(first.admin.submit("toy/ok"))
        running, queued = first.admin.submit("toy/hang", "toy/ok"), first.admin.submit("toy/ok")
        wait_for(lambda: "building" in first.admin.log(running) and first.harnesses())
        processes = first.descendants()
        first.process.send_signal(stop)
        assert first.process.wait() == (0 if stop == signal.SIGINT else -stop)

    with running_stack(tmp_path, impls=toy_root, call_timeout=1) as second:
        assert are_gone(processes)
        assert [worker["target"] for worker in second.admin.json("/workers")] == ["x86"]
        assert second.token == first.token
        assert second.admin.json(f"/jobs/{finished['id']}") == finished
        assert second.admin.wait(queued)["status"] == "passed"
        assert [run["status"] for run in second.admin.wait(running)["runs"]] == ["failed", "passed"]
        assert "Queued again." in second.admin.log(running)


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = kembench("up", "--data", tmp_path, "--port", port)
    assert result.returncode == 2
    assert f"Port {port} is already in use. Choose another with --port." in result.stderr


@pytest.mark.parametrize("target", ["m4-board", "z80"])
def test_a_wanted_target_that_cannot_work_is_named(tmp_path, target):
    result = kembench("up", "--data", tmp_path, "--target", target)
    assert result.returncode == 2
    assert target in result.stderr


def test_two_stacks_cannot_share_a_folder(stack):
    result = kembench("up", "--data", stack.data, "--port", 0)
    assert result.returncode == 2
    assert "Another `kembench up` is using" in result.stderr


def test_everything_listens_on_loopback_only(stack):
    sockets = [c for p in stack.descendants() if not are_gone([p]) for c in p.net_connections()]
    listening = {c.laddr for c in sockets if c.status == "LISTEN"}
    assert [address.ip for address in listening] == ["127.0.0.1"] * 3


@pytest.mark.slow
def test_external_servers_are_used_and_left_running(stack, tmp_path, toy_root):
    jobs = stack.admin.json("/jobs")
    with running_stack(tmp_path, impls=toy_root, **borrowed_servers(stack)) as borrower:
        assert borrower.admin.wait(borrower.admin.submit("toy/ok"))["status"] == "passed"
        assert not {"postgres", "redis-server"} & {p.name() for p in borrower.descendants()}
    assert stack.admin.json("/jobs") == jobs


def test_the_migrations_make_the_tables_of_the_models(stack):
    engine = connect(stack.setting("DATABASE_URL"))
    with engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, Base.metadata) == []
        connection.exec_driver_sql("ALTER TABLE sources ADD planted int")  # never committed
        assert len(compare_metadata(context, Base.metadata)) == 1
    engine.dispose()


@pytest.mark.slow
def test_a_full_disk_is_named_by_an_upload_and_by_health(tmp_path, toy_root):
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("a disk of its own needs root")
    mount, port = 'mount -t tmpfs -o size=96m disk "$0" && exec "$@"', free_port()
    prefix = ["unshare", "--mount", "sh", "-c", mount, tmp_path]
    options = ("--data", tmp_path, "--port", port, "--no-starter", "--target=x86")
    with started("up", *options, prefix=prefix, impls=toy_root) as up:
        disk = Path(f"/proc/{up.pid}/root{tmp_path}")
        wait_for((disk / "worker.token").exists)
        api = Api(f"http://127.0.0.1:{port}", (disk / "admin.token").read_text().strip())
        api.wait_until_ready()
        wait_for(lambda: api.json("/workers"))
        with pytest.raises(OSError, match="No space left"):
            (disk / "ballast").write_bytes(bytes(96 << 20))
        code = zipped(plain() | {"large.h": f"/* {secrets.token_hex(1 << 18)} */"})
        for reply in (api.post("/uploads", content=code), api.get("/health")):
            assert (reply.status_code, "disk is full" in reply.text) == (507, True)
        (disk / "ballast").unlink()
        assert api.post("/uploads", content=code).is_success
        assert api.json("/health")["status"] == "ok"
