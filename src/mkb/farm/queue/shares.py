"""Decides which team goes next, by start-time fair queueing in seconds of work.

Each line (the builders, the agents, the devices of one kind) has a virtual clock, which stands at the latest `start`.
A team's job starts at the clock or at the team's last `finish`, whichever is later, and finishes as many seconds on as
it took. The team with the earliest `finish` goes next. So busy teams get equal seconds, a team that has been idle goes
first, and it cannot save up turns by being idle.
"""

from sqlalchemy import func, select

from mkb.farm.schema import WorkerRole
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import JobRow, ShareRow, TeamRow


def teams_in_turn(tx: Transaction, stage: WorkerRole, line: str) -> list[TeamRow]:
    """Returns the teams that have a job waiting for the stage, in the order of their turns."""
    waiting = select(JobRow.number).where(JobRow.team_id == TeamRow.id, JobRow.stage == stage, JobRow.state == "queued")
    first = waiting.order_by(JobRow.number).limit(1).scalar_subquery()
    finish = select(ShareRow.finish).where(ShareRow.line == line, ShareRow.team_id == TeamRow.id).scalar_subquery()
    return list(tx.scalars(select(TeamRow).where(first.is_not(None)).order_by(func.coalesce(finish, 0), first)))


def start_turn(tx: Transaction, job: JobRow) -> None:
    shares = {row.team_id: row for row in tx.scalars(select(ShareRow).where(ShareRow.line == _line(job)))}
    own = shares.get(job.team_id, ShareRow(start=0, finish=0))
    start = max([own.finish, *(row.start for row in shares.values())])
    tx.upsert(ShareRow, {**_key(job), "start": start, "finish": start})


def end_turn(tx: Transaction, job: JobRow, seconds: float) -> None:
    tx.accumulate(ShareRow, _key(job), finish=seconds)


def _key(job: JobRow) -> dict[str, object]:
    return {"line": _line(job), "team_id": job.team_id}


def _line(job: JobRow) -> str:
    return job.built_for or job.stage
