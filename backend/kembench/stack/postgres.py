"""A private PostgreSQL, on a free loopback port and behind a password."""

import os
import pwd
import re
import secrets
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import psycopg

from kembench.stack.datadir import DataDir
from kembench.stack.network import LOOPBACK, free_port
from kembench.stack.supervisor import Service, Supervisor
from kembench_core.errors import KembenchError

REMEDY = "./run installs it, or: apt install postgresql"
URL_FILE = "postgres.url"
_ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C"}


def installations(name: str = "postgres") -> dict[int, Path]:
    """Give the folder that has this program, for each major version on this machine."""
    # Debian's own folders come first, because what it puts on PATH is a wrapper.
    folders = [*Path("/usr/lib/postgresql").glob("*/bin"), *map(Path, os.get_exec_path())]
    found: dict[int, Path] = {}
    for program in (folder / name for folder in folders):
        if shutil.which(program):
            answer = subprocess.run([program, "--version"], capture_output=True, text=True)
            if version := re.search(r"\d+", answer.stdout):
                found.setdefault(int(version[0]), program.resolve().parent)
    return found


def start_postgres(data: DataDir, supervisor: Supervisor) -> str:
    """Return the database's URL once it accepts connections."""
    cluster = data.path / "postgres"
    programs = _programs(data.read("postgres/PG_VERSION"))
    if not cluster.exists():
        _initialise(data, supervisor, programs, cluster)
    # The services lock proves that no server runs here, whatever process has this pid now.
    (cluster / "postmaster.pid").unlink(missing_ok=True)

    port = free_port()
    options = {"listen_addresses": LOOPBACK, "port": port, "unix_socket_directories": ""}
    arguments = [f"--{name}={value}" for name, value in options.items()]
    supervisor.start(_in_cluster(programs / "postgres", cluster, arguments))
    url = f"postgresql://kembench:{data.read('postgres.password')}@{LOOPBACK}:{port}/postgres"
    url += f"?hostaddr={LOOPBACK}&sslmode=disable"  # or PGHOSTADDR and PGSSLMODE would decide
    supervisor.wait_until(lambda: _answers(url), "postgres")
    data.write(URL_FILE, url)
    return url


def _programs(version: str) -> Path:
    found = installations()
    if version and int(version) not in found:
        raise KembenchError(
            f"This data folder needs PostgreSQL {version}, which is not installed. "
            f"Install it, for example with: apt install postgresql-{version}"
        )
    if not found:
        raise KembenchError(f"PostgreSQL is not installed. {REMEDY}")
    return found[int(version) if version else max(found)]


def _unprivileged_user() -> pwd.struct_passwd | None:
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return None
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


def _in_cluster(program: Path, cluster: Path, arguments: list[str]) -> Service:
    """Name the cluster by an open descriptor: its user may be barred from the folders above it."""
    descriptor = os.open(cluster, os.O_RDONLY)
    owner = cluster.stat().st_uid
    return Service(
        "postgres",
        [str(program), "-D", f"/proc/self/fd/{descriptor}", *arguments],
        _ENVIRONMENT,
        descriptors=[descriptor],
        user=pwd.getpwuid(owner) if owner != os.geteuid() else None,
        stop_signal=signal.SIGINT,
        orphan_signal=signal.SIGINT,
    )


def _initialise(data: DataDir, supervisor: Supervisor, programs: Path, cluster: Path) -> None:
    """Create the database cluster. The cluster gets its name only when it is complete."""
    partial = cluster.with_suffix(".new")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(0o700)
    password_file = data.write("postgres.password", secrets.token_hex(24))
    if user := _unprivileged_user():
        for path in (partial, password_file):
            os.chown(path, user.pw_uid, user.pw_gid)
    with password_file.open() as password:
        arguments = ["--username=kembench", "--auth=scram-sha-256", "--encoding=UTF8"]
        arguments += ["--locale=C", f"--pwfile=/proc/self/fd/{password.fileno()}"]
        initdb = _in_cluster(programs / "initdb", partial, arguments)
        supervisor.run_once(replace(initdb, descriptors=[*initdb.descriptors, password.fileno()]))
    partial.rename(cluster)


def _answers(url: str) -> bool:
    try:
        psycopg.connect(url, connect_timeout=2).close()
    except psycopg.OperationalError:
        return False
    return True
