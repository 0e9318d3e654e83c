"""Waits for jobs to change, with one query for all waiters."""

import threading
import time
from concurrent.futures import Future
from contextlib import suppress

from sqlalchemy import bindparam, select

from mkb.farm.schema import ENDED, Job
from mkb.farm.storage.database import Database, Unreachable
from mkb.farm.storage.tables import JobRow

_POLL_S = 0.025
_REVISIONS = select(JobRow.id, JobRow.revision, JobRow.state).where(JobRow.id.in_(bindparam("ids", expanding=True)))


class Watcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waits: dict[Future[None], tuple[Job, float, bool]] = {}
        self._changed = threading.Condition()
        threading.Thread(target=self._poll, daemon=True).start()

    def watch(self, job: Job, seconds: float, *, to_end: bool = False) -> Future[None]:
        """Returns a future that is done once the job has a later revision, or the time is up.

        With `to_end`, the future waits for the job to end, not for its next revision.
        """
        future: Future[None] = Future()
        future.set_running_or_notify_cancel()  # So that a waiter who leaves cannot cancel the future.
        with self._changed:
            self._waits[future] = job, time.monotonic() + seconds, to_end
            self._changed.notify()
        return future

    def _poll(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waits)
                waits = dict(self._waits)
            rows = []
            with suppress(Unreachable), self._database.read() as tx:
                rows = list(tx.connection().execute(_REVISIONS, {"ids": [wait[0].id for wait in waits.values()]}))
            revisions, ended = {row.id: row.revision for row in rows}, {row.id for row in rows if row.state in ENDED}
            for future, (job, deadline, to_end) in waits.items():
                moved = job.id in ended if to_end else revisions.get(job.id, 0) > job.revision
                if moved or time.monotonic() > deadline:
                    with self._changed:
                        del self._waits[future]
                    future.set_result(None)
            time.sleep(_POLL_S)
