"""Notices a full disk, and keeps a reserve with which a farm on SQLite can still be pruned, saved and stopped."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mkb.errors import Fault
from mkb.farm.settings import FarmSettings
from mkb.system.files import NO_ROOM, remove

# New work stops at this much free room, so that work under way can be finished and recorded.
LEAST_FREE_BYTES = 128 << 20

_RESERVE_BYTES = 8 << 20


class DiskFull(Fault):
    """The fault of a disk with no room. The message names no path, so any team may read it."""

    def __init__(
        self,
        code: str = "disk_full",
        message: str = "the farm's disk is full, and its jobs are waiting; an admin must free some room, "
        "as `mkb admin prune` does",
    ) -> None:
        super().__init__(code, message)


def is_full(*folders: Path | None) -> bool:
    """Returns whether any of the folders is on a disk that is full, or nearly so."""
    return any(shutil.disk_usage(folder).free < LEAST_FREE_BYTES for folder in folders if folder and folder.exists())


@contextmanager
def watching_room() -> Iterator[None]:
    """Raises DiskFull in place of the system's errors that mean the same."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise DiskFull from error


def keep_reserve(settings: FarmSettings) -> None:
    """Makes the reserve, if it is missing and there is room. On a full disk, SQLite cannot even open a database."""
    if settings.embedded_folder and not _reserve(settings).exists() and not is_full(settings.embedded_folder):
        _set_aside(_reserve(settings))


@contextmanager
def using_reserve(settings: FarmSettings) -> Iterator[None]:
    """Frees the reserve's room for the length of a block, if the disk is full."""
    if not (is_full(settings.embedded_folder) and _reserve(settings).exists()):
        yield
        return
    remove(_reserve(settings))
    try:
        yield
    finally:
        _set_aside(_reserve(settings))


def _reserve(settings: FarmSettings) -> Path:
    return Path(f"{settings.database.database}-reserve")


def _set_aside(path: Path) -> None:
    with suppress(OSError):
        with path.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, _RESERVE_BYTES)
        return
    remove(path)
