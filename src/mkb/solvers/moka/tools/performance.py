"""The performance parser: a kernel's cost, against the engine's and against what the hardware allows."""

from dataclasses import dataclass

from mkb.judge.evaluation import Evaluation
from mkb.targets.limits import HardwareLimits, Limiter
from mkb.tasks.precision import at_precision
from mkb.tasks.task import Task
from mkb.tasks.work import Work, work_of

# Above this share of the limit, the possible gain is within the noise of the evaluations and the probes.
_AT_LIMIT = 0.95
_NEAR = 0.9


@dataclass(frozen=True)
class Profile:
    """A kernel beside the hardware's limits. Costs are in microseconds or, on a simulated core, in estimated cycles.

    Unlike an evaluation's limit, this one allows for Winograd's method, so that a planner does not stop short of it.
    """

    work: Work
    cost: float
    speedup: float | None
    limits: HardwareLimits | None

    @property
    def limit(self) -> float | None:
        return self.limits.least_cost(self.work.fewest_flops) if self.limits else None

    @property
    def limited_by(self) -> Limiter | None:
        return self.limits.limiter(self.work.fewest_flops) if self.limits else None

    @property
    def counts_on_winograd(self) -> bool:
        """Whether only Winograd's method could bring a kernel near the limit."""
        return bool(self.limits and self.limit and self.limit < _NEAR * self.limits.least_cost(self.work.flops))

    @property
    def share_of_limit(self) -> float | None:
        return self.limit and self.limit / self.cost

    @property
    def at_limit(self) -> bool:
        """Whether the kernel is as fast as memory allows. A faster engine shows that the limit is wrong.

        Arithmetic sets no such bound, since Strassen's method, larger Winograd tiles and merged weights all save some.
        """
        return bool(self.limits and self.limits.traffic / self.cost >= _AT_LIMIT and (self.speedup or 1) >= _AT_LIMIT)


class TimedProfile(Profile):
    """A profile from a real device, which also has its figures in units of time."""

    @property
    def kernel_us(self) -> float:
        return self.cost

    @property
    def limit_us(self) -> float | None:
        return self.limit

    @property
    def gbps(self) -> float:
        return self.work.bytes / self.cost / 1000

    @property
    def peak_gbps(self) -> float | None:
        return self.work.bytes / self.limits.traffic / 1000 if self.limits and self.limits.traffic else None

    @property
    def gflops(self) -> float | None:
        return self.work.flops and self.work.flops / self.cost / 1000

    @property
    def peak_gflops(self) -> float | None:
        return self.limits.flop_rate / 1000 if self.limits else None


def profile_of(task: Task, evaluation: Evaluation) -> Profile:
    assert evaluation.kernel_cost, "only a correct kernel has a profile"
    kind = TimedProfile if evaluation.kernel_us else Profile
    work = work_of(at_precision(task, evaluation.conditions.precision))
    return kind(work, evaluation.kernel_cost, evaluation.speedup, evaluation.limits)
