"""The records of a run whose solver stayed with its client. They hold only what the farm itself measured."""

from collections.abc import Iterator

from sqlalchemy import select

from mkb.farm.queue.jobs import events_of
from mkb.farm.storage import content, documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.run_store import RunStart, append_entry, load_record, request_of
from mkb.farm.storage.tables import JobRow
from mkb.judge.evaluation import Evaluation
from mkb.runs.log import entries_of
from mkb.runs.ranking import leader_of
from mkb.runs.records import Sample, TaskRecord, Trial


def record_evaluations(start: RunStart, task_ids: list[str], tx: Transaction, run: JobRow) -> None:
    """Writes a `client` run's evaluations to the run's log, as one sample for each task.

    Evaluations on other tasks, or under other conditions, do not count. A task with no evaluation is incomplete, unless
    the client said that its solver gave no kernel, which is the only event of such a run that names a task.
    """
    no_kernel = {event.task for event in events_of(tx, run)}
    runs = list(_with_those_resumed(tx, run))
    for task_id, task in zip(task_ids, start.manifest.tasks, strict=True):
        parts = select(JobRow).where(JobRow.run.in_(runs), JobRow.task == task_id, JobRow.status.is_not(None))
        sent = [_trial(tx, part) for part in tx.scalars(parts.order_by(JobRow.number))]
        earlier = [trial for sample in load_record(tx, run, task).samples for trial in sample.trials]
        wanted = (start.manifest.conditions, task.hash)
        known = [trial.evaluation for trial in earlier]
        fresh = [
            t for t in sent if (t.evaluation.conditions, t.evaluation.task_hash) == wanted and t.evaluation not in known
        ]
        if trials := [trial.after() for trial in earlier + fresh]:
            record = TaskRecord(
                task=task, samples=(Sample(steps=tuple(trials), done=True),), best=_best(trials), done=True
            )
        elif task.id in no_kernel:
            record = TaskRecord(task=task, samples=(Sample(done=True, ending="the solver gave no kernel"),), done=True)
        else:
            continue
        for entry in entries_of(record):
            append_entry(tx, run, task, entry)


def _with_those_resumed(tx: Transaction, run: JobRow | None) -> Iterator[str]:
    """Yields the ids of the run and of the runs that it resumes.

    A run that was cancelled has evaluations, but never got its records.
    """
    while run:
        yield run.id
        run = tx.scalar(select(JobRow).where(JobRow.id == request_of(run).resumes))


def _trial(tx: Transaction, part: JobRow) -> Trial:
    evaluation = documents.load(Evaluation, part.result)
    return Trial(kernel=content.get_kernel(tx, part.source), evaluation=evaluation, seconds=part.device_seconds)


def _best(trials: list[Trial]) -> Trial:
    """Returns the last trial if it is correct and repeats an earlier kernel, or else the best trial.

    `mkb run` ends by measuring its winner once more, and that measurement counts.
    """
    *before, last = trials
    if last.evaluation.correct and any(trial.kernel == last.kernel for trial in before):
        return last
    return leader_of(trials) or last
