"""The list of a cache entry's files. The list is written last, and tells a whole entry from a damaged entry."""

import json
import os
import stat
import zlib
from pathlib import Path

from mkb.system.files import sync, write_file

NAME = ".complete"

# A larger file is read only if its inode has changed, as it does with every write.
_ALWAYS_READ_BYTES = 4 << 20


def write(folder: Path) -> None:
    """Syncs an entry's files to disk, and then writes their list."""
    sync(folder)
    files = {
        str(path.relative_to(folder)): [_outline(status := path.lstat()), status.st_ctime_ns, _checksum(path)]
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }
    write_file(folder / NAME, json.dumps({"schema": 1, "files": files}))


def is_intact(folder: Path) -> bool:
    """Returns whether every file of an entry is as it was made."""
    try:
        files = json.loads((folder / NAME).read_bytes())["files"]
        return all(_is_unchanged(folder / name, *facts) for name, facts in files.items())
    except (OSError, ValueError, LookupError, TypeError, AttributeError):  # A file is gone, or the list is damaged.
        return False


def _is_unchanged(path: Path, outline: list[int], changed_ns: int, checksum: int) -> bool:
    status = path.lstat()
    untouched = status.st_size > _ALWAYS_READ_BYTES and status.st_ctime_ns == changed_ns
    return _outline(status) == outline and (untouched or _checksum(path) == checksum)


def _outline(status: os.stat_result) -> list[int]:
    # The modification time counts because clang refuses a precompiled header once its source's time has changed.
    return [stat.S_IFMT(status.st_mode), status.st_mode & stat.S_IXUSR, status.st_size, int(status.st_mtime)]


def _checksum(path: Path) -> int:
    return zlib.crc32(bytes(path.readlink()) if path.is_symlink() else path.read_bytes())
