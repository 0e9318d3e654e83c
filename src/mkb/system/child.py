"""Calls functions in a child process, which can crash, hang or be stopped without harm to the caller."""

import ctypes
import fcntl
import gc
import math
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeVar, cast

from mkb.errors import Fault, MkbError
from mkb.system.logs import start_logging

T = TypeVar("T")

_GRACE_S = 2
_POLL_S = 0.1
_PR_SET_PDEATHSIG = 1
# The child handles untrusted input, so it inherits no password and no key.
_INHERITED = ("PATH", "HOME", "XDG_DATA_HOME", "MKB_HOME", "CXX", "LD_LIBRARY_PATH", "TMPDIR", "LANG")
_INHERITED_PREFIXES = (
    "MKB_CACHE_GIB",
    "MKB_MNN_TREE",
    "ANDROID_NDK_",
    "ANDROID_HOME",
    "ANDROID_SDK_ROOT",
    "ANDROID_ADB_SERVER_",
)


class ChildDied(Fault):
    def __init__(self, status: int) -> None:
        self.status = status
        self.cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        super().__init__("process_died", f"the process that was working on it died ({self.cause})")

    def __reduce__(self) -> tuple[type["ChildDied"], tuple[int]]:
        return ChildDied, (self.status,)


def call_in_fork(function: Callable[[], T]) -> T:
    """Calls a function in a fork. A fork starts far faster than a Child, but is safe only if there is one thread."""
    read_end, write_end = os.pipe()
    with os.fdopen(read_end, "rb") as reader, os.fdopen(write_end, "wb") as writer:
        if not (child := os.fork()):
            try:
                ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
                reader.close()
                pickle.dump(function(), writer)
                writer.flush()
                os._exit(0)
            finally:
                os._exit(1)
        try:
            writer.close()
            answer = reader.read()
        except BaseException:
            os.kill(child, signal.SIGKILL)
            raise
        finally:
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status:
        raise ChildDied(status)
    return cast(T, pickle.loads(answer))


class Child:
    """A child process, for use by one thread at a time. It is kept between calls, since it takes a second to start."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None

    def call(self, function: Callable[[], T], *, seconds: float = math.inf, stop: threading.Event | None = None) -> T:
        """Calls a function in the child, and returns its result.

        Raises TimeoutError after `seconds`, and InterruptedError once `stop` is set. The child is gone by then.
        """
        if self._running and self._running[0].poll() is not None:
            self._end()
        process, pipe = self._running = self._running or _start()
        deadline = time.monotonic() + seconds
        try:
            pipe.send(function)
            while not pipe.poll(_POLL_S):
                if stop and stop.is_set():
                    raise InterruptedError
                if time.monotonic() > deadline:
                    raise TimeoutError
            outcome: T | MkbError = pipe.recv()
        except (EOFError, ConnectionError):
            self._end()
            raise ChildDied(process.returncode) from None
        except BaseException:
            self._end()
            raise
        if isinstance(outcome, MkbError):
            raise outcome
        return outcome

    def close(self) -> None:
        if self._running:
            self._end()

    def _end(self) -> None:
        assert self._running
        (process, pipe), self._running = self._running, None
        with process, pipe:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_S)
            process.kill()


def end_with_parent(number: signal.Signals) -> None:
    """Has the system send this process a signal once the pipe on standard input closes.

    The pipe closes however the parent ends.
    """
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETSIG, number)
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([0], [], [], 0)[0]:
        signal.raise_signal(number)


def start_python(main: Callable[[int], None]) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """Starts a Python that calls `main` with the descriptor of a socket. Returns it with the socket's other end."""
    inherited = [name for name in os.environ if name in _INHERITED or name.startswith(_INHERITED_PREFIXES)]
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-c",
                f"from {main.__module__} import {main.__name__} as main; main({theirs.fileno()})",
            ],
            env={name: os.environ[name] for name in inherited}
            | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            start_new_session=True,  # Ctrl-C is for the parent, which gives the job back first.
        )
    return process, ours


def _start() -> tuple[subprocess.Popen[bytes], Connection]:
    process, ours = start_python(_serve)
    return process, Connection(ours.detach())


def _serve(descriptor: int) -> None:
    # SIGTERM raises an exception, so that the compiler, the kernel and their scratch folders are cleaned up too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    end_with_parent(signal.SIGKILL)
    gc.set_threshold(50_000)  # As in the command: most objects come from imports, and never die.
    start_logging("child", "warning")
    with suppress(EOFError, ConnectionError), Connection(descriptor) as pipe:
        while True:
            pipe.send(_outcome(pipe.recv_bytes()))


def _outcome(request: bytes) -> object:
    try:
        return pickle.loads(request)()
    except MkbError as error:
        return error
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Fault("internal_error", f"mkb raised {error!r} in {place.name}")
