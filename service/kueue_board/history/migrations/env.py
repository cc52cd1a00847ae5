"""Alembic runs this file, with the connection that `database.migrate` gives it."""

from alembic import context

from kueue_board.history.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
