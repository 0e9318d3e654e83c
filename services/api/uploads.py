"""Uploaded tasks. ONNX can crash or hang what reads it, so it is read only in child processes."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import anyio

from mkb.errors import MkbError
from mkb.farm.content import Upload
from mkb.farm.isolation import Isolated
from mkb.services.api.errors import TryLater

T = TypeVar("T")

_AT_ONCE = 2
_MAX_WAITING = 8  # Each holds its upload in memory.
_SECONDS = 60


class Inspectors:
    def __init__(self) -> None:
        self._idle = [Isolated() for _ in range(_AT_ONCE)]
        self._limiter = anyio.CapacityLimiter(_AT_ONCE)  # Apart from the threads that answer other requests.

    async def inspect(self, data: bytes, *, is_json: bool) -> Upload:
        return await self.in_child(partial(_read, data, is_json))

    async def in_child(self, function: Callable[[], T]) -> T:
        if self._limiter.statistics().tasks_waiting >= _MAX_WAITING:
            raise TryLater("busy", "the farm is checking other uploads; try again shortly", seconds=2)
        return await anyio.to_thread.run_sync(self._call, function, limiter=self._limiter)

    def _call(self, function: Callable[[], T]) -> T:
        child = self._idle.pop()
        try:
            return child.call(function, seconds=_SECONDS)
        except TimeoutError:
            raise MkbError("bad_task", f"checking it takes more than {_SECONDS} s; use smaller shapes") from None
        finally:
            self._idle.append(child)


def _read(data: bytes, is_json: bool) -> Upload:
    # Imported in the child alone.
    from mkb.services.api.task_json import task_from_json
    from mkb.tasks.from_onnx import task_from_onnx

    return Upload.of(task_from_json(data) if is_json else task_from_onnx(data))
