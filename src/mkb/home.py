"""What is kept under MKB_HOME: a cache, and scratch folders. Both can be deleted whenever nothing is running."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from mkb.errors import MkbError

_ABANDONED_AFTER_S = 24 * 3600


def home() -> Path:
    return Path(os.environ.get("MKB_HOME") or platformdirs.user_data_dir("mkb")).expanduser().absolute()


def cached(kind: str, key: str, make: Callable[[Path], object]) -> Path:
    """The folder for `key`, which `make` fills once, however many processes ask at the same time."""
    folder = _subfolder(f"cache/{kind}").resolve() / key[:32]  # Its path may go into another's key.
    complete = folder / ".complete"
    if not complete.exists():
        lock = folder.with_suffix(".lock")
        lock.touch()
        with locked(lock):
            if not complete.exists():
                # Made in place, because a precompiled header remembers its path.
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                complete.touch()
    return folder


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder for the length of a block. It is not in /tmp, where many systems let no program run."""
    parent = _subfolder("scratch")
    for leftover in parent.iterdir():  # Of a process that was killed.
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > _ABANDONED_AFTER_S:
                shutil.rmtree(leftover)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Holds a lock on a file or folder, which ends with its holder. Raises BlockingIOError if it may not wait."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


@contextmanager
def claimed(out: Path, doing: str) -> Iterator[None]:
    """Makes a command's --out folder, and keeps other processes out of it."""
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(out, wait=False))
        except BlockingIOError:
            raise MkbError(
                "run_in_progress", f"another process is {doing} in {out}; wait for it, or choose another --out"
            ) from None
        yield


def _subfolder(name: str) -> Path:
    folder = home() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MkbError(
            "bad_home", f"cannot make {folder} ({error.strerror}); set MKB_HOME to a writable folder"
        ) from None
    return folder
