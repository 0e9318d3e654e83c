"""Calls functions on untrusted input in a sealed process, from which only data comes back.

    caller --a socket--> the template --fork--> a confined process, which reads the calls from that socket

The template imports what the calls need, once. It never sees an input, so a confined process holds nothing of the
caller's or of an earlier call's. The caller treats whatever the process answers as untrusted input too.
"""

import faulthandler
import os
import pickle
import signal
import socket
import subprocess
import sys
import sysconfig
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from pydantic import Field, ValidationError, create_model

from mkb.errors import Fault, MkbError
from mkb.frozen import Frozen
from mkb.system.child import end_with_parent, start_python
from mkb.system.sandbox import SYSTEM, Guard, require_guards
from mkb.system.sealing import seal

T = TypeVar("T")

MEMORY_BYTES = 8 << 30

_MAX_ANSWER_BYTES, _MAX_PARTS = 1 << 30, 4096
_START_S = 300

_inside = False


class Crashed(Exception):
    """The confined process died, or answered with something other than the data that was asked for."""


class _Failure(Frozen):
    code: str = Field(pattern="^[a-z_0-9]{1,40}$")
    message: str = Field(max_length=4000)
    is_fault: bool


def is_confined() -> bool:
    return _inside


class Confined:
    """A confined process, for one thread's use. It keeps its state between calls, and ends with this object."""

    def __init__(self, prepare: Callable[[], object], required: Guard) -> None:
        """`prepare` runs in the template, to import and set up what the calls need. It must hold no input."""
        self._channel, theirs = socket.socketpair()
        their_lifeline, lifeline = socket.socketpair()
        self.close = weakref.finalize(self, _close, self._channel, lifeline)
        with theirs, their_lifeline:
            _template.fork(prepare, theirs, their_lifeline)
        try:
            (guards,) = _receive(self._channel, time.monotonic() + _START_S)
        except (Crashed, TimeoutError):
            raise Fault("process_died", "the process that reads untrusted input did not start") from None
        require_guards(Guard(guards[0]), required)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def alive(self) -> bool:
        return self.close.alive

    def call(self, function: Callable[[], T], returns: Any, seconds: float) -> T:
        """Returns the function's result, which comes back as JSON and is checked to be of the type `returns`."""
        parts = self.call_for_bytes(partial(_as_json, function, returns), seconds)
        return cast(T, dict(_parsed(answer_of(returns), b"".join(parts)))["value"])

    def call_for_bytes(self, function: Callable[[], Sequence[bytes]], seconds: float) -> list[bytes]:
        """Returns the function's bytes. Raises its MkbError or, once the process is gone, Crashed or TimeoutError."""
        deadline = time.monotonic() + seconds
        try:
            self._channel.settimeout(seconds)
            with suppress(ConnectionError):  # The process has died, which the next line finds.
                self._channel.sendall(_framed([pickle.dumps(function)]))
            failure, *parts = _receive(self._channel, deadline)
        except BaseException:
            self.close()
            raise
        if failure:
            said = _parsed(_Failure, failure)
            raise (Fault if said.is_fault else MkbError)(said.code, said.message)
        return parts


@cache
def answer_of(returns: Any) -> type[Frozen]:
    """Returns the model of an answer. A template that calls this saves each of its forks the time to build it."""
    model = create_model("Answer", __base__=Frozen, value=(returns, ...))
    model.model_rebuild()
    return model


_Model = TypeVar("_Model", bound=Frozen)


def _parsed(model: type[_Model], text: bytes) -> _Model:
    try:
        return model.model_validate_json(text)
    except ValidationError:
        raise Crashed from None


def _close(*sockets: socket.socket) -> None:
    for each in sockets:
        each.close()


def _framed(parts: Sequence[bytes]) -> bytes:
    return b"".join([*(size.to_bytes(8) for size in (len(parts), *map(len, parts))), *parts])


