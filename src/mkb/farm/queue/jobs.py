"""Finds and describes jobs, for the callers who may see them."""

import re
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, exists, select, true
from sqlalchemy.orm import defer

from mkb.errors import MkbError
from mkb.farm.accounts.teams import Caller, out_of_device_time
from mkb.farm.fleet.fleet import Fleet
from mkb.farm.queue import transitions
from mkb.farm.schema import Event, Job, JobId, JobKind, JobPage, JobSummary, Name, Problem, State
from mkb.farm.storage import documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import EventRow, JobRow, PublicationRow, TeamRow
from mkb.judge.evaluation import Status

PUBLISHED = JobRow.status.is_not(None) & exists().where(
    PublicationRow.team_id == JobRow.team_id, PublicationRow.task == JobRow.task, PublicationRow.source == JobRow.source
)

_SHORT_ID = re.compile("[0-9a-f]{8,31}")  # The pages show the first 8 characters of an id.


class JobFilter(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: State | None = None
    kind: JobKind | None = None
    status: Status | None = None
    task: Name | None = None
    run: JobId | None = None
    rechecks: bool = Field(default=False, description="Also list what the farm measures again for a leaderboard.")
    before: JobId | None = Field(default=None, description="The `next` of the previous page.")
    limit: int = Field(default=50, ge=1, le=500)


def find_job(
    tx: Transaction, caller: Caller, job_id: str, *, kind: JobKind | None = None, lock: bool = False
) -> JobRow:
    """Returns a job that the caller may see. Another team's job raises the same error as a job that does not exist."""
    conditions = (JobRow.id == _full_id(tx, job_id, _visible(caller)), _visible(caller))
    query = transitions.locked(*conditions) if lock else select(JobRow).where(*conditions)
    job = tx.scalar(query) if job_id.isalnum() else None  # PostgreSQL would choke on a NUL.
    if not job or kind not in (None, job.kind):
        raise MkbError("unknown_job", f"your team has no {kind or 'job'} {job_id[:100]!r}; `mkb jobs` lists its jobs")
    return job


def find_readable(tx: Transaction, caller: Caller, job_id: str) -> JobRow:
    """Returns a job that the caller may see, or an evaluation of a kernel that another team has published."""
    job_id = _full_id(tx, job_id, _visible(caller) | PUBLISHED)
    published = tx.scalar(select(JobRow).where(JobRow.id == job_id, PUBLISHED)) if job_id.isalnum() else None
    return published or find_job(tx, caller, job_id)


def list_jobs(tx: Transaction, caller: Caller, wanted: JobFilter) -> JobPage:
    """Returns a page of the jobs that the caller may see, newest first."""
    equal = wanted.model_dump(exclude={"rechecks", "before", "limit"}, exclude_none=True)
    query = select(JobRow, TeamRow.name).join(TeamRow).where(_visible(caller))
    query = query.where(*(getattr(JobRow, column) == value for column, value in equal.items()))
    if not wanted.rechecks:
        query = query.where(JobRow.recheck_of.is_(None))
    if wanted.before:
        query = query.where(JobRow.number < find_job(tx, caller, wanted.before).number)
    query = query.options(defer(JobRow.result), defer(JobRow.handover), defer(JobRow.order))
    rows = tx.execute(query.order_by(JobRow.number.desc()).limit(wanted.limit + 1)).all()
    jobs = tuple(JobSummary(**_summary(job, team)) for job, team in rows[: wanted.limit])
    return JobPage(jobs=jobs, next=jobs[-1].id if len(rows) > wanted.limit else None)


def describe_job(tx: Transaction, job: JobRow) -> Job:
    team = tx.get_one(TeamRow, job.team_id)
    waiting = Fleet(tx, team).obstacle(job) or out_of_device_time(tx, team) if job.state == "queued" else None
    result = documents.load_fields(job.result) if job.result else None
    return Job(**_summary(job, team.name), revision=job.revision, waiting=waiting, result=result)


def summarise_job(job: JobRow, team: TeamRow) -> JobSummary:
    return JobSummary(**_summary(job, team.name))


def events_of(tx: Transaction, job: JobRow, after: int = 0) -> list[Event]:
    rows = tx.scalars(select(EventRow).where(EventRow.job == job.number, EventRow.number > after).order_by("number"))
    return [Event(number=e.number, at=_time(e.at), state=e.state, message=e.message, task=e.task) for e in rows]


def _full_id(tx: Transaction, given: str, among: ColumnElement[bool]) -> str:
    """Returns the id that a short id begins, or else what was given. Jobs that are not `among` make no difference."""
    if not _SHORT_ID.fullmatch(given):
        return given
    begins = JobRow.id.between(given.ljust(32, "0"), given.ljust(32, "f"))  # Unlike LIKE, this uses the index.
    found = tx.scalars(select(JobRow.id).where(begins, among).limit(2)).all()
    if len(found) > 1:
        raise MkbError(
            "ambiguous_id", f"{given} begins several jobs' ids, such as {' and '.join(found)}; give more of it"
        )
    return found[0] if found else given


def _visible(caller: Caller) -> ColumnElement[bool]:
    return true() if caller.admin else JobRow.team_id == caller.team.id


def _summary(job: JobRow, team: str) -> dict[str, Any]:
    same = ("id", "kind", "state", "stage", "run", "task", "target", "device", "device_seconds", "status", "speedup")
    return {name: getattr(job, name) for name in same} | {
        "estimated": job.estimated,
        "team": team,
        "task_name": job.task_name or job.task,
        "recheck_of": job.recheck_of,
        "created": _time(job.created_at),
        "finished": job.finished_at and _time(job.finished_at),
        "error": job.error_code and Problem(code=job.error_code, message=job.error_message or ""),
    }


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
