"""Alembic's entry point. `store.database` runs it, on a connection that already holds the migration lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
