"""Limits on what a task, and a run, may spend. Limits are checked before a step, so the last step can go over."""

import time
from collections.abc import Iterable, Mapping

from mkb.errors import Fault, MkbError
from mkb.runs.records import Reply, RevisionPlan, TaskRecord
from mkb.runs.settings import Settings
from mkb.solvers.chat import Meter, unmetered
from mkb.solvers.solver import TryEnded


class Budget:
    def __init__(self, settings: Settings, records: Mapping[str, TaskRecord], meter: Meter = unmetered) -> None:
        self._settings, self._records, self.meter = settings, records, meter
        self._started = time.monotonic()

    def check(self, task_id: str) -> None:
        """Checks the task's budget and the run's.

        Raises TryEnded for the task's budget, which finishes the task, and a Fault for the run's, which can be resumed.
        """
        self._check(task_id, self._settings)

    def check_time(self, task_id: str) -> None:
        """Checks only the budgets in seconds, before a step that asks no model."""
        of_models = ("task_tokens", "task_usd", "run_tokens", "run_usd")
        self._check(task_id, self._settings.model_copy(update=dict.fromkeys(of_models)))

    def _check(self, task_id: str, settings: Settings) -> None:
        record = self._records[task_id]
        working = sum(
            step.seconds for sample in record.samples for step in sample.steps if not isinstance(step, RevisionPlan)
        )
        if spent := _spent([record], working, settings.task_tokens, settings.task_usd, settings.task_seconds):
            raise TryEnded(f"the task's budget of {spent} is spent")
        elapsed = time.monotonic() - self._started
        if spent := _spent(
            self._records.values(), elapsed, settings.run_tokens, settings.run_usd, settings.run_seconds
        ):
            raise Fault("budget_spent", f"the run's budget of {spent} is spent; raise it to go on")


def _spent(
    records: Iterable[TaskRecord], elapsed: float, tokens: int | None, usd: float | None, seconds: float | None
) -> str | None:
    """Returns the first limit that has been reached, in words, or None."""
    replies = [reply for record in records for sample in record.samples for reply in sample.replies]
    if tokens is not None and sum(reply.prompt_tokens + reply.completion_tokens for reply in replies) >= tokens:
        return f"{tokens:,} tokens"
    if usd is not None and sum(map(_cost, replies)) >= usd:
        return f"${usd:g}"
    if seconds is not None and elapsed >= seconds:
        return f"{seconds:g} s"
    return None


def _cost(reply: Reply) -> float:
    if reply.cost_usd is None:
        raise unknown_price(reply.model)
    return reply.cost_usd


def unknown_price(model: str) -> MkbError:
    return MkbError(
        "unknown_price",
        f"no price is known for {model}, so a budget in dollars cannot be kept; use --run-tokens or --task-tokens",
    )
