"""The routes' dependencies: the farm, and the caller."""

import asyncio
import math
import time
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from mkb.errors import MkbError
from mkb.farm.accounts.teams import Caller, authenticate
from mkb.farm.queue.notifier import Notifier
from mkb.farm.settings import FarmSettings
from mkb.farm.storage.database import Database
from mkb.farm.storage.room import DiskFull, is_full
from mkb.farm.storage.tables import TeamRow
from mkb.services.api.batching import SubmissionBatcher
from mkb.services.api.errors import TryLater
from mkb.services.api.uploads import UploadCheckers
from mkb.services.api.waiting import Waiters
from mkb.system.home import home


class RateLimiter:
    """A token bucket for each team, which holds a minute's worth of requests."""

    def __init__(self) -> None:
        self._buckets: dict[int, tuple[float, float]] = {}

    def admit(self, team: TeamRow) -> None:
        most, now = team.requests_per_minute, time.monotonic()
        left, then = self._buckets.get(team.id, (most, now))
        left = min(most, left + (now - then) * most / 60)
        self._buckets[team.id] = left - (left >= 1), now
        if left < 1:
            message = f"{team.name} may make {most} requests a minute; slow down"
            raise TryLater("rate_limited", message, seconds=math.ceil((1 - left) * 60 / most))


class Backend:
    def __init__(self, settings: FarmSettings) -> None:
        self.settings, self.database, self.notifier = settings, Database(settings), Notifier(settings)
        self.waiters, self.rates, self.upload_checkers = Waiters(self.database), RateLimiter(), UploadCheckers()
        self.batcher = SubmissionBatcher(self.database, self.notifier)
        self._lookups: dict[str, asyncio.Task[Caller | None]] = {}

    def check_room(self) -> None:
        """Raises DiskFull if the farm has no room for new work."""
        if is_full(home(), self.settings.embedded_folder):
            raise DiskFull

    async def authenticate(self, token: str | None) -> Caller:
        """Returns the caller that a token stands for.

        Requests that arrive together share one query. Nothing is cached after the query, so revoking works at once.
        """
        if not token:
            raise MkbError("unauthorized", "send your team's token, as the header `Authorization: Bearer TOKEN`")
        if token not in self._lookups:
            self._lookups[token] = asyncio.create_task(run_in_threadpool(self._look_up, token))
            self._lookups[token].add_done_callback(lambda _: self._lookups.pop(token))
        if caller := await asyncio.shield(self._lookups[token]):
            return caller
        raise MkbError("unauthorized", "the token is wrong or revoked; ask an admin to run `mkb admin token TEAM`")

    def _look_up(self, token: str) -> Caller | None:
        with self.database.read() as tx:
            return authenticate(tx, token)


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Farm = Annotated[Backend, Depends(_backend)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def _caller(request: Request, farm: Farm, bearer: Bearer) -> Caller:
    caller = request.state.caller = await farm.authenticate(bearer.credentials if bearer else None)
    farm.rates.admit(caller.team)
    return caller


CurrentCaller = Annotated[Caller, Depends(_caller)]
