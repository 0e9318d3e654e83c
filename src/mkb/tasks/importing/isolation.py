"""Runs a function in a child process, because ONNX's and ONNX Runtime's C++ crash on some malformed models."""

import ctypes
import faulthandler
import os
import pickle
import queue
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

from onnx import TensorProto, helper

from mkb.errors import Fault, MkbError
from mkb.tasks.graph import make_model
from mkb.tasks.reference import Session

_T = TypeVar("_T")

_MEMORY_BYTES = 8 << 30
_SECONDS = 120
_PR_SET_PDEATHSIG = 1

_optimistic = False  # True in a child that has not crashed yet.
_idle: queue.Queue[subprocess.Popen[bytes]] = queue.Queue(1)


class _Died(MkbError):
    pass


def isolated(work: Callable[[], _T], seconds: int = _SECONDS) -> _T:
    """Whatever goes wrong in `work` comes back as an MkbError. `work` and its result must be fit to pickle."""
    return _result((_in_child if threading.active_count() == 1 else _in_other_python)(work, seconds))


def contained(step: Callable[[], _T]) -> _T:
    """Within isolated work, a step whose crash is an MkbError that the work can go on from."""
    if not _optimistic:
        return _result(_in_fork(step, _SECONDS, optimistic=False))
    left, _ = signal.getitimer(signal.ITIMER_REAL)
    deadline = time.monotonic() + left
    signal.setitimer(signal.ITIMER_REAL, min(left, _SECONDS))
    try:
        return _result(_attempt(step))
    finally:
        signal.setitimer(signal.ITIMER_REAL, max(deadline - time.monotonic(), 1e-6))  # 0 would switch it off.


def _result(outcome: _T | MkbError) -> _T:
    if isinstance(outcome, MkbError):
        raise outcome
    return outcome


def _in_child(work: Callable[[], _T], seconds: int) -> _T | MkbError:
    """A fork for each step is several times slower, so that is kept for a second try."""
    _warm_up()
    outcome = _in_fork(work, seconds, optimistic=True)
    return _in_fork(work, seconds, optimistic=False) if isinstance(outcome, _Died) else outcome


def _in_fork(work: Callable[[], _T], seconds: int, *, optimistic: bool) -> _T | MkbError:
    global _optimistic
    read_end, write_end = os.pipe()
    with os.fdopen(read_end, "rb") as reader, os.fdopen(write_end, "wb") as writer:
        if not (child := os.fork()):
            try:
                _optimistic = optimistic
                reader.close()
                _restrain(seconds)
                pickle.dump(_attempt(work), writer)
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
    if status == -signal.SIGALRM:
        return _Died("bad_task", f"running it takes more than {seconds} s; use smaller shapes")
    if status:
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return _Died("bad_task", f"it crashes ONNX or ONNX Runtime ({how}); check its attributes and values")
    return cast(_T | MkbError, pickle.loads(answer))


def _in_other_python(work: Callable[[], _T], seconds: int) -> _T | MkbError:
    """A fork would inherit the locks that other threads hold, and could wait for them for ever.

    So a Python with no threads does the forking. It is slow to start and does no work itself, so one is kept.
    """
    request = pickle.dumps((work, seconds))
    python = _idle_python() or _start_python()
    assert python.stdin and python.stdout
    try:
        python.stdin.write(request)
        python.stdin.flush()
        outcome = pickle.load(python.stdout)
    except (BrokenPipeError, EOFError, pickle.UnpicklingError):
        return Fault("system_error", f"a child process failed, with status {_end(python)}")
    except BaseException:
        _end(python)
        raise
    try:
        _idle.put_nowait(python)
    except queue.Full:
        _end(python)
    return cast(_T | MkbError, outcome)


def _idle_python() -> subprocess.Popen[bytes] | None:
    with suppress(queue.Empty):
        python = _idle.get_nowait()
        if python.poll() is None:
            return python
        _end(python)
    return None


def _start_python() -> subprocess.Popen[bytes]:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-c", f"import {__name__} as this; this.serve()"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _end(python: subprocess.Popen[bytes]) -> int:
    with suppress(BrokenPipeError), python:
        python.kill()
    return python.wait()


@cache
def _warm_up() -> None:
    """ONNX Runtime sets itself up in its first session. Done here, that is not repeated in every child."""
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    Session(make_model([helper.make_node("Relu", ["x"], ["y"])], [x], [y], []).SerializeToString())


def _restrain(seconds: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)  # It ends with its parent, however that ends.
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError, ValueError):  # There is no /proc, or a lower limit already.
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + _MEMORY_BYTES, resource.getrlimit(resource.RLIMIT_AS)[1]))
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
        return MkbError("bad_task", f"it needs more than {_MEMORY_BYTES >> 30} GiB of memory; use smaller shapes")
    except Exception as error:  # Protobuf, numpy and ONNX each object to a damaged model in their own ways.
        return MkbError("bad_task", f"it is malformed ({type(error).__name__}: {str(error)[:300]}); export it again")


def serve() -> None:
    """The other end of _in_other_python. It ends when its parent does."""
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            _serve_one()


def _serve_one() -> None:
    work, seconds = pickle.load(sys.stdin.buffer)
    with suppress(OSError):  # A server may be in a folder that it has no right to enter.
        os.chdir(f"/proc/{os.getppid()}/cwd")
    pickle.dump(_in_child(work, seconds), sys.stdout.buffer)
    sys.stdout.buffer.flush()
