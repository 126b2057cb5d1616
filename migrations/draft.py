"""Drafts a migration from changes to the tables: python migrations/draft.py "What it does"."""

import sys
import tempfile
from pathlib import Path

from alembic import command

from kembench.stack.servers import start_postgres
from kembench.stack.supervisor import supervising
from kembench.store.engine import alembic_config, connect, migrate

number = len(list(Path(__file__).with_name("versions").glob("*.py"))) + 1
with tempfile.TemporaryDirectory() as folder, supervising(Path(folder)) as supervisor:
    migrate(engine := connect(start_postgres(supervisor)))
    with engine.connect() as connection:
        config = alembic_config(connection)
        command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
