"""Tunes a kernel on a task, through any evaluator."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from mkb.judge.evaluation import Evaluation
from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.tasks.task import Task
from mkb.tuning.climbing import climb, timed
from mkb.tuning.record import Attempt, Ending, Search, SearchBudget
from mkb.tuning.tunables import Values, tunables_of, with_values


class Tuned(Search):
    """A search with its winner. Where no candidate won, these are the original kernel and its evaluation."""

    kernel: Kernel  # With the chosen values written into its source.
    evaluation: Evaluation  # A winner's is fresh, and its `over_parent` is over the original.


def tune(
    task: Task,
    kernel: Kernel,
    evaluation: Evaluation,
    evaluator: Evaluator,
    budget: SearchBudget | None = None,
    on_attempt: Callable[[Attempt], None] | None = None,
) -> Tuned:
    """Searches a kernel's tunables, given its evaluation. Raises MkbError for a bad declaration.

    Nothing is tried if the kernel has no tunables or is not correct, or if the target gives no speed.
    """
    tunables = tunables_of(kernel)
    obstacles: dict[Ending, bool] = {
        "no_tunables": not tunables,
        "not_correct": not evaluation.correct,
        "not_timed": not evaluation.kernel_cost,
    }
    if ended := next((name for name, holds in obstacles.items() if holds), None):
        return Tuned(tunables=tunables, ended=ended, kernel=kernel, evaluation=evaluation)

    contest = _OnTask(task, kernel, evaluator, general=evaluation.general is not False, latest=evaluation)
    search = climb(tunables, contest, budget or SearchBudget(), on_attempt)
    if search.improved:
        kernel, evaluation = with_values(kernel, search.chosen), contest.latest
    return Tuned(**dict(search), kernel=kernel, evaluation=evaluation)


@dataclass
class _OnTask:
    task: Task
    kernel: Kernel
    evaluator: Evaluator
    general: bool  # Whether a candidate must hold at other shapes and values, as the original does.
    latest: Evaluation

    def compare(self, values: Values, best: Values) -> Attempt:
        return timed(partial(self._measure, values, best))

    def confirm(self, values: Values, original: Values) -> Attempt:
        return self.compare(values, original)

    def _measure(self, values: Values, other: Values) -> Attempt:
        candidate, parent = with_values(self.kernel, values), with_values(self.kernel, other)
        result = self.latest = self.evaluator.evaluate(self.task, candidate, parent=parent)
        attempt = partial(Attempt, values=dict(values))
        if not result.correct:
            return attempt(outcome="skipped", problem=f"{result.status}: {result.message}")
        if self.general and result.general is False:
            return attempt(outcome="skipped", problem=f"not general: {result.general_problem}")
        if not (over := result.over_parent):
            return attempt(outcome="skipped", problem="it could not be timed in turns with the best so far")
        outcome = "faster" if over.wins else "slower" if over.loses else "tied"
        return attempt(outcome=outcome, gain=over.gain, interval=None if result.conditions.estimated else over.interval)
