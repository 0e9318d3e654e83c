"""Keeps only the kernels that make the whole model faster. Layout conversions and lost fusions can eat a gain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from mkb.pipeline.models import ModelTiming
from mkb.reports import text
from mkb.tasks.precision import Precision

LEAST_GAIN = 1.01

# A kernel is something more to ship, so it has to add this much.
_WORTH_KEEPING = 1.003
# Rounding adds up over a model's layers, so a whole model is allowed more error than one kernel.
_ALLOWED = {"fp32": (1e-3, 5e-2), "fp16": (1e-2, 0.25)}  # The least and the most.

TimeWith = Callable[[Sequence[str]], ModelTiming]


@dataclass(frozen=True)
class Selection:
    kept: Sequence[str] = ()
    dropped: dict[str, str] = field(default_factory=dict)  # The reason for dropping each kernel.
    result: ModelTiming | None = None  # The model's timing with the kept kernels.


def allowed_error(stock_error: float, precision: Precision = "fp32") -> float:
    """Returns the error allowed in a tuned model: about stock MNN's, but never so much that a wrong model passes."""
    least, most = _ALLOWED[precision]
    return min(max(2 * stock_error, least), most)


def flawed(names: Sequence[str], measure: TimeWith, together: ModelTiming, allowed: float) -> dict[str, str]:
    """Returns the kernels that spoil the model even alone, each with how. `together` is the timing with them all."""
    if not _flaw(together, allowed):
        return {}
    flaws = {name: _flaw(measure([name]) if len(names) > 1 else together, allowed) for name in names}
    return {name: f"with it, {flaw}" for name, flaw in flaws.items() if flaw}


def select(
    names: Sequence[str], measure: TimeWith, confirm: TimeWith, allowed: float, *, estimated: bool = False
) -> Selection:
    """Selects the kernels that make the model faster. `names` lists the kernels, the least promising first.

    The search starts from all kernels and takes them away, since neighbours may gain only together, with no conversion
    between them.
    """

    def speedup(result: ModelTiming) -> float:
        return 0 if _flaw(result, allowed) else result.speedup or 0

    best = speedup(together := measure(names))
    dropped = flawed(names, measure, together, allowed)
    kept = [name for name in names if name not in dropped]
    if kept and dropped:
        best = speedup(measure(kept))

    for name in list(kept):
        rest = [other for other in kept if other != name]
        without = speedup(measure(rest)) if rest else 1
        if without * _WORTH_KEEPING >= best:
            dropped[name] = (
                f"the model is {text.speedup(best)} with it, and {text.speedup(without)} without"
                + " (estimated)" * estimated
                if best
                else "it works alone, but not with the others"
            )
            kept, best = rest, without
    if not kept:
        return Selection(dropped=dropped)

    # The best of several noisy timings flatters, so the winner is measured afresh.
    result = confirm(kept)
    low, _ = result.speedup_bounds or (0, 0)
    if speedup(result) >= LEAST_GAIN and low > 1:
        return Selection(kept, dropped, result)
    reason = _flaw(result, allowed) or f"the model is only {speedup_of(result)}"
    return Selection(dropped=dropped | dict.fromkeys(kept, f"measured again, {reason}"))


def speedup_of(result: ModelTiming) -> str:
    return text.speedup(result.speedup, result.speedup_interval, estimated=bool(result.stock.cycles))


def _flaw(result: ModelTiming, allowed: float) -> str | None:
    if not result.tuned or result.tuned.error is None:
        return f"the model does not run: {(result.tuned or result.stock).problem}"
    if result.tuned.error > allowed:
        return f"the model's outputs are off by {result.tuned.error:.1e}, and {allowed:.1e} is allowed"
    return None
