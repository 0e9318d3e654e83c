"""Every change of a job's state. Each function takes a row that its transaction has locked.

    queued -> running -> done, failed or cancelled
       ^---------'       for the next stage, or to try again

A worker writes only through `held`, which fails once anything has taken the job away. That is why a job has one
result, whatever is killed, frozen or delivered twice.
"""

import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Select, select, update

from mkb.errors import MkbError
from mkb.farm.accounts import teams
from mkb.farm.queue import shares
from mkb.farm.schema import ENDED, State, WorkerRole
from mkb.farm.storage import counters, documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import DeviceRow, EventRow, JobRow, TeamRow
from mkb.frozen import Frozen
from mkb.judge.evaluation import Evaluation

MAX_TRIES = 4
_PUT_OFF_S = 10

_log = logging.getLogger(__name__)


class LeaseLost(MkbError):
    """The error for a job that a worker no longer holds, because the job was cancelled or its lease passed."""

    def __init__(self) -> None:
        super().__init__("lease_lost", "the job is no longer this worker's")


@dataclass(frozen=True)
class Consumer:
    """A worker's slot or a device, which takes one job at a time."""

    stage: WorkerRole
    takes: Callable[[Transaction, TeamRow], ColumnElement[bool]]  # Selects the team's jobs that the consumer can do.
    device: DeviceRow | None = None


def locked(*conditions: ColumnElement[bool], skip_locked: bool = False) -> Select[JobRow]:
    # This strength of lock lets others go on adding rows that refer to the job.
    lock = select(JobRow).where(*conditions).with_for_update(key_share=True, skip_locked=skip_locked)
    return lock.order_by(JobRow.number).execution_options(populate_existing=True)


def enter(tx: Transaction, team: TeamRow, jobs: list[JobRow]) -> None:
    for job in jobs:
        job.id, job.team_id, job.created_at, job.since, job.revision = uuid.uuid4().hex, team.id, tx.now, tx.now, 1
    tx.add_all(jobs)
    tx.flush()
    for job in jobs:
        _record(tx, job, f"submitted by {team.name}")


def claim(tx: Transaction, consumer: Consumer, worker: str, lease_s: float) -> JobRow | None:
    """Leases the next job that the consumer can do, and returns the job, or None if there is none.

    Raises IntegrityError if the consumer's device still has a job.
    """
    for team in shares.teams_in_turn(
        tx, consumer.stage, consumer.device.build_key if consumer.device else consumer.stage
    ):
        ready = (
            JobRow.state == "queued",
            JobRow.team_id == team.id,
            JobRow.stage == consumer.stage,
            JobRow.since <= tx.now,
        )
        if job := tx.scalar(locked(*ready, consumer.takes(tx, team), skip_locked=True).limit(1)):
            counters.observe(tx, "queue_wait_seconds", job.stage, tx.now - job.since)
            job.state, job.since, job.lease_until, job.stranded_at = "running", tx.now, tx.now + lease_s, None
            job.attempt, job.worker, job.device = (
                job.attempt + 1,
                worker,
                consumer.device.name if consumer.device else None,
            )
            note(tx, job, f"taken by {worker}")
            shares.start_turn(tx, job)
            return job
    return None


def held(tx: Transaction, claimed: JobRow) -> JobRow:
    if job := tx.scalar(locked(_still(claimed))):
        return job
    raise LeaseLost


def is_held(tx: Transaction, claimed: JobRow) -> bool:
    return tx.scalar(select(JobRow.number).where(_still(claimed))) is not None


def renew(tx: Transaction, claimed: JobRow, lease_s: float) -> bool:
    renewal = update(JobRow).where(_still(claimed)).values(lease_until=tx.now + lease_s).returning(JobRow.number)
    return tx.connection().scalar(renewal) is not None


def pass_on(tx: Transaction, job: JobRow, stage: WorkerRole, message: str, *, built_for: str | None = None) -> None:
    _leave(tx, job, "queued", charged=True)
    job.stage, job.built_for, job.setbacks = stage, built_for, 0
    note(tx, job, message)


