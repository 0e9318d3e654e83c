"""The estimated cost of one call, and where it comes from."""

from typing import Literal

from pydantic import computed_field

from mkb.frozen import Frozen
from mkb.targets.loops.hot_loop import HotLoop

Bound = Literal["pipeline", "l2", "memory"]

_BOUNDS: dict[Bound, str] = {
    "pipeline": "the core's pipeline",
    "l2": "traffic between the L1 and L2 caches",
    "memory": "traffic beyond the L2 cache",
}


class CycleEstimate(Frozen):
    """Three lower bounds on a call's cycles. The greatest is the estimate."""

    instructions: int
    execution_cycles: int  # With all data in the L1 cache, and every branch predicted.
    misprediction_cycles: int
    l2_cycles: int
    memory_cycles: int
    hot_loop: HotLoop | None = None

    @property
    def cycles(self) -> int:
        return self._bounds[self.bound]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def bound(self) -> Bound:
        return max(self._bounds, key=self._bounds.__getitem__)

    @property
    def _bounds(self) -> dict[Bound, int]:
        pipeline = self.execution_cycles + self.misprediction_cycles
        return {"pipeline": pipeline, "l2": self.l2_cycles, "memory": self.memory_cycles}

    def __str__(self) -> str:
        return (
            f"{_BOUNDS[self.bound]} (estimated cycles: {self.execution_cycles:,} to execute, plus "
            f"{self.misprediction_cycles:,} for mispredicted branches; {self.l2_cycles:,} to move lines from L2; "
            f"{self.memory_cycles:,} from beyond it)"
        )
