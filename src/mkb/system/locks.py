"""Locks between processes. A lock ends with its holder, and a waiting process logs which process holds the lock."""

import fcntl
import logging
import os
import shlex
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mkb.errors import MkbError

QUIET_S = 2  # Shorter waits are normal, and are not logged.

_log = logging.getLogger(__name__)


@contextmanager
def locked(path: Path, *, wait: bool = True, what: str | None = None, quiet: bool = False) -> Iterator[int]:
    """Holds a lock on a file or folder, and yields its descriptor. Raises BlockingIOError if it may not wait.

    A long wait is logged, unless `quiet` says that it is normal.
    """
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if wait and not quiet:
            acquire(descriptor, fcntl.LOCK_EX, what or f"the lock on {path}")
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield descriptor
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
                "run_in_progress",
                f"another process is {doing} in {out}; wait for it, or choose another --out. "
                f"The folder is held by {_holder(out.stat())}",
            ) from None
        yield


def acquire(descriptor: int, mode: int, what: str) -> None:
    """Takes a lock. While waiting, logs which process holds `what`, and logs again whenever the holder changes."""
    with suppress(BlockingIOError):
        return fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    file, done = os.fstat(descriptor), threading.Event()

    def report() -> None:
        said = None
        while not done.wait(QUIET_S):
            # A wait for another of our own threads is nothing that the user could end.
            if _holding_process(file) != os.getpid() and (holder := _holder(file)) != said and not done.is_set():
                log_wait(what, said := holder)

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        fcntl.flock(descriptor, mode)
    finally:
        done.set()
        reporter.join()


def log_wait(what: str, holder: str) -> None:
    """Logs what this process is waiting for, on standard error or in a worker's log."""
    _log.warning("waiting for %s, held by %s", what, _printable(holder))


def describe_process(pid: int) -> str:
    """Returns a process's id and command, whether it is stopped, and what to do about it."""
    try:
        state = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0]
        process = f"process {pid} ({command_of(pid)})"
    except OSError:
        return f"process {pid} or a child of it, which cannot be seen from here"
    if state in (b"T", b"t"):
        return f"{process}, which is stopped; resume it with `fg` or `kill -CONT {pid}`, or end it: `kill -KILL {pid}`"
    return f"{process}, which is running; let it finish, or end it: `kill {pid}`"


def command_of(pid: int) -> str:
    words = Path(f"/proc/{pid}/cmdline").read_text(errors="replace").removesuffix("\0").split("\0")
    return _printable(shlex.join(words))[:300]


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _holder(file: os.stat_result) -> str:
    if (pid := _holding_process(file)) is not None:
        return describe_process(pid)
    return "a process in another container or on another machine; look there for an mkb that is stopped"


def _holding_process(file: os.stat_result) -> int | None:
    rows = []
    with suppress(OSError):  # A row reads `1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF`.
        rows = [line.split() for line in Path("/proc/locks").read_text().splitlines()]
    held = [row for row in rows if row[1] == "FLOCK" and row[5].endswith(f":{file.st_ino}")]
    # On btrfs and overlayfs, stat gives another device than this table does.
    device = f"{os.major(file.st_dev):02x}:{os.minor(file.st_dev):02x}:"
    row = max(held, key=lambda row: row[5].startswith(device), default=None)
    return int(row[4]) if row else None
