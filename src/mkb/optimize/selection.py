"""Keeps only the kernels that make the whole model faster. Layout conversions and lost fusions can eat a gain."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from mkb.pipeline.models import ModelTiming
from mkb.reports import text

LEAST_GAIN = 1.01

# A kernel is something more to ship, so it has to add this much.
_WORTH_KEEPING = 1.003
# A timing whose interval reaches this high has not shown that there is nothing to gain.
_WORTH_HAVING = 1.05

TimeWith = Callable[[Sequence[str]], ModelTiming]
Flaw = Callable[[ModelTiming], str | None]


@dataclass(frozen=True)
class Selection:
    kept: Sequence[str] = ()
    dropped: Mapping[str, str] = field(default_factory=dict)  # The reason for dropping each candidate.
    result: ModelTiming | None = None  # The last timing, which is that of the kept candidates if there are any.
    inconclusive: bool = False  # Whether that timing was too rough to tell if they gain.


def flawed(names: Sequence[str], check: TimeWith, flaw: Flaw) -> dict[str, str]:
    """Returns the candidates that spoil the model, each with how. The others are sound together."""
    if not names or not flaw(check(names)):
        return {}
    alone = {name: f"with it, {found}" for name in names if (found := flaw(check([name])))}
    sound: list[str] = []
    for name in reversed([name for name in names if name not in alone]):
        if found := flaw(check([name, *sound])):
            alone[name] = f"with it beside the others, {found}"
        else:
            sound.insert(0, name)
    return alone


def select(names: Sequence[str], measure: TimeWith, confirm: TimeWith, flaw: Flaw) -> Selection:
    """Selects the candidates that make the model faster. `names` lists them, the least promising first.

    The search starts from all of them and takes them away, since neighbours may gain only together, with no conversion
    between them.
    """

    def speedup(chosen: Sequence[str]) -> float:
        return 0 if flaw(result := measure(chosen)) else result.speedup or 0

    kept, dropped = list(names), {}
    for name in names:
        if not (rest := [other for other in kept if other != name]):
            break
        with_it, without = speedup(kept), speedup(rest)
        if without * _WORTH_KEEPING >= with_it:
            mark = " (estimated)" * bool(measure(rest).stock.cycles)
            dropped[name] = f"the model is {text.speedup(with_it)} with it, and {text.speedup(without)} without{mark}"
            kept = rest

    # The best of several noisy timings flatters, so the winner is measured afresh.
    return confirmed(kept, dropped, confirm(kept), flaw)


def confirmed(kept: Sequence[str], dropped: dict[str, str], result: ModelTiming, flaw: Flaw) -> Selection:
    """Keeps the candidates only if their fresh timing is sound and shows a gain."""
    low, high = result.speedup_bounds or (0, 0)
    if found := flaw(result):
        return Selection(dropped=dropped | dict.fromkeys(kept, f"with it, {found}"))
    if (result.speedup or 0) >= LEAST_GAIN and low > 1:
        return Selection(kept, dropped, result)
    unsure = result.noisy or (high >= _WORTH_HAVING)
    reason = f"{'the timing was too rough to tell:' if unsure else 'with it, the model is only'} {speedup_of(result)}"
    return Selection((), dropped | dict.fromkeys(kept, reason), result, inconclusive=unsure)


def speedup_of(result: ModelTiming) -> str:
    return text.speedup(result.speedup, result.speedup_interval, estimated=bool(result.stock.cycles))
