"""Charges a run's team for each request to a model, and keeps the requests within the team's quotas."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from mkb.farm.accounts import reservations
from mkb.farm.queue import transitions
from mkb.farm.storage.database import Transaction, patiently
from mkb.farm.storage.tables import ReservationRow
from mkb.farm.worker.worker import Attempt
from mkb.runs.records import Reply
from mkb.solvers.chat import Cost

_POLL_S = 0.5
_STARTED_AT = time.time()


@dataclass(frozen=True)
class TeamMeter:
    attempt: Attempt

    def __call__(self, most: Cost, ask: Callable[[], Reply]) -> Reply:
        job, worker = self.attempt.job, self.attempt.worker
        ours = ReservationRow(
            id=uuid.uuid4().hex, team_id=job.team_id, worker=worker.id, started_at=_STARTED_AT, **most._asdict()
        )
        reply = None

        def reserve(tx: Transaction) -> bool:
            if not transitions.is_held(tx, job):
                raise transitions.LeaseLost
            reservations.drop_earlier(tx, worker.id, _STARTED_AT)
            return reservations.reserve(tx, ours)

        def settle(tx: Transaction) -> bool:
            reservations.settle(tx, ours, reply)
            return True

        try:
            while not self._write(reserve):
                time.sleep(_POLL_S)
            reply = ask()
            return reply
        finally:
            self._write(settle)  # Even if the run was cancelled, since the provider charges all the same.

    def _write(self, change: Callable[[Transaction], bool]) -> bool:
        def once() -> bool:
            with self.attempt.worker.database.write() as tx:
                return change(tx)

        return patiently(once)
