"""Alembic's entry point. kembench.db.engine.migrate supplies the connection."""

from alembic import context

from kembench.schema import METADATA

context.configure(context.config.attributes["connection"], target_metadata=METADATA)
with context.begin_transaction():
    context.run_migrations()
