"""Alembic's entry point. mkb passes its connection; the `alembic` command connects to MKB_DATABASE_URL."""

from alembic import context
from sqlalchemy import Connection

from mkb.farm.boards.tables import BoardRow
from mkb.farm.settings import FarmSettings
from mkb.farm.storage.database import Database


def run_on(connection: Connection) -> None:
    # All tables share that metadata, and the boards' are the last to join it.
    # SQLite alters a table by copying it, which Alembic calls a batch.
    context.configure(connection, target_metadata=BoardRow.metadata, render_as_batch=True)
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run_on(given)
else:
    with Database(FarmSettings.load()).write() as tx:
        run_on(tx.connection())
