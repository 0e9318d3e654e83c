"""Turns judged kernels into rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mkb.errors import MkbError
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.runs.records import Trial
from mkb.solvers.journal import trial_of
from mkb.tasks.task import Task
from mkb.training.code import fingerprint
from mkb.training.dialogue import Asker, Messages, as_one_file, reply_with
from mkb.training.rows import AlpacaRow, ChatRow, Origin, PreferenceRow, Row, StepRow, Summary
from mkb.training.screen import Reason, Screen
from mkb.training.sources import Batch, Source

# An interval covers one evaluation's noise. Between evaluations, a change of under a tenth may be noise too.
_CLEAR_GAIN = 1.1


@dataclass(frozen=True)
class Answer:
    """A verified kernel for a task, with every evaluation of it."""

    task: Task
    reply: str
    measurements: list[tuple[Source, Evaluation]] = field(default_factory=list)


def make_dataset(screen: Screen, asker: Asker, min_speedup: float = 0) -> tuple[dict[str, Sequence[Row]], Summary]:
    """The rows, by the name of their file."""
    answers, left_out = _answers(screen, asker, min_speedup)
    if not answers:
        reasons = "".join(f"\n  {count} {reason}" for reason, count in left_out.most_common())
        raise MkbError("no_data", f"of {left_out.total()} judged kernels, none can be trained on{reasons}")
    by_task: dict[str, list[Answer]] = {}
    for answer in sorted(answers, key=lambda answer: answer.task.id):
        by_task.setdefault(answer.task.hash, []).append(answer)

    alpaca, chat, preferences = [], [], list[PreferenceRow]()
    for group in by_task.values():
        prompt = asker.to_write(group[0].task)
        for answer in group:
            facts = _facts(screen, answer.task, *answer.measurements[-1])
            instruction = "\n\n".join(message["content"] for message in prompt)
            alpaca.append(AlpacaRow(**facts, instruction=instruction, output=answer.reply))
            chat.append(ChatRow(**facts, messages=prompt + _said(answer.reply)))
        preferences += _preferences(screen, prompt, group)
    steps = dict(step for batch in screen.batches for step in _steps(screen, asker, batch))
    files: dict[str, Sequence[Row]] = {
        "alpaca.jsonl": alpaca,
        "chat.jsonl": chat,
        "steps.jsonl": list(steps.values()),
        "preferences.jsonl": preferences,
    }
    return files, Summary(
        split=screen.split,
        conditions=screen.conditions,
        kernels=len(answers) + left_out.total(),
        left_out={reason.name.lower(): count for reason, count in left_out.most_common()},
        tasks=len(by_task),
        rows={name: len(rows) for name, rows in files.items()},
    )


def _answers(screen: Screen, asker: Asker, min_speedup: float) -> tuple[list[Answer], Counter[Reason]]:
    answers: dict[tuple[str, str], Answer] = {}
    form = screen.conditions.form

    def admit(trial: Trial, batch: Batch) -> Reason | None:
        if objection := screen.objection(trial, batch):
            return objection
        task = screen.task_of(trial.evaluation)
        if not (task and screen.is_verified(trial)):
            return Reason.NOT_CORRECT
        key = task.hash, fingerprint(trial.kernel)
        if key in answers:
            answers[key].measurements.append((batch.source, trial.evaluation))
            return Reason.DUPLICATE
        if form == "portable" and len(trial.kernel.files) > 1:  # A model is asked for one file.
            trial = trial_of(asker.evaluator, task, as_one_file(trial.kernel))
        if not (trial.evaluation.correct and (reply := reply_with(trial.kernel, form))):
            return Reason.NO_REPLY
        answers[key] = Answer(task, reply, [(batch.source, trial.evaluation)])
        return None

    reasons = (admit(trial, batch) for batch in screen.batches for trial in batch.trials)
    left_out = Counter(filter(None, reasons))
    fast = [answer for answer in answers.values() if (answer.measurements[-1][1].speedup or 0) >= min_speedup]
    return fast, left_out + Counter({Reason.TOO_SLOW: len(answers) - len(fast)})


def _preferences(screen: Screen, prompt: Messages, answers: list[Answer]) -> Iterator[PreferenceRow]:
    """The task's fastest kernel against each that is clearly slower, under equal conditions."""
    timed: dict[Conditions, dict[str, list[tuple[Source, Evaluation]]]] = {}
    for answer in answers:
        for source, evaluation in answer.measurements:
            if evaluation.speedup:
                timed.setdefault(evaluation.conditions, {}).setdefault(answer.reply, []).append((source, evaluation))

    def speedup(measurement: tuple[Source, Evaluation]) -> float:
        return measurement[1].speedup or 0

    seen = set()
    for kernels in timed.values():
        # The winner goes by its worst measurement and the loser by its best, since picking by noisy timings flatters.
        worst = {reply: min(measurements, key=speedup) for reply, measurements in kernels.items()}
        chosen = max(worst, key=lambda reply: speedup(worst[reply]))
        for rejected, measurements in kernels.items():
            best = max(measurements, key=speedup)
            if _clearly_faster(worst[chosen][1], best[1]) and frozenset((chosen, rejected)) not in seen:
                seen.add(frozenset((chosen, rejected)))
                yield PreferenceRow(
                    **_facts(screen, answers[0].task, *worst[chosen]),
                    prompt=prompt,
                    chosen=_said(chosen),
                    rejected=_said(rejected),
                    rejected_speedup=speedup(best),
                    rejected_origin=_origin(*best),
                )


