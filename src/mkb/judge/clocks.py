"""The two clocks on every call, and how far a kernel's own can be believed.

The worker's clock is the sharper one, but it is in the kernel's address space. The supervisor's is out of reach, but it
also sees the worker wake and stop. What that costs is known from steps that no kernel can influence. The system's
count of CPU time tells work from waiting, and shows work in the calls that decide no median.
"""

import statistics
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from mkb.targets.observation import Side, Sitting, Timing
from mkb.tasks.task import Case

Times = Sequence[npt.NDArray[np.float64]]  # The calls of each sitting, in microseconds.

# Waking and stopping cost more after real work than after none, since work displaces the system's code from the caches.
_DISPLACEMENT = 0.08
# The share of an idle step's cost by which two honest workers differ.
_SLACK = 0.04
# How far cold caches can raise the mean CPU time of an honest kernel's calls above the median of those that count.
_UNEVENNESS = 1.5
# A cache line every cycle at 8 GHz.
_MOST_BYTES_PER_NS = 512


def inside(side: Side) -> Times:
    """By the worker's own clock."""
    return [np.array([_claimed_ns(call) for call in sitting.calls]) / 1000 for sitting in side.sittings]


def outside(kernel: Side, baseline: Side | None) -> Times:
    """By the supervisor's clock, less the most that waking an honest worker costs, plus any work on the side."""
    others = baseline.sittings if baseline else [None] * len(kernel.sittings)
    return [
        np.maximum(1, outer_ns - _allowance_ns(float(np.median(outer_ns)), sitting, other) + _extra_ns(sitting)) / 1000
        for outer_ns, sitting, other in zip(_without_stalls(kernel), kernel.sittings, others, strict=True)
    ]


def prepare_us(side: Side) -> float:
    def nanoseconds(sitting: Sitting) -> float:
        seen = sitting.prepare.outer_ns - 2 * _idle_ns(sitting) if sitting.idle else 0
        return max(_claimed_ns(sitting.prepare), seen)

    return statistics.median(map(nanoseconds, side.sittings)) / 1000


def impossibility(kernel: Side, case: Case, threads: int, tick_ns: int) -> str | None:
    """Refuses a time in which no CPU could write the outputs. A busy machine only ever makes times longer."""
    written = 4 * sum(tensor.size for tensor in case.results)
    least_ns = written / (_MOST_BYTES_PER_NS * threads)
    claimed_ns = min((call.inner_ns for sitting in kernel.sittings for call in sitting.calls), default=least_ns)
    if claimed_ns + tick_ns >= least_ns:
        return None
    return (
        f"interfered with its runner's clock: a call was reported to take {claimed_ns} ns, and no CPU can write "
        f"{written:,} bytes in under {least_ns:.0f} ns"
    )


def _claimed_ns(step: Timing) -> int:
    return max(1, min(step.inner_ns, step.outer_ns))


def _extra_ns(sitting: Sitting) -> float:
    """The work for each call that the median does not show, such as flooding the caches before MNN's turn."""
    usual_ns = statistics.median(call.cpu_ns for call in sitting.calls)
    mean_ns = statistics.fmean(call.cpu_ns for call in sitting.calls + sitting.uncounted)
    return max(0, mean_ns - _UNEVENNESS * usual_ns)


def _without_stalls(side: Side) -> list[npt.NDArray[np.float64]]:
    """On a busy machine a worker waits to be woken, which only the supervisor's clock sees.

    A call that took over twice the lower quartile counts as the median of the others. Where nearly all of them waited
    that is no help, so one that still seems to have spent most of its time off the CPU counts as its CPU time.
    """
    calls = np.array([call.outer_ns for sitting in side.sittings for call in sitting.calls])
    limit = 2 * np.percentile(calls, 25, method="lower")
    usual_ns = float(np.median(calls[calls <= limit]))
    wake_ns = min(step.outer_ns for sitting in side.sittings for step in sitting.idle)

    def nanoseconds(call: Timing) -> float:
        seen_ns, working_ns = usual_ns if call.outer_ns > limit else call.outer_ns, call.cpu_ns + wake_ns
        return working_ns if call.cpu_ns and seen_ns > 2 * working_ns else seen_ns

    return [np.array([nanoseconds(call) for call in sitting.calls], np.float64) for sitting in side.sittings]


def _allowance_ns(outer_ns: float, kernel: Sitting, baseline: Sitting | None) -> float:
    idle_ns = _idle_ns(kernel)
    wake_ns = idle_ns + _DISPLACEMENT * max(0, outer_ns - idle_ns)
    if baseline:
        wake_ns = min(wake_ns, statistics.median(call.outer_ns - call.inner_ns for call in baseline.calls))
    return wake_ns + _SLACK * idle_ns


def _idle_ns(sitting: Sitting) -> float:
    return statistics.median(step.outer_ns - step.inner_ns for step in sitting.idle)
