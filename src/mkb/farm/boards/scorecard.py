"""From a contestant's kernels to its scores, over the whole of a catalog."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from mkb.farm.boards.schema import Scorecard, Scores
from mkb.reports.metrics import THRESHOLDS
from mkb.tasks import catalog


@dataclass(frozen=True)
class Outcome:
    """What came of a task that was attempted."""

    compiled: bool
    correct: bool = False
    speedup: float | None = None
    interval: tuple[float, float] | None = None
    library: bool = False
    noisy: bool = False


@cache
def tasks_of(version: int | None) -> dict[str, str]:
    """The category of each task in a version of the catalog, in the catalog's order. Empty for an unknown version."""
    path = catalog.ROOT / f"versions/{version}.lock"
    lines = [line.split() for line in path.read_text(encoding="ascii").splitlines()] if path.exists() else []
    order = (*catalog.CATEGORIES, *(category for _, category, _ in lines))
    return {task: category for task, category, _ in sorted(lines, key=lambda line: order.index(line[1]))}


def categories_of(version: int) -> list[str]:
    return list(dict.fromkeys(tasks_of(version).values()))


def score(version: int, outcomes: Mapping[str, Outcome]) -> Scorecard:
    groups: dict[str, list[Outcome | None]] = {}
    for task, category in tasks_of(version).items():
        groups.setdefault(category, []).append(outcomes.get(task))
    return Scorecard(
        overall=_scores([outcome for group in groups.values() for outcome in group]),
        categories={category: _scores(group) for category, group in groups.items()},
    )


def _scores(whole: Sequence[Outcome | None]) -> Scores:
    tried = [outcome for outcome in whole if outcome]
    speedups = [outcome.speedup for outcome in tried if outcome.speedup]
    lows, highs = ([outcome.interval[end] for outcome in tried if outcome.interval] for end in (0, 1))
    return Scores(
        tasks=len(whole),
        attempted=len(tried),
        timed=len(speedups),
        csr=sum(outcome.compiled for outcome in tried) / len(whole),
        fcr=sum(outcome.correct for outcome in tried) / len(whole),
        fast_p={str(p): sum(low > p for low in lows) / len(whole) for p in THRESHOLDS},
        fast_p_upper={str(p): sum(high > p for high in highs) / len(whole) for p in THRESHOLDS},
        geomean_speedup=statistics.geometric_mean(speedups) if speedups else None,
        # Errors of one device tend the same way, so they are not taken to cancel out.
        geomean_interval=(statistics.geometric_mean(lows), statistics.geometric_mean(highs)) if lows else None,
        library=sum(outcome.library for outcome in tried),
        noisy=sum(outcome.noisy for outcome in tried),
    )
