"""Shares the API's threads, memory and connections among teams. Only the event loop's thread may use these classes."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import anyio

from mkb.farm.storage.tables import TeamRow
from mkb.services.api.errors import TryLater

T = TypeVar("T")


class Allowance:
    """A limit on how much of something each team holds at once. `what` names the limit in a refusal."""

    def __init__(self, most: int, what: str) -> None:
        self._most, self._what = most, what
        self._held: Counter[int] = Counter()

    @contextmanager
    def holding(self, team: TeamRow, amount: int = 1) -> Iterator[None]:
        """Holds an amount for the length of a block. A team that holds nothing is never refused."""
        if self._held[team.id] and self._held[team.id] + amount > self._most:
            raise TryLater("busy", f"{team.name} may have {self._what} at once; let some finish", seconds=2)
        self._held[team.id] += amount
        try:
            yield
        finally:
            self._held[team.id] -= amount


class SharedThreads:
    """Threads, apart from those that answer other requests, of which a team uses only a few at once.

    A team's other calls wait in a line of its own, so they stand in no other team's way.
    """

    def __init__(self, threads: int, *, for_a_team: int) -> None:
        self._threads = anyio.CapacityLimiter(threads)
        self._lines: dict[int, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(for_a_team))

    async def run(self, team: TeamRow, work: Callable[[], T]) -> T:
        async with self._lines[team.id]:
            return await anyio.to_thread.run_sync(work, limiter=self._threads)
