"""Checks uploaded tasks. An ONNX file can crash or hang its reader, so uploads are read only in confined processes."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import anyio

from mkb.farm.storage.content import Upload
from mkb.services.api.errors import TryLater
from mkb.services.api.inspection import inspect_upload

T = TypeVar("T")

_AT_ONCE = 2
_MAX_WAITING = 8  # Each waiting request holds its upload in memory.


class UploadCheckers:
    def __init__(self) -> None:
        self._limiter = anyio.CapacityLimiter(_AT_ONCE)  # Separate from the threads that answer other requests.

    async def inspect(self, data: bytes, name: str | None, *, is_json: bool) -> Upload:
        return await self.in_turn(partial(inspect_upload, data, name, is_json=is_json))

    async def in_turn(self, function: Callable[[], T]) -> T:
        if self._limiter.statistics().tasks_waiting >= _MAX_WAITING:
            raise TryLater("busy", "the farm is checking other uploads; try again shortly", seconds=2)
        return await anyio.to_thread.run_sync(function, limiter=self._limiter)
