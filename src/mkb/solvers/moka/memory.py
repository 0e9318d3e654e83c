"""Reflective memory: the plans that were tried, and what came of them.

The memory is read from the run's records, so it always agrees with them, and a resumed run loses nothing.
"""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from mkb.judge.evaluation import Evaluation
from mkb.runs.history import iterations_of
from mkb.runs.records import AgentRole, RevisionPlan, Sample, TaskName, TaskRecord

_MOST_FROM_OTHERS = 6
_LONGEST_PLAN = 500
# Two evaluations of one kernel differ by about this much. Two estimates differ only by their inputs' values.
_NOISE, _ESTIMATES_NOISE = 0.03, 0.01


@dataclass(frozen=True)
class Lesson:
    task: str
    own: bool
    iteration: int
    base: int | None
    role: AgentRole
    plan: str
    outcome: str
    estimated: bool


def recall(role: AgentRole, task: TaskName, sample: Sample, records: Iterable[TaskRecord]) -> list[Lesson]:
    """Returns the lessons for a role, the least relevant first: the category's, the operator's, then this try's.

    The task's other samples are left out, which keeps the samples independent.
    """
    similar = [record for record in records if record.task.category == task.category and record.task.id != task.id]
    others = [
        lesson
        for record in sorted(similar, key=lambda record: record.task.operator == task.operator)
        for other in record.samples
        for lesson in _lessons(record.task, other, own=False)
        if lesson.role == role
    ]
    return others[-_MOST_FROM_OTHERS:] + _lessons(task, sample, own=True)


def _lessons(task: TaskName, sample: Sample, *, own: bool) -> list[Lesson]:
    return [
        Lesson(
            task=f"{task.id} ({task.operator})",
            own=own,
            iteration=step.number,
            base=step.base_number,
            role=step.plan.role,
            plan=_gist(step.plan),
            outcome=_outcome(step.base.evaluation, step.trial.evaluation),
            estimated=step.trial.evaluation.conditions.estimated,
        )
        for step in iterations_of(sample)
        if step.plan and step.plan.content and step.base and step.trial
    ]


def _gist(plan: RevisionPlan) -> str:
    steps = plan.content.get("steps") or plan.content["plan"]
    text = " ".join([f"{plan.summary}.", *steps])
    return textwrap.shorten(text, _LONGEST_PLAN, placeholder=" ...")


def _outcome(before: Evaluation, after: Evaluation) -> str:
    if not after.kernel_cost:
        return f"{after.status}: {after.message[:200]}"
    estimated = after.conditions.estimated
    figure = f"{after.kernel_cycles:,} cycles" if estimated else f"{after.kernel_us:.1f} us"
    standing = "an estimated " * estimated + (f"{after.speedup:.2f}x {after.engine_title}" if after.speedup else figure)
    if not before.kernel_cost:
        return f"became correct, at {standing}"
    # A speedup, measured in turns with the engine, is steadier between evaluations than a time is.
    gain = (
        after.speedup / before.speedup if after.speedup and before.speedup else before.kernel_cost / after.kernel_cost
    )
    change = (
        "no change"
        if abs(gain - 1) < (_ESTIMATES_NOISE if estimated else _NOISE)
        else f"{gain:.2f} times the speedup"
        if gain > 1
        else f"only {gain:.2f} times the speedup"
    )
    return f"{change}, at {standing}"
