"""The order and the limits of a search, on costs that a formula gives."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from mkb import MkbError, SearchBudget
from mkb.reports.search import conclusion
from mkb.tuning.climbing import climb
from mkb.tuning.record import Attempt
from mkb.tuning.tunables import Tunable

AMPLE = SearchBudget(500, math.inf)


@dataclass
class Formula:
    cost: Callable[..., float]
    afresh: Callable[..., float] | None = None

    def compare(self, values, best, cost=None):
        gain = (cost or self.cost)(**best) / (cost or self.cost)(**values)
        outcome = "faster" if gain > 1 else "slower" if gain < 1 else "tied"
        return Attempt(values=values, outcome=outcome, gain=gain, seconds=3)

    def confirm(self, values, original):
        return self.compare(values, original, self.afresh)


def tunables(count=5, **values):
    return [Tunable(name=name, file="k.cpp", line=1, value=at, choices=range(count)) for name, at in values.items()]


def test_six_candidates_follow_one_slope_and_then_another():
    search = climb(tunables(a=2, b=2), Formula(lambda a, b: 1 + (a - 4) ** 2 + b**2), SearchBudget(6, math.inf))

    assert (search.chosen, search.ended, search.confirmation.gain) == ({"a": 4, "b": 0}, "candidates", 9)


def test_values_that_gain_only_together_are_found_before_the_far_ones():
    search = climb(
        tunables(a=2, b=2),
        Formula(lambda a, b: 1 if (a, b) == (3, 1) else 2 + abs(a - 2) + abs(b - 2)),
        SearchBudget(6, math.inf),
    )

    assert search.chosen == {"a": 3, "b": 1}


def test_an_ample_budget_tries_every_candidate_once():
    search = climb(tunables(3, a=0, b=0, c=0), Formula(lambda a, b, c: 1 if a == b == c == 2 else 2), AMPLE)

    assert len({tuple(each.values.values()) for each in search.tried}) == len(search.tried) == 26
    assert (search.chosen, search.ended) == ({"a": 2, "b": 2, "c": 2}, "exhausted")


def test_a_win_that_does_not_repeat_is_not_kept():
    search = climb(tunables(a=0), Formula(lambda a: 9 - a, afresh=lambda a: 1), AMPLE)

    assert (search.chosen, search.confirmation.values) == ({}, {"a": 4})
    assert "did not hold" in conclusion(search, estimated=False)


@pytest.mark.parametrize(("seconds", "count"), [(0, 0), (1, 1), (10, 3)])
def test_no_candidate_starts_that_is_expected_to_end_late(seconds, count):
    search = climb(tunables(a=2, b=2), Formula(lambda a, b: 1), SearchBudget(50, seconds))

    assert (len(search.tried), search.ended, search.confirmation) == (count, "seconds", None)


@pytest.mark.parametrize("limits", [(-1, 1), (501, 1), (1, -1), (1, math.nan)])
def test_a_senseless_budget_is_refused(limits):
    with pytest.raises(MkbError, match="a search may"):
        SearchBudget(*limits)
