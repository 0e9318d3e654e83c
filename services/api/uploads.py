"""Checks uploaded tasks. An ONNX file can crash or hang its reader, so uploads are read only in child processes."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import anyio

from mkb.errors import MkbError
from mkb.farm.storage.content import Upload
from mkb.services.api.errors import TryLater
from mkb.system.child import Child

T = TypeVar("T")

_AT_ONCE = 2
_MAX_WAITING = 8  # Each waiting request holds its upload in memory.
_SECONDS = 60


class UploadCheckers:
    def __init__(self) -> None:
        self._idle = [Child() for _ in range(_AT_ONCE)]
        self._limiter = anyio.CapacityLimiter(_AT_ONCE)  # Separate from the threads that answer other requests.

    async def inspect(self, data: bytes, name: str | None, *, is_json: bool) -> Upload:
        return await self.in_child(partial(_read, data, name, is_json))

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


def _read(data: bytes, name: str | None, is_json: bool) -> Upload:
    # These modules load ONNX, so only the child process imports them.
    from mkb.graphs.from_onnx import task_from_onnx
    from mkb.services.api.task_json import check_name, task_from_json

    task = task_from_json(data) if is_json else task_from_onnx(data)
    if name:
        check_name(name)
    return Upload.of(task.model_copy(update={"id": name or task.id}))
