"""Receives uploads, and gives teams turns at checking and storing them."""

import tempfile
from collections.abc import Callable
from typing import TypeVar

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from mkb.farm.storage.room import watching_room
from mkb.farm.storage.tables import TeamRow
from mkb.services.api.sharing import Allowance, SharedThreads
from mkb.system.home import home

T = TypeVar("T")

MAX_UPLOADS = 8  # Of one team.

_AT_ONCE = 4


class UploadCheckers:
    """The workers for uploads. A team has one at a time, so its slow uploads hold up only its own."""

    def __init__(self) -> None:
        self._threads = SharedThreads(_AT_ONCE, for_a_team=1)
        self._under_way = Allowance(MAX_UPLOADS, f"{MAX_UPLOADS} uploads under way")

    async def receive(self, team: TeamRow, request: Request, handle: Callable[[bytes], T]) -> T:
        """Calls `handle` with the request's body, in the team's turn. Until then the body is on disk."""
        with self._under_way.holding(team), watching_room():
            home().mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=home()) as body:  # /tmp is often in memory.
                async for part in request.stream():
                    await run_in_threadpool(body.write, part)
                body.seek(0)
                return await self.in_turn(team, lambda: handle(body.read()))

    async def in_turn(self, team: TeamRow, work: Callable[[], T]) -> T:
        """Does work in a thread, in the team's turn."""
        return await self._threads.run(team, work)
