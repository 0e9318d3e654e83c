"""Applies a solver to a set of tasks, saving after every step."""

import queue
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from mkb.errors import Fault, MkbError
from mkb.kernel import Kernel
from mkb.pipeline import Evaluator
from mkb.runs.records import Sample, Settings, TaskRecord, Trial
from mkb.runs.store import RunStore
from mkb.solvers.budget import Budget
from mkb.solvers.choose import MakeSolver
from mkb.solvers.conditions import check_unchanged
from mkb.solvers.folder import is_outdated
from mkb.solvers.journal import Journal, trial_of
from mkb.solvers.solver import TryEnded
from mkb.tasks.task import Task

# After this many tasks in a row have met a lasting fault or a spent budget, the rest are left for a resumed run.
_FAULTS_IN_A_ROW = 3


class Run:
    def __init__(self, store: RunStore, settings: Settings, make_solver: MakeSolver, evaluator: Evaluator) -> None:
        self._store, self._settings, self._make_solver, self._evaluator = store, settings, make_solver, evaluator
        self._records = {task.id: store.record(task) for task in store.manifest().tasks}
        self._conditions = store.manifest().conditions
        self._budget = Budget(settings, self._records)
        self._faults = 0

    def solve_all(self, tasks: Sequence[Task], on_finished: Callable[[TaskRecord], None]) -> None:
        waiting = deque(tasks)
        events: queue.SimpleQueue[TaskRecord | BaseException | None] = queue.SimpleQueue()

        def work() -> None:
            try:
                while self._faults < _FAULTS_IN_A_ROW and (task := _take(waiting)):
                    self._solve(task)
                    events.put(self._records[task.id])
            except BaseException as error:
                events.put(error)
            events.put(None)

        # Daemons, unlike an executor's threads, let Ctrl-C end the run while a model is still thinking.
        for _ in range(self._settings.jobs):
            threading.Thread(target=work, daemon=True).start()
        try:
            for _ in range(self._settings.jobs):
                while event := events.get():
                    if isinstance(event, BaseException):
                        raise event
                    on_finished(event)
        finally:
            waiting.clear()

    def _solve(self, task: Task) -> None:
        if is_outdated(self._settings, task, self._records[task.id]):
            self._update(task, samples=(), best=None, done=False)
        if self._records[task.id].done:
            return
        try:
            for index in range(self._settings.samples):
                self._sample(task, index)
            best = self._best(task)
            self._check_conditions([best] if best else [])
            self._update(task, best=best, done=True, fault=None)
            self._faults = 0
        except Fault as fault:
            self._update(task, fault=fault.message)
            self._faults += fault.code != "solver_failed"

    def _sample(self, task: Task, index: int) -> None:
        samples = self._records[task.id].samples
        sample = samples[index] if index < len(samples) else Sample()
        if sample.done:
            return
        journal = Journal(
            task,
            index,
            sample,
            evaluator=self._evaluator,
            budget=self._budget,
            records=self._records,
            save=partial(self._save_sample, task, index),
        )
        try:
            if not sample.steps:
                self._budget.check(task.id)
            answer = self._make_solver(journal).solve(task, journal)
        except MkbError as error:
            if not (isinstance(error, TryEnded) or error.code == "bad_kernel"):
                raise
            journal.finish(None, error.message)
            return
        except (
            Exception,
            SystemExit,
        ) as error:  # A user's solver can raise anything, and its other tasks may still go well.
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise Fault("solver_failed", f"the solver raised {error!r} at {place.filename}:{place.lineno}") from error
        if not isinstance(answer, Kernel | None):
            raise MkbError("unknown_solver", f"solve() must return a Kernel or None, not a {type(answer).__name__}")
        journal.finish(answer)

    def _best(self, task: Task) -> Trial | None:
        trials = [trial for sample in self._records[task.id].samples for trial in sample.trials]
        correct = sorted(
            (trial for trial in trials if trial.evaluation.correct),
            key=lambda trial: trial.evaluation.rank,
            reverse=True,
        )
        if len(correct) < 2:
            return max(trials, key=lambda trial: trial.evaluation.rank, default=None)
        # The best of several noisy timings flatters, so the winner is measured afresh.
        for trial in correct:
            again = trial_of(self._evaluator, task, trial.kernel)
            if again.evaluation.correct:
                break
        return again

    def _save_sample(self, task: Task, index: int, sample: Sample) -> None:
        self._check_conditions(sample.trials)
        samples = self._records[task.id].samples
        self._update(task, samples=(*samples[:index], sample, *samples[index + 1 :]))

    def _update(self, task: Task, **changes: object) -> None:
        self._records[task.id] = self._records[task.id].model_copy(update=changes)
        self._store.save(self._records[task.id])

    def _check_conditions(self, trials: Iterable[Trial]) -> None:
        """Stops the run before it keeps a result from other conditions. A farm's workers can be upgraded under it."""
        for trial in trials:
            check_unchanged(self._conditions, trial.evaluation.conditions)


def _take(waiting: deque[Task]) -> Task | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
