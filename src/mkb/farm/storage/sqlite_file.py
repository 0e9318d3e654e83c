"""Looks after the file of a farm on SQLite. Each function does nothing for a farm on PostgreSQL."""

import logging
import shutil

from mkb.farm.storage.database import Database
from mkb.farm.storage.room import using_reserve
from mkb.system.logs import surviving

_STEP_PAGES = 500  # The log of one step fits in the reserve.
_INCREMENTAL = 2

_log = logging.getLogger(__name__)


def make_shrinkable(database: Database) -> bool:
    """Lets the file shrink in small steps, and returns whether it can.

    The file has to be rewritten once for that, which is put off while the disk has no room for two copies of the data.
    """
    if not (folder := database.settings.embedded_folder):
        return False
    if _pragma(database, "auto_vacuum") == _INCREMENTAL:
        return True
    used = (_pragma(database, "page_count") - _pragma(database, "freelist_count")) * _pragma(database, "page_size")
    if shutil.disk_usage(folder).free < 2 * used:
        return False
    with database.sqlite() as connection:
        connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
    _empty_log(database)
    return True


def shrink(database: Database) -> None:
    """Gives the room of deleted rows back to the disk."""
    if not database.settings.embedded_folder:
        return
    _empty_log(database)
    if _pragma(database, "auto_vacuum") == _INCREMENTAL:
        for _ in range(0, _pragma(database, "freelist_count"), _STEP_PAGES):
            with database.sqlite() as connection:
                connection.executescript(f"PRAGMA incremental_vacuum({_STEP_PAGES})")
            _empty_log(database)


def close_whole(database: Database) -> None:
    """Closes the database, after moving all that is in SQLite's log into the file, so that the file alone is whole."""
    if database.settings.embedded_folder:
        whole = False
        with using_reserve(database.settings):
            with surviving():
                whole = _empty_log(database)
            database.close()
        if not whole:
            _log.warning("%s is not whole without the -wal file beside it", database.settings.database.database)


def _empty_log(database: Database) -> bool:
    """Returns False if a transaction of another process was in the way."""
    return not _pragma(database, "wal_checkpoint(TRUNCATE)")


def _pragma(database: Database, name: str) -> int:
    with database.sqlite() as connection:
        return int(connection.execute(f"PRAGMA {name}").fetchall()[0][0])
