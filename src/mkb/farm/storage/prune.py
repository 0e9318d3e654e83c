"""Frees the space that binaries and old jobs take."""

import itertools
import logging
from collections import Counter

from sqlalchemy import ColumnElement, Delete, delete, exists, func, inspect, or_, select, tuple_, update

from mkb.farm.accounts.stored import recount
from mkb.farm.accounts.teams import DAY_S
from mkb.farm.boards.tables import BestRow
from mkb.farm.queue.jobs import PUBLISHED
from mkb.farm.storage.database import Database, Transaction
from mkb.farm.storage.sqlite_file import make_shrinkable, shrink
from mkb.farm.storage.tables import BlobRow, JobRow, Row, RunLogRow, SourceRow, TaskRow

_MAX_BATCH = 1024
_ON_SHOW = or_(
    PUBLISHED,
    exists().where(BestRow.standing == JobRow.number),
    exists().where(BestRow.challenger == JobRow.number),
)


_log = logging.getLogger(__name__)


def free_room(database: Database, days: float | None) -> dict[str, int]:
    """Prunes, and gives the room back to disk and teams. The first steps are small, since deleting takes room too."""
    deleted: Counter[str] = Counter()
    shrink(database)
    for step_days in dict.fromkeys((None, days)):  # Binaries go first, which frees the most for the least.
        for doublings in itertools.count():
            most = min(2**doublings, _MAX_BATCH)
            with database.write() as tx:
                deleted.update(step := prune(tx, step_days, most=most))
            shrink(database)
            if max(step.values()) < most:
                break
    with database.write() as tx:
        recount(tx)
    if database.settings.embedded_folder and not make_shrinkable(database):
        _log.warning("the database will use its free room again, but needs twice its data's size free to shrink")
    return dict(deleted)


def prune(tx: Transaction, days: float | None, *, most: int | None = None) -> dict[str, int]:
    """Deletes the binaries of jobs that have ended and, given `days`, older jobs with their sources and tasks.

    An evaluation stays for as long as it is published or on a leaderboard. `most` limits the rows of each kind.
    """

    def some(table: type[Row], *conditions: ColumnElement[bool]) -> Delete:
        key = inspect(table).primary_key
        chosen = select(*key).where(*conditions).limit(most).correlate(None)
        # PostgreSQL checks only the outer conditions again, on a row that a job has just marked as used.
        return delete(table).where(tuple_(*key).in_(chosen), *conditions)

    # A job marks what it needs as used, so nothing that is older than every unfinished job is needed.
    oldest = tx.scalar(select(func.min(JobRow.created_at)).where(JobRow.state.in_(("queued", "running"))))
    unneeded = min(oldest or tx.now, tx.now)
    deletions: dict[str, Delete] = {}
    if days is not None:
        old = min(unneeded, tx.now - days * DAY_S)
        expired = (JobRow.run.is_(None), JobRow.finished_at < tx.now - days * DAY_S)
        runs = select(JobRow.id).where(*expired, JobRow.kind == "run").correlate(None)
        tx.connection().execute(update(JobRow).where(JobRow.run.in_(runs), _ON_SHOW).values(run=None))
        in_a_job = exists().where(JobRow.source == SourceRow.hash) | exists().where(RunLogRow.source == SourceRow.hash)
        deletions = {
            "jobs": some(JobRow, *expired, ~_ON_SHOW),
            "sources": some(SourceRow, SourceRow.used_at < old, ~in_a_job),
            "tasks": some(TaskRow, TaskRow.used_at < old),
        }
    deletions["blobs"] = some(BlobRow, BlobRow.used_at < unneeded, BlobRow.hash.not_in(select(TaskRow.id)))
    return {name: tx.connection().execute(deletion).rowcount for name, deletion in deletions.items()}