def _steps(screen: Screen, asker: Asker, batch: Batch) -> Iterator[tuple[tuple[str, ...], StepRow]]:
    """Each with a key that its duplicates share."""
    with_plans = screen.may_show_plans(batch)
    for change in batch.changes:
        before, after = change.before, change.after
        task, reply = screen.task_of(after.evaluation), reply_with(after.kernel, screen.conditions.form)
        if not (task and reply and screen.is_verified(after)):
            continue
        if before.evaluation.correct and not _clearly_faster(after.evaluation, before.evaluation):
            continue
        key = task.hash, fingerprint(before.kernel), fingerprint(after.kernel)
        if key[1] == key[2] or screen.objection(before, batch) or screen.objection(after, batch):
            continue
        plan = change.plan if with_plans and change.plan and change.plan.content else None
        prompt = asker.to_revise(task, before, plan)
        if screen.names_test_task(message["content"] for message in prompt):
            continue
        row = StepRow(
            **_facts(screen, task, batch.source, after.evaluation),
            messages=prompt + _said(reply),
            kind="acceleration" if before.evaluation.correct else "repair",
            before=before.evaluation.status,
            has_plan=bool(plan),
        )
        yield key, row


def _clearly_faster(one: Evaluation, other: Evaluation) -> bool:
    """Times drift between evaluations, so without MNN's beside them nothing is clear."""
    if not (one.speedup and one.speedup_interval and other.speedup and other.speedup_interval):
        return False
    apart = one.speedup_interval[0] > other.speedup_interval[1] and one.speedup >= _CLEAR_GAIN * other.speedup
    return apart and one.conditions == other.conditions


def _facts(screen: Screen, task: Task, source: Source, evaluation: Evaluation) -> dict[str, Any]:
    return {
        "task": task.id,
        "task_hash": task.hash,
        "operator": task.operator,
        "category": task.category,
        "form": evaluation.conditions.form,
        "split": screen.split,
        "speedup": evaluation.speedup,
        "origin": _origin(source, evaluation),
    }


def _origin(source: Source, evaluation: Evaluation) -> Origin:
    return Origin(
        **source.model_dump(),
        kernel_hash=evaluation.kernel_hash,
        seed=evaluation.seed,
        conditions=evaluation.conditions,
    )


def _said(reply: str) -> Messages:
    return [{"role": "assistant", "content": reply}]
