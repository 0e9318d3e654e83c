"""Turns the times of single calls into a speedup and its interval."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from mkb.judge import clocks
from mkb.judge.clocks import Times
from mkb.targets import sampling
from mkb.targets.observation import Side
from mkb.targets.plan import EVENTS

_NOISY_STALLS, _NOISY_DRIFT = 1.25, 1.15


@dataclass(frozen=True)
class Estimate:
    kernel_us: float
    baseline_us: float  # 1 where there is no baseline.
    margin: float

    @property
    def speedup(self) -> float:
        return self.baseline_us / self.kernel_us


def estimate(kernel: Times, baseline: Times | None) -> Estimate:
    """Returns the geometric mean of each side's medians, over the repetitions whose ratios are in the middle half.

    The calls of one repetition share its addresses and pages, so the margin rests on whole repetitions.
    """
    ours = np.log([np.median(calls) for calls in kernel])
    theirs = np.log([np.median(calls) for calls in baseline]) if baseline else np.zeros_like(ours)
    ratios, trimmed = theirs - ours, len(ours) // 4
    middle = np.argsort(ratios)[trimmed : len(ours) - trimmed]
    margin = sampling.margin(float(ratios.std(ddof=1)), len(ours))
    return Estimate(math.exp(ours[middle].mean()), math.exp(theirs[middle].mean()), margin)


def measure(kernel: Side, baseline: Side | None, *, precise: bool) -> dict[str, Any]:
    """Returns the fields of an evaluation that come from timing."""
    theirs = clocks.inside(baseline) if baseline else None
    inside, outside = clocks.inside(kernel), clocks.outside(kernel, baseline)
    claimed, seen = estimate(inside, theirs), estimate(outside, theirs)
    believed = claimed.speedup <= seen.speedup
    result = claimed if believed else seen
    # No call counts as faster than the supervisor's fastest, so a falsified minority of calls cannot lower the mean.
    ours = [np.maximum(a, b.min()) for a, b in zip(inside, outside, strict=True)] if believed else outside
    calls = sum(map(len, ours))
    fields = {
        "kernel_us": result.kernel_us,
        "clock": "worker" if believed else "supervisor",
        "prepare_us": clocks.prepare_us(kernel),
        "timed_calls": calls,
        "sampling_ended": "precise" if precise else "time_limit",
        "noisy": noisy(baseline or kernel),
        "mean_calls": min(calls, sampling.MEAN_CALLS),
        "kernel_mean_us": mean(ours),
        "kernel_quantiles_us": quantiles(ours),
        "counters": event_counts(kernel),
    }
    if not baseline or not theirs:
        return fields
    return fields | {
        "baseline_us": result.baseline_us,
        "speedup": result.speedup,
        "speedup_interval": (result.speedup * math.exp(-claimed.margin), result.speedup * math.exp(claimed.margin)),
        "baseline_prepare_us": clocks.prepare_us(baseline),
        "baseline_mean_us": mean(theirs),
        "baseline_quantiles_us": quantiles(theirs),
        "baseline_operators": operator_shares(baseline),
    }


def mean(times: Times) -> float:
    """Returns the paper's figure: the mean of 100 calls spread evenly over the repetitions, or of all if fewer."""
    calls = np.concatenate(times)
    count = min(len(calls), sampling.MEAN_CALLS)
    return float(calls[np.arange(count) * len(calls) // count].mean())


def quantiles(times: Times) -> tuple[float, ...]:
    return tuple(np.percentile(np.concatenate(times), range(0, 101, 5)).round(3).tolist())


def noisy(side: Side) -> bool:
    """Returns whether the calls were interrupted, or the core's speed changed."""
    times = [call.outer_ns for call in side.counted_calls]
    low, middle, high = np.percentile(times, [25, 50, 75])
    return bool(_shared_its_core(side) or np.mean(times) > _NOISY_STALLS * middle or high > _NOISY_DRIFT * low)


def widened(interval: tuple[float, float], kernel: Side, parent: Side) -> tuple[float, float]:
    """Returns the interval of a gain, stretched to the gain in CPU time if either side had to wait for its core."""
    if not (_shared_its_core(kernel) or _shared_its_core(parent)):
        return interval
    ours, theirs = (float(np.median([call.cpu_ns for call in side.counted_calls])) for side in (kernel, parent))
    return min(interval[0], theirs / ours), max(interval[1], theirs / ours)


def _shared_its_core(side: Side) -> bool:
    """A call that outlasts the scheduler's time slice can lose the core every time, so its times still agree."""
    calls = side.counted_calls
    return sum(call.inner_ns > _NOISY_STALLS * call.cpu_ns > 0 for call in calls) > len(calls) / 2


def operator_shares(baseline: Side) -> dict[str, float]:
    """Returns the share of the engine's time that each type of operator took, where the engine tells."""
    totals: Counter[str] = Counter()
    for operator in (operator for profile in baseline.profiles for operator in profile):
        totals[operator.type] += operator.ns
    return {name: round(elapsed / totals.total(), 3) for name, elapsed in totals.most_common() if elapsed}


def event_counts(side: Side) -> dict[str, int] | None:
    """Returns the median count of each event that could be counted."""
    by_event = zip(EVENTS, zip(*side.counts, strict=True), strict=False)
    return {name: int(np.median(counts)) for name, counts in by_event if any(counts)} or None
