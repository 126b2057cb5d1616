"""Drafts a migration from changes to the tables: python migrations/draft.py "What it does"."""

import sys
import tempfile
from pathlib import Path

from alembic import command

from kembench.db.engine import alembic_config, connect, migrate
from kembench.stack.datadir import open_data_dir
from kembench.stack.postgres import start_postgres
from kembench.stack.supervisor import Supervisor

number = len(list(Path(__file__).with_name("versions").glob("*.py"))) + 1
with tempfile.TemporaryDirectory() as folder, open_data_dir(Path(folder)) as data:
    supervisor = Supervisor(data)
    try:
        engine = connect(start_postgres(data, supervisor))
        migrate(engine)
        with engine.connect() as connection:
            config = alembic_config()
            config.attributes["connection"] = connection
            command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
    finally:
        supervisor.stop()
