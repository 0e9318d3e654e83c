"""Compares a kernel with its parent. The kernel has its verdict by then, and nothing here can change it."""

import math

from mkb.judge import clocks, timing
from mkb.judge.evaluation import Comparison, Evaluation, bounds_of
from mkb.judge.failure import explain
from mkb.judge.verdict import answers_for, check_started
from mkb.targets.observation import Observation
from mkb.targets.plan import Plan
from mkb.tasks.task import Case


def compare_times(case: Case, plan: Plan, observation: Observation, parent_hash: str) -> Comparison | str:
    """Returns the gain from calls in turns, or why there is none.

    The parent has had the engine's place. So both are verified, and the kernel's clock is checked as in its evaluation.
    """
    check_started(observation)
    seen = observation.cases[0]
    assert seen.baseline
    sides = {"the kernel, beside its parent,": seen.kernel, "the parent": seen.baseline}
    for name, side in sides.items():
        if side.failure:
            return f"{name} {explain(side.failure, plan.timeout_s)[1]}"
    answers = answers_for(case, seen.kernel)
    for name, side in reversed(sides.items()):
        if wrong := answers.check(side).wrong:
            return f"{name} is wrong: {wrong}"
    measured = timing.measure(seen.kernel, seen.baseline, precise=seen.precise)
    # On a busy machine the supervisor's clock can overstate a short call. That must not pass for a loss.
    claimed = timing.estimate(clocks.inside(seen.kernel), clocks.inside(seen.baseline))
    interval = measured["speedup_interval"][0], claimed.speedup * math.exp(claimed.margin)
    return Comparison(
        parent_hash=parent_hash,
        gain=measured["speedup"],
        interval=timing.widened(interval, seen.kernel, seen.baseline),
        kernel_cost=measured["kernel_us"],
        parent_cost=measured["baseline_us"],
    )


def compare_cycles(kernel: Evaluation, parent: Evaluation) -> Comparison | str:
    """Returns the gain from two evaluations on a simulated core with the same seed, or why there is none."""
    if not (kernel.kernel_cycles and parent.kernel_cycles):
        return f"the parent is not correct: {parent.message}"
    gain = parent.kernel_cycles / kernel.kernel_cycles
    return Comparison(
        parent_hash=parent.kernel_hash,
        gain=gain,
        interval=bounds_of(gain, None),
        kernel_cost=kernel.kernel_cycles,
        parent_cost=parent.kernel_cycles,
    )
