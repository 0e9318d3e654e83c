"""A run as the database holds it: its manifest in the job's row, and a row for each entry of its log."""

from functools import cache, partial

from sqlalchemy import exists, func, insert, literal, select

from mkb.errors import MkbError
from mkb.farm.accounts import stored
from mkb.farm.schema import Offer, RunRequest
from mkb.farm.storage import content, documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import JobRow, RunLogRow
from mkb.frozen import Frozen
from mkb.runs.log import Entry, record_of
from mkb.runs.records import Manifest, TaskName, TaskRecord


class RunStart(Frozen):
    """The offer and manifest that a run's first attempt fixes for all later attempts."""

    offer: Offer
    manifest: Manifest


class StoredRun:
    """A RunStore for the length of a transaction."""

    def __init__(self, tx: Transaction, job: JobRow) -> None:
        if not job.handover:
            until = "it is finished" if request_of(job).solver == "client" else "an agent worker has taken it"
            raise MkbError("not_started", f"run {job.id} has no records until {until}")
        self._tx, self._job, self._start = tx, job, documents.load(RunStart, job.handover)

    @property
    def name(self) -> str:
        return self._job.id

    def manifest(self) -> Manifest:
        return self._start.manifest

    def record(self, task: TaskName) -> TaskRecord:
        return load_record(self._tx, self._job, task)

    def append(self, task: TaskName, entry: Entry) -> None:
        append_entry(self._tx, self._job, task, entry)


def load_record(tx: Transaction, run: JobRow, task: TaskName) -> TaskRecord:
    of_task = select(RunLogRow.entry).where(RunLogRow.job == run.number, RunLogRow.task == task.id)
    lines, kernel_of = tx.scalars(of_task.order_by(RunLogRow.number)).all(), cache(partial(content.get_kernel, tx))
    return record_of(task, (Entry.from_json(documents.unversioned(line), kernel_of) for line in lines))


def append_entry(tx: Transaction, run: JobRow, task: TaskName, entry: Entry) -> None:
    """Adds an entry to the run's log.

    Adding the same entry again, as after a lost commit, does nothing.
    """
    step, kernel = entry.step, entry.kernel
    if tx.scalar(select(exists().where(RunLogRow.job == run.number, RunLogRow.id == step.id))):
        return
    content.put_kernels(tx, run.team_id, [kernel] if kernel else [])
    source, text = kernel and kernel.hash, documents.versioned(entry.to_json())
    tx.execute(insert(RunLogRow).values(job=run.number, task=task.id, id=step.id, source=source, entry=text))
    stored.add(tx, run.team_id, len(text))


def request_of(run: JobRow) -> RunRequest:
    return documents.load(RunRequest, run.order)


def copy_run(tx: Transaction, old: JobRow, new: JobRow) -> None:
    new.handover = old.handover
    copied = (RunLogRow.task, RunLogRow.id, RunLogRow.source, RunLogRow.entry)
    entries = select(literal(new.number), *copied).where(RunLogRow.job == old.number).order_by(RunLogRow.number)
    tx.execute(insert(RunLogRow).from_select(["job", *(column.key for column in copied)], entries))
    size = tx.scalar(select(func.sum(func.length(RunLogRow.entry))).where(RunLogRow.job == new.number))
    stored.add(tx, new.team_id, size or 0)
