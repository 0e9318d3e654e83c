"""What a target can do at best with a task's work: as a probe measures it, or as a simulated core's model gives it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from mkb.frozen import Frozen
from mkb.targets.sim.cores import L2_LINE_CYCLES, MEMORY_LINE_CYCLES, Cache, Core
from mkb.tasks.work import Work

Limiter = Literal["memory", "arithmetic"]

_PROBE_OPERATIONS = 1 << 22  # As in native/worker/probe.cpp.
_LINE_BYTES = 64
_LOADED_BYTES, _STORED_BYTES = 64, 32  # The most in one cycle, on any of the simulated cores.
_OPERATIONS_OF = {1: 64, 2: 16, 4: 8}  # In one instruction, by the bytes of an element: smmla, and fmla.


class HardwareLimits(Frozen):
    """The target's peaks, by the microsecond or, on a simulated core, by the cycle."""

    flop_rate: float
    traffic: float  # The cost of reading and writing as many bytes as the task does, and of nothing else.

    def least_cost(self, flops: float) -> float:
        return max(flops / self.flop_rate, self.traffic)

    def limiter(self, flops: float) -> Limiter:
        return "arithmetic" if flops / self.flop_rate > self.traffic else "memory"


def probe_arguments(work: Work) -> list[str]:
    return ["bytes" if work.factor_bytes == 1 else "floats", *map(str, work.read_bytes)]


def measured_limits(steps: Iterable[Sequence[tuple[str, str, int]]]) -> HardwareLimits | None:
    """Returns the limits from the probe's times, each of which has a name, a way and nanoseconds."""
    times: dict[tuple[str, str], list[int]] = defaultdict(list)
    for name, way, ns in (each for step in steps for each in step):
        times[name, way].append(ns)

    def best_us(wanted: str) -> float:
        # The lower quartile, since a peak that was measured in a busy moment would flatter the kernel.
        return min((sorted(ns)[len(ns) // 4] for (name, _), ns in times.items() if name == wanted), default=0) / 1000

    arithmetic = best_us("arithmetic")
    return HardwareLimits(flop_rate=_PROBE_OPERATIONS / arithmetic, traffic=best_us("traffic")) if arithmetic else None


def estimated_limits(core: Core, work: Work) -> HardwareLimits:
    """Returns the limits that the simulator's own prices set, for tensors that are passed over once in each call."""
    read, written = sum(work.read_bytes), work.written_bytes
    lines = (read + 2 * written) / _LINE_BYTES  # A line that is written is first fetched, and later written back.

    def missed(cache: Cache) -> float:
        """Returns the share of the lines that a cache has lost by the next pass: all those of each overfull set."""
        return min(max((work.bytes / (cache.kib << 10) - 1) * cache.ways, 0), 1)

    traffic = max(
        read / _LOADED_BYTES,
        written / _STORED_BYTES,
        lines * missed(core.l1) * L2_LINE_CYCLES,
        lines * missed(core.l2) * MEMORY_LINE_CYCLES,
    )
    return HardwareLimits(flop_rate=core.multipliers * _OPERATIONS_OF[work.factor_bytes], traffic=traffic)
