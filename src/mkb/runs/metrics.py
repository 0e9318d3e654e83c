"""The metrics of a run. docs/runs.md defines them."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from mkb.frozen import SPELLED_OUT, Frozen
from mkb.judge.evaluation import Conditions, Status, bounds_of
from mkb.runs.log import RunStore
from mkb.runs.records import Reply, Sample, SuiteName, TaskRecord, Trial
from mkb.runs.settings import Settings
from mkb.targets.limits import Limiter
from mkb.tasks.catalog import SUITES

THRESHOLDS = (0.5, 1.0, 1.5)
_USUAL_K = (1, 5, 10)


class TaskResult(Frozen):
    """The result of a task's best kernel. An unfinished task counts as a miss, whatever kernels it has so far."""

    id: str
    operator: str
    category: str
    status: Status | Literal["no_kernel", "incomplete"]
    message: str
    kernel_us: float | None = None
    baseline_us: float | None = None
    kernel_cycles: int | None = None  # Estimates, which a simulated core gives in place of the times.
    baseline_cycles: int | None = None
    baseline_engine: str | None = None
    speedup: float | None = None
    speedup_interval: tuple[float, float] | None = None
    share_of_limit: float | None = None
    limited_by: Limiter | None = None
    error_share: Annotated[float | None, SPELLED_OUT] = None
    baseline_error_share: Annotated[float | None, SPELLED_OUT] = None
    general: bool | None = None
    noisy: bool | None = None
    correct_samples: int = 0

    @property
    def speedup_bounds(self) -> tuple[float, float] | None:
        return bounds_of(self.speedup, self.speedup_interval)

    @property
    def outcome(self) -> "Outcome":
        compiled = self.status not in ("compile_error", "no_kernel", "incomplete")
        return Outcome(
            compiled, self.status == "correct", self.speedup, self.speedup_bounds, share_of_limit=self.share_of_limit
        )


@dataclass(frozen=True)
class Outcome:
    """The result of an attempted task, as the rates count it."""

    compiled: bool
    correct: bool = False
    speedup: float | None = None
    interval: tuple[float, float] | None = None
    library: bool = False
    noisy: bool = False
    share_of_limit: float | None = None


class Rates(Frozen):
    """The metrics that reports and leaderboards share."""

    tasks: int
    csr: float
    fcr: float
    fast_p: dict[str, float]
    geomean_speedup: float | None
    share_of_limit: float | None = None  # The geometric mean over the correct kernels whose limit is known.


class Metrics(Rates):
    pass_at_k: dict[str, float | None]
    no_baseline: int
    incomplete: int


class Usage(Frozen):
    replies: int
    cut_off: int
    filtered: int = 0  # Each filtered reply ended a try.
    estimated: int = 0
    prompt_tokens: int | None  # None, like the cost, where the solver asked its model out of our sight.
    completion_tokens: int | None
    models: tuple[str, ...]
    replayed: bool
    cost_usd: float | None

    @property
    def tokens(self) -> int | None:
        return None if self.prompt_tokens is None else self.prompt_tokens + (self.completion_tokens or 0)

    @field_validator("cost_usd")
    @classmethod
    def _zero_is_unknown(cls, cost: float | None, info: ValidationInfo) -> float | None:
        """Reads a cost of 0 for live replies as unknown, since a farm's older reports hold 0 where none was known."""
        were_paid = info.data.get("replies", 0) > info.data.get("filtered", 0) and not info.data.get("replayed")
        return None if were_paid and not cost else cost


class Scored(Metrics):
    usage: Usage


class Report(Scored):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    run: str
    complete: bool
    settings: Settings
    conditions: Conditions
    catalog_version: int | None
    suite: SuiteName
    first_attempt: Scored  # What the run would have scored had it stopped at each task's first reply or kernel.
    categories: dict[str, Metrics]
    results: tuple[TaskResult, ...]
    records: tuple[TaskRecord, ...] = Field(default=(), exclude=True, repr=False)


