"""Bounds the cache's size.

A process pins an entry with a shared lock on the file beside the entry. A pinned entry is never evicted.
"""

import fcntl
import os
import stat
import threading
from collections import defaultdict
from contextlib import suppress
from io import FileIO
from pathlib import Path

from mkb.system.files import remove
from mkb.system.locks import acquire, locked

# Data, such as a converted model, is read as soon as it is asked for. If a worker pinned all that it ever read, the
# cache would have no bound. Programs are run for as long as the process lives, so their pins stay.
PINS_PER_KIND = 16
# Measuring a full cache takes longer than making a small entry, so a process adds this share of the limit in between.
_UNMEASURED_SHARE = 0.01

_pins: defaultdict[Path, dict[Path, FileIO]] = defaultdict(dict)  # For each kind of entry, the newest pin last.
_pins_lock = threading.Lock()
_added: dict[Path, int] = {}  # For each cache, the bytes that this process has added since it trimmed that cache.


def pin(folder: Path) -> None:
    """Keeps an entry from eviction, and marks it as just used."""
    file = _share(folder)
    with suppress(OSError):  # The cache may be read-only.
        os.utime(file.fileno())
    with _pins_lock:
        pins = _pins[folder.parent]
        if earlier := pins.pop(folder, None):
            earlier.close()
        pins[folder] = file
        for old in list(pins)[:-PINS_PER_KIND]:
            if not any(status.st_mode & stat.S_IXUSR for status in _files(old)):
                pins.pop(old).close()


def trim_after(folder: Path, limit: int) -> None:
    """Trims the cache after a process's first new entry, and then whenever the process has added enough to matter."""
    cache = folder.parents[1]
    _added[cache] = _added.get(cache, limit) + _size(folder)
    if _added[cache] >= limit * _UNMEASURED_SHARE:
        _added[cache] = 0
        _trim(cache, limit)


def _trim(cache: Path, limit: int) -> None:
    """Removes the entries that have gone unused for longest, until the rest take at most `limit` bytes."""
    entries = []
    for lock in cache.glob("*/*.lock"):
        with suppress(FileNotFoundError):
            entries.append((lock.stat().st_mtime_ns, _size(lock.with_suffix("")), lock))
    total = sum(size for _, size, _ in entries)
    for _, size, lock in sorted(entries):
        if total <= limit:
            return
        with suppress(OSError), locked(lock, wait=False) as descriptor:
            if os.fstat(descriptor).st_nlink:  # Otherwise another process evicted the entry, and may be remaking it.
                remove(lock.with_suffix(""))
                lock.unlink()
            total -= size


def _share(folder: Path) -> FileIO:
    while True:
        file = FileIO(os.open(f"{folder}.lock", os.O_RDONLY | os.O_CREAT, 0o666))
        acquire(file.fileno(), fcntl.LOCK_SH, f"the cache entry {folder}")
        if os.fstat(file.fileno()).st_nlink:
            return file
        file.close()  # The entry was evicted meanwhile, and its lock file with it.


def _size(folder: Path) -> int:
    return sum(512 * status.st_blocks for status in _files(folder))


def _files(folder: Path) -> list[os.stat_result]:
    found = []
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                found.append(os.lstat(f"{parent}/{name}"))
    return [status for status in found if stat.S_ISREG(status.st_mode)]
