"""Updates the leaderboards from ended jobs, in short transactions. Any number of scorers may run."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import exists, func, select, update
from sqlalchemy.orm import defer

from mkb.farm.accounts import stored
from mkb.farm.accounts.teams import CHECKER
from mkb.farm.boards import rechecks, standings
from mkb.farm.boards.evaluations import enter_evaluations
from mkb.farm.boards.runs import RunEntry
from mkb.farm.boards.tables import BestRow
from mkb.farm.queue.notifier import Notifier
from mkb.farm.storage.database import Database, Transaction
from mkb.farm.storage.tables import JobRow, TeamRow
from mkb.system.logs import surviving

_LOCK = int.from_bytes(b"boards")
_JOBS, _STANDINGS, _RECHECKS = 500, 200, 50  # The most that one transaction handles.
_UNSCORED = (JobRow.finished_at.is_not(None), JobRow.scored_at.is_(None))


def catch_up(database: Database, notifier: Notifier) -> None:
    while _step(database, notifier):
        pass


def _step(database: Database, notifier: Notifier) -> bool:
    """Does one batch of scoring, and returns whether there was any to do. Looking for work takes no lock."""
    with database.read() as tx:
        oldest = tx.scalar(select(JobRow).where(*_UNSCORED).order_by(JobRow.number).limit(1))
        run = None
        with surviving(ValueError):  # Otherwise one damaged record would stop every board.
            run = RunEntry.read(tx, oldest) if oldest and oldest.kind == "run" else None
        stale, due = tx.execute(select(exists().where(BestRow.stale), exists().where(rechecks.due(tx)))).one()
    if not (oldest or stale or due):
        return False
    with _alone(database) as tx:
        if oldest and oldest.kind == "run":
            if _mark_scored(tx, [oldest.number]) and run:
                run.store(tx)
        elif oldest:
            _enter_others(tx)
        elif stale:
            standings.settle(tx, _STANDINGS)
        else:
            rechecks.submit_rechecks(tx, _RECHECKS)
    if not (oldest or stale):
        notifier.notify("builder")
    return True


def _enter_others(tx: Transaction) -> None:
    waiting = select(JobRow).where(*_UNSCORED, JobRow.kind != "run").options(defer(JobRow.handover))
    jobs = tx.scalars(waiting.order_by(JobRow.number).limit(_JOBS)).all()
    checker = tx.scalar(select(TeamRow.id).where(TeamRow.name == CHECKER))
    enter_evaluations(tx, [job for job in jobs if job.kind == "evaluation" and job.team_id != checker])
    _mark_scored(tx, [job.number for job in jobs])


def _mark_scored(tx: Transaction, numbers: list[int]) -> int:
    marking = update(JobRow).where(JobRow.number.in_(numbers), JobRow.scored_at.is_(None)).values(scored_at=tx.now)
    marked = tx.connection().scalars(marking.returning(JobRow.number)).all()
    stored.add_ended_jobs(tx, marked)
    return len(marked)


@contextmanager
def _alone(database: Database) -> Iterator[Transaction]:
    with database.write() as tx:
        if tx.connection().dialect.name == "postgresql":  # SQLite's writers take turns anyway.
            tx.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        yield tx
