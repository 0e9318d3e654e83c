"""Records a try at a task, step by step, and so makes every solver resumable.

A resumed solver starts from the beginning, and is handed what was recorded until it asks for something new. So no
reply is paid for twice, and solvers need no code for resuming.
"""

import time
from collections.abc import Callable, Iterator, Mapping

import tenacity

from mkb.compiler.device import Device
from mkb.errors import Fault
from mkb.judge.baseline import Baseline
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.judge.findings import Findings
from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.runs.log import Entry, SampleEnded
from mkb.runs.records import AgentRole, Reply, RevisionPlan, Sample, Step, TaskRecord, Trial
from mkb.solvers.budget import Budget
from mkb.solvers.chat import Chat, Prompt, Question
from mkb.solvers.solver import Solver, TryEnded
from mkb.tasks.task import Task

_patiently = tenacity.retry(
    retry=tenacity.retry_if_exception_type(Fault),
    stop=tenacity.stop_after_attempt(3),
    wait=tenacity.wait_exponential(0.5),
    reraise=True,
)


@_patiently
def trial_of(evaluator: Evaluator, task: Task, kernel: Kernel) -> Trial:
    start = time.monotonic()
    return Trial(kernel=kernel, evaluation=evaluator.evaluate(task, kernel), seconds=time.monotonic() - start)


class Journal:
    """The Evaluator that a solver is given, which records one try. `records` holds the whole run's current records."""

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

    def evaluate(self, task: Task, kernel: Kernel) -> Evaluation:
        if task.hash != self.task.hash:  # A solver's own experiment, which must not count for this task.
            return trial_of(self._evaluator, task, kernel).evaluation
        for position, old in enumerate(self._old_trials):
            if old.kernel == kernel:
                return self._old_trials.pop(position).evaluation
        if not self._has_paid_reply:  # What a model has been paid to write is always judged.
            self._budget.check(task.id)
        return self._try(kernel)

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
            reply = chat.ask(Question(self.records[self.task.id].task, self.index, role, iteration, attempt, prompts))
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
            self._try(answer)
        ending = ending or (None if self.sample.trials else "the solver gave no kernel")
        self._record(SampleEnded(ending=ending))

    def _try(self, kernel: Kernel) -> Evaluation:
        trial = trial_of(self._evaluator, self.task, kernel)
        self._record(trial)
        return trial.evaluation

    def _record(self, step: Step | SampleEnded, *parents: Step) -> None:
        """Logs a step as a child of the previous step and of `parents`."""
        self._append(Entry(step=step.after(*self.sample.steps[-1:], *parents), sample=self.index))


# A function that returns the solver for one try.
MakeSolver = Callable[[Journal], Solver]
