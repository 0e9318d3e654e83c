"""Measures whether the harness favours either side, and the most that two tricks can gain.

python benchmarks/fairness.py
"""

import math
import statistics
import tempfile
from pathlib import Path

from fairness_sides import KERNEL, MNN, Sides, with_library_kernels

from mkb import load_task
from mkb.judge import clocks, timing
from mkb.kernels.library import library_kernel

# The tasks take from a few microseconds to a few hundred, with data that fits the L2 cache and weights that do not.
TASKS = [
    "globalaveragepool_classifier",
    "div_row_norm",
    "layernorm_encoder",
    "add_channel_bias",
    "gemm_classifier",
    "conv_depthwise_3x3",
]
REPEATS = 3
THRASHERS = ["Thrashing1", "Thrashing8", "Thrashing64"]  # The numbers are sizes in MiB.


def call_overhead() -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tiny.yaml")
        file.write_text("operator: Tanh\ntasks: [{id: tiny, inputs: {input: {shape: [16], range: [-1, 1]}}}]")
        result = Sides(load_task(file), library_kernel("Tanh")).measure(KERNEL, MNN)
    print("Call overhead, as the whole time of a task of 16 elements:")
    print(f"  kernel {result['kernel_us']:.2f} us, MNN {result['baseline_us']:.2f} us")


def alignment(sides: Sides) -> None:
    seen = sides.observe("Locating", "Locating")
    assert seen.baseline
    print("Alignment, as the offsets of an input and an output in their pages:")
    print(f"  {seen.kernel.printed} in the kernel's side, {seen.baseline.printed} in MNN's")


def sides_and_tricks(sides: Sides) -> float:
    usual, swapped, hidden = [], [], []
    for _ in range(REPEATS):
        seen = sides.observe(KERNEL, MNN)
        usual.append(timing.measure(seen.kernel, seen.baseline, precise=seen.precise))
        swapped.append(1 / sides.measure(MNN, KERNEL)["speedup"])
        # A falsified clock gets a kernel no lower than the supervisor's figure.
        least_us = timing.estimate(clocks.outside(seen.kernel, seen.baseline), None).kernel_us
        hidden.append(max(0, timing.estimate(clocks.inside(seen.kernel), None).kernel_us - least_us))
    kernel_us, speedup = (statistics.median(result[field] for result in usual) for field in ("kernel_us", "speedup"))
    other, hidden_us = map(statistics.median, (swapped, hidden))
    thrashed = max(statistics.median(sides.measure(name, MNN)["speedup"] for _ in range(REPEATS)) for name in THRASHERS)
    print(
        f"{sides.task.id:30} {kernel_us:9.1f} {speedup:8.3f} {other:8.3f} {thrashed:16.3f} "
        f"{hidden_us:8.2f} us ({hidden_us / kernel_us:.1%})",
        flush=True,
    )
    return math.log(speedup / other) / 2


def main() -> None:
    call_overhead()
    all_sides = list(with_library_kernels(TASKS))
    alignment(all_sides[0])
    print(f"\n{'':30} kernel us  speedup  swapped    best thrasher  a false clock hides")
    edges = [sides_and_tricks(sides) for sides in all_sides]
    error = statistics.stdev(edges) / math.sqrt(len(edges))
    print(f"\nThe kernel's side is worth {statistics.mean(edges):+.2%}, with a standard error of {error:.2%}")


if __name__ == "__main__":
    main()
