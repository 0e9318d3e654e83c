"""Reads the two clocks on every call, and decides how far a kernel's own clock can be believed.

The worker's clock is the more precise, but it is in the kernel's address space. The supervisor's clock is out of the
kernel's reach, but it also sees the worker wake and stop. That cost is known from steps that no kernel can influence.
The system's count of CPU time tells work from waiting, and shows work in the calls that decide no median.
"""

import statistics
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from mkb.targets.observation import Repetition, Side, Timing
from mkb.tasks.task import Case

Times = Sequence[npt.NDArray[np.float64]]  # The calls of each repetition, in microseconds.

# Waking and stopping cost more after real work than after none, since work displaces the system's code from the caches.
_DISPLACEMENT = 0.08
# The share of an idle step's cost by which two honest workers differ.
_SLACK = 0.04
# How far cold caches can raise the mean CPU time of an honest kernel's calls above the median of its counted calls.
_UNEVENNESS = 1.5
# The fastest that a core could write: a cache line every cycle at 8 GHz.
_MOST_BYTES_PER_NS = 512


def inside(side: Side) -> Times:
    """Returns the times of a side's calls by the worker's own clock."""
    return [np.array([_claimed_ns(call) for call in repetition.calls]) / 1000 for repetition in side.repetitions]


def outside(kernel: Side, baseline: Side | None) -> Times:
    """Returns the times of the kernel's calls by the supervisor's clock.

    The most that waking an honest worker costs is subtracted, and any work that the median would hide is added.
    """
    others = baseline.repetitions if baseline else [None] * len(kernel.repetitions)
    return [
        np.maximum(1, outer_ns - _allowance_ns(float(np.median(outer_ns)), repetition, other) + _extra_ns(repetition))
        / 1000
        for outer_ns, repetition, other in zip(_without_stalls(kernel), kernel.repetitions, others, strict=True)
    ]


def prepare_us(side: Side) -> float:
    def nanoseconds(repetition: Repetition) -> float:
        seen = repetition.prepare.outer_ns - 2 * _idle_ns(repetition) if repetition.idle else 0
        return max(_claimed_ns(repetition.prepare), seen)

    return statistics.median(map(nanoseconds, side.repetitions)) / 1000


def impossibility(kernel: Side, case: Case, threads: int, tick_ns: int) -> str | None:
    """Returns why a reported time is impossible, if no CPU could write the outputs that fast.

    A busy machine only ever makes times longer, so noise cannot cause this.
    """
    written = sum(tensor.byte_count for tensor in case.results)
    least_ns = written / (_MOST_BYTES_PER_NS * threads)
    claimed_ns = min((call.inner_ns for call in kernel.counted_calls), default=least_ns)
    if claimed_ns + tick_ns >= least_ns:
        return None
    return (
        f"interfered with its runner's clock: a call was reported to take {claimed_ns} ns, and no CPU can write "
        f"{written:,} bytes in under {least_ns:.0f} ns"
    )


def _claimed_ns(step: Timing) -> int:
    return max(1, min(step.inner_ns, step.outer_ns))


def _extra_ns(repetition: Repetition) -> float:
    """Returns the work per call that the median does not show, such as flooding the caches before the engine's turn."""
    usual_ns = statistics.median(call.cpu_ns for call in repetition.calls)
    mean_ns = statistics.fmean(call.cpu_ns for call in repetition.calls + repetition.uncounted)
    return max(0, mean_ns - _UNEVENNESS * usual_ns)


def _without_stalls(side: Side) -> list[npt.NDArray[np.float64]]:
    """Returns the calls' times by the supervisor's clock, without the stalls of a busy machine.

    On a busy machine a worker waits to be woken, which only the supervisor's clock sees. A call that took over twice
    the lower quartile counts as the median of the other calls. That is no help where nearly all calls waited, so a call
    that still seems to have spent most of its time off the CPU counts as its CPU time.
    """
    calls = np.array([call.outer_ns for call in side.counted_calls])
    limit = 2 * np.percentile(calls, 25, method="lower")
    usual_ns = float(np.median(calls[calls <= limit]))
    wake_ns = min(step.outer_ns for repetition in side.repetitions for step in repetition.idle)

    def nanoseconds(call: Timing) -> float:
        seen_ns, working_ns = usual_ns if call.outer_ns > limit else call.outer_ns, call.cpu_ns + wake_ns
        return working_ns if call.cpu_ns and seen_ns > 2 * working_ns else seen_ns

    return [np.array([nanoseconds(call) for call in repetition.calls], np.float64) for repetition in side.repetitions]


def _allowance_ns(outer_ns: float, kernel: Repetition, baseline: Repetition | None) -> float:
    idle_ns = _idle_ns(kernel)
    wake_ns = idle_ns + _DISPLACEMENT * max(0, outer_ns - idle_ns)
    if baseline:
        wake_ns = min(wake_ns, statistics.median(call.outer_ns - call.inner_ns for call in baseline.calls))
    return wake_ns + _SLACK * idle_ns


def _idle_ns(repetition: Repetition) -> float:
    return statistics.median(step.outer_ns - step.inner_ns for step in repetition.idle)
