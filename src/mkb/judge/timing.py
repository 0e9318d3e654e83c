"""From the times of single calls to a speedup and its interval."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from mkb.targets.observation import Side
from mkb.targets.plan import EVENTS

Blocks = Sequence[Sequence[float]]

_RESAMPLES = 1000


def wake_allowance_ns(kernel: Side, baseline: Side | None) -> float:
    """How much longer than the worker's clock the supervisor's may read, for waking and stopping the worker.

    It comes from steps that no kernel could influence: MNN's calls, which are made in turns with the kernel's, or else
    idle steps, which cost less than those that have had real work displace the system's code from the caches.
    """
    if baseline:
        return 1.25 * float(np.median([outer - inner for block in baseline.blocks for inner, outer in block]))
    return 2 * float(np.median(kernel.idle_ns))


def call_times_us(side: Side, allowance_ns: float) -> list[list[float]]:
    """A side's timed calls, block by block.

    The worker's own clock is the sharper one, but a kernel could tamper with it. So a call never counts as shorter
    than the supervisor saw it, less the allowance. A block's first call only warms the caches.
    """
    return [
        [min(max(inner, outer - allowance_ns, 1), outer) / 1000 for inner, outer in (block[1:] or block)]
        for block in side.blocks
    ]


def median(blocks: Blocks) -> float:
    return float(np.median(np.concatenate(blocks)))


def mean(blocks: Blocks, calls: int) -> float:
    return float(np.mean(np.concatenate(blocks)[:calls]))


def quantiles(blocks: Blocks) -> tuple[float, ...]:
    return tuple(np.percentile(np.concatenate(blocks), range(0, 101, 5)).round(3).tolist())


def speedup_interval(kernel: Blocks, baseline: Blocks, seed: int) -> tuple[float, float]:
    """A 95% bootstrap interval for the ratio of medians.

    Whole rounds are resampled, each with both of its blocks, because calls close in time share their noise.
    """
    rounds = np.random.default_rng(seed).integers(len(kernel), size=(_RESAMPLES, len(kernel)))
    low, high = np.percentile(_medians(baseline, rounds) / _medians(kernel, rounds), [2.5, 97.5])
    ratio = median(baseline) / median(kernel)
    return min(float(low), ratio), max(float(high), ratio)


def operator_shares(profile: str) -> dict[str, float]:
    """The share of MNN's time that each of its operator types took. Raster is mostly changes of layout."""
    totals: Counter[str] = Counter()
    for line in profile.splitlines():
        name, _, elapsed = line.rpartition(" ")
        totals[name] += int(elapsed)
    return {name: round(elapsed / totals.total(), 3) for name, elapsed in totals.most_common() if elapsed}


def event_counts(side: Side) -> dict[str, int] | None:
    """The median of each event that could be counted."""
    by_event = zip(EVENTS, zip(*side.counts, strict=True), strict=False)
    return {name: int(np.median(counts)) for name, counts in by_event if any(counts)} or None


def _medians(blocks: Blocks, rounds: npt.NDArray[np.int64]) -> npt.NDArray[np.float64]:
    padded = np.full((len(blocks), max(map(len, blocks))), np.inf)
    for row, block in zip(padded, blocks, strict=True):
        row[: len(block)] = block
    times = np.sort(padded[rounds].reshape(len(rounds), -1), axis=1)
    counts, rows = np.isfinite(times).sum(axis=1), np.arange(len(rounds))
    return np.asarray((times[rows, (counts - 1) // 2] + times[rows, counts // 2]) / 2)
