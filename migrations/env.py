"""Run by `search-o1 migrate`, which lends its connection and holds the migration lock."""

from alembic import context
from sqlalchemy import text

connection = context.config.attributes["connection"]
# Give up, rather than make every running worker queue behind a migration that waits for a table.
connection.execute(text("SET LOCAL lock_timeout = '10s'"))
context.configure(connection=connection)
context.run_migrations()
