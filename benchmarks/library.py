"""Compares the library's kernels with MNN, ONNX Runtime and the hardware's limit, and lists the worst first.

    python benchmarks/library.py [TASK | OPERATOR | CATEGORY]... [--suite NAME] [--threads N] [--no-ort] [--out DIR]

Each engine is timed separately, in turns with the kernel, under the supervisor that judges every kernel.
"""

import argparse
import csv
import importlib.metadata
import statistics
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import jinja2
from library_rig import Rig, Row

from mkb.cli.output import print_table
from mkb.errors import MkbError
from mkb.graphs.lookup import load_tasks
from mkb.reports import text
from mkb.reports.axes import LogAxis
from mkb.tasks.catalog import OPERATORS, SUITES

FAST_LEVELS = (0.5, 1.0, 1.5)


def geomean(ratios: Iterable[float | None]) -> float | None:
    known = list(filter(None, ratios))
    return statistics.geometric_mean(known) if known else None


def record(row: Row) -> dict[str, object]:
    mnn, ort = row.beside_mnn, row.beside_ort
    low, high = (row.over_mnn and mnn.speedup_interval) or (None, None)
    return {
        "task": row.task.id,
        "operator": row.task.operator,
        "category": row.task.category,
        "correct": row.correct,
        "general": mnn and mnn.general,
        "kernel_us": mnn and mnn.kernel_us,
        "mnn_us": mnn and mnn.baseline_us,
        "ort_us": ort and ort.baseline_us,
        "over_mnn": row.over_mnn,
        "over_mnn_low": low,
        "over_mnn_high": high,
        "over_ort": row.over_ort,
        "over_faster": row.over_faster,
        "share_of_limit": mnn and mnn.share_of_limit,
        "limited_by": mnn and mnn.limited_by,
    }


def print_tasks(rows: Sequence[Row]) -> None:
    header = ["Task", "Kernel", "MNN", "ONNX Runtime", "Over MNN", "Over ONNX Runtime", "Of limit", "Limited by"]
    cells = (
        [
            each["task"],
            *(text.duration(each[name]) for name in ("kernel_us", "mnn_us", "ort_us")),
            *(text.speedup(each[name]) for name in ("over_mnn", "over_ort")),
            text.percent(each["share_of_limit"]),
            each["limited_by"] or "",
        ]
        for each in map(record, rows)
    )
    print_table(header, cells, right=range(1, 7))
    for row in rows:
        for problem in row.problems:
            print(f"{row.task.id}: {text.shortened(problem, 240)}")


def by_category(rows: Sequence[Row]) -> dict[str, list[Row]]:
    categories = (category for suite in SUITES.values() for category in suite.categories)
    groups = {category: [row for row in rows if row.task.category == category] for category in categories}
    return {category: group for category, group in groups.items() if group}


def print_categories(rows: Sequence[Row]) -> None:
    cells = (
        [
            category,
            str(len(group)),
            text.speedup(geomean(row.over_mnn for row in group)),
            text.speedup(geomean(row.over_ort for row in group)),
            text.speedup(geomean(row.over_faster for row in group)),
            text.percent(geomean(row.beside_mnn and row.beside_mnn.share_of_limit for row in group)),
        ]
        for category, group in {**by_category(rows), "all": rows}.items()
    )
    header = ["Geometric mean", "Tasks", "Over MNN", "Over ONNX Runtime", "Over the faster", "Of limit"]
    print_table(header, cells, right=range(1, 6))


def print_shares(rows: Sequence[Row]) -> None:
    lower_ends = [record(row)["over_mnn_low"] or 0 for row in rows]
    shares = {"FCR": statistics.fmean(row.correct for row in rows)}
    shares |= {f"fast_{p}": statistics.fmean(end > p for end in lower_ends) for p in FAST_LEVELS}
    cells = ([name, text.percent(share)] for name, share in shares.items())
    print_table([f"Over {text.count(len(rows), 'task')}", "Share"], cells, right=(1,))


def write_files(rows: Sequence[Row], caption: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "library.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(record(rows[0])))
        writer.writeheader()
        for each in map(record, rows):
            writer.writerow({name: round(cell, 3) if isinstance(cell, float) else cell for name, cell in each.items()})

    source = Path(__file__).with_name("library.svg.j2").read_text()
    options = {"autoescape": True, "trim_blocks": True, "lstrip_blocks": True, "undefined": jinja2.StrictUndefined}
    axis = LogAxis.around([ratio for row in rows for ratio in (row.over_mnn, row.over_ort) if ratio])
    chart = jinja2.Template(source, **options).render(
        groups=by_category(rows), axis=axis, caption=caption, geomean=geomean
    )
    (folder / "library.svg").write_text(chart + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", help="tasks, operators or categories (default: the whole suite)")
    parser.add_argument("--suite", choices=SUITES, default=OPERATORS.name, help="(default: %(default)s)")
    parser.add_argument("--threads", type=int, default=1, help="on both sides")
    parser.add_argument("--no-ort", action="store_true", help="leave out ONNX Runtime")
    parser.add_argument("--out", type=Path, help="a folder for library.csv and library.svg")
    options = parser.parse_args()

    tasks, rig = load_tasks(options.tasks or SUITES[options.suite].categories), Rig(options.threads)
    rig.build_ahead(tasks)
    rows = []
    for task in tasks:
        if sys.stderr.isatty():
            print(f"{len(rows) + 1}/{len(tasks)} {task.id:50}", end="\r", file=sys.stderr)
        rows.append(rig.measure(task, ort=not options.no_ort))
    rows.sort(key=lambda row: row.over_faster or 0)

    ort = "" if options.no_ort else f", ONNX Runtime {importlib.metadata.version('onnxruntime')}"
    print_tasks(rows)
    print()
    print_categories(rows)
    print()
    print_shares(rows)
    print(f"\n{rig.conditions}{ort}")
    if options.out:
        write_files(rows, f"{rig.conditions}{ort}", options.out)


if __name__ == "__main__":
    try:
        main()
    except MkbError as error:
        sys.exit(str(error))
