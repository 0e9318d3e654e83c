"""Migrates the database's tables to this release's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, select

from mkb.errors import Fault, MkbError
from mkb.farm.storage.database import Database, Transaction
from mkb.farm.storage.sqlite_file import make_shrinkable
from mkb.system.logs import surviving

MIGRATIONS = Path(__file__).parents[2] / "migrations"
_LOCK = int.from_bytes(b"mkb")


def migrate(database: Database) -> None:
    """Applies the migrations that the database lacks. Several processes may call this at once."""
    with database.write() as tx:
        if tx.connection().dialect.name == "postgresql":
            tx.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        if not _is_current(tx):
            config = Config(attributes={"connection": tx.connection()})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")
    with surviving(Fault):
        make_shrinkable(database)


def is_migrated(database: Database) -> bool:
    with database.read() as tx:
        return _is_current(tx)


def _is_current(tx: Transaction) -> bool:
    scripts = ScriptDirectory(MIGRATIONS)
    found = MigrationContext.configure(tx.connection()).get_current_revision()
    if found and found not in {script.revision for script in scripts.walk_revisions()}:
        raise MkbError(
            "newer_database", f"the database is at revision {found}, which this release does not know; upgrade mkb"
        )
    return found == scripts.get_current_head()
