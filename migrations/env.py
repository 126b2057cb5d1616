"""Alembic's entry point. kembench.store.engine.migrate supplies the connection."""

from alembic import context

from kembench.store.tables import Base

context.configure(context.config.attributes["connection"], target_metadata=Base.metadata)
with context.begin_transaction():
    context.run_migrations()
