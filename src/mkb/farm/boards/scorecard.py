"""Computes a contestant's scores from its kernels' outcomes, over a whole suite."""

import statistics
from collections.abc import Mapping, Sequence
from functools import cache

from mkb.farm.boards.schema import Scorecard, Scores
from mkb.runs.metrics import Outcome, fast_p, rates
from mkb.tasks import catalog


@cache
def tasks_of(suite: str | None, version: int | None) -> dict[str, str]:
    """Returns each task's category, in the catalog's order. An unknown suite or version has no tasks."""
    known = catalog.SUITES.get(suite or "")
    if not (known and known.lock_file(version).exists()):
        return {}
    lines = [line.split() for line in known.lock_file(version).read_text(encoding="ascii").splitlines()]
    order = (*known.categories, *(category for _, category, _ in lines))
    return {task: category for task, category, _ in sorted(lines, key=lambda line: order.index(line[1]))}


def suite_holding(task: str | None, version: int | None) -> str | None:
    return next((suite for suite in catalog.SUITES if task in tasks_of(suite, version)), None)


def categories_of(suite: str, version: int) -> list[str]:
    return list(dict.fromkeys(tasks_of(suite, version).values()))


def score(suite: str, version: int, outcomes: Mapping[str, Outcome]) -> Scorecard:
    groups: dict[str, list[Outcome | None]] = {}
    for task, category in tasks_of(suite, version).items():
        groups.setdefault(category, []).append(outcomes.get(task))
    return Scorecard(
        overall=_scores([outcome for group in groups.values() for outcome in group]),
        categories={category: _scores(group) for category, group in groups.items()},
    )


def _scores(whole: Sequence[Outcome | None]) -> Scores:
    tried = [outcome for outcome in whole if outcome]
    lows, highs = ([outcome.interval[end] for outcome in tried if outcome.interval] for end in (0, 1))
    return Scores(
        **dict(rates(tried, len(whole))),
        attempted=len(tried),
        timed=sum(bool(outcome.speedup) for outcome in tried),
        fast_p_upper=fast_p(highs, len(whole)),
        # Timing errors on one device tend the same way, so they are not assumed to cancel out.
        geomean_interval=(statistics.geometric_mean(lows), statistics.geometric_mean(highs)) if lows else None,
        library=sum(outcome.library for outcome in tried),
        noisy=sum(outcome.noisy for outcome in tried),
    )
