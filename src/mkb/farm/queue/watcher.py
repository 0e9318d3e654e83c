"""Waits for jobs to change, at a cost that hardly grows with the number of waiters.

Nearly every change is made by a worker that holds the job, and few jobs are held at once. So the watcher looks at the
held jobs often, and at all the watched jobs only now and then.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import bindparam, select

from mkb.farm.schema import ENDED
from mkb.farm.storage.database import Database
from mkb.farm.storage.tables import JobRow
from mkb.system.logs import surviving

_OFTEN_S, _NOW_AND_THEN_S = 0.025, 1
_HELD = select(JobRow.id, JobRow.revision).where(JobRow.state == "running", JobRow.stage != "client")
_UNFINISHED = select(JobRow.id, JobRow.revision).where(
    JobRow.id.in_(bindparam("ids", expanding=True)), JobRow.state.not_in(ENDED)
)


@dataclass(frozen=True, eq=False)
class _Wait:
    revision: float  # The latest that does not wake the waiter.
    wake: Callable[[], object]


class Watcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waits: dict[str, set[_Wait]] = {}
        self._new: set[str] = set()
        self._changed = threading.Condition()
        self._held: set[tuple[str, int]] = set()
        self._looked_at_all = 0.0
        threading.Thread(target=self._keep_looking, daemon=True).start()

    @contextmanager
    def watching(self, job_id: str, wake: Callable[[], object], *, after: int | None = None) -> Iterator[None]:
        """Calls `wake`, from another thread, when the job has ended or has a revision later than `after`.

        `wake` is also called if the job cannot be read, so that the waiter looks for itself.
        """
        wait = _Wait(math.inf if after is None else after, wake)
        with self._changed:
            self._waits.setdefault(job_id, set()).add(wait)
            self._new.add(job_id)
            self._changed.notify()
        try:
            yield
        finally:
            with self._changed:
                self._waits[job_id].remove(wait)
                if not self._waits[job_id]:
                    del self._waits[job_id]

    def wait_for_end(self, job_id: str, seconds: float) -> None:
        woken = threading.Event()
        with self.watching(job_id, woken.set):
            woken.wait(seconds)

    def _keep_looking(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waits)
            revisions = None
            with surviving():
                revisions = self._look()
            self._wake(revisions)
            time.sleep(_NOW_AND_THEN_S if revisions is None else _OFTEN_S)

    def _look(self) -> dict[str, int | None]:
        """Returns the revision of each watched job that may have changed, or None for a job that has ended or gone."""
        with self._changed:
            new, self._new = self._new, set()
        with self._database.read() as tx:
            held = {(row.id, row.revision) for row in tx.connection().execute(_HELD)}
            ids = new | {job_id for job_id, _ in held ^ self._held}
            with self._changed:
                if time.monotonic() > self._looked_at_all + _NOW_AND_THEN_S:
                    ids, self._looked_at_all = set(self._waits), time.monotonic()
                wanted = [job_id for job_id in ids if job_id in self._waits]
            self._held = held
            rows = tx.connection().execute(_UNFINISHED, {"ids": wanted}) if wanted else ()
            return dict.fromkeys(wanted) | {row.id: row.revision for row in rows}

    def _wake(self, revisions: dict[str, int | None] | None) -> None:
        """Wakes the waiters whose jobs have moved on or, if the revisions are not known, all waiters."""
        with self._changed:
            due = [
                wait
                for job_id, revision in (dict.fromkeys(self._waits) if revisions is None else revisions).items()
                for wait in self._waits.get(job_id, ())
                if revision is None or revision > wait.revision
            ]
        for wait in due:
            with surviving():
                wait.wake()
