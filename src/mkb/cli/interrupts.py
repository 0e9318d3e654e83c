"""Makes Ctrl-C, SIGTERM and SIGHUP end a command promptly, with its child processes and scratch folders."""

import _thread
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_NOTICE_S = 0.5  # Python runs no handler while the main thread is in a library, such as ONNX Runtime.
_UNWIND_S = 3  # Time for `finally` blocks, which cancel a farm's job but may also wait for a busy thread.
_PR_SET_CHILD_SUBREAPER = 36
_CLEANUP = Path(__file__).with_name("interrupts_cleanup.py")


@contextmanager
def interruptible() -> Iterator[None]:
    """Turns a signal into an exception, and exits with 128 + the signal's number even if the exception is ignored.

    A command that sets a handler of its own, as a worker does, is left to stop in its own way.
    """
    received: list[int] = []
    noticed = threading.Event()

    def handle(number: int, _: object) -> NoReturn:
        received.append(number)
        noticed.set()
        _adopt_orphans()
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    def watch() -> None:
        while (number := os.read(read_end, 1)[0]) not in _SIGNALS or signal.getsignal(number) is not handle:
            pass
        if noticed.wait(_NOTICE_S):
            time.sleep(_UNWIND_S)
        _end(number)

    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    signal.set_wakeup_fd(write_end)
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))
    for number in _SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handle)
    # A threading.Thread would keep graphs/isolation.py from forking. This thread holds no lock as it waits.
    _thread.start_new_thread(watch, ())
    try:
        yield
    finally:
        if received:
            _end(received[0])


def _adopt_orphans() -> None:
    """Makes this process the parent of any descendant whose own parent ends, so that the cleanup finds it."""
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _end(number: int) -> NoReturn:
    """Replaces the process with the cleanup script.

    The exec ends all threads first, so that no thread records a killed child's failure.
    """
    from mkb.system.home import open_scratch

    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    _adopt_orphans()
    with suppress(OSError):
        os.execv(
            sys.executable, [sys.executable, "-I", "-S", *map(str, (_CLEANUP, 128 + number, *open_scratch.copy()))]
        )
    os._exit(128 + number)
