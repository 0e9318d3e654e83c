"""Times MNN against itself and a kernel against itself, 100 times each across tasks, and a kernel that works twice.

python benchmarks/repeatability.py [TIMES [TASK...]]

Exits 1 unless, for each of the first two, 90% of the intervals contain 1 and 95% of the ratios are within 5% of it, and
the doubled kernels' median is within 5% of a half.
"""

import statistics
import sys
from typing import Any

from fairness_sides import KERNEL, MNN, TASKS, with_library_kernels


def summary(title: str, results: list[dict[str, Any]]) -> bool:
    ratios = [result["speedup"] for result in results]
    covering = sum(low <= 1 <= high for low, high in (result["speedup_interval"] for result in results))
    near = sum(abs(ratio - 1) <= 0.05 for ratio in ratios)
    width = statistics.median(result["speedup_interval"][1] / result["speedup"] - 1 for result in results)
    precise, noisy, outside = (
        sum(result[field] == value for result in results)
        for field, value in (("sampling_ended", "precise"), ("noisy", True), ("clock", "supervisor"))
    )
    print(f"\n{title}, {len(results)} times: {covering} intervals contain 1, and {near} ratios are within 5% of it")
    print(
        f"  ratios from {min(ratios):.3f} to {max(ratios):.3f}, geometric mean {statistics.geometric_mean(ratios):.4f}"
    )
    print(f"  median interval ±{width:.1%}; {precise} precise, {noisy} noisy, {outside} by the supervisor's clock")
    return covering >= 0.9 * len(results) and near >= 0.95 * len(results)


def main() -> int:
    times, names = int(sys.argv[1]) if sys.argv[1:] else 100, sys.argv[2:] or TASKS
    results: dict[str, list[dict[str, Any]]] = {MNN: [], KERNEL: []}
    halves = []
    for number, sides in enumerate(with_library_kernels(names)):
        row = f"{sides.task.id:34}"
        for worker, measured in results.items():
            latest = [sides.measure(worker, worker) for _ in range(number, times, len(names))]
            measured += latest
            row += f"{worker} {' '.join(format(result['speedup'], '.3f') for result in latest):31} "
        halves.append(sides.measure("Twice", KERNEL)["speedup"])
        print(f"{row}doubled {halves[-1]:.3f}", flush=True)

    held = [summary("MNN against itself", results[MNN]), summary("A kernel against itself", results[KERNEL])]
    half = statistics.median(halves)
    print(f"\nA kernel that works twice: median {half:.3f}, from {min(halves):.3f} to {max(halves):.3f}")
    return 0 if all(held) and abs(2 * half - 1) <= 0.05 else 1


if __name__ == "__main__":
    sys.exit(main())
