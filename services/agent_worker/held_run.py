"""The store and the job queue that a solver uses on a farm."""

import uuid
from functools import partial

from mkb.farm.queue import intake, transitions
from mkb.farm.queue.jobs import describe_job
from mkb.farm.queue.watcher import Watcher
from mkb.farm.schema import Job, TaskRequest
from mkb.farm.storage import content
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.run_store import RunStart, append_entry, load_record
from mkb.farm.storage.tables import JobRow
from mkb.farm.worker.worker import Attempt
from mkb.runs.log import Entry
from mkb.runs.metrics import task_result
from mkb.runs.records import Manifest, TaskName, TaskRecord
from mkb.tasks.task import Task

_POLL_S = 5


class HeldRun:
    """A RunStore and a JobQueue for a run that this worker holds.

    Once the run is no longer this worker's, the solver's next step raises LeaseLost.
    """

    def __init__(self, attempt: Attempt, watcher: Watcher, start: RunStart) -> None:
        self._attempt, self._watcher, self._start = attempt, watcher, start

    @property
    def name(self) -> str:
        return self._attempt.job.id

    def manifest(self) -> Manifest:
        return self._start.manifest

    def record(self, task: TaskName) -> TaskRecord:
        return self._attempt.read(lambda tx: load_record(tx, self._attempt.job, task))

    def append(self, task: TaskName, entry: Entry) -> None:
        def store(tx: Transaction, run: JobRow) -> None:
            append_entry(tx, run, task, entry)
            run.setbacks = 0

        self._attempt.write(store)

    def announce(self, record: TaskRecord) -> None:
        message = f"{record.task.id}: {task_result(record).status}"
        self._attempt.write(partial(transitions.note, message=message, task=record.task.id))

    def upload(self, task: Task) -> str:
        upload = content.Upload.of(task)
        return self._attempt.write(lambda tx, run: content.put_task(tx, run.team_id, upload)).id

    def carry_out(self, request: TaskRequest) -> Job:
        number = self._attempt.write(partial(intake.submit_for_run, request=request, key=uuid.uuid4().hex)).number
        self._attempt.worker.notifier.notify("builder")
        while not (job := self._attempt.read(lambda tx: describe_job(tx, tx.get_one(JobRow, number)))).ended:
            self._watcher.wait_for_end(job.id, _POLL_S)
        return job