def _receive(channel: socket.socket, deadline: float) -> list[bytes]:
    def read(size: int) -> bytes:
        pieces = []
        while size:
            channel.settimeout(max(deadline - time.monotonic(), 1e-6))
            try:
                pieces.append(channel.recv(min(size, 1 << 20)))
            except ConnectionError:
                raise Crashed from None
            if not pieces[-1]:
                raise Crashed
            size -= len(pieces[-1])
        return b"".join(pieces)

    if not 0 < (count := int.from_bytes(read(8))) <= _MAX_PARTS:
        raise Crashed
    if sum(sizes := [int.from_bytes(read(8)) for _ in range(count)]) > _MAX_ANSWER_BYTES:
        raise MkbError("too_large", f"reading it gives more than {_MAX_ANSWER_BYTES >> 20} MiB; use smaller shapes")
    return [read(size) for size in sizes]


class _Template:
    """The process that confined processes are forked from. It is started when first needed, and again if it dies."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def fork(self, prepare: Callable[[], object], *sockets: socket.socket) -> None:
        with self._lock:
            if self._running and self._running[0].poll() is not None:
                with self._running[0], self._running[1]:
                    self._running = None
            self._running = self._running or start_python(_serve_forks)
            with suppress(ConnectionError):  # The caller finds that its sockets lead nowhere.
                socket.send_fds(self._running[1], [pickle.dumps(prepare)], [each.fileno() for each in sockets])


_template = _Template()


def _serve_forks(descriptor: int) -> None:
    end_with_parent(signal.SIGKILL)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # So that the forks leave no zombies.
    with socket.socket(fileno=descriptor) as orders:
        while (order := socket.recv_fds(orders, 1 << 16, 2))[0]:
            pickle.loads(order[0])()
            readable = _code_folders()
            if not os.fork():
                try:
                    _serve_calls(*order[1], readable=readable)
                finally:
                    os._exit(1)
            for each in order[1]:
                os.close(each)


def _code_folders() -> set[Path]:
    """Returns where Python may import from. Not all of sys.path, which can hold a checkout with its secrets."""
    packages = (vars(module) for name, module in sys.modules.items() if "." not in name and module)
    folders = {Path(folder) for package in packages for folder in package.get("__path__", ())}
    folders |= {Path(folder) for folder in sys.path if folder.endswith("-packages")}
    linked = (path for path in Path(__file__).parents[1].iterdir() if path.is_symlink())
    return {*map(Path, SYSTEM), Path(sysconfig.get_path("stdlib")), *folders, *linked}


def _serve_calls(channel: int, lifeline: int, *, readable: set[Path]) -> None:
    global _inside
    _inside = sys.dont_write_bytecode = True
    faulthandler.disable()
    os.dup2(lifeline, 0)
    os.dup2(1, 2)  # Both lead nowhere, so nothing can be written into the service's log.
    os.closerange(3, channel)
    os.closerange(channel + 1, os.sysconf("SC_OPEN_MAX"))
    end_with_parent(signal.SIGKILL)  # The caller holds the lifeline's other end, and the seal keeps this end open.
    with os.fdopen(channel, "rb") as calls, os.fdopen(os.dup(channel), "wb") as answers:
        answer = [bytes([seal(readable, MEMORY_BYTES).value])]
        while True:
            answers.write(_framed(answer))
            answers.flush()
            size = int.from_bytes(calls.read(16)[8:])
            answer = list(_outcome(pickle.loads(calls.read(size))))


def _outcome(function: Callable[[], Sequence[bytes]]) -> Iterator[bytes]:
    try:
        yield from (b"", *function())
        return
    except MkbError as error:
        failure = error
    except MemoryError:
        failure = MkbError("bad_task", f"it needs more than {MEMORY_BYTES >> 30} GiB of memory; use smaller shapes")
    except Exception as error:
        failure = Fault(
            "internal_error", f"mkb raised {error!r} in {traceback.extract_tb(error.__traceback__)[-1].name}"
        )
    message = failure.message[:4000].encode(errors="replace").decode()
    yield _Failure(code=failure.code, message=message, is_fault=isinstance(failure, Fault)).model_dump_json().encode()


def _as_json(function: Callable[[], object], returns: Any) -> list[bytes]:
    return [answer_of(returns).model_construct(value=function()).model_dump_json().encode()]
