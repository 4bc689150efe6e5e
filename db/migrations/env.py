"""Alembic runs the migrations inside the transaction that `schema.upgrade` hands it."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
