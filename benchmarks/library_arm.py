"""Estimates the library's speedups over MNN on simulated Arm cores, and lists the worst first.

    python benchmarks/library_arm.py --out DIR [--suite NAME] [--tasks NAME...] [--category NAME...] [--core NAME...]
                                     [--loop]

Every figure is an estimate from a model of the core, and none is a time. Results stay in DIR, so a second run computes
only what has changed.
"""

import argparse
import csv
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from library import geomean
from library_arm_rig import Rig, Row

from mkb.cli.output import print_table
from mkb.errors import MkbError
from mkb.graphs.lookup import load_tasks
from mkb.pipeline.options import Measuring
from mkb.reports import text
from mkb.targets.sim.cores import CORES
from mkb.tasks.catalog import OPERATORS, SUITES

CATEGORIES = [category for suite in SUITES.values() for category in suite.categories]
FIGURES = ("kernel_cycles", "mnn_cycles", "kernel_instructions", "mnn_instructions")


def record(row: Row) -> dict[str, object]:
    ours, theirs = row.kernel.estimate, row.mnn.estimate
    return {
        "task": row.task.id,
        "operator": row.task.operator,
        "category": row.task.category,
        "core": row.core,
        "estimated_speedup": row.speedup and round(row.speedup, 3),
        "kernel_cycles": ours and ours.cycles,
        "mnn_cycles": theirs and theirs.cycles,
        "kernel_instructions": ours and ours.instructions,
        "mnn_instructions": theirs and theirs.instructions,
        "kernel_bound": ours and ours.bound,
        "problem": row.kernel.problem or row.mnn.problem,
    }


def print_tasks(rows: Sequence[Row]) -> None:
    header = ["Task", "Core", "Estimated speedup", "Cycles", "MNN's", "Instructions", "MNN's", "Bound"]
    cells = (
        [
            each["task"],
            each["core"],
            text.speedup(each["estimated_speedup"]),
            *(f"{each[name]:,}" if each[name] else text.MISSING for name in FIGURES),
            each["kernel_bound"] or "",
        ]
        for each in map(record, rows)
    )
    print_table(header, cells, right=range(2, 7))
    for task, problem in {each["task"]: each["problem"] for each in map(record, rows) if each["problem"]}.items():
        print(f"{task}: {text.shortened(problem, 240)}")


def print_loops(rows: Sequence[Row]) -> None:
    shown = set()
    for row in rows:
        if not (estimate := row.kernel.estimate):
            continue
        print(f"\n{row.task.id} on {row.core} is bound by {estimate}")
        if loop := estimate.hot_loop:
            print(f"Its hot loop has {loop}")
            if loop.instructions not in shown:
                print(*(f"    {line}" for line in loop.instructions), sep="\n")
            shown.add(loop.instructions)


def print_categories(rows: Sequence[Row], cores: Sequence[str]) -> None:
    groups = {category: [row for row in rows if row.task.category == category] for category in CATEGORIES}
    cells = (
        [
            category,
            str(len({row.task.id for row in group if row.speedup})),
            *(text.speedup(geomean(row.speedup for row in group if row.core == core)) for core in cores),
        ]
        for category, group in {**groups, "all": rows}.items()
        if group
    )
    print_table(["Estimated geometric mean", "Tasks compared", *cores], cells, right=range(1, len(cores) + 2))


def write_csv(rows: Sequence[Row], path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(record(rows[0])))
        writer.writeheader()
        writer.writerows(map(record, rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    several = {"nargs": "+", "action": "extend"}
    parser.add_argument("--suite", choices=SUITES, default=OPERATORS.name, help="(default: %(default)s)")
    parser.add_argument(
        "--tasks", **several, default=[], metavar="NAME", help="tasks or operators (default: the suite)"
    )
    parser.add_argument("--category", **several, default=[], choices=CATEGORIES, help="whole categories of tasks")
    parser.add_argument("--core", **several, choices=CORES, help="(default: cortex-a715 and cortex-x3)")
    parser.add_argument("--precision", default="fp32", help="fp32 or fp16, on both sides")
    parser.add_argument("--jobs", type=int, default=1, help="how many operators to work on at once")
    parser.add_argument("--loop", action="store_true", help="print each kernel's hot loop, and what bounds it")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the CSV file and the kept results")
    options = parser.parse_args()

    tasks = load_tasks(options.tasks + options.category or SUITES[options.suite].categories)
    cores, kept = options.core or ["cortex-a715", "cortex-x3"], options.out / "kept"
    kept.mkdir(parents=True, exist_ok=True)
    rig = Rig(cores, Measuring.of(precision=options.precision), kept)
    operators = dict.fromkeys(task.operator for task in tasks)
    with ThreadPoolExecutor(max(options.jobs, 1)) as pool:
        groups = ([task for task in tasks if task.operator == operator] for operator in operators)
        rows = [row for group in pool.map(rig.measure, groups) for row in group]
    worst = {task.id: min(row.speedup or 0 for row in rows if row.task.id == task.id) for task in tasks}
    rows.sort(key=lambda row: worst[row.task.id])

    print_tasks(rows)
    if options.loop:
        print_loops(rows)
    print()
    print_categories(rows, cores)
    print(f"\nEstimates from models of the cores, not times. {rig.conditions}")
    write_csv(rows, options.out / f"library_arm_{options.precision}.csv")


if __name__ == "__main__":
    try:
        main()
    except MkbError as error:
        sys.exit(str(error))
