"""The `mkb tasks` commands."""

from typing import Annotated

import typer

from mkb.cli import task_files
from mkb.cli.options import Json, SuiteOption, TaskArgument
from mkb.cli.output import plain, print_json, print_table
from mkb.errors import MkbError, did_you_mean

app = typer.Typer(help="The catalog, and your own tasks.")


@app.command("list")
def list_tasks(
    suite: SuiteOption = "operators",
    category: Annotated[str | None, typer.Option(help="List only this category.")] = None,
    json: Json = False,
) -> None:
    """List the tasks of one of the catalog's suites."""
    from mkb.tasks import catalog

    chosen = catalog.suite_named(suite)
    if category is not None and category not in chosen.categories:
        hint = did_you_mean(category, chosen.categories) or f"; there are {', '.join(chosen.categories)}"
        if category in (other := catalog.suite_of(category)).categories:
            hint = f" in the suite {suite}; add --suite {other.name}"
        raise MkbError("bad_option", f"there is no category '{category}'{hint}")
    fields = ("id", "operator", "category", "about")
    rows = [
        [getattr(task, field) for field in fields]
        for task in catalog.listings(chosen).values()
        if category in (None, task.category)
    ]
    if json:
        print_json([dict(zip(fields, row, strict=True)) for row in rows])
    else:
        print_table(fields, rows)


@app.command()
def show(task: TaskArgument, json: Json = False) -> None:
    """Show a task's attributes, inputs and outputs as a kernel sees them, and its kind in the mnn form."""
    from mkb.compiler.runtime import host_sandbox
    from mkb.engines.registry import form_host_of
    from mkb.graphs.lookup import load_task
    from mkb.system.sandbox import Guard
    from mkb.tasks.task import Constant

    loaded = load_task(task)
    try:
        text, placement = form_host_of("mnn").placement(loaded, host_sandbox(Guard(0)))
    except MkbError as error:  # Such as a missing compiler, which the rest of the output does not need.
        text, placement = f"unknown: {error.message}", None
    if not json:
        print(plain(f"{loaded.describe()}\nIn the mnn form: {text}"))
        return
    case = loaded.case.model_dump(mode="json", exclude={"onnx": True, "inputs": {"__all__": {"data", "origin"}}})
    for entry, tensor in zip(case["inputs"], loaded.case.inputs, strict=True):
        if entry:
            entry["constant"] = isinstance(tensor, Constant)
    more = {"hash": loaded.hash, "mnn": placement and placement.model_dump(mode="json")}
    print_json(loaded.model_dump(mode="json", exclude={"case", "other_cases"}) | more | case)


app.command("import")(task_files.import_tasks)
app.command("export")(task_files.export_tasks)
