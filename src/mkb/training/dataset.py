"""Turns judged kernels into the rows of a data set."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mkb.errors import MkbError
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.kernels.copies import fingerprint
from mkb.runs.records import Trial
from mkb.solvers.journal import trial_of
from mkb.tasks.task import Task
from mkb.training.dialogue import Messages, PromptMaker, as_one_file, reply_with
from mkb.training.filtering import Reason, TrainingFilter
from mkb.training.rows import AlpacaRow, ChatRow, DatasetRow, Origin, PreferenceRow, StepRow, Summary
from mkb.training.sources import Batch, Source

# An interval covers one evaluation's noise. Between evaluations, a change of under a tenth may be noise too.
# Between two estimates, it may be the model's error.
_CLEAR_GAIN = 1.1


@dataclass(frozen=True)
class Answer:
    """A verified kernel for a task, with every evaluation of it."""

    task: Task
    reply: str
    measurements: list[tuple[Source, Evaluation]] = field(default_factory=list)


def make_dataset(
    training_filter: TrainingFilter, prompt_maker: PromptMaker, min_speedup: float = 0
) -> tuple[dict[str, Sequence[DatasetRow]], Summary]:
    """Returns the data set's rows, by the name of their file, and a summary."""
    answers, left_out = _answers(training_filter, prompt_maker, min_speedup)
    if not answers:
        reasons = "".join(f"\n  {count} {reason}" for reason, count in left_out.most_common())
        raise MkbError("no_data", f"of {left_out.total()} judged kernels, none can be trained on{reasons}")
    by_task: dict[str, list[Answer]] = {}
    for answer in sorted(answers, key=lambda answer: answer.task.id):
        by_task.setdefault(answer.task.hash, []).append(answer)

    alpaca, chat, preferences = [], [], list[PreferenceRow]()
    for group in by_task.values():
        prompt = prompt_maker.to_write(group[0].task)
        for answer in group:
            facts = _facts(training_filter, answer.task, *answer.measurements[-1])
            instruction = "\n\n".join(message["content"] for message in prompt)
            alpaca.append(AlpacaRow(**facts, instruction=instruction, output=answer.reply))
            chat.append(ChatRow(**facts, messages=prompt + _said(answer.reply)))
        preferences += _preferences(training_filter, prompt, group)
    steps = dict(step for batch in training_filter.batches for step in _steps(training_filter, prompt_maker, batch))
    files: dict[str, Sequence[DatasetRow]] = {
        "alpaca.jsonl": alpaca,
        "chat.jsonl": chat,
        "steps.jsonl": list(steps.values()),
        "preferences.jsonl": preferences,
    }
    return files, Summary(
        split=training_filter.split,
        conditions=training_filter.conditions,
        kernels=len(answers) + left_out.total(),
        left_out={reason.name.lower(): count for reason, count in left_out.most_common()},
        tasks=len(by_task),
        rows={name: len(rows) for name, rows in files.items()},
    )


def _answers(
    training_filter: TrainingFilter, prompt_maker: PromptMaker, min_speedup: float
) -> tuple[list[Answer], Counter[Reason]]:
    answers: dict[tuple[str, str], Answer] = {}
    form = training_filter.conditions.form

    def admit(trial: Trial, batch: Batch) -> Reason | None:
        if objection := training_filter.objection(trial, batch):
            return objection
        task = training_filter.task_of(trial.evaluation)
        if not (task and training_filter.is_verified(trial)):
            return Reason.NOT_CORRECT
        key = task.hash, fingerprint(trial.kernel)
        if key in answers:
            answers[key].measurements.append((batch.source, trial.evaluation))
            return Reason.DUPLICATE
        if form == "portable" and len(trial.kernel.files) > 1:  # A model is asked for one file.
            trial = trial_of(prompt_maker.evaluator, task, as_one_file(trial.kernel))
        if not (trial.evaluation.correct and (reply := reply_with(trial.kernel, form))):
            return Reason.NO_REPLY
        answers[key] = Answer(task, reply, [(batch.source, trial.evaluation)])
        return None

    reasons = (admit(trial, batch) for batch in training_filter.batches for trial in batch.trials)
    left_out = Counter(filter(None, reasons))
    fast = [answer for answer in answers.values() if (answer.measurements[-1][1].speedup or 0) >= min_speedup]
    return fast, left_out + Counter({Reason.TOO_SLOW: len(answers) - len(fast)})


def _preferences(training_filter: TrainingFilter, prompt: Messages, answers: list[Answer]) -> Iterator[PreferenceRow]:
    """Yields pairs of the task's fastest kernel and each kernel that is clearly slower under equal conditions."""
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
                    **_facts(training_filter, answers[0].task, *worst[chosen]),
                    prompt=prompt,
                    chosen=_said(chosen),
                    rejected=_said(rejected),
                    rejected_speedup=speedup(best),
                    rejected_origin=_origin(*best),
                )


def _steps(
    training_filter: TrainingFilter, prompt_maker: PromptMaker, batch: Batch
) -> Iterator[tuple[tuple[str, ...], StepRow]]:
    """Yields a row for each repair or clear acceleration in a batch, with a key that the row's duplicates share."""
    with_plans = training_filter.may_show_plans(batch)
    for change in batch.changes:
        before, after = change.before, change.after
        task, reply = (
            training_filter.task_of(after.evaluation),
            reply_with(after.kernel, training_filter.conditions.form),
        )
        if not (task and reply and training_filter.is_verified(after)):
            continue
        if before.evaluation.correct and not _clearly_faster(after.evaluation, before.evaluation):
            continue
        key = task.hash, fingerprint(before.kernel), fingerprint(after.kernel)
        if key[1] == key[2] or training_filter.objection(before, batch) or training_filter.objection(after, batch):
            continue
        plan = change.plan if with_plans and change.plan and change.plan.content else None
        prompt = prompt_maker.to_revise(task, before, plan)
        if training_filter.names_test_task(message["content"] for message in prompt):
            continue
        row = StepRow(
            **_facts(training_filter, task, batch.source, after.evaluation),
            messages=prompt + _said(reply),
            kind="acceleration" if before.evaluation.correct else "repair",
            before=before.evaluation.status,
            has_plan=bool(plan),
        )
        yield key, row


def _clearly_faster(one: Evaluation, other: Evaluation) -> bool:
    """Returns whether `one` is faster than `other` beyond noise.

    Times drift between evaluations, so only speedups over the engine, under equal conditions, are compared.
    """
    if not (one.speedup and one.speedup_bounds and other.speedup and other.speedup_bounds):
        return False
    apart = one.speedup_bounds[0] > other.speedup_bounds[1] and one.speedup >= _CLEAR_GAIN * other.speedup
    return apart and one.conditions == other.conditions


def _facts(training_filter: TrainingFilter, task: Task, source: Source, evaluation: Evaluation) -> dict[str, Any]:
    return {
        "task": task.id,
        "task_hash": task.hash,
        "operator": task.operator,
        "category": task.category,
        "form": evaluation.conditions.form,
        "split": training_filter.split,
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
