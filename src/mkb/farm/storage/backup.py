"""Saves a farm's database to one file, as it was at one moment, while the farm works."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL

from mkb.errors import MkbError
from mkb.farm.settings import FarmSettings
from mkb.farm.storage.room import using_reserve
from mkb.system.files import replacing


def back_up(settings: FarmSettings, path: Path) -> None:
    """Writes a backup to a new file that only its owner can read. The database is neither migrated nor changed."""
    _check_unused(path)
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        if settings.embedded_folder:
            with using_reserve(settings):
                _copy_sqlite(Path(str(settings.database.database)).absolute(), draft, path)
        else:
            _dump_postgres(settings.database, draft)
        _check_unused(path)


def _check_unused(path: Path) -> None:
    if os.path.lexists(path):
        raise MkbError("file_exists", f"{path} exists, and a backup replaces nothing; name a new file")


def _copy_sqlite(source: Path, draft: Path, path: Path) -> None:
    if not source.is_file():
        raise MkbError("no_farm", f"there is no farm at {source}; set MKB_HOME or MKB_DATABASE_URL as for `mkb serve`")
    try:
        with closing(sqlite3.connect(source, timeout=20, isolation_level=None)) as connection:
            connection.execute("VACUUM INTO ?", [str(draft.absolute())])
    except sqlite3.Error as error:
        raise MkbError(
            "backup_failed", f"cannot copy {source} to {path}: {error}; check that both disks have room"
        ) from None


def _dump_postgres(url: URL, draft: Path) -> None:
    if not (program := shutil.which("pg_dump")):
        raise MkbError(
            "backup_failed", "a backup of PostgreSQL needs pg_dump; install the client programs of the server's version"
        )
    # Other users can read a command's arguments, so the password goes in the environment.
    password = url.password or url.query.get("password")
    options = url.difference_update_query(["password"]).query
    address = URL.create("postgresql", url.username, None, url.host, url.port, url.database, options)
    finished = subprocess.run(
        [program, "--format=custom", "--no-password", f"--file={draft}", f"--dbname={address.render_as_string()}"],
        env=os.environ | ({"PGPASSWORD": str(password)} if password else {}),
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if finished.returncode:
        raise MkbError("backup_failed", f"no backup was made, because {' '.join(finished.stderr.split())}")
