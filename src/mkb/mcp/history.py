"""The kernels that an agent has sent, and their record as a run."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mkb.errors import MkbError
from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.runs.log import Entry, RunStore, TaskEnded, applied
from mkb.runs.ranking import leader_of
from mkb.runs.records import TaskName, TaskRecord, Trial
from mkb.solvers.conditions import check_unchanged
from mkb.solvers.journal import trial_of
from mkb.tasks.task import Task


def id_of(kernel_hash: str) -> str:
    """Returns a kernel's short name. The letter keeps a model from sending it as a number."""
    return f"k{kernel_hash[:7]}"


class History:
    """Each task's trials, as one sample. Threads may share a history.

    An agent never says that it has finished, and its server can be killed at any time. So with a `store`, each trial
    ends the task anew, and the run is always ready to be scored.
    """

    def __init__(self, evaluator: Evaluator, store: RunStore | None = None) -> None:
        self._evaluator, self._store = evaluator, store
        names = store.manifest().tasks if store else ()
        self._records = {(name.id, name.hash): store.record(name) for name in names if store}
        self._turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    @property
    def is_recorded(self) -> bool:
        return self._store is not None

    def trials(self, task_id: str, task_hash: str) -> list[Trial]:
        record = self._records.get((task_id, task_hash))
        return [trial for sample in record.samples for trial in sample.trials] if record else []

    def best(self, task_id: str, task_hash: str) -> Trial | None:
        return leader_of(_standing(self.trials(task_id, task_hash)))

    def find(self, task: Task, kernel_id: str) -> Trial:
        """Returns the latest trial of the kernel with that id."""
        latest = {id_of(trial.kernel.hash): trial for trial in self.trials(task.id, task.hash)}
        if kernel_id not in latest:
            known = f"its latest are {', '.join(list(latest)[-10:])}" if latest else "it has none yet"
            raise MkbError(
                "unknown_kernel",
                f"{task.id} has no kernel {kernel_id[:40]!r}; evaluate gives a kernel its id, and {known}",
            )
        return latest[kernel_id]

    def add(self, task: Task, trial: Trial, parent: Kernel | None = None) -> None:
        """Adds a trial, which is on disk when this returns. `parent` is the kernel that it was timed with."""
        with self._turns[task.id]:
            earlier = self.trials(task.id, task.hash)
            timed_with = [each for each in earlier if each.kernel == parent]
            self._append(task, Entry(step=trial.after(*earlier[-1:], *timed_with[:1]), sample=0))
            if self._store:
                self._end(task)

    def unended(self) -> Iterator[str]:
        """Yields the id of each task whose latest trials do not count yet, as a kill came just after them."""
        for (task_id, task_hash), record in self._records.items():
            best = self.best(task_id, task_hash)
            if best and not (record.done and self._counting(record, best) == record.best):
                yield task_id

    def end(self, task: Task) -> None:
        with self._turns[task.id]:
            self._end(task)

    def _end(self, task: Task) -> None:
        """Ends the task with its best kernel. As in any run, the best of several is measured afresh."""
        while best := self.best(task.id, task.hash):
            if counting := self._counting(self._records[task.id, task.hash], best):
                self._append(task, Entry(step=TaskEnded().after(counting)))
                break
            again = trial_of(self._evaluator, task, best.kernel).after(best)
            self._append(task, Entry(step=again, sample=None if again.evaluation.correct else 0))

    def _counting(self, record: TaskRecord, best: Trial) -> Trial | None:
        """Returns the trial of the best kernel that counts, or None if that kernel has yet to be measured afresh."""
        trials = self.trials(record.task.id, record.task.hash)
        if not best.evaluation.correct or sum(trial.evaluation.correct for trial in trials) < 2:
            return best
        is_fresh = record.best and record.best.kernel == best.kernel and record.best not in trials
        return record.best if is_fresh else None

    def _append(self, task: Task, entry: Entry) -> None:
        name = TaskName(id=task.id, operator=task.operator, category=task.category, hash=task.hash)
        if self._store:
            if isinstance(entry.step, Trial):  # A farm's workers can be upgraded under a run.
                check_unchanged(self._evaluator.conditions, entry.step.evaluation.conditions)
            self._store.append(name, entry)
        self._records[task.id, task.hash] = applied(
            self._records.get((task.id, task.hash), TaskRecord(task=name)), entry
        )


def _standing(trials: Sequence[Trial]) -> list[Trial]:
    """Returns the trials, less the correct ones of a kernel that has also failed, and so was only lucky."""
    failed = {trial.evaluation.kernel_hash for trial in trials if not trial.evaluation.correct}
    return [trial for trial in trials if not (trial.evaluation.correct and trial.evaluation.kernel_hash in failed)]
