"""Applies a solver to a set of tasks, saving after every step."""

import queue
import threading
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property, partial

from mkb.errors import Fault, MkbError
from mkb.judge.evaluation import Conditions
from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.runs.log import Entry, Restarted, RunStore, TaskEnded, applied
from mkb.runs.ranking import leader_of
from mkb.runs.records import Manifest, Sample, TaskRecord, Trial
from mkb.runs.settings import Settings
from mkb.solvers.budget import Budget
from mkb.solvers.chat import Meter, unmetered
from mkb.solvers.conditions import check_unchanged
from mkb.solvers.folder import is_outdated
from mkb.solvers.journal import Journal, MakeSolver, trial_of
from mkb.solvers.solver import TryEnded
from mkb.tasks.task import Task

# After this many tasks in a row have met a lasting fault or a spent budget, the rest are left for a resumed run.
_FAULTS_IN_A_ROW = 3


class Run:
    def __init__(
        self,
        store: RunStore,
        settings: Settings,
        make_solver: MakeSolver,
        evaluator: Evaluator,
        meter: Meter = unmetered,
    ) -> None:
        self._store, self._settings, self._make_solver, self._evaluator = store, settings, make_solver, evaluator
        self._records: dict[str, TaskRecord] = {}
        self._budget = Budget(settings, self._records, meter)
        self._faults = 0

    @property
    def conditions(self) -> Conditions:
        return self._evaluator.conditions

    @cached_property
    def _manifest(self) -> Manifest:
        return self._store.manifest()

    def solve_all(self, tasks: Sequence[Task], on_finished: Callable[[TaskRecord], None]) -> None:
        self._records |= {task.id: self._store.record(task) for task in self._manifest.tasks}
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
            self._append(task, Entry(step=Restarted().after()))
        if self._records[task.id].done:
            return
        try:
            for index in range(self._settings.samples):
                self._sample(task, index)
            self._append(task, Entry(step=TaskEnded().after(*filter(None, [self._best(task)]))))
            self._faults = 0
        except Fault as fault:
            self._append(task, Entry(step=TaskEnded(fault=fault.message).after()))
            self._faults += fault.code != "solver_failed"

    def _sample(self, task: Task, index: int) -> None:
        samples = self._records[task.id].samples
        sample = samples[index] if index < len(samples) else Sample()
        if sample.done:
            return
        journal = Journal(
            task,
            index,
            evaluator=self._evaluator,
            budget=self._budget,
            records=self._records,
            append=partial(self._append, task),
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
        samples = self._records[task.id].samples
        trials = [trial for sample in samples for trial in sample.trials]
        leaders = {leader.id for sample in samples if (leader := leader_of(sample.trials))}
        correct = sorted(
            (trial for trial in trials if trial.evaluation.correct),
            key=lambda trial: (trial.id in leaders, trial.evaluation.rank),
            reverse=True,
        )
        if len(correct) < 2:
            return max(trials, key=lambda trial: trial.evaluation.rank, default=None)
        # The best of several noisy timings is too optimistic, so the winner is measured afresh.
        for trial in correct:
            again = trial_of(self._evaluator, task, trial.kernel).after(trial)
            if again.evaluation.correct:
                break
        self._append(task, Entry(step=again))
        return again

    def _append(self, task: Task, entry: Entry) -> None:
        if isinstance(entry.step, Trial):  # A farm's workers can be upgraded under a run.
            check_unchanged(self._manifest.conditions, entry.step.evaluation.conditions)
        record = self._records[task.id]
        self._records[task.id] = applied(record, entry)
        self._store.append(record.task, entry)


def _take(waiting: deque[Task]) -> Task | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
