"""The cache and the scratch folders under MKB_HOME. Both can be deleted whenever nothing is running."""

import math
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from mkb.errors import MkbError
from mkb.system.cache import eviction, manifest
from mkb.system.files import check_room, remove, writing
from mkb.system.locks import locked

_ABANDONED_AFTER_S = 24 * 3600
_CACHE_GIB = 4

open_scratch: set[Path] = set()  # Folders in use, for a process that must exit without unwinding its stack.


def home() -> Path:
    return Path(os.environ.get("MKB_HOME") or platformdirs.user_data_dir("mkb")).expanduser().absolute()


def cached(kind: str, key: str, make: Callable[[Path], object]) -> Path:
    """Returns the folder for `key`, which `make` fills once, however many processes ask at the same time.

    A damaged entry is made again, and nothing is kept of a `make` that raises or that fills the disk.
    """
    limit = _cache_limit()
    folder = _subfolder(f"cache/{kind}").resolve() / key[:32]  # The path may be part of another entry's key.
    eviction.pin(folder)
    if not manifest.is_intact(folder):
        folder.mkdir(exist_ok=True)
        with locked(folder, what=f"the cache entry {folder}"), writing(folder):
            if not manifest.is_intact(folder):
                _fill(folder, make)
        eviction.trim_after(folder, limit)
    return folder


def _fill(folder: Path, make: Callable[[Path], object]) -> None:
    """Makes an entry in place, because a precompiled header remembers its path."""
    _empty(folder)
    try:
        make(folder)
        check_room(folder)
        manifest.write(folder)
    except BaseException:
        _empty(folder)
        raise


def _empty(folder: Path) -> None:
    for path in (folder / manifest.NAME, *folder.glob("*")):
        remove(path)


def _cache_limit() -> int:
    text = os.environ.get("MKB_CACHE_GIB") or _CACHE_GIB
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return int(float(text) * 2**30)
    raise MkbError("bad_option", f"MKB_CACHE_GIB is '{text}'; set it to a number of GiB, such as {_CACHE_GIB}")


@contextmanager
def scratch() -> Iterator[Path]:
    """Yields an empty folder that lasts for a `with` block.

    It is not in /tmp, where many systems let no program run.
    """
    parent = _subfolder("scratch")
    for leftover in parent.iterdir():  # Left by a process that was killed.
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > _ABANDONED_AFTER_S:
                shutil.rmtree(leftover)
    with tempfile.TemporaryDirectory(dir=parent) as name, writing(Path(name)) as folder:
        open_scratch.add(folder)
        try:
            yield folder
        finally:
            open_scratch.remove(folder)


def _subfolder(name: str) -> Path:
    folder = home() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MkbError(
            "bad_home", f"cannot make {folder} ({error.strerror}); set MKB_HOME to a writable folder"
        ) from None
    return folder
