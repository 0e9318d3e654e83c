"""A run as the database holds it: its manifest in the job's row, and a row for each task's record."""

from sqlalchemy import insert, literal, select

from mkb.errors import MkbError
from mkb.farm import tallies, teams
from mkb.farm.database import Transaction
from mkb.farm.schema import Offer, RunRequest
from mkb.farm.tables import JobRow, RunTaskRow
from mkb.frozen import Frozen
from mkb.runs.records import Manifest, Reply, TaskName, TaskRecord


class RunStart(Frozen):
    """What a run's first attempt fixes for all later ones."""

    offer: Offer
    manifest: Manifest


class StoredRun:
    """A RunStore for the length of a transaction."""

    def __init__(self, tx: Transaction, job: JobRow) -> None:
        if not job.handover:
            until = "it is finished" if request_of(job).solver == "client" else "an agent worker has taken it"
            raise MkbError("not_started", f"run {job.id} has no records until {until}")
        self._tx, self._job, self._start = tx, job, RunStart.model_validate_json(job.handover)

    @property
    def name(self) -> str:
        return self._job.id

    def manifest(self) -> Manifest:
        return self._start.manifest

    def record(self, task: TaskName) -> TaskRecord:
        return load_record(self._tx, self._job, task)

    def save(self, record: TaskRecord) -> None:
        save_record(self._tx, self._job, record)


def load_record(tx: Transaction, run: JobRow, task: TaskName) -> TaskRecord:
    row = tx.get(RunTaskRow, (run.number, task.id))
    return TaskRecord.model_validate_json(row.record) if row else TaskRecord(task=task)


def save_record(tx: Transaction, run: JobRow, record: TaskRecord) -> None:
    """Charges the team for the replies that are new, so saving twice charges once."""
    for reply in _replies(record)[len(_replies(load_record(tx, run, record.task))) :]:
        tokens = reply.prompt_tokens + reply.completion_tokens
        teams.charge(tx, run.team_id, tokens=tokens, usd=reply.cost_usd or 0)
        tallies.count(tx, "model_tokens", reply.model, tokens)
        if reply.cost_usd:
            tallies.count(tx, "model_usd", reply.model, reply.cost_usd)
    tx.upsert(RunTaskRow, {"job": run.number, "task": record.task.id, "record": record.model_dump_json()})


def request_of(run: JobRow) -> RunRequest:
    return RunRequest.model_validate_json(run.order)


def copy_run(tx: Transaction, old: JobRow, new: JobRow) -> None:
    new.handover = old.handover
    records = select(literal(new.number), RunTaskRow.task, RunTaskRow.record).where(RunTaskRow.job == old.number)
    tx.execute(insert(RunTaskRow).from_select(["job", "task", "record"], records))


def _replies(record: TaskRecord) -> list[Reply]:
    return [reply for sample in record.samples for reply in sample.replies]
