"""Runs a function in a child process, because ONNX's and ONNX Runtime's C++ crash on some malformed models."""

import faulthandler
import os
import queue
import resource
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from mkb.errors import MkbError
from mkb.system.child import Child, ChildDied, call_in_fork
from mkb.system.confined import MEMORY_BYTES, is_confined
from mkb.tasks.reference import warm_up

_T = TypeVar("_T")

_SECONDS = 120
_COPIES = 8

_optimistic = False  # True in a child that has not crashed yet.

_idle: queue.Queue[Child] = queue.Queue(1)


class _Died(MkbError):
    pass


def isolated(work: Callable[[], _T], seconds: int = _SECONDS) -> _T:
    """Runs `work` in a child process, and returns its result. Any failure is raised as an MkbError.

    `work` and its result must be picklable.
    """
    if is_confined():  # This process is isolated already, and cannot start another.
        return _result(_attempt(work))
    return _result((_in_child if threading.active_count() == 1 else _in_other_process)(work, seconds))


def contained(step: Callable[[], _T]) -> _T:
    """Runs a step of isolated work, so that a crash of the step is an MkbError from which the work can go on."""
    if is_confined():
        return _result(_attempt(step))
    if not _optimistic:
        return _result(_in_fork(step, _SECONDS, optimistic=False))
    left, _ = signal.getitimer(signal.ITIMER_REAL)
    deadline = time.monotonic() + left
    signal.setitimer(signal.ITIMER_REAL, min(left, _SECONDS))
    try:
        return _result(_attempt(step))
    finally:
        signal.setitimer(signal.ITIMER_REAL, max(deadline - time.monotonic(), 1e-6))  # 0 would stop the timer.


def make_room_for(model_bytes: int) -> None:
    """Raises the memory limit of isolated work by what it takes to run a whole model, which is copied many times."""
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if soft != resource.RLIM_INFINITY:
        with suppress(ValueError):  # The user's own limit is lower.
            resource.setrlimit(resource.RLIMIT_AS, (soft + _COPIES * model_bytes, hard))


def _result(outcome: _T | MkbError) -> _T:
    if isinstance(outcome, MkbError):
        raise outcome
    return outcome


def _in_child(work: Callable[[], _T], seconds: int) -> _T | MkbError:
    """Runs the work in one fork and, if that dies, again with a fork for each step, which is several times slower."""
    warm_up()
    outcome = _in_fork(work, seconds, optimistic=True)
    return _in_fork(work, seconds, optimistic=False) if isinstance(outcome, _Died) else outcome


def _in_fork(work: Callable[[], _T], seconds: int, *, optimistic: bool) -> _T | MkbError:
    def restrained() -> _T | MkbError:
        global _optimistic
        _optimistic = optimistic
        _restrain(seconds)
        return _attempt(work)

    try:
        return call_in_fork(restrained)
    except ChildDied as death:
        if death.status == -signal.SIGALRM:
            return _Died("bad_task", f"running it takes more than {seconds} s; use smaller shapes")
        return _Died("bad_task", f"it crashes ONNX or ONNX Runtime ({death.cause}); check its attributes and values")


def _in_other_process(work: Callable[[], _T], seconds: int) -> _T | MkbError:
    """Runs the work by way of a process with no threads, which does the forking.

    A fork of this process could wait for ever for a thread's lock. The other process is slow to start and does no work
    itself, so one such process is kept between calls.
    """
    try:
        child = _idle.get_nowait()
    except queue.Empty:
        child = Child()
    try:
        return child.call(partial(_in_parents_folder, work, seconds))
    finally:
        try:
            _idle.put_nowait(child)
        except queue.Full:
            child.close()


def _in_parents_folder(work: Callable[[], _T], seconds: int) -> _T | MkbError:
    with suppress(OSError):  # A server may be in a folder that it has no right to enter.
        os.chdir(f"/proc/{os.getppid()}/cwd")
    return _in_child(work, seconds)


def _restrain(seconds: int) -> None:
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError, ValueError):  # There is no /proc, or a lower limit already.
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY_BYTES, resource.getrlimit(resource.RLIMIT_AS)[1]))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def _attempt(work: Callable[[], _T]) -> _T | MkbError:
    try:
        return work()
    except MkbError as error:
        return error
    except MemoryError:
        return MkbError("bad_task", f"it needs more than {MEMORY_BYTES >> 30} GiB of memory; use smaller shapes")
    except Exception as error:  # Protobuf, numpy and ONNX each object to a damaged model in their own ways.
        return MkbError("bad_task", f"it is malformed ({type(error).__name__}: {str(error)[:300]}); export it again")
