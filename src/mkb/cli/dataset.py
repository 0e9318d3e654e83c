"""The `mkb dataset` command."""

from pathlib import Path
from typing import Annotated

import typer

from mkb.cli import train
from mkb.cli.options import Json, takes
from mkb.cli.output import plain, print_json, print_table
from mkb.errors import MkbError
from mkb.pipeline.options import Options


@takes(Options, set(Options.model_fields) - {"timeout"}, form="portable")
def dataset(
    out: Annotated[Path, typer.Option(help="The folder to write the data set to.")],
    runs: Annotated[list[Path] | None, typer.Argument(metavar="[DIR]...", help="Run folders.")] = None,
    farm: Annotated[
        bool, typer.Option("--farm", help="Also read your team's kernels, and published ones, from MKB_SERVER.")
    ] = False,
    split: train.SplitOption = "tasks",
    tasks: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="A file or a folder of your own tasks that the kernels are for. Repeatable."),
    ] = None,
    min_speedup: Annotated[float, typer.Option(min=0, help="Leave slower kernels out of the pairs.")] = 0,
    prompts: train.PromptsOption = None,
    *,
    options: Options,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier data set.")] = False,
    json: Json = False,
) -> None:
    """Write training data, as JSON Lines, from the kernels that runs or a farm have verified on one target."""
    from mkb.cli.location import evaluator_for
    from mkb.cli.saving import check_folder, save_all
    from mkb.farm.client.api import Api
    from mkb.graphs.lookup import load_tasks
    from mkb.runs.folder import RunFolder
    from mkb.solvers.prompting import Prompts
    from mkb.training.dataset import make_dataset
    from mkb.training.dialogue import PromptMaker
    from mkb.training.filtering import Reason, TrainingFilter
    from mkb.training.sources import from_farm, from_folder

    if not (runs or farm):
        raise MkbError("usage", "name the folders of some runs, or pass --farm")
    check_folder(out)
    batches = [from_folder(RunFolder(path)) for path in runs or ()]
    own_tasks = load_tasks(tasks or ())
    if runs:
        as_judged = {"engine", "isa", "precision"} - options.model_fields_set
        options = options.changed(**RunFolder(runs[0]).manifest().conditions.model_dump(include=as_judged))
    evaluator = evaluator_for(options)
    prompt_maker = PromptMaker(Prompts(prompts), evaluator)
    if farm:
        batches += from_farm(Api())
    files, summary = make_dataset(
        TrainingFilter(batches, split, evaluator.conditions, own_tasks), prompt_maker, min_speedup
    )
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
