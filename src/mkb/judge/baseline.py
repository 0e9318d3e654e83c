"""What a kernel will be up against: the engine's cost on a task, and the least cost that the hardware allows."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from mkb.frozen import SPELLED_OUT, Frozen
from mkb.targets.limits import HardwareLimits, Limiter


class Baseline(Frozen):
    """An engine's cost on a task, or why it has none. What was not measured is None."""

    engine_title: str = ""
    us: float | None = None
    cycles: int | None = None  # An estimate, which a simulator gives in place of a time.
    problem: str | None = None
    error_share: Annotated[float | None, SPELLED_OUT] = None
    operators: dict[str, float] | None = None  # The share of the cost that each type of operator took.

    limits: HardwareLimits | None = None
    least_cost: float | None = None  # What those limits allow, in the unit of `cost`.
    limited_by: Limiter | None = None
    cache_state: str | None = None  # Where a call finds its data, as a sentence.

    @property
    def cost(self) -> float | None:
        """The engine's microseconds or, on a simulated core, its estimated cycles."""
        return self.us or self.cycles


def fastest(baselines: Sequence[Baseline]) -> Baseline:
    """Returns the baseline of the fastest engine that has one."""
    if right := [each for each in baselines if not each.problem]:
        return min(right, key=lambda each: each.cost or 0)
    return baselines[0].model_copy(update={"problem": "; ".join(str(each.problem) for each in baselines)})


def cache_state(tensor_bytes: int, cache_bytes: Mapping[int, int], *, estimated: bool) -> str:
    """Says in which state of the caches calls are measured, for tensors of that size in all."""
    # A simulator's caches do not see the supervisor's writes.
    before = "the call before it" if estimated else "the call before it and by the writing of its inputs and outputs"
    holding = [level for level, size in sorted(cache_bytes.items()) if tensor_bytes <= size]
    fit = f", which fits in the L{holding[0]} cache" if holding else ", more than any cache holds" * bool(cache_bytes)
    size = f"{tensor_bytes / 1024:,.{int(tensor_bytes < 10 << 10)}f} KiB"
    return f"A call finds the caches warmed by {before}. The tensors take {size}{fit}."
