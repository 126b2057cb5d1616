"""Starts the services in order, and prepares the database for its first user."""

import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session, sessionmaker

from kembench.schemas import Role
from kembench.settings import ServerSettings
from kembench.stack import network, servers
from kembench.stack.supervisor import Service, Supervisor, supervising
from kembench.store import access
from kembench.store.engine import connect, migrate
from kembench.store.jobs import submit_job
from kembench.store.queue import all_workers, online_workers
from kembench.store.tables import JobRow, TokenRow, now
from kembench_core.errors import KembenchError
from kembench_core.jobs.plan import JobSpec
from kembench_core.schemes.catalog import Catalog
from kembench_core.vocabulary.targets import DEFAULT_TARGET

STARTER = ("ctru-768/avx2", "ml-kem-768/upstream", "ctru-768/ref")
_PYTHON = (sys.executable, "-P", "-m")


@dataclass(frozen=True)
class Stack:
    url: str
    sign_in_link: str
    admin_token_file: Path
    starter_job: int | None
    supervisor: Supervisor


def _token_in_file(db: Session, supervisor: Supervisor, role: Role) -> TokenRow:
    """Give the token in the data folder, or a new one if that is missing or revoked."""
    token = access.find_token(db, supervisor.read(f"{role}.token"))
    if token is None or token.role != role:
        token, secret = access.issue_token(db, role, role)
        supervisor.write(f"{role}.token", secret)
    return token


def prepare_external(url: str, token_folder: Path | None) -> None:
    migrate(engine := connect(url))
    if token_folder:
        with supervising(token_folder) as supervisor, Session(engine) as db, db.begin():
            _token_in_file(db, supervisor, "admin")
            _token_in_file(db, supervisor, "worker")


@contextmanager
def run_stack(
    folder: Path, host: str, port: int, targets: Sequence[str], *, starter: bool
) -> Iterator[Stack]:
    """Enter once the API answers and a worker of each target has reported to it."""
    settings, catalog, began = ServerSettings(), Catalog.load(), now()
    with supervising(folder) as supervisor, network.listen(host, port) as listener:
        database_url = str(settings.database_url or servers.start_postgres(supervisor))
        redis_url = str(settings.redis_url or servers.start_redis(supervisor))
        if complaint := servers.redis_complaint(redis_url):
            raise KembenchError(f"Cannot use the Redis in KEMBENCH_REDIS_URL: {complaint}")
        migrate(engine := connect(database_url))
        sessions = sessionmaker(engine, expire_on_commit=False)
        with sessions.begin() as db:
            admin = _token_in_file(db, supervisor, "admin")
            _token_in_file(db, supervisor, "worker")
            code = access.issue_pass(db, admin, "link")

        url, token_file = network.base_url(listener), supervisor.folder / "admin.token"
        env = _environment(
            redis_url=redis_url, database_url=database_url, admin_token_file=token_file
        )
        command = [*_PYTHON, "kembench.api", str(listener.fileno())]
        supervisor.start(Service("api", command, env, [listener.fileno()]))
        env = _environment(redis_url=redis_url, url=url, token=supervisor.read("worker.token"))
        names = {f"{target}@{socket.gethostname()}": target for target in targets}
        for name, target in names.items():
            command = [*_PYTHON, "kembench", "worker", "--target", target, "--name", name]
            supervisor.start(Service(f"worker-{target}", command, env))

        def workers_reported() -> bool:
            with sessions() as db:
                return {w.name for w in all_workers(db) if w.last_seen_at > began} >= set(names)

        supervisor.wait_until(workers_reported, "A worker")
        with sessions.begin() as db:
            job = _queue_starter(db, catalog, admin) if starter else None
        engine.dispose()
        yield Stack(url, f"{url}/sign-in#{code}", token_file, job, supervisor)


def _environment(**settings: object) -> dict[str, str]:
    """NumPy's threads would spin beside the database, and beside code that is being timed."""
    env = {"KEMBENCH_LOG_FORMAT": "json", "OPENBLAS_NUM_THREADS": "1", **os.environ}
    env.pop("KEMBENCH_DATABASE_URL", None)  # only the API may have it
    return env | {f"KEMBENCH_{name.upper()}": str(value) for name, value in settings.items()}


def _queue_starter(db: Session, catalog: Catalog, admin: TokenRow) -> int | None:
    able = [worker for worker in online_workers(db) if worker.target == DEFAULT_TARGET]
    available = {name for w in able for name in catalog.implementations.keys() - w.unavailable}
    names = [name for name in STARTER if name in available]
    if not names or db.scalar(select(JobRow.id).filter_by(is_estimate=False).limit(1)):
        return None
    return submit_job(db, catalog, JobSpec(implementations=names), admin).id
