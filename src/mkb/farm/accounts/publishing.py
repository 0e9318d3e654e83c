"""Publishes and lists kernels.

A kernel is private to its team until the team publishes it for a task, which shows every team the kernel's evaluations
on that task.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, delete, func, select, tuple_

from mkb.errors import MkbError
from mkb.farm.accounts.teams import Caller
from mkb.farm.queue.jobs import PUBLISHED, find_job
from mkb.farm.schema import JobId, JudgedKernel, KernelPage, Name, Publication
from mkb.farm.storage import documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import JobRow, PublicationRow, SourceRow, TeamRow
from mkb.judge.evaluation import Evaluation, Status
from mkb.kernels.kernel import Kernel
from mkb.tasks import catalog


class KernelFilter(BaseModel):
    model_config = ConfigDict(extra="forbid")

    scope: Literal["all", "own", "published"] = "all"
    task: Name | None = None
    status: Status | None = None
    before: JobId | None = Field(default=None, description="The `next` of the previous page.")
    limit: int = Field(default=50, ge=1, le=100)


@dataclass(frozen=True)
class PublishedKernel:
    """A published kernel's latest evaluation, without the kernel's source."""

    job: str
    team: str
    at: datetime
    evaluation: Evaluation


def set_published(tx: Transaction, team: TeamRow, job_id: str, *, published: bool) -> Publication:
    """Publishes or withdraws a job's kernel, or every kernel that a run has had evaluated.

    Not even an admin decides for another team.
    """
    job = find_job(tx, Caller(team), job_id)
    kernels = select(JobRow.team_id, JobRow.task, JobRow.source).where(_judged_in(job)).distinct()
    if not published:
        key = tuple_(PublicationRow.team_id, PublicationRow.task, PublicationRow.source)
        withdrawal = tx.connection().execute(delete(PublicationRow).where(key.in_(kernels)))
        return Publication(published=False, kernels=withdrawal.rowcount)
    rows = tx.execute(kernels.where(JobRow.task.in_(catalog.all_listings())).order_by(JobRow.task, JobRow.source)).all()
    if not rows:
        raise MkbError(
            "not_publishable",
            f"job {job.id} has no verdict on a task of the catalog; wait for one, or share an uploaded task as files",
        )
    tx.upsert(PublicationRow, *(row._asdict() for row in rows))
    return Publication(published=True, kernels=len(rows))


def is_published(tx: Transaction, job: JobRow) -> bool:
    """Returns whether the job's kernel is published or, for a run, whether any of its kernels is."""
    return bool(tx.scalar(select(JobRow.number).where(_judged_in(job), PUBLISHED).limit(1)))


def list_kernels(tx: Transaction, team: TeamRow, wanted: KernelFilter) -> KernelPage:
    """Returns a page of the kernels that the team may read, newest first.

    An admin gets no more than others do, since the listed kernels may end up in a data set.
    """
    own = JobRow.team_id == team.id
    query = select(JobRow.id, JobRow.task, JobRow.result, TeamRow.name, SourceRow.kernel, PUBLISHED.label("published"))
    query = query.join_from(JobRow, TeamRow).join(SourceRow, SourceRow.hash == JobRow.source)
    query = query.where(JobRow.status.is_not(None), JobRow.recheck_of.is_(None))
    query = query.where({"all": own | PUBLISHED, "own": own, "published": PUBLISHED}[wanted.scope])
    equal = wanted.model_dump(include={"task", "status"}, exclude_none=True)
    query = query.where(*(getattr(JobRow, column) == value for column, value in equal.items()))
    if wanted.before:  # That job's kernel may have been withdrawn since the last page.
        query = query.where(JobRow.number < _number_of(tx, wanted.before))
    rows = tx.execute(query.order_by(JobRow.number.desc()).limit(wanted.limit + 1)).all()
    kernels = tuple(
        JudgedKernel(
            job=row.id,
            team=row.name,
            published=row.published,
            task=row.task,
            files=dict(documents.load(Kernel, row.kernel).files),
            evaluation=documents.load(Evaluation, row.result),
        )
        for row in rows[: wanted.limit]
    )
    return KernelPage(kernels=kernels, next=kernels[-1].job if len(rows) > wanted.limit else None)


def list_published(
    tx: Transaction, *, task: str | None, limit: int, before: str | None = None
) -> tuple[list[PublishedKernel], str | None]:
    """Returns a page of published kernels, each once and the newest first, and the `before` of the next page."""
    key = (PublicationRow.team_id, PublicationRow.task, PublicationRow.source)
    same = tuple_(JobRow.team_id, JobRow.task, JobRow.source) == tuple_(*key)
    latest = select(func.max(JobRow.number)).join_from(PublicationRow, JobRow, same).group_by(*key)
    latest = latest.where(JobRow.status.is_not(None), *([PublicationRow.task == task] if task else []))
    query = select(JobRow.id, TeamRow.name, JobRow.created_at, JobRow.result).join_from(JobRow, TeamRow)
    query = query.where(JobRow.number.in_(latest.correlate(None)))
    if before:
        query = query.where(JobRow.number < _number_of(tx, before))
    rows = tx.execute(query.order_by(JobRow.number.desc()).limit(limit + 1)).all()
    kernels = [
        PublishedKernel(job, team, datetime.fromtimestamp(at, UTC), documents.load(Evaluation, result or ""))
        for job, team, at, result in rows[:limit]
    ]
    return kernels, kernels[-1].job if len(rows) > limit else None


def count_published(tx: Transaction) -> dict[str, int]:
    """Returns the number of published kernels for each task that has any."""
    return Counter(tx.scalars(select(PublicationRow.task)))


def _judged_in(job: JobRow) -> ColumnElement[bool]:
    return ((JobRow.run if job.kind == "run" else JobRow.id) == job.id) & JobRow.status.is_not(None)


def _number_of(tx: Transaction, job_id: str) -> int:
    if number := tx.scalar(select(JobRow.number).where(JobRow.id == job_id)):
        return number
    raise MkbError("unknown_job", f"there is no job {job_id} to go on from; start again, without `before`")
