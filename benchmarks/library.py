"""Compares the library's kernels with MNN, the best engine and the hardware's limit, and lists the worst first.

    python benchmarks/library.py [TASK | OPERATOR | CATEGORY]... [--suite NAME] [--threads N] [--no-best] [--out DIR]

Each engine is timed separately, in turns with the kernel, under the supervisor that judges every kernel. The figure
over MNN is that of `--engine mnn`, where the kernel has MNN's instruction sets. The figures over the best engine, ONNX
Runtime and ncnn are those of `--engine best`, where the kernel has theirs.
"""

import argparse
import csv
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
    mnn, best = row.beside_mnn, row.beside_best
    ort, ncnn = row.beside("onnxruntime"), row.beside("ncnn")
    low, high = (row.over_mnn and mnn.speedup_interval) or (None, None)
    return {
        "task": row.task.id,
        "operator": row.task.operator,
        "category": row.task.category,
        "correct": row.correct,
        "general": mnn and mnn.general,
        "kernel_us": mnn and mnn.kernel_us,
        "mnn_us": mnn and mnn.baseline_us,
        "ort_us": ort and ort.us,
        "ncnn_us": ncnn and ncnn.us,
        "best_engine": best and best.baseline_engine,
        "kernel_beside_best_us": best and best.kernel_us,
        "over_mnn": row.over_mnn,
        "over_mnn_low": low,
        "over_mnn_high": high,
        "over_ort": row.over("onnxruntime"),
        "over_ncnn": row.over("ncnn"),
        "over_best": row.over_best,
        "share_of_limit": mnn and mnn.share_of_limit,
        "limited_by": mnn and mnn.limited_by,
    }


def print_tasks(rows: Sequence[Row]) -> None:
    header = ["Task", "Kernel", "MNN", "ONNX Runtime", "ncnn", "Over MNN", "Over the best", "Of limit", "Limited by"]
    cells = (
        [
            each["task"],
            *(text.duration(each[name]) for name in ("kernel_us", "mnn_us", "ort_us", "ncnn_us")),
            *(text.speedup(each[name]) for name in ("over_mnn", "over_best")),
            text.percent(each["share_of_limit"]),
            each["limited_by"] or "",
        ]
        for each in map(record, rows)
    )
    print_table(header, cells, right=range(1, 8))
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
            text.speedup(geomean(row.over("onnxruntime") for row in group)),
            text.speedup(geomean(row.over("ncnn") for row in group)),
            text.speedup(geomean(row.over_best for row in group)),
            text.percent(geomean(row.beside_mnn and row.beside_mnn.share_of_limit for row in group)),
        ]
        for category, group in {**by_category(rows), "all": rows}.items()
    )
    header = ["Geometric mean", "Tasks", "Over MNN", "Over ONNX Runtime", "Over ncnn", "Over the best", "Of limit"]
    print_table(header, cells, right=range(1, 7))


def print_shares(rows: Sequence[Row]) -> None:
    lower_ends = [record(row)["over_mnn_low"] or 0 for row in rows]
    shares = {"FCR": statistics.fmean(row.correct for row in rows)}
    shares |= {f"fast_{p}": statistics.fmean(end > p for end in lower_ends) for p in FAST_LEVELS}
    cells = ([name, text.percent(share)] for name, share in shares.items())
    print_table([f"Over {text.count(len(rows), 'task')}", "Share"], cells, right=(1,))


def print_engines(rows: Sequence[Row]) -> None:
    """Prints how often each engine was a baseline and was the fastest, and the instruction sets of each side."""
    results = [row.beside_best for row in rows if row.over_best]
    if not results:
        return
    cells = [["The library", "", "", " ".join(results[0].instruction_sets)]]
    for each in results[0].baselines:
        right = sum(bool(row.over(each.engine)) for row in rows)
        fastest = sum(result.baseline_engine == each.engine for result in results)
        cells.append([each.title, str(right), str(fastest), " ".join(each.instruction_sets)])
    print_table(["Side", "Baselines", "Fastest on", "Instruction sets"], cells, right=(1, 2))
    print()


def write_files(rows: Sequence[Row], caption: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "library.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(record(rows[0])))
        writer.writeheader()
        for each in map(record, rows):
            writer.writerow({name: round(cell, 3) if isinstance(cell, float) else cell for name, cell in each.items()})

    source = Path(__file__).with_name("library.svg.j2").read_text()
    options = {"autoescape": True, "trim_blocks": True, "lstrip_blocks": True, "undefined": jinja2.StrictUndefined}
    axis = LogAxis.around([ratio for row in rows for ratio in (row.over_mnn, row.over_best) if ratio])
    chart = jinja2.Template(source, **options).render(
        groups=by_category(rows), axis=axis, caption=caption, geomean=geomean
    )
    (folder / "library.svg").write_text(chart + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", help="tasks, operators or categories (default: the whole suite)")
    parser.add_argument("--suite", choices=SUITES, default=OPERATORS.name, help="(default: %(default)s)")
    parser.add_argument("--threads", type=int, default=1, help="on both sides")
    parser.add_argument("--no-best", action="store_true", help="time against MNN alone")
    parser.add_argument("--out", type=Path, help="a folder for library.csv and library.svg")
    options = parser.parse_args()

    tasks = load_tasks(options.tasks or SUITES[options.suite].categories)
    rig = Rig(options.threads, best=not options.no_best)
    rig.build_ahead(tasks)
    rows = []
    for task in tasks:
        if sys.stderr.isatty():
            print(f"{len(rows) + 1}/{len(tasks)} {task.id:50}", end="\r", file=sys.stderr)
        rows.append(rig.measure(task))
    rows.sort(key=lambda row: row.over_best or row.over_mnn or 0)

    print_tasks(rows)
    print()
    print_categories(rows)
    print()
    print_engines(rows)
    print_shares(rows)
    print(f"\n{rig.conditions}")
    if options.out:
        write_files(rows, str(rig.conditions), options.out)


if __name__ == "__main__":
    try:
        main()
    except MkbError as error:
        sys.exit(str(error))
