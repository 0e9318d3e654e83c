"""The PostgreSQL role for device workers, whose hosts stand on desks and run strangers' code."""

from pathlib import Path

from psycopg2.errors import InsufficientPrivilege  # type: ignore[import-untyped]
from psycopg2.extensions import encrypt_password  # type: ignore[import-untyped]
from sqlalchemy import Connection, text
from sqlalchemy.exc import ProgrammingError

from mkb.errors import MkbError
from mkb.farm.storage.database import Database, patiently

ROLE = "mkb_device"

_RIGHTS = Path(__file__).with_suffix(".sql")


def grant_device_role(database: Database, password: str) -> None:
    """Creates the role if it is new, and gives the role this password and this release's rights."""

    def once() -> None:
        with database.write() as tx:
            _grant(tx.connection(), password)

    patiently(once)  # The grant locks several tables, so on a busy farm it can lose a deadlock.


def _grant(connection: Connection, password: str) -> None:
    if connection.dialect.name != "postgresql":
        raise MkbError("bad_setting", "SQLite has no roles; unset MKB_DEVICE_PASSWORD, or use PostgreSQL")
    # The password is hashed here, so that it cannot reach the server's log.
    verifier = encrypt_password(password, ROLE, connection.connection.dbapi_connection, "scram-sha-256")
    try:
        connection.execute(text(_RIGHTS.read_text()))
        connection.execute(text(f"ALTER ROLE {ROLE} LOGIN PASSWORD :verifier"), {"verifier": verifier})
    except ProgrammingError as error:
        if not isinstance(error.orig, InsufficientPrivilege):
            raise
        user = connection.engine.url.username
        raise MkbError(
            "bad_setting", f"{user} may not set up the role {ROLE}; it must own the tables, and have CREATEROLE"
        ) from None
