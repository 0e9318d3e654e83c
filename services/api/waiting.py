"""Event streams and long polls. While its job stands still, a waiting request makes no query of its own."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, suppress
from functools import partial

from fastapi import HTTPException, Request

from mkb.errors import MkbError
from mkb.farm.accounts.teams import Caller
from mkb.farm.queue import jobs
from mkb.farm.queue.watcher import Watcher
from mkb.farm.schema import ENDED, Event, Job
from mkb.farm.storage.database import Database
from mkb.farm.storage.room import DiskFull, is_full
from mkb.services.api.sharing import Allowance, SharedThreads

MAX_WAITING = 1000  # Of one team.

_LOOK_ANYWAY_S = 300


class Waiters:
    def __init__(self, database: Database) -> None:
        self._database, self._watcher = database, Watcher(database)
        self._open = Allowance(MAX_WAITING, f"{MAX_WAITING:,} event streams and waiting requests open")
        self._readers = SharedThreads(8, for_a_team=2)  # One event can wake all of a team's waiters.

    def admitted(self, who: Caller) -> AbstractContextManager[None]:
        return self._open.holding(who.team)

    async def describe(self, who: Caller, job_id: str) -> Job:
        def read() -> Job:
            with self._database.read() as tx:
                job = jobs.describe_job(tx, jobs.find_job(tx, who, job_id))
            held_up = job.state == "queued" and is_full(self._database.settings.embedded_folder)
            return job.model_copy(update={"waiting": DiskFull().message}) if held_up else job

        return await self._readers.run(who.team, read)

    async def wait_for_end(self, who: Caller, job_id: str, seconds: float, request: Request) -> Job:
        """Returns the job once it has ended, the time is up, or the client has left."""
        deadline, job = time.monotonic() + seconds, await self.describe(who, job_id)
        if job.ended or not seconds:
            return job
        with self.admitted(who):
            woken, leaving = asyncio.Event(), asyncio.create_task(_until_gone(request))
            leaving.add_done_callback(lambda _: woken.set())
            try:
                while not (job.ended or leaving.done()) and (left := deadline - time.monotonic()) > 0:
                    await self._wait(woken, job.id, None, left)
                    job = await self.describe(who, job_id)
            finally:
                leaving.cancel()
        return job

    async def follow(self, who: Caller, job_id: str, after: int) -> AsyncIterator[Event]:
        """Yields the job's events as they happen. A fault ends the stream, and the client's next request meets it."""
        with suppress(MkbError):
            while True:
                events, revision, ended = await self._readers.run(who.team, partial(self._news, who, job_id, after))
                for event in events:
                    after = event.number
                    yield event
                if ended:
                    return
                await self._wait(asyncio.Event(), job_id, revision, _LOOK_ANYWAY_S)

    def _news(self, who: Caller, job_id: str, after: int) -> tuple[list[Event], int, bool]:
        with self._database.read() as tx:
            job = jobs.find_job(tx, who, job_id)
            return jobs.events_of(tx, job, after), job.revision, job.state in ENDED

    async def _wait(self, woken: asyncio.Event, job_id: str, revision: int | None, seconds: float) -> None:
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, woken.set)
        with self._watcher.watching(job_id, wake, after=revision), suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await woken.wait()
        woken.clear()


async def _until_gone(request: Request) -> None:
    with suppress(HTTPException):  # The request has a body, which is too large.
        while (await request.receive())["type"] != "http.disconnect":
            pass
