"""Reflective memory: the plans that were tried, and what came of them.

The memory is read from the run's records, so it always agrees with them, and a resumed run loses nothing.
"""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from mkb.judge.evaluation import Evaluation
from mkb.kernels.kernel import Kernel
from mkb.runs.history import Iteration, iterations_of
from mkb.runs.records import AgentRole, RevisionPlan, Sample, TaskName, TaskRecord, Tuning
from mkb.tuning.record import Search
from mkb.tuning.tunables import spelled

_MOST_FROM_OTHERS = 6
_LONGEST_PLAN, _LONGEST_OTHER_PLAN, _LONGEST_MESSAGE = 500, 200, 200
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z0-9])|\s*\n\s*")


@dataclass(frozen=True)
class Lesson:
    task: str
    own: bool
    iteration: int
    base: int | None
    role: AgentRole
    plan: str
    outcome: str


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


def tuning_of(kernel: Kernel, sample: Sample) -> Tuning | None:
    """Returns the search of tunables that ended with a kernel."""
    return next((trial.tuning for trial in sample.trials if trial.tuning and trial.kernel == kernel), None)


def attempts_in_words(search: Search) -> tuple[str, ...]:
    """Says what came of each candidate of a search, naming only the values that differ from the best before it."""
    best, said = {each.name: each.value for each in search.tunables}, []
    for attempt in search.tried:
        changed = {name: value for name, value in attempt.values.items() if value != best[name]}
        outcome = f"{attempt.outcome}, at {attempt.gain:.2f} times the speed" if attempt.gain else attempt.problem
        said.append(f"{spelled(changed)}: {_whole_sentences(outcome or '', _LONGEST_MESSAGE)}")
        best = attempt.values if attempt.outcome == "faster" else best
    return tuple(said)


def _lessons(task: TaskName, sample: Sample, *, own: bool) -> list[Lesson]:
    return [
        Lesson(
            task=task.id if "+" in task.operator else f"{task.id} ({task.operator})",
            own=own,
            iteration=step.number,
            base=step.base_number,
            role=step.plan.role,
            plan=_gist(step.plan, _LONGEST_PLAN if own else _LONGEST_OTHER_PLAN),
            outcome=_outcomes(step) if own else _outcome(step.trial.evaluation, step.base.evaluation),
        )
        for step in iterations_of(sample)
        if step.plan and step.base and step.trial and (own or step.plan.content)
    ]


def _gist(plan: RevisionPlan, room: int) -> str:
    steps = plan.content.get("steps") or plan.content.get("plan", ())
    return _whole_sentences("\n".join([f"{plan.summary.rstrip('.')}.", *steps]), room)


def _whole_sentences(text: str, room: int) -> str:
    """Returns as many of the first sentences as fit in about `room` characters, and at least one."""
    sentences = _SENTENCE_END.split(text.strip())
    count = sum(length <= room for length in itertools.accumulate(map(len, sentences)))
    return " ".join(sentences[: max(count, 1)])


def _outcomes(step: Iteration) -> str:
    """Says what came of each variant of an iteration, and of tuning the best."""
    assert step.plan
    assert step.base
    outcomes = [_outcome(trial.evaluation, step.base.evaluation) for trial in step.variants]
    if len(outcomes) > 1:
        names = itertools.chain(step.plan.content.get("variants", ()), map("variant {}".format, itertools.count(1)))
        outcomes = [f"{name}: {outcome}" for name, outcome in zip(names, outcomes, strict=False)]
    if step.tuned and (over := step.tuned.evaluation.over_parent):
        outcomes.append(f"tuning then gave {over.gain:.2f} times that")
    return "; ".join(outcomes)


def _outcome(after: Evaluation, before: Evaluation) -> str:
    if not after.kernel_cost:
        return f"{after.status}: {_whole_sentences(after.message, _LONGEST_MESSAGE)}"
    estimated, over = after.conditions.estimated, after.over_parent
    figure = f"{after.kernel_cycles:,} cycles" if estimated else f"{after.kernel_us:.1f} us"
    standing = "an estimated " * estimated + (f"{after.speedup:.2f}x {after.engine_title}" if after.speedup else figure)
    if not over:
        return f"{'correct' if before.correct else 'became correct'}, at {standing}"
    # Only a timing in turns tells a gain. The speedups of two evaluations also differ by what disturbed the engine.
    gain = (
        f"{'only ' * over.loses}{over.gain:.2f} times as fast" if over.wins or over.loses else "no change beyond noise"
    )
    return gain if before.correct else f"became correct, and {gain} against the best kernel before it"
