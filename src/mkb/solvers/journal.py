"""Records a try at a task, step by step, and so makes every solver resumable.

A resumed solver starts from the beginning, and is handed what was recorded until it asks for something new. So no
reply is paid for twice, and solvers need no code for resuming.
"""

import time
from collections.abc import Callable, Iterator, Mapping

import tenacity

from mkb.errors import Fault
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.judge.findings import Findings
from mkb.kernel import Kernel
from mkb.pipeline import Evaluator
from mkb.runs.records import Plan, Reply, Role, Sample, Step, TaskRecord, Trial
from mkb.solvers.budget import Budget
from mkb.solvers.chat import Chat, Prompt, Question
from mkb.solvers.solver import TryEnded
from mkb.targets.device import Device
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
    """The Evaluator that a solver is given. `records` are those of the whole run, as they stand."""

    def __init__(
        self,
        task: Task,
        index: int,
        sample: Sample,
        *,
        evaluator: Evaluator,
        budget: Budget,
        records: Mapping[str, TaskRecord],
        save: Callable[[Sample], None],
    ) -> None:
        self.task, self.index, self.sample, self.records = task, index, sample, records
        self._evaluator, self._budget, self._save = evaluator, budget, save
        self._old_trials = sample.trials
        self._has_paid_reply = False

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

    def examine(self, task: Task, kernel: Kernel, evaluation: Evaluation) -> Findings:
        return _patiently(self._evaluator.examine)(task, kernel, evaluation)

    def ask(
        self, chat: Chat, role: Role, iteration: int, prompts: Callable[[], Iterator[Prompt]], attempt: int = 0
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

    def note(self, plan: Plan) -> None:
        if plan not in self.sample.steps:
            self._record(plan)

    def finish(self, answer: Kernel | None, ending: str | None = None) -> None:
        if answer and all(trial.kernel != answer for trial in self.sample.trials):
            self._try(answer)
        ending = ending or (None if self.sample.trials else "the solver gave no kernel")
        self.sample = self.sample.model_copy(update={"done": True, "ending": ending})
        self._save(self.sample)

    def _try(self, kernel: Kernel) -> Evaluation:
        trial = trial_of(self._evaluator, self.task, kernel)
        self._record(trial)
        return trial.evaluation

    def _record(self, step: Step) -> None:
        self.sample = self.sample.model_copy(update={"steps": (*self.sample.steps, step)})
        self._save(self.sample)
