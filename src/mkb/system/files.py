"""Writes files so that a kill, a power cut or a full disk leaves either the old content or the new."""

import errno
import fcntl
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
    """Yields a draft path for a file or a folder. The draft replaces `path` once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{path.name[:50]}."
    for leftover in path.parent.glob(f"{glob.escape(prefix)}[0-9]*.draft"):  # Left by a writer that was killed.
        if not Path("/proc", leftover.name.removeprefix(prefix).partition("-")[0]).exists():
            remove(leftover)
    draft, old = (path.with_name(f"{prefix}{threading.get_native_id()}-{os.urandom(4).hex()}.draft") for _ in range(2))
    try:
        with writing(path):
            yield draft
            if draft.is_file() and path.is_file():
                shutil.copymode(path, draft)
            sync(draft)
            if draft.is_dir() and path.is_dir():  # A rename cannot replace a folder that has files.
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
    """Replaces a file's content with bytes, or with text as UTF-8. A device or a pipe is written to, not replaced."""
    with writing(path) if path.exists() and not path.is_file() else replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Adds `path` to the errors of failed writes in a `with` block, since the system names no file in them."""
    try:
        yield path
    except OSError as error:
        if error.filename is None and error.errno in (*NO_ROOM, errno.EIO):
            error.filename = str(path)
        raise


def check_room(folder: Path) -> None:
    """Checks that the folder's disk and quota have room, since a program may have cut its output short in silence.

    Raises Fault if either is full.
    """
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
    """Removes a file, a link or a folder, and ignores errors."""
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


def append_line(path: Path, line: str) -> None:
    """Appends a line durably, however many writers there are. A killed writer's partial line is dropped first."""
    is_new = not path.exists()
    with writing(path), path.open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        size = file.seek(0, os.SEEK_END)
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            file.truncate(path.read_bytes().rfind(b"\n") + 1)
        file.write(f"{line}\n".encode())
        file.flush()
        os.fsync(file.fileno())
    if is_new:
        _fsync(path.parent)


def whole_lines(path: Path) -> list[bytes]:
    """Returns the lines that `append_line` has finished."""
    return path.read_bytes().split(b"\n")[:-1] if path.exists() else []
