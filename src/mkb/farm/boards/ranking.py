"""Ranks contestants. A contestant is ahead of another only if its whole interval is ahead."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from mkb.farm.boards.schema import Contestant, Measure, Scores

_LIMITS_MARGIN = 1.05  # A limit is measured briefly and has no interval, so shares this close are a tie.


class Figure(NamedTuple):
    """A value to rank by, with its interval. A higher value is better."""

    value: float
    low: float
    high: float


def ranked(contestants: Sequence[Contestant], by: Measure) -> tuple[Contestant, ...]:
    """Returns the contestants in order, with their ranks. Contestants without the figure come last, unranked."""
    figures = [figure_of(by, contestant.scores, contestant.cost_usd) for contestant in contestants]
    lows, highs = sorted(f.low for f in figures if f), sorted(f.high for f in figures if f)
    placed = []
    for contestant, figure in zip(contestants, figures, strict=True):
        order: tuple[float, ...] = (len(figures) + 1,)
        if figure:
            better, worse = len(lows) - bisect_right(lows, figure.high), bisect_left(highs, figure.low)
            contestant = contestant.model_copy(update={"rank": better + 1, "tied": better + worse < len(lows) - 1})
            order = (better, -figure.value, -contestant.scores.fcr, -(contestant.scores.geomean_speedup or 0))
        placed.append((order, contestant))
    return tuple(contestant for _, contestant in sorted(placed, key=lambda pair: pair[0]))


def figure_of(measure: Measure, scores: Scores, cost_usd: float | None = None) -> Figure | None:
    match measure:
        case "geomean":
            mean, interval = scores.geomean_speedup, scores.geomean_interval
            return Figure(mean, *interval) if mean and interval else None
        case "limit":
            share = scores.share_of_limit
            return Figure(share, share / _LIMITS_MARGIN, share * _LIMITS_MARGIN) if share else None
        case "cost":
            return None if cost_usd is None else Figure(*[-cost_usd] * 3)
        case "fcr" | "csr":
            return Figure(*[getattr(scores, measure)] * 3)
    p = measure.removeprefix("fast_")
    return Figure(scores.fast_p[p], scores.fast_p[p], scores.fast_p_upper[p])
