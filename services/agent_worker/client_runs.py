"""The records of a run whose solver stayed with its client. They hold only what the farm itself measured."""

from collections.abc import Iterator

from sqlalchemy import select

from mkb.farm import content
from mkb.farm.database import Transaction
from mkb.farm.run_store import RunStart, load_record, request_of, save_record
from mkb.farm.tables import JobRow
from mkb.judge.evaluation import Evaluation
from mkb.runs.records import Sample, TaskRecord, Trial


def record_evaluations(start: RunStart, task_ids: list[str], tx: Transaction, run: JobRow) -> None:
    """Each task becomes one sample. Evaluations on other tasks, or under other conditions, do not count."""
    runs = list(_with_those_resumed(tx, run))
    for task_id, task in zip(task_ids, start.manifest.tasks, strict=True):
        parts = select(JobRow).where(JobRow.run.in_(runs), JobRow.task == task_id, JobRow.status.is_not(None))
        sent = [_trial(tx, part) for part in tx.scalars(parts.order_by(JobRow.number))]
        earlier = [trial for sample in load_record(tx, run, task).samples for trial in sample.trials]
        wanted = (start.manifest.conditions, task.hash)
        fresh = [t for t in sent if (t.evaluation.conditions, t.evaluation.task_hash) == wanted and t not in earlier]
        if trials := earlier + fresh:
            sample = Sample(steps=tuple(trials), done=True)
            save_record(tx, run, TaskRecord(task=task, samples=(sample,), best=_best(trials), done=True))


def _with_those_resumed(tx: Transaction, run: JobRow | None) -> Iterator[str]:
    """A run that was cancelled has evaluations, but never got its records."""
    while run:
        yield run.id
        run = tx.scalar(select(JobRow).where(JobRow.id == request_of(run).resumes))


def _trial(tx: Transaction, part: JobRow) -> Trial:
    evaluation = Evaluation.model_validate_json(str(part.result))
    return Trial(kernel=content.get_kernel(tx, part.source), evaluation=evaluation, seconds=part.device_seconds)


def _best(trials: list[Trial]) -> Trial:
    """`mkb run` ends by measuring its winner once more, and then that is the measurement that counts."""
    *before, last = trials
    if last.evaluation.correct and any(trial.kernel == last.kernel for trial in before):
        return last
    return max(trials, key=lambda trial: trial.evaluation.rank)
