"""Runs the migrations on the connection that `app.storage.migrate` passes in."""

from alembic import context

from app.storage.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
