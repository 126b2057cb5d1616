"""Copies the database into a file and back, with PostgreSQL's own tools."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sqlalchemy import Engine, inspect

from kembench.settings import ServerSettings
from kembench.stack.servers import POSTGRES_REMEDY, URL_FILE, postgres_folders, start_postgres
from kembench.stack.supervisor import FolderInUse, supervising
from kembench.store.engine import connect, explained, migrate
from kembench_core.errors import InputError, KembenchError

_PORTABLE = ("--no-owner", "--no-privileges")


@contextmanager
def _database(folder: Path) -> Iterator[Engine]:
    """Give the one in the settings, or else the folder's, which is started if no stack runs."""
    with ExitStack() as cleanup:
        url = str(ServerSettings().database_url or "")
        try:
            url = url or start_postgres(cleanup.enter_context(supervising(folder)))
        except FolderInUse:
            url = (folder / URL_FILE).read_text().strip()
        with explained(engine := connect(url)):
            yield engine


def _run(engine: Engine, tool: str, *options: str) -> None:
    """Run a PostgreSQL tool of the server's version.

    An older tool refuses the server, and a newer one may write commands that it lacks.
    """
    major = int((engine.dialect.server_version_info or [0])[0])
    suited = {v: f / tool for v, f in postgres_folders(tool).items() if v >= major}
    if not suited:
        raise KembenchError(f"This needs {tool} {major} or later. {POSTGRES_REMEDY}")
    address = engine.url._replace(drivername="postgresql", password=None).render_as_string()
    result = subprocess.run(
        [suited[min(suited)], f"--dbname={address}", "--no-password", *_PORTABLE, *options],
        env={**os.environ, "PGPASSWORD": engine.url.password or ""},
        capture_output=True,
    )
    if result.returncode:
        raise KembenchError(result.stderr.decode(errors="replace").strip())


def back_up(folder: Path, file: Path) -> None:
    """Dump the database, even while jobs run. The file appears whole, and is private."""
    if not (ServerSettings().database_url or (folder / "postgres").exists()):
        raise InputError(f"{folder} has no database. Name the data folder with --data.")
    if file.exists():
        raise InputError(f"{file} exists already. Choose another name.")
    with _database(folder) as engine, tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        if not inspect(engine).has_table("jobs"):
            raise InputError("This database has no tables of kembench.")
        partial = Path(scratch, file.name)
        _run(engine, "pg_dump", "--format=custom", f"--file={partial}")
        partial.chmod(0o600)
        partial.replace(file)


def restore(folder: Path, file: Path) -> None:
    """Load a dump, all or nothing, into a database with no tables. An older one is migrated."""
    with _database(folder) as engine:
        if inspect(engine).get_table_names():
            raise InputError(
                "This database is not empty, and nothing was changed. "
                "Restore into a new data folder, or into an empty database."
            )
        _run(engine, "pg_restore", "--single-transaction", str(file.resolve()))
        migrate(engine)
        with engine.begin() as connection:
            connection.exec_driver_sql("ANALYZE")
