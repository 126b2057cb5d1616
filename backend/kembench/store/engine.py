"""Connects to the database and brings its schema up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from pydantic_core import from_json
from sqlalchemy import Connection, Engine, create_engine, func, make_url, select
from sqlalchemy.exc import DBAPIError

from kembench_core.bundled import bundled
from kembench_core.errors import KembenchError

_MIGRATION_LOCK = 0x6B656D62


def connect(url: str, pool_size: int = 5) -> Engine:
    return create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        pool_size=pool_size,
        pool_pre_ping=True,
        hide_parameters=True,
        json_deserializer=from_json,
        connect_args={"connect_timeout": 5},
    )


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    return config


@cache
def _newest_revision() -> str | None:
    return ScriptDirectory(bundled("migrations")).get_current_head()


def is_migrated(connection: Connection) -> bool:
    return MigrationContext.configure(connection).get_current_revision() == _newest_revision()


@contextmanager
def explained(engine: Engine) -> Iterator[None]:
    """Turns the database's errors into messages for a command's user."""
    try:
        yield
    except DBAPIError as error:
        raise KembenchError(f"Cannot use the database at {engine.url}: {error.orig}") from None


def migrate(engine: Engine) -> None:
    """Apply the missing migrations, in one transaction."""
    try:
        with explained(engine), engine.begin() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            command.upgrade(alembic_config(connection), "head")
    except CommandError as error:
        raise KembenchError(f"A newer kembench has written this database. {error}") from None
