"""mkb dataset"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mkb.cli import options, train
from mkb.cli.evaluate import choose_evaluator
from mkb.cli.output import plain, print_json, print_table
from mkb.errors import MkbError


def dataset(
    out: Annotated[Path, typer.Option(help="The folder to write the data set to.")],
    runs: Annotated[list[Path] | None, typer.Argument(metavar="[DIR]...", help="Run folders.")] = None,
    farm: Annotated[
        bool, typer.Option("--farm", help="Also read your team's kernels, and published ones, from MKB_SERVER.")
    ] = False,
    split: train.Split = "tasks",
    tasks: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="A file or a folder of your own tasks that the kernels are for. Repeatable."),
    ] = None,
    min_speedup: Annotated[float, typer.Option(min=0, help="Leave slower kernels out of the pairs.")] = 0,
    prompts: train.Prompts = None,
    target: options.Target = "host",
    form: options.Form = "portable",
    isa: Annotated[
        Literal["engine", "native"] | None, typer.Option(help="[default: that of the first run, or else engine]")
    ] = None,
    threads: options.Threads = 1,
    allow_unsandboxed: options.AllowUnsandboxed = False,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier data set.")] = False,
    json: options.Json = False,
) -> None:
    """Write training data, as JSON Lines, from the kernels that runs or a farm have verified on one target."""
    from mkb.cli.saving import check_folder, save_all
    from mkb.farm.remote import Api
    from mkb.runs.folder import RunFolder
    from mkb.solvers.prompting import Prompts
    from mkb.tasks.lookup import load_tasks
    from mkb.training.dataset import make_dataset
    from mkb.training.dialogue import Asker
    from mkb.training.screen import Reason, Screen
    from mkb.training.sources import from_farm, from_folder

    if not (runs or farm):
        raise MkbError("usage", "name the folders of some runs, or pass --farm")
    check_folder(out)
    batches = [from_folder(RunFolder(path)) for path in runs or ()]
    own_tasks = load_tasks(tasks or ())
    isa = isa or (RunFolder(runs[0]).manifest().conditions.isa if runs else "engine")
    evaluator = choose_evaluator(target, form, isa, threads, timeout=10, allow_unsandboxed=allow_unsandboxed)
    asker = Asker(Prompts(prompts), evaluator)
    if farm:
        batches += from_farm(Api())
    files, summary = make_dataset(Screen(batches, split, evaluator.conditions, own_tasks), asker, min_speedup)
    texts = {name: "".join(row.model_dump_json() + "\n" for row in rows) for name, rows in files.items()}
    texts["summary.json"] = summary.model_dump_json(indent=1)
    save_all({out / name: text.encode() for name, text in texts.items()}, force=force)

    if json:
        print_json(summary.model_dump(mode="json"))
        return
    print(plain(f"{summary.conditions}\n"))
    print_table(["file", "rows"], [[str(out / name), str(count)] for name, count in summary.rows.items()], right=[1])
    print(f"\nOf {summary.kernels} judged kernels, the pairs leave out {sum(summary.left_out.values())}.")
    for name, count in summary.left_out.items():
        print(f"  {count} {Reason[name.upper()]}")
