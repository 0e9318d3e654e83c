"""A pattern search, which steps from the best values so far to their neighbours.

It starts from the author's values, which are usually good, and needs only to know which of two candidates is faster.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product
from typing import Protocol

from mkb.tuning.record import Attempt, Ending, Search, SearchBudget
from mkb.tuning.tunables import Tunable, Values

Point = tuple[int, ...]  # For each tunable, an index into its choices.

# A candidate's remoteness is its steps from the best, plus these.
_TRIED_BEFORE = 1  # For a value that has had its turn, beside other values of the other tunables.
_PAST_A_LOSER = 3  # For each value on the way that was slower or failed, since costs seldom fall again beyond it.


class Contest(Protocol):
    def compare(self, values: Values, best: Values) -> Attempt:
        """Measures a candidate against the best so far."""

    def confirm(self, values: Values, original: Values) -> Attempt:
        """Measures the winner against the original, and uses no earlier measurement."""


def climb(
    tunables: Sequence[Tunable],
    contest: Contest,
    budget: SearchBudget,
    on_attempt: Callable[[Attempt], None] | None = None,
) -> Search:
    """Searches the tunables' values. The original values stay unless others beat them in a fresh measurement."""
    walk, tried = _Walk(tunables), list[Attempt]()
    original = walk.values(walk.best)
    ended: Ending = "exhausted"
    while point := walk.next_point():
        if limit := budget.limit_reached(tried):
            ended = limit
            break
        tried.append(contest.compare(walk.values(point), walk.values(walk.best)))
        walk.learn(point, tried[-1])
        if on_attempt:
            on_attempt(tried[-1])

    best = walk.values(walk.best)
    # The best of several noisy timings flatters.
    confirmation = contest.confirm(best, original) if best != original else None
    confirmed = confirmation and confirmation.outcome == "faster"
    chosen = {name: value for name, value in best.items() if confirmed and value != original[name]}
    return Search(tunables=tuple(tunables), tried=tuple(tried), ended=ended, confirmation=confirmation, chosen=chosen)


def timed(measure: Callable[[], Attempt]) -> Attempt:
    """Returns an attempt with the seconds that it took."""
    start = time.monotonic()
    attempt = measure()
    return attempt.model_copy(update={"seconds": round(time.monotonic() - start, 3)})


class _Walk:
    def __init__(self, tunables: Sequence[Tunable]) -> None:
        self._tunables = tunables
        self.best: Point = tuple(each.choices.index(each.value) for each in tunables)
        self._visited = {self.best}
        self._tried = set(enumerate(self.best))  # Pairs of a tunable's index and a choice's.
        self._losers: set[tuple[int, int]] = set()
        self._turns: Counter[int] = Counter()
        self._heading: dict[int, int] = {}  # The steps of the last candidate, if it won.

    def values(self, point: Point) -> Values:
        return {each.name: each.choices[at] for each, at in zip(self._tunables, point, strict=True)}

    def next_point(self) -> Point | None:
        """Returns the most promising point that is left. Three tunables change at once only when no two can."""
        for counts in ((1, 2), *((count,) for count in range(3, len(self.best) + 1))):
            if left := [point for count in counts for point in self._changing(count) if point not in self._visited]:
                return min(left, key=self._priority)
        return None

    def learn(self, point: Point, attempt: Attempt) -> None:
        steps = self._steps_to(point)
        changes = {(axis, point[axis]) for axis in steps}
        self._visited.add(point)
        self._tried |= changes
        self._turns.update(steps.keys())
        self._heading = {}
        if attempt.outcome == "faster":
            self._losers = self._losers - changes | {(axis, self.best[axis]) for axis in steps}
            self.best, self._heading = point, steps
        elif attempt.outcome != "tied" and len(changes) == 1:
            self._losers |= changes

    def _changing(self, count: int) -> Iterator[Point]:
        """Yields the points that differ from the best in that many tunables."""
        others = [
            [at for at in range(len(each.choices)) if at != own]
            for each, own in zip(self._tunables, self.best, strict=True)
        ]
        for axes in combinations(range(len(others)), count):
            yield from product(*(others[axis] if axis in axes else [own] for axis, own in enumerate(self.best)))

    def _steps_to(self, point: Point) -> dict[int, int]:
        return {axis: at - self.best[axis] for axis, at in enumerate(point) if at != self.best[axis]}

    def _priority(self, point: Point) -> tuple[int, ...]:
        steps = self._steps_to(point)
        onward = all(step * self._heading.get(axis, 0) > 0 for axis, step in steps.items())
        return (
            sum(self._remoteness(axis, point[axis]) for axis in steps),
            len(steps),
            not onward,
            abs(sum(steps.values())),  # Sizes that share registers or a cache gain when one grows as another shrinks.
            sum(self._turns[axis] for axis in steps),
            -sum(steps.values()),
        )

    def _remoteness(self, axis: int, at: int) -> int:
        low, high = sorted((self.best[axis], at))
        losers = sum((axis, between) in self._losers for between in range(low + 1, high))
        return high - low + _PAST_A_LOSER * losers + _TRIED_BEFORE * ((axis, at) in self._tried)