def put_back(tx: Transaction, job: JobRow, message: str) -> None:
    _leave(tx, job, "queued", charged=False)
    note(tx, job, message)


def put_off(tx: Transaction, job: JobRow, error: MkbError) -> None:
    """Queues the job for another try after a pause. The try does not count, so the job can wait for an admin."""
    counters.count(tx, "retries", error.code)
    put_back(tx, job, f"will be tried again, because {error.message}")
    job.since += _PUT_OFF_S


def set_back(tx: Transaction, job: JobRow, error: MkbError) -> None:
    """Queues the job for another try after a pause, or fails the job if too many tries in a row have failed."""
    job.setbacks += 1
    if job.setbacks >= MAX_TRIES:
        fail(tx, job, MkbError(error.code, f"gave up after {MAX_TRIES} tries, the last because {error.message}"))
        return
    counters.count(tx, "retries", error.code)
    put_back(tx, job, f"will be tried again, because {error.message}")
    job.since += 2 ** (job.setbacks - 1) - 1


def finish(tx: Transaction, job: JobRow, result: Frozen) -> None:
    _leave(tx, job, "done", charged=True)
    job.result = documents.dump(result)
    if isinstance(result, Evaluation):
        job.status, job.speedup, job.estimated = result.status, result.speedup, result.conditions.estimated
        counters.count(tx, "verdicts", result.status)
        if result.speedup_interval:
            low, high = result.speedup_interval
            counters.count(tx, "races", "faster" if low > 1 else "slower" if high < 1 else "level")
    _end(tx, job, result.message if isinstance(result, Evaluation) else "finished")


def fail(tx: Transaction, job: JobRow, error: MkbError) -> None:
    _leave(tx, job, "failed", charged=True)
    job.error_code, job.error_message = error.code, storable(error.message)
    _end(tx, job, error.message)


def cancel(tx: Transaction, job: JobRow, message: str) -> None:
    _leave(tx, job, "cancelled", charged=True)
    _end(tx, job, message)


def cancel_parts(tx: Transaction, run: JobRow, message: str) -> None:
    for part in tx.scalars(locked(JobRow.run == run.id, JobRow.state.not_in(ENDED))).all():
        cancel(tx, part, message)


def note(tx: Transaction, job: JobRow, message: str, *, task: str | None = None) -> None:
    """Adds an event to the job's log, which is also its stream of progress."""
    job.revision += 1
    _record(tx, job, message, task)


def _record(tx: Transaction, job: JobRow, message: str, task: str | None = None) -> None:
    message = storable(message)
    tx.add(EventRow(job=job.number, number=job.revision, at=tx.now, state=job.state, message=message, task=task))
    _log.info(message, extra={"job": job.id, "state": job.state, "stage": job.stage})


def _still(claimed: JobRow) -> ColumnElement[bool]:
    return (JobRow.id == claimed.id) & (JobRow.attempt == claimed.attempt) & (JobRow.state == "running")


def _leave(tx: Transaction, job: JobRow, state: State, *, charged: bool) -> None:
    """Moves the job to `state` and, if `charged`, charges the team for the time that the job ran.

    A team is not charged for a try that a fault of ours cut short.
    """
    if job.state == "running" and job.worker and charged:
        seconds = max(0, tx.now - job.since)
        shares.end_turn(tx, job, seconds)
        counters.observe(tx, "stage_seconds", job.stage, seconds)
        if job.device:
            job.device_seconds += seconds
            teams.charge(tx, job.team_id, device_seconds=seconds)
            counters.count(tx, "device_seconds", job.device, seconds)
    job.state, job.since, job.lease_until, job.stranded_at = state, tx.now, None, None


def _end(tx: Transaction, job: JobRow, message: str) -> None:
    job.finished_at = tx.now
    counters.count(tx, "jobs", job.state)
    note(tx, job, message)
    if job.kind == "run":
        cancel_parts(tx, job, "its run has ended")


def storable(text: str) -> str:
    """Returns the text cut to length, without the NULs and half characters that PostgreSQL refuses.

    A kernel or a model can put anything in a message.
    """
    return text[:4000].replace("\0", "?").encode(errors="replace").decode()
