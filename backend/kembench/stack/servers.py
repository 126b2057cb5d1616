"""A private PostgreSQL and a private Redis, each on a free loopback port and behind a password."""

import os
import pwd
import re
import secrets
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psycopg
from redis import Redis, RedisError

from kembench.stack.network import LOOPBACK, free_port
from kembench.stack.supervisor import Service, Supervisor
from kembench_core.errors import KembenchError

POSTGRES_REMEDY = "./run installs it, or: apt install postgresql"
REDIS_REMEDY = "./run installs it, or: apt install redis-server"
URL_FILE = "postgres.url"
_ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C"}


def postgres_folders(name: str = "postgres") -> dict[int, Path]:
    """Give the folder that has this program, for each major version on this machine."""
    # Debian's own folders come first, because what it puts on PATH is a wrapper.
    folders = [*Path("/usr/lib/postgresql").glob("*/bin"), *map(Path, os.get_exec_path())]
    found: dict[int, Path] = {}
    for program in filter(shutil.which, (folder / name for folder in folders)):
        answer = subprocess.run([program, "--version"], capture_output=True, text=True)
        if version := re.search(r"\d+", answer.stdout):
            found.setdefault(int(version[0]), program.resolve().parent)
    return found


def start_postgres(supervisor: Supervisor) -> str:
    """Return the database's URL once it accepts connections."""
    cluster, found = supervisor.folder / "postgres", postgres_folders()
    if (version := supervisor.read("postgres/PG_VERSION")) and int(version) not in found:
        raise KembenchError(
            f"This data folder needs PostgreSQL {version}, which is not installed. "
            f"Install it, for example with: apt install postgresql-{version}"
        )
    if not found:
        raise KembenchError(f"PostgreSQL is not installed. {POSTGRES_REMEDY}")
    programs, port = found[int(version or max(found))], free_port()
    if not cluster.exists():  # it gets its name only when it is complete
        _initialise(supervisor, programs / "initdb").rename(cluster)
    # The supervisor's lock proves that no server runs here, whatever process has this pid now.
    (cluster / "postmaster.pid").unlink(missing_ok=True)

    options = [f"--listen_addresses={LOOPBACK}", f"--port={port}", "--unix_socket_directories="]
    supervisor.start(_in_cluster(programs / "postgres", cluster, options))
    url = f"postgresql://kembench:{supervisor.read('postgres.password')}@{LOOPBACK}:{port}/postgres"
    url += f"?hostaddr={LOOPBACK}&sslmode=disable"  # or PGHOSTADDR and PGSSLMODE would decide
    supervisor.wait_until(lambda: _answers(url), "postgres")
    supervisor.write(URL_FILE, url)
    return url


def _in_cluster(program: Path, cluster: Path, options: list[str], *inherited: int) -> Service:
    """Name the cluster by an open descriptor: its user may be barred from the folders above it."""
    descriptor, owner = os.open(cluster, os.O_RDONLY), cluster.stat().st_uid
    user = pwd.getpwuid(owner) if owner != os.geteuid() else None
    command = [str(program), "-D", f"/proc/self/fd/{descriptor}", *options]
    return Service("postgres", command, _ENVIRONMENT, [descriptor, *inherited], user, signal.SIGINT)


def _initialise(supervisor: Supervisor, initdb: Path) -> Path:
    cluster = supervisor.folder / "postgres.new"
    shutil.rmtree(cluster, ignore_errors=True)
    cluster.mkdir(0o700)
    password_file = supervisor.write("postgres.password", secrets.token_hex(24))
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root
        user = pwd.getpwnam("nobody")
        with suppress(KeyError):
            user = pwd.getpwnam("postgres")
        for path in (cluster, password_file):
            os.chown(path, user.pw_uid, user.pw_gid)
    with password_file.open() as password:
        options = ["--username=kembench", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        options.append(f"--pwfile=/proc/self/fd/{password.fileno()}")
        supervisor.run_once(_in_cluster(initdb, cluster, options, password.fileno()))
    return cluster


def _answers(url: str) -> bool:
    with suppress(psycopg.OperationalError), psycopg.connect(url, connect_timeout=2):
        return True
    return False


def redis_program() -> str | None:
    return shutil.which("redis-server") or shutil.which("valkey-server")


def start_redis(supervisor: Supervisor) -> str:
    """Return the broker's URL once it answers. It saves nothing."""
    if not (program := redis_program()):
        raise KembenchError(f"Redis is not installed. {REDIS_REMEDY}")
    port, password = free_port(), secrets.token_hex(24)
    options = {"bind": LOOPBACK, "port": port, "requirepass": password, "save": '""'}
    config = supervisor.write("redis.conf", "\n".join(f"{k} {v}" for k, v in options.items()))
    supervisor.start(Service("redis", [program, config, "--dir", config.parent], {}))
    url = f"redis://:{password}@{LOOPBACK}:{port}/0"
    supervisor.wait_until(lambda: redis_complaint(url) is None, "redis")
    return url


def redis_complaint(url: str) -> str | None:
    """Say why the Redis at `url` cannot be used, if it cannot."""
    try:
        with Redis.from_url(url, retry=None, socket_timeout=2, socket_connect_timeout=2) as client:
            client.ping()
    except RedisError as error:
        return str(error)
    return None
