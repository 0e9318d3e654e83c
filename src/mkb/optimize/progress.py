"""Names each step of the command as it starts, with an estimate of the time that is left."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

StepName = Literal["convert", "profile", "settings", "survey", "spots", "check", "time", "search"]


@dataclass(frozen=True)
class _Cost:
    passes: float = 0  # Work that grows with the model, in about the time that converting it takes.
    seconds: float = 0  # Work that does not, such as compiling.


_COSTS: dict[StepName, _Cost] = {
    "convert": _Cost(1),
    "profile": _Cost(2, 3),
    "settings": _Cost(2, 3),
    "survey": _Cost(2),
    "spots": _Cost(),
    "check": _Cost(4, 50),
    "time": _Cost(2, 5),
    "search": _Cost(),
}
_BYTES_A_SECOND = 30e6  # A first guess at the speed of a pass.


class Progress:
    """The estimate starts from the model's size, and then follows the pace of the steps that are done."""

    def __init__(self, say: Callable[[str], None], steps: Iterable[StepName], model_bytes: int) -> None:
        self._say = say
        self._costs = {name: _COSTS[name] for name in steps}
        self._paces = [0.5 + model_bytes / _BYTES_A_SECOND]  # Seconds a pass. A first run's builds slow one step.
        self._current: tuple[StepName, float] | None = None

    def expect(self, step: StepName, *, seconds: float | None = None, times: float = 1) -> None:
        """Revises a step's cost, once it is known how much the step has to do."""
        cost = _COSTS[step] if seconds is None else replace(_COSTS[step], seconds=seconds)
        self._costs[step] = _Cost(cost.passes * times, cost.seconds * times)

    def begin(self, step: StepName, title: str, besides: str = "") -> None:
        now = time.monotonic()
        if self._current and (done := self._costs[self._current[0]]).passes:
            self._paces.append(max(now - self._current[1] - done.seconds, 0) / done.passes)
        self._current, number = (step, now), list(self._costs).index(step)
        ahead = list(self._costs.values())[number:]
        left = sum(cost.seconds + cost.passes * statistics.median(self._paces) for cost in ahead)
        self._say(f"[{number + 1}/{len(self._costs)}] {title} (about {_rounded(left)} left{besides})")

    def note(self, line: str) -> None:
        self._say(f"      {line}")


def _rounded(seconds: float) -> str:
    return f"{max(round(seconds / 10), 1) * 10} s" if seconds < 115 else f"{round(seconds / 60)} min"
