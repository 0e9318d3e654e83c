"""The paper's reward, from the real judge."""

import logging
from collections.abc import Callable, Iterable, Sequence
from multiprocessing.pool import ThreadPool
from typing import Any

from mkb.errors import Fault, MkbError
from mkb.frozen import Frozen
from mkb.judge.evaluation import Evaluation
from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.solvers.journal import trial_of
from mkb.tasks.task import Task
from mkb.training.dialogue import Messages, kernel_of

FOR_COMPILING = 0.3
FOR_CORRECTNESS = 0.3
_MOST_AT_ONCE = 64

_log = logging.getLogger(__name__)


class JudgedCompletion(Frozen):
    """A completion and its reward. `evaluation` is None if the completion holds no code, or could not be judged."""

    task: str
    completion: str
    reward: float | None
    evaluation: Evaluation | None = None
    fault: str | None = None


def reward_of(evaluation: Evaluation) -> float:
    if evaluation.status in ("compile_error", "rejected"):
        return 0.0
    return FOR_COMPILING + FOR_CORRECTNESS + (evaluation.speedup or 0) if evaluation.correct else FOR_COMPILING


def reward_function(
    tasks: Iterable[Task], evaluator: Evaluator, *, on_judged: Callable[[list[JudgedCompletion]], None] | None = None
) -> Callable[..., list[float | None]]:
    """Returns a function for TRL's `reward_funcs`. The data set needs a column `task`, with ids from `tasks`.

    A kernel that cannot be judged gets None, which TRL leaves out of its group. The function raises MkbError
    if no kernel of a step can be judged.
    """
    by_id = {task.id: task for task in tasks}

    def kernel_reward(completions: Sequence[str | Messages], task: Sequence[str], **_: Any) -> list[float | None]:
        if unknown := set(task) - by_id.keys():
            raise MkbError("unknown_task", f"the reward function was not given the task {min(unknown)}")
        texts = [each if isinstance(each, str) else each[-1].get("content") or "" for each in completions]
        outcomes = _judge([by_id[each] for each in task], texts, evaluator)
        if on_judged:
            on_judged(outcomes)
        return [outcome.reward for outcome in outcomes]

    return kernel_reward


def _judge(tasks: list[Task], texts: list[str], evaluator: Evaluator) -> list[JudgedCompletion]:
    def verdict(task: Task, kernel: Kernel) -> Evaluation | Fault:
        try:
            return trial_of(evaluator, task, kernel).evaluation
        except Fault as fault:
            _log.warning("a kernel for %s could not be judged, and gets no reward: %s", task.id, fault)
            return fault

    kernels = [kernel_of(text, evaluator.conditions.form) for text in texts]
    # The same kernel is judged once, or the noise of two timings would be taken for a difference between them.
    jobs = {(task.id, kernel.hash): (task, kernel) for task, kernel in zip(tasks, kernels, strict=True) if kernel}
    # A ThreadPool's threads, unlike an executor's, let Ctrl-C end a training whose jobs are waiting on a farm.
    with ThreadPool(min(len(jobs), _MOST_AT_ONCE) or 1) as pool:
        verdicts = dict(zip(jobs, pool.starmap(verdict, jobs.values(), chunksize=1), strict=True))

    faults = [each for each in verdicts.values() if isinstance(each, Fault)]
    if faults and len(faults) == len(verdicts):
        raise Fault(faults[0].code, f"no kernel of this step could be judged: {faults[0]}")
    return [
        _outcome(task, text, verdicts[task.id, kernel.hash] if kernel else None)
        for task, text, kernel in zip(tasks, texts, kernels, strict=True)
    ]


def _outcome(task: Task, text: str, verdict: Evaluation | Fault | None) -> JudgedCompletion:
    if isinstance(verdict, Fault):
        return JudgedCompletion(task=task.id, completion=text, reward=None, fault=verdict.message)
    return JudgedCompletion(
        task=task.id, completion=text, reward=reward_of(verdict) if verdict else 0.0, evaluation=verdict
    )
