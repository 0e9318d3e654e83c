"""Recovers jobs whose lease has passed, and fails jobs that no worker can take. Any number of sweepers may run."""

import time

from sqlalchemy import ColumnElement, delete, func, select, update

from mkb.errors import Fault, MkbError
from mkb.farm.accounts.teams import DAY_S
from mkb.farm.fleet.fleet import Fleet
from mkb.farm.queue import transitions
from mkb.farm.queue.notifier import Notifier
from mkb.farm.storage.database import Database, Transaction
from mkb.farm.storage.room import DiskFull, is_full
from mkb.farm.storage.tables import JobRow, TeamRow, WorkerRow
from mkb.system.logs import surviving

_BATCH = 200
# Queued jobs that agree in these columns can be taken by the same workers.
_NEEDS = (JobRow.team_id, JobRow.stage, JobRow.target, JobRow.built_for, JobRow.compiler, JobRow.form, JobRow.models)


class Sweeper:
    """Sweeps, except during and just after a full disk, on which live workers could not renew their leases."""

    def __init__(self, database: Database, notifier: Notifier) -> None:
        self._database, self._notifier, self._resume_at = database, notifier, 0.0

    def sweep(self) -> None:
        settings = self._database.settings
        if is_full(settings.embedded_folder):
            self._resume_at = time.monotonic() + settings.lease_seconds
            raise DiskFull
        if time.monotonic() >= self._resume_at:
            sweep(self._database, self._notifier, settings.patience_seconds)


def sweep(database: Database, notifier: Notifier, patience_s: float) -> None:
    with database.write() as tx:
        lapsed = _some(tx, JobRow.state == "running", JobRow.lease_until < tx.now)
        for job in lapsed:
            if job.stage == "client":
                transitions.pass_on(tx, job, "agent", "closed, since its client has sent nothing for a day")
            else:
                transitions.set_back(
                    tx, job, Fault("worker_lost", f"its worker, {job.worker}, died or stopped answering")
                )
        tx.execute(delete(WorkerRow).where(WorkerRow.online_until < tx.now - DAY_S))
    if lapsed:
        notifier.notify_all("work")
    with database.read() as tx:
        oldest = select(func.min(JobRow.number)).where(JobRow.state == "queued").group_by(*_NEEDS)
        examples = tx.scalars(select(JobRow).where(JobRow.number.in_(oldest))).all()
    for example in examples:
        with surviving(), database.write() as tx:  # One damaged job must not strand the others.
            _check_on(tx, example, patience_s)


def _check_on(tx: Transaction, example: JobRow, patience_s: float) -> None:
    """Checks whether any worker can take the queued jobs that have the same needs as `example`.

    Jobs that no worker can take fail after `patience_s`. Jobs built for a device that has gone are built again.
    """
    alike = [JobRow.state == "queued", *(column == getattr(example, column.key) for column in _NEEDS)]
    fleet = Fleet(tx, tx.get_one(TeamRow, example.team_id))
    if obstacle := fleet.obstacle(example):
        for job in _some(tx, *alike, JobRow.stranded_at.is_(None)):
            job.stranded_at = tx.now
            transitions.note(tx, job, f"waiting, because {obstacle}")
        for job in _some(tx, *alike, JobRow.stranded_at < tx.now - patience_s):
            transitions.fail(tx, job, MkbError("nobody_offers", f"gave up after {patience_s:g} s, because {obstacle}"))
    elif example.built_for and all(row.build_key != example.built_for for row in fleet.online_devices(example.target)):
        for job in _some(tx, *alike):
            transitions.pass_on(
                tx, job, "builder", "the device that it was built for has gone, so it is built for another"
            )
    elif example.stranded_at:
        tx.connection().execute(update(JobRow).where(*alike, JobRow.stranded_at.is_not(None)).values(stranded_at=None))


def _some(tx: Transaction, *conditions: ColumnElement[bool]) -> list[JobRow]:
    return list(tx.scalars(transitions.locked(*conditions, skip_locked=True).limit(_BATCH)))
