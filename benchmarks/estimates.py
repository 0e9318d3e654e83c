"""Checks the estimates against times: the library's speedups over MNN, on a CPU that is both simulated and timed.

    python benchmarks/estimates.py --out DIR [--no-timing] [--target android --core cortex-a715]

By default the CPU is this machine's, if it is an x86. For a phone or an Arm host, --core names the nearest simulated
core. Builds and estimates stay in DIR. They do not depend on the machine's load, so a run with --no-timing can make
them beforehand, and a second run then only times.
"""

import argparse
import random
import statistics
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from estimates_rig import Estimate, Rig

from mkb.errors import MkbError
from mkb.graphs.lookup import load_task
from mkb.targets.sim.cores import CORES
from mkb.tasks import catalog
from mkb.tasks.task import Task


class Row(NamedTuple):
    task: str
    timed: float
    estimate: Estimate


def estimated(rig: Rig, seed: int) -> Iterator[tuple[Task, Estimate]]:
    """Yields the catalog's tasks in the seed's order, except those that have no speedup."""
    names = sorted(catalog.listings())
    random.Random(seed).shuffle(names)
    for task in map(load_task, names):
        estimate = rig.estimate(task)
        if estimate.problem:
            print(f"{task.id} is left out: {estimate.problem}", file=sys.stderr)
        else:
            yield task, estimate


def error(ratio: float) -> float:
    """Returns by how much the greater of two figures exceeds the lesser, so that half is as wrong as double."""
    return max(ratio, 1 / ratio) - 1


def summary(name: str, ratios: dict[str, float]) -> str:
    worst = max(ratios, key=lambda task: error(ratios[task]))
    median, bias = statistics.median(map(error, ratios.values())), statistics.geometric_mean(ratios.values()) - 1
    return (
        f"{name}: median error {median:.0%}; worst {ratios[worst]:.2f} times the timed speedup, on {worst}; "
        f"bias {bias:+.0%}, where + flatters the library"
    )


def print_summary(rows: Sequence[Row]) -> None:
    print(f"\nOver {len(rows)} tasks")
    print(summary("Estimated cycles", {row.task: row.estimate.speedup / row.timed for row in rows}))
    print(summary("Instructions alone", {row.task: row.estimate.by_instructions / row.timed for row in rows}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True, help="a folder that keeps the builds and the estimates")
    parser.add_argument("--target", default="host", help="what is timed: host, android or android:SERIAL")
    parser.add_argument("--core", choices=CORES, help="the simulated core that is nearest to an Arm target's")
    parser.add_argument("--tasks", type=int, default=40, metavar="N", help="how many tasks to draw")
    parser.add_argument("--seed", type=int, default=0, help="which tasks to draw")
    parser.add_argument("--no-timing", action="store_true", help="only build and estimate")
    options = parser.parse_args()

    rig, rows = Rig(options.target, options.core, options.out), []
    print(rig.title)
    print(f"{'Speedup over MNN':40}{'Bounds':20}{'Instructions':>12}{'Estimated':>11}{'Timed':>7}{'Error':>7}")
    for task, estimate in islice(estimated(rig, options.seed), max(options.tasks, 0)):
        line = f"{task.id:40}{estimate.bounds:20}{estimate.by_instructions:12.2f}{estimate.speedup:11.2f}"
        timed = None if options.no_timing else rig.time(task)
        if timed and timed.speedup:
            rows.append(Row(task.id, timed.speedup, estimate))
            line += f"{timed.speedup:7.2f}{estimate.speedup / timed.speedup - 1:+7.0%}{'  noisy' * bool(timed.noisy)}"
        elif timed:
            line += f"  not timed: {timed.message}"
        print(line, flush=True)
    if rows:
        print_summary(rows)


if __name__ == "__main__":
    try:
        main()
    except MkbError as problem:
        sys.exit(str(problem))
