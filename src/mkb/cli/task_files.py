"""The `mkb tasks import` and `mkb tasks export` commands."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli.options import Json, SuiteOption
from mkb.cli.output import plain, print_json, print_table
from mkb.cli.saving import check_folder, save_all
from mkb.errors import MkbError

if TYPE_CHECKING:
    from mkb.graphs.split import Imported

Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist with other content.")]


def import_tasks(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An ONNX model, or a PyTorch file, which is run.")],
    out: Out,
    shape: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=1x3x224x224", help="An input's shape, or a symbolic dimension's size. Repeatable."),
    ] = None,
    inputs: Annotated[
        Path | None, typer.Option(metavar="FILE.npz", help="Real inputs, by name. They set shapes and value ranges.")
    ] = None,
    fuse: Annotated[
        bool | None,
        typer.Option("--fuse/--no-fuse", help="Make one task of the whole graph. [default: for a small PyTorch model]"),
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Make a task of each distinct node of a model. Exits 2 if no node can be a task."""
    from mkb.graphs.feeds import Given, parse_shapes, read_samples
    from mkb.graphs.files import import_model
    from mkb.graphs.from_onnx import task_to_onnx

    check_folder(out)
    imported = import_model(file, Given(parse_shapes(shape or []), read_samples(inputs) if inputs else {}), fused=fuse)
    if not imported.found:
        reasons = "; ".join(_reasons(imported)[:5]) or "all are constant, which leaves a kernel nothing to do"
        raise MkbError("bad_task", f"{file}: no node can be a task: {reasons}")
    paths = [out / f"{found.task.id}.onnx" for found in imported.found]
    if any(path.exists() and path.samefile(file) for path in paths):
        raise MkbError("file_exists", f"the task would replace {file} itself; choose another --out")
    save_all({path: task_to_onnx(found.task) for path, found in zip(paths, imported.found, strict=True)}, force=force)
    if json:
        print_json(_summary(imported, paths))
    else:
        _print_import(imported, out)


def _summary(imported: "Imported", paths: list[Path]) -> dict[str, object]:
    tasks = [
        found.task.model_dump(include={"id", "operator", "category"})
        | {"hash": found.task.hash, "file": str(path), "count": found.count}
        | {"nodes": [place.name for place in found.places]}
        for found, path in zip(imported.found, paths, strict=True)
    ]
    skipped = [
        {"node": each.place.name, "operator": each.place.operator, "reason": each.reason} for each in imported.skipped
    ]
    return {"tasks": tasks, "skipped": skipped, "folded": imported.folded, "advice": imported.advice}


def _print_import(imported: "Imported", out: Path) -> None:
    rows = ((each.task.id, each.task.operator, str(each.count), each.task.case.shapes()) for each in imported.found)
    print_table(("task", "operator", "occurs", "inputs"), rows, right=[2])
    if imported.skipped:
        print("\nThese nodes cannot be tasks:")
        for reason in _reasons(imported):
            print(plain(f"  {reason}"))
    covered = len({place for found in imported.found for place in found.places})
    print(
        plain(f"\nTasks: {len(imported.found)}, in {out}.")
        + f" Nodes: {covered} in tasks, {imported.folded} folded into constants, {len(imported.skipped)} skipped."
    )
    for advice in imported.advice:
        print(advice)


def _reasons(imported: "Imported") -> list[str]:
    names = defaultdict(list)
    for each in imported.skipped:
        names[each.place.operator, each.reason].append(each.place.name)
    return [
        f"{operator} '{nodes[0]}'{f' and {len(nodes) - 1} more' if nodes[1:] else ''}: {reason}"
        for (operator, reason), nodes in names.items()
    ]


def export_tasks(
    out: Out,
    tasks: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TASK...]", help="Ids, categories, operators, task files or folders. [default: the suite]"
        ),
    ] = None,
    suite: SuiteOption = "operators",
    force: Force = False,
    json: Json = False,
) -> None:
    """Write each task's model.py, model.onnx and a starter kernel.cpp, in a folder named after the task."""
    from mkb.graphs.exporting.export import export
    from mkb.graphs.lookup import load_tasks
    from mkb.tasks import catalog

    check_folder(out)
    every_task = catalog.listings(catalog.suite_named(suite))
    exports = {task.id: export(task) for task in load_tasks(tasks or every_task)}
    files = {out / task / name: data for task, each in exports.items() for name, data in each.files.items()}
    save_all(files, force=force)
    if json:
        print_json(
            [
                {"id": task, "folder": str(out / task), "files": list(each.files), "problem": each.problem}
                for task, each in exports.items()
            ]
        )
        return
    for task, each in exports.items():
        print(
            plain(f"{out / task}: {', '.join(each.files)}{f' (no model.py: {each.problem})' if each.problem else ''}")
        )
