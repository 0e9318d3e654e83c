"""The performance parser: a kernel's time, against the engine's and against what the hardware allows."""

from dataclasses import dataclass
from typing import Literal

from mkb.judge.evaluation import Evaluation
from mkb.solvers.moka.tools.peaks import HardwareLimits
from mkb.tasks.task import Task
from mkb.tasks.work import work_of

# Above this share of the limit, the possible gain is within the noise of the evaluations and the probes.
_AT_LIMIT = 0.95


@dataclass(frozen=True)
class Profile:
    kernel_us: float
    speedup: float | None
    gbps: float
    peak_gbps: float | None
    gflops: float | None
    peak_gflops: float | None
    limit_us: float | None
    limited_by: Literal["memory", "arithmetic"]

    @property
    def share_of_limit(self) -> float | None:
        return self.limit_us and self.limit_us / self.kernel_us

    @property
    def at_limit(self) -> bool:
        """Whether the kernel is as fast as the hardware allows. A faster engine shows that the limit is wrong."""
        return (self.share_of_limit or 0) >= _AT_LIMIT and (self.speedup or 1) >= _AT_LIMIT


def profile_of(task: Task, evaluation: Evaluation, limits: HardwareLimits) -> Profile:
    assert evaluation.kernel_us, "only a correct kernel has a profile"
    work = work_of(task)
    arithmetic_us = work.fewest_flops / limits.gflops / 1000 if limits.gflops else 0
    return Profile(
        kernel_us=evaluation.kernel_us,
        speedup=evaluation.speedup,
        gbps=work.bytes / evaluation.kernel_us / 1000,
        peak_gbps=limits.traffic_us and work.bytes / limits.traffic_us / 1000,
        gflops=work.flops and work.flops / evaluation.kernel_us / 1000,
        peak_gflops=limits.gflops,
        limit_us=max(arithmetic_us, limits.traffic_us or 0) or None,
        limited_by="arithmetic" if arithmetic_us > (limits.traffic_us or 0) else "memory",
    )