def report_on(store: RunStore) -> Report:
    manifest = store.manifest()
    records = [store.record(task) for task in manifest.tasks]
    results = [task_result(record) for record in records]
    present = {result.category for result in results}
    samples = manifest.settings.samples
    firsts = list(map(_first_attempt, records))
    spent = _unknown_usage if manifest.settings.is_outside_solver else usage
    return Report(
        **dict(metrics(results, samples)),
        run=store.name,
        complete=all(record.done for record in records),
        settings=manifest.settings,
        conditions=manifest.conditions,
        catalog_version=manifest.catalog_version,
        suite=manifest.suite,
        usage=spent(records),
        first_attempt=Scored(**dict(metrics(list(map(task_result, firsts)), 1)), usage=spent(firsts)),
        categories={
            category: metrics([result for result in results if result.category == category], samples)
            for category in (*(each for suite in SUITES.values() for each in suite.categories), *sorted(present))
            if category in present
        },
        results=tuple(results),
        records=tuple(records),
    )


def task_result(record: TaskRecord) -> TaskResult:
    names = record.task.model_dump(exclude={"hash"})
    if not record.done:
        return TaskResult(**names, status="incomplete", message=record.fault or "not finished yet")
    if not record.best:
        return TaskResult(**names, status="no_kernel", message=record.samples[-1].ending or "")
    return TaskResult(
        **names,
        **record.best.evaluation.model_dump(include=set(TaskResult.model_fields)),
        correct_samples=sum(any(trial.evaluation.correct for trial in sample.trials) for sample in record.samples),
    )


def rates(outcomes: Sequence[Outcome], tasks: int) -> Rates:
    """Returns the rates over a number of tasks. A task with no outcome is a miss."""
    speedups = [outcome.speedup for outcome in outcomes if outcome.speedup]
    shares = [outcome.share_of_limit for outcome in outcomes if outcome.share_of_limit]
    return Rates(
        tasks=tasks,
        csr=sum(outcome.compiled for outcome in outcomes) / tasks,
        fcr=sum(outcome.correct for outcome in outcomes) / tasks,
        fast_p=fast_p([outcome.interval[0] for outcome in outcomes if outcome.interval], tasks),
        geomean_speedup=statistics.geometric_mean(speedups) if speedups else None,
        share_of_limit=statistics.geometric_mean(shares) if shares else None,
    )


def fast_p(speedups: Sequence[float], tasks: int) -> dict[str, float]:
    """Returns, for each threshold, the share of a number of tasks whose speedup is above it."""
    return {str(p): sum(speedup > p for speedup in speedups) / tasks for p in THRESHOLDS}


def metrics(results: Sequence[TaskResult], samples: int) -> Metrics:
    return Metrics(
        **dict(rates([result.outcome for result in results], len(results))),
        pass_at_k={
            str(k): statistics.fmean(pass_at(k, samples, result.correct_samples) for result in results)
            if k <= samples
            else None
            for k in sorted({*_USUAL_K, samples})
        },
        no_baseline=sum(result.status == "correct" and result.speedup is None for result in results),
        incomplete=sum(result.status == "incomplete" for result in results),
    )


def pass_at(k: int, samples: int, correct: int) -> float:
    """Returns the chance that k of the samples, drawn without replacement, include a correct sample."""
    return 1 - math.comb(samples - correct, k) / math.comb(samples, k)


def usage(records: Iterable[TaskRecord]) -> Usage:
    replies = [reply for record in records for sample in record.samples for reply in sample.replies]
    costs = [reply.cost_usd for reply in replies]
    return Usage(
        replies=len(replies),
        cut_off=sum(reply.cut_off for reply in replies),
        filtered=sum(reply.filtered for reply in replies),
        estimated=sum(reply.estimated for reply in replies),
        prompt_tokens=sum(reply.prompt_tokens for reply in replies),
        completion_tokens=sum(reply.completion_tokens for reply in replies),
        cost_usd=None if None in costs else sum(filter(None, costs)),
        models=tuple(dict.fromkeys(reply.model for reply in replies)),
        replayed=any(reply.replayed for reply in replies),
    )


def _unknown_usage(records: Iterable[TaskRecord]) -> Usage:
    return usage(records).model_copy(update=dict.fromkeys(("prompt_tokens", "completion_tokens", "cost_usd")))


def _first_attempt(record: TaskRecord) -> TaskRecord:
    steps = record.samples[0].steps if record.samples else ()
    match steps:
        case (Reply(), Trial(), *_):
            sample = Sample(steps=steps[:2])
        case _:  # A reply with no kernel in it, or a kernel from a solver that asks no model.
            sample = Sample(steps=steps[:1])
    return record.model_copy(update={"samples": (sample,), "best": next(iter(sample.trials), None)})
