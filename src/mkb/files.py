"""Writes files so that a kill, a power cut or a full disk leaves either the old content or the new."""

import errno
import glob
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mkb.errors import Fault

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PROBE_BYTES = 1 << 20


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write a file or a folder to, which takes the place of `path` once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{path.name[:50]}."
    for leftover in path.parent.glob(f"{glob.escape(prefix)}[0-9]*.draft"):  # Of a writer that was killed.
        if not Path("/proc", leftover.name.removeprefix(prefix).partition("-")[0]).exists():
            remove(leftover)
    draft, old = (path.with_name(f"{prefix}{threading.get_native_id()}-{os.urandom(4).hex()}.draft") for _ in range(2))
    try:
        with writing(path):
            yield draft
            if draft.is_file() and path.is_file():
                shutil.copymode(path, draft)
            sync(draft)
            if draft.is_dir() and path.is_dir():  # A rename replaces no folder that has files.
                path.rename(old)
            draft.replace(path)
            _fsync(path.parent)
    except OSError as error:
        if str(error.filename).startswith(str(draft)):
            raise OSError(error.errno, error.strerror, str(error.filename).replace(str(draft), str(path))) from None
        raise
    finally:
        remove(draft)
        remove(old)


def write_file(path: Path, content: str | bytes) -> None:
    """Replaces a file with bytes, or with text as UTF-8. A device or a pipe is written to, and stays what it is."""
    with writing(path) if path.exists() and not path.is_file() else replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Names `path` in a block's failed writes, for which the system names no file."""
    try:
        yield path
    except OSError as error:
        if error.filename is None and error.errno in (*NO_ROOM, errno.EIO):
            error.filename = str(path)
        raise


def check_room(folder: Path) -> None:
    """Raises Fault if the folder's disk or quota is full, since a program may have cut its output short in silence."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            os.posix_fallocate(probe.fileno(), 0, _PROBE_BYTES)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise Fault(
            "disk_full", f"the disk that holds {folder.parent} is full; free some room, or set MKB_HOME"
        ) from None


def sync(path: Path) -> None:
    """Waits until a file, or a folder with all that is in it, is on disk."""
    for each in (*path.rglob("*"), path):
        if not each.is_symlink():
            _fsync(each)


def remove(path: Path) -> None:
    """Removes a file, a link or a folder, as far as it can."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def _fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Some network file systems cannot sync a folder.
            raise
    finally:
        os.close(descriptor)
