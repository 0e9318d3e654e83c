"""Stores a team's concurrent submissions in one transaction, since the commit costs more than all else."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass

from fastapi.concurrency import run_in_threadpool

from mkb.farm.queue import intake
from mkb.farm.queue.notifier import Notifier
from mkb.farm.storage.database import Database
from mkb.farm.storage.tables import JobRow, TeamRow

_MAX_BATCH = 64


@dataclass
class _Waiting:
    submission: intake.Submission
    outcome: JobRow | Exception | None = None


class SubmissionBatcher:
    def __init__(self, database: Database, notifier: Notifier) -> None:
        self._database, self._notifier = database, notifier
        self._lines: dict[int, list[_Waiting]] = defaultdict(list)
        self._turns: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def submit(self, team: TeamRow, submission: intake.Submission) -> JobRow:
        """Returns the job once it is committed.

        The request that holds the team's lock stores all waiting submissions.
        """
        own, line = _Waiting(submission), self._lines[team.id]
        line.append(own)
        async with self._turns[team.id]:
            while not own.outcome:
                batch, line[:] = line[:_MAX_BATCH], line[_MAX_BATCH:]
                await run_in_threadpool(self._store, team, batch)
        if isinstance(own.outcome, Exception):
            raise own.outcome
        if own.outcome.stage != "client":
            self._notifier.notify(own.outcome.stage)
        return own.outcome

    def _store(self, team: TeamRow, batch: list[_Waiting]) -> None:
        outcomes: list[JobRow | Exception]
        try:
            with self._database.write() as tx:
                outcomes = [*intake.submit(tx, team, [waiting.submission for waiting in batch])]
        except Exception as error:  # Each request of the batch raises the error again.
            outcomes = [error] * len(batch)
        for waiting, outcome in zip(batch, outcomes, strict=True):
            waiting.outcome = outcome
