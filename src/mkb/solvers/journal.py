"""Records a try at a task, step by step, and so makes every solver resumable.

A resumed solver starts from the beginning, and is handed what was recorded until it asks for something new. So no
reply is paid for twice, and solvers need no code for resuming.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import tenacity

from mkb.compiler.device import Device
from mkb.errors import Fault
from mkb.judge.baseline import Baseline
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.judge.findings import Findings
from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.runs.log import Entry, SampleEnded
from mkb.runs.records import AgentRole, Reply, RevisionPlan, Sample, Step, TaskRecord, Trial, Tuning
from mkb.solvers.budget import Budget
from mkb.solvers.chat import Chat, Prompt, Question
from mkb.solvers.solver import Solver, TryEnded
from mkb.tasks.task import Task

_Recorded = TypeVar("_Recorded", Reply, RevisionPlan, Trial, SampleEnded)

_patiently = tenacity.retry(
    retry=tenacity.retry_if_exception_type(Fault),
    stop=tenacity.stop_after_attempt(3),
    wait=tenacity.wait_exponential(0.5),
    reraise=True,
)


@_patiently
def trial_of(evaluator: Evaluator, task: Task, kernel: Kernel, parent: Kernel | None = None) -> Trial:
    start = time.monotonic()
    evaluation = evaluator.evaluate(task, kernel, parent=parent)
    return Trial(kernel=kernel, evaluation=evaluation, seconds=time.monotonic() - start)


class Journal:
    """The Evaluator that a solver is given, which records one try. `records` holds the whole run's current records.

    Threads may share a journal, as long as each works on an iteration of its own.
    """

    def __init__(
        self,
        task: Task,
        index: int,
        *,
        evaluator: Evaluator,
        budget: Budget,
        records: Mapping[str, TaskRecord],
        append: Callable[[Entry], None],
    ) -> None:
        self.task, self.index, self.records = task, index, records
        self._evaluator, self._budget, self._append = evaluator, budget, append
        self._old_trials = self.sample.trials
        self._has_paid_reply = False
        self._lock = threading.Lock()

    @property
    def sample(self) -> Sample:
        """The record of this try so far."""
        return next(iter(self.records[self.task.id].samples[self.index :]), Sample())

    @property
    def conditions(self) -> Conditions:
        return self._evaluator.conditions

    @property
    def device(self) -> Device:
        return self._evaluator.device

    def evaluate(self, task: Task, kernel: Kernel, *, parent: Kernel | None = None) -> Evaluation:
        if task.hash != self.task.hash:  # A solver's own experiment, which must not count for this task.
            return trial_of(self._evaluator, task, kernel, parent).evaluation
        return self.judge(kernel, parent).evaluation

    def judge(
        self, kernel: Kernel, parent: Kernel | None, iteration: int | None = None, tuning: Tuning | None = None
    ) -> Trial:
        """Returns the recorded trial of a kernel, which is timed in turns with `parent`."""
        if old := self._take_old(lambda old: (old.kernel, old.iteration, old.tuning) == (kernel, iteration, tuning)):
            return old
        if not self._has_paid_reply:  # What a model has been paid to write is always judged.
            self._budget.check(self.task.id)
        trial = trial_of(self._evaluator, self.task, kernel, parent)
        timed_with = [each for each in self.sample.trials if each.kernel == parent]
        return self._record(trial.model_copy(update={"iteration": iteration, "tuning": tuning}), *timed_with[:1])

    def tune(self, start: Trial, search: Callable[[Evaluator], tuple[Kernel, Evaluation, Tuning]]) -> Trial:
        """Records a search of a kernel's tunables as one trial, of its winner. The search's own trials are left out."""
        if old := self._take_old(lambda old: bool(old.tuning) and old.iteration == start.iteration):
            return old
        self._budget.check_time(self.task.id)
        began = time.monotonic()
        kernel, evaluation, tuning = _patiently(search)(self._evaluator)
        seconds = time.monotonic() - began
        return self._record(
            Trial(kernel=kernel, evaluation=evaluation, seconds=seconds, iteration=start.iteration, tuning=tuning),
            start,
        )

    def baseline(self, task: Task) -> Baseline:
        return _patiently(self._evaluator.baseline)(task)

    def examine(self, task: Task, kernel: Kernel, evaluation: Evaluation) -> Findings:
        return _patiently(self._evaluator.examine)(task, kernel, evaluation)

    def ask(
        self, chat: Chat, role: AgentRole, iteration: int, prompts: Callable[[], Iterator[Prompt]], attempt: int = 0
    ) -> Reply | None:
        reply = self.sample.reply(role, iteration, attempt)
        if not reply:
            self._budget.check(self.task.id)
            task = self.records[self.task.id].task
            reply = chat.ask(Question(task, self.index, role, iteration, attempt, prompts, self._budget.meter))
            if reply:
                self._record(reply)
        if reply and reply.filtered:  # Asking again would meet the same filter.
            raise TryEnded(f"the content filter of {reply.model} stopped the {role}'s reply")
        self._has_paid_reply = True
        return reply

    def note(self, plan: RevisionPlan) -> None:
        if not any(isinstance(step, RevisionPlan) and step.iteration == plan.iteration for step in self.sample.steps):
            self._record(plan, self.sample.trials[plan.base])

    def finish(self, answer: Kernel | None, ending: str | None = None) -> None:
        if answer and all(trial.kernel != answer for trial in self.sample.trials):
            self._record(trial_of(self._evaluator, self.task, answer))
        ending = ending or (None if self.sample.trials else "the solver gave no kernel")
        self._record(SampleEnded(ending=ending))

    def _take_old(self, matches: Callable[[Trial], bool]) -> Trial | None:
        """Returns a trial from before the run was resumed. Each is returned only once."""
        with self._lock:
            place = next((place for place, old in enumerate(self._old_trials) if matches(old)), None)
            return None if place is None else self._old_trials.pop(place)

    def _record(self, step: _Recorded, *parents: Step) -> _Recorded:
        """Logs a step as a child of `parents`, and of the previous step of its iteration or else of the try."""
        with self._lock:
            steps, iteration = self.sample.steps, None if isinstance(step, SampleEnded) else step.iteration
            previous = [each for each in steps if iteration and each.iteration == iteration] or steps
            logged = step.after(*previous[-1:], *parents)
            self._append(Entry(step=logged, sample=self.index))
            return logged


# A function that returns the solver for one try.
MakeSolver = Callable[[Journal], Solver]
