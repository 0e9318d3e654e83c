"""mkb tasks"""

from typing import Annotated

import typer

from mkb.cli import options, task_files
from mkb.cli.output import plain, print_json, print_table
from mkb.errors import MkbError, did_you_mean

app = typer.Typer(help="The catalog, and your own tasks.")


@app.command("list")
def list_tasks(
    category: Annotated[str | None, typer.Option(help="List only this category.")] = None, json: options.Json = False
) -> None:
    """List the catalog's tasks."""
    from mkb.tasks import catalog

    if category not in (None, *catalog.CATEGORIES):
        hint = did_you_mean(str(category), catalog.CATEGORIES) or f"; there are {', '.join(catalog.CATEGORIES)}"
        raise MkbError("bad_option", f"there is no category '{category}'{hint}")
    fields = ("id", "operator", "category", "about")
    rows = [
        [getattr(task, field) for field in fields]
        for task in catalog.listings().values()
        if category in (None, task.category)
    ]
    if json:
        print_json([dict(zip(fields, row, strict=True)) for row in rows])
    else:
        print_table(fields, rows)


@app.command()
def show(task: options.TaskName, json: options.Json = False) -> None:
    """Show a task's attributes, inputs and outputs as a kernel sees them, and its kind in the mnn form."""
    from mkb.pipeline import BuildStage
    from mkb.tasks.lookup import load_task
    from mkb.tasks.task import Constant

    loaded = load_task(task)
    try:
        placement, problem = BuildStage(allow_unsandboxed=True).place(loaded), None
    except MkbError as error:  # Such as no compiler, which the rest does without.
        placement, problem = None, f"unknown: {error.message}"
    if not json:
        print(plain(f"{loaded.describe()}\nIn the mnn form: {placement or problem}"))
        for node in placement.graph if placement and not placement.custom else ():
            print(plain(f"  {node}"))
        return
    case = loaded.case.model_dump(mode="json", exclude={"onnx": True, "inputs": {"__all__": {"data", "origin"}}})
    for entry, tensor in zip(case["inputs"], loaded.case.inputs, strict=True):
        if entry:
            entry["constant"] = isinstance(tensor, Constant)
    more = {"hash": loaded.hash, "mnn": placement and placement.model_dump(mode="json")}
    print_json(loaded.model_dump(mode="json", exclude={"case", "other_cases"}) | more | case)


app.command("import")(task_files.import_tasks)
app.command("export")(task_files.export_tasks)
