"""Keeps a task's other shapes and hidden values from solvers that are not ours: plug-ins, and agents over MCP.

A kernel's author learns whether it failed there, and on which kind of values, but no shape, value or seed.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from mkb.compiler.device import Device
from mkb.judge.baseline import Baseline
from mkb.judge.compare import Mismatch
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.judge.findings import Findings
from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.solvers.solver import Solver
from mkb.tasks.hidden import KINDS
from mkb.tasks.task import Task

_KIND = re.compile(rf"\b(?:on|with) ({'|'.join(map(re.escape, KINDS))}),")
_THROWN = re.compile(r"(?<=threw an exception): .*", re.DOTALL)


class _VisibleTask(Task):
    """A task without its other shapes, which keeps the whole task's hash."""

    whole_hash: str

    @property
    def hash(self) -> str:
        return self.whole_hash


class _HiddenMismatch(Mismatch):
    def __str__(self) -> str:
        wrong = f"output {self.output} is wrong in {self.wrong:,} of {self.size:,} elements"
        return f"{wrong}; the worst is at {list(self.index)}, and its values are hidden"


def visible(task: Task) -> Task:
    """Returns what a kernel's author may see of a task."""
    if not task.other_cases:
        return task
    fields = {name: getattr(task, name) for name in Task.model_fields}
    return _VisibleTask(**fields | {"other_cases": ()}, whole_hash=task.hash)


def concealed(evaluation: Evaluation) -> Evaluation:
    """Returns what a kernel's author may see of an evaluation."""
    # The hidden values follow from the seed, and a kernel can print whatever it is called on.
    changes: dict[str, object] = {"seed": 0, "printed": ""}
    if problem := evaluation.general_problem:
        kind = _KIND.match(problem)
        changes["general_problem"] = f"it fails on {kind[1] if kind else 'another shape, which is hidden'}"
    if problem := evaluation.parent_problem:
        kind = _KIND.search(problem)
        changes["parent_problem"] = f"one of the two fails on {kind[1]}" if kind else _without_thrown(problem)
    if _KIND.search(message := evaluation.message):
        changes["message"] = _without_thrown(message)
        if mismatch := evaluation.mismatch:
            unknown = {"got": math.nan, "want": math.nan, "allowed": math.nan, "pattern": None}
            hidden = _HiddenMismatch(**dict(mismatch) | unknown)
            changes |= {"message": message.replace(str(mismatch), str(hidden)), "mismatch": hidden, "error_share": None}
    return evaluation.model_copy(update=changes)


def concealed_findings(findings: Findings) -> Findings:
    problem = findings.profile_problem
    return findings.model_copy(update={"profile_problem": problem and _without_thrown(problem)})


def _without_thrown(text: str) -> str:
    return _THROWN.sub(", whose text is hidden as it may quote the inputs", text)


class ConcealingEvaluator:
    """An Evaluator that judges the whole of `task` when it is given the visible part, and conceals each evaluation."""

    def __init__(self, task: Task, evaluator: Evaluator, on_judged: Callable[[Evaluation], None] | None = None) -> None:
        self._task, self._evaluator, self._on_judged = task, evaluator, on_judged
        self._seeds: dict[tuple[str, str], int] = {}  # Examining repeats an evaluation's inputs.

    @property
    def conditions(self) -> Conditions:
        return self._evaluator.conditions

    @property
    def device(self) -> Device:
        return self._evaluator.device

    def baseline(self, task: Task) -> Baseline:
        return self._evaluator.baseline(self._whole(task))

    def evaluate(self, task: Task, kernel: Kernel, *, parent: Kernel | None = None) -> Evaluation:
        evaluation = self._evaluator.evaluate(self._whole(task), kernel, parent=parent)
        if self._on_judged:
            self._on_judged(evaluation)
        shown = concealed(evaluation)
        self._seeds[kernel.hash, shown.message] = evaluation.seed
        return shown

    def examine(self, task: Task, kernel: Kernel, evaluation: Evaluation) -> Findings:
        seed = self._seeds.get((kernel.hash, evaluation.message), evaluation.seed)
        seeded = evaluation.model_copy(update={"seed": seed})
        return concealed_findings(self._evaluator.examine(self._whole(task), kernel, seeded))

    def _whole(self, task: Task) -> Task:
        return self._task if task.hash == self._task.hash else task


@dataclass(frozen=True)
class Outsider:
    """A solver that is shown only what a kernel's author may see."""

    solver: Solver

    def solve(self, task: Task, evaluator: Evaluator) -> Kernel | None:
        return self.solver.solve(visible(task), ConcealingEvaluator(task, evaluator))
