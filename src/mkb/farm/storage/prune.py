"""Frees the space that binaries and old jobs take."""

from sqlalchemy import Delete, delete, exists, func, or_, select, update

from mkb.farm.accounts.teams import DAY_S
from mkb.farm.boards.tables import BestRow
from mkb.farm.queue.jobs import PUBLISHED
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import BlobRow, JobRow, RunLogRow, SourceRow, TaskRow

_ON_SHOW = or_(
    PUBLISHED,
    exists().where(BestRow.standing == JobRow.number),
    exists().where(BestRow.challenger == JobRow.number),
)


def prune(tx: Transaction, days: float | None) -> dict[str, int]:
    """Deletes the binaries of jobs that have ended and, given `days`, older jobs with their sources and tasks.

    An evaluation stays for as long as it is published or on a leaderboard.
    """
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
            "jobs": delete(JobRow).where(*expired, ~_ON_SHOW),
            "sources": delete(SourceRow).where(SourceRow.used_at < old, ~in_a_job),
            "tasks": delete(TaskRow).where(TaskRow.used_at < old),
        }
    deletions["blobs"] = delete(BlobRow).where(BlobRow.used_at < unneeded, BlobRow.hash.not_in(select(TaskRow.id)))
    return {name: tx.connection().execute(deletion).rowcount for name, deletion in deletions.items()}
