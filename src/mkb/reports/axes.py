"""The axes of the charts. Positions run from 0 to 100.

A label is a tick's position, its text, and whether a small chart may leave the text out.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

_ALWAYS_FIT = 4  # This many labels fit even on a phone.


@dataclass(frozen=True)
class LogAxis:
    """An axis of speedups, from 2^low to 2^high, on which twice as fast and half as fast lie equally far from 1."""

    low: int
    high: int

    @classmethod
    def around(cls, speedups: Iterable[float]) -> Self:
        exponents = [math.log2(speedup) for speedup in (0.5, 2, *speedups)]
        return cls(math.floor(min(exponents)), math.ceil(max(exponents)))

    def at(self, speedup: float) -> float:
        return round(100 * (math.log2(speedup) - self.low) / (self.high - self.low), 2)

    def ticks(self) -> list[tuple[float, str]]:
        stride = math.ceil((self.high - self.low) / 7)
        exponents = [exponent for exponent in range(self.low, self.high + 1) if exponent % stride == 0]
        return [(self.at(2.0**e), f"{2**e}x" if e >= 0 else f"1/{2**-e}") for e in exponents]

    def labels(self) -> list[tuple[float, str, bool]]:
        return _thinned(self.ticks(), keep="1x")


@dataclass(frozen=True)
class TimeAxis:
    """An axis of microseconds, from 0 in round steps."""

    step: float
    steps: int

    @classmethod
    def up_to(cls, longest: float) -> Self:
        decade = 10.0 ** math.floor(math.log10(longest / 5))
        step = next(decade * factor for factor in (1, 2, 5, 10, 20) if decade * factor * 5 > longest)
        return cls(step, math.floor(longest / step) + 1)

    def at(self, microseconds: float) -> float:
        return round(100 * microseconds / (self.step * self.steps), 2)

    def ticks(self) -> list[tuple[float, str]]:
        scale, unit = (1000, "ms") if self.step * self.steps > 1000 else (1, "us")
        times = [self.step * index for index in range(self.steps + 1)]
        return [(self.at(time), f"{time / scale:g} {unit}" if time else "0") for time in times]

    def labels(self) -> list[tuple[float, str, bool]]:
        return _thinned(self.ticks(), keep="0")


def _thinned(ticks: list[tuple[float, str]], keep: str) -> list[tuple[float, str, bool]]:
    kept = [label for _, label in ticks].index(keep)
    return [(*tick, len(ticks) > _ALWAYS_FIT and (index - kept) % 2 == 1) for index, tick in enumerate(ticks)]
