"""The `mkb train` commands."""

import math
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mkb.cli.options import Json, SuiteOption, takes
from mkb.cli.output import plain, print_json
from mkb.cli.run import MoreTasks, task_names
from mkb.errors import MkbError
from mkb.pipeline.options import Options
from mkb.reports.text import count

if TYPE_CHECKING:
    from mkb.training.fitting import TrainingResult
    from mkb.training.folder import Recipe

app = typer.Typer(help="Train a model to write kernels.", rich_markup_mode=None)


def _positive(value: float) -> float:
    if not 0 < value < math.inf:
        raise typer.BadParameter("it must be above 0.")
    return value


SplitOption = Annotated[Literal["tasks", "operators", "none"], typer.Option(help="What is kept back for testing.")]
PromptsOption = Annotated[str | None, typer.Option(metavar="DIR", help="Templates to use in place of ours.")]
_Model = Annotated[str, typer.Option(help="A chat model's name on Hugging Face, or its folder.")]
_Out = Annotated[Path, typer.Option(help="The training's folder. The same command resumes it.")]
_Epochs = Annotated[float, typer.Option(callback=_positive, help="Passes over the data.")]
_Steps = Annotated[int | None, typer.Option(min=1, help="Stop after this many steps, in place of --epochs.")]
_Rate = Annotated[float, typer.Option(callback=_positive)]
_SaveSteps = Annotated[int, typer.Option(min=1, help="Steps between checkpoints.")]
_Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1)]


@app.command("tasks")
def list_side(
    side: Annotated[Literal["train", "test"], typer.Argument(metavar="train|test")],
    split: SplitOption = "tasks",
    suite: SuiteOption = "operators",
    json: Json = False,
) -> None:
    """List one side of a split, for `mkb run --tasks`."""
    from mkb.tasks.catalog import suite_named
    from mkb.training.splits import held_out_ids, training_ids

    ids = (held_out_ids if side == "test" else training_ids)(split, suite_named(suite))
    if json:
        print_json(ids)
    else:
        print("\n".join(ids))


@app.command()
def lora(
    context: typer.Context,
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help="What `mkb dataset` wrote: folders or files.")],
    model: _Model,
    out: _Out,
    rank: Annotated[int, typer.Option(min=1, max=1024, help="The adapter's.")] = 64,
    epochs: _Epochs = 2,
    steps: _Steps = None,
    learning_rate: _Rate = 1e-4,
    batch: Annotated[int, typer.Option(min=1, help="Examples in a step.")] = 8,
    max_length: Annotated[int, typer.Option(min=1, help="Examples of more tokens are left out.")] = 16384,
    save_steps: _SaveSteps = 10,
    seed: _Seed = 0,
    json: Json = False,
) -> None:
    """Fine-tune an adapter on verified kernels."""
    from mkb.training.folder import TrainingFolder
    from mkb.training.lora import read_examples, train_lora

    with redirect_stdout(sys.stderr):
        result = train_lora(read_examples(data), _recipe("lora", context), TrainingFolder(out))
    _show(result, json)


@app.command()
@takes(Options, form="portable")
def grpo(
    context: typer.Context,
    model: _Model,
    out: _Out,
    split: SplitOption = "tasks",
    suite: SuiteOption = "operators",
    tasks: Annotated[
        list[str] | None,
        typer.Option(metavar="TASK...", help="As for `mkb run`, less the test side. [default: the training side]"),
    ] = None,
    more_tasks: MoreTasks = None,
    group: Annotated[int, typer.Option(min=2, max=1024, help="Kernels written for each task in a step.")] = 5,
    batch: Annotated[int, typer.Option(min=1, help="Tasks in a step.")] = 1,
    learning_rate: _Rate = 1e-6,
    epochs: _Epochs = 1,
    steps: _Steps = None,
    rank: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Train an adapter of this rank. [default: all the weights]")
    ] = None,
    max_tokens: Annotated[int, typer.Option(min=1, help="The longest reply.")] = 4096,
    temperature: Annotated[float, typer.Option(max=2, callback=_positive)] = 1,
    prompts: PromptsOption = None,
    save_steps: _SaveSteps = 10,
    seed: _Seed = 0,
    *,
    options: Options,
    json: Json = False,
) -> None:
    """Reinforce the kernels that the judge rewards, here or on the farm at MKB_SERVER."""
    from mkb.cli.location import evaluator_for
    from mkb.graphs.lookup import load_tasks
    from mkb.tasks.catalog import suite_named
    from mkb.training.folder import TrainingFolder
    from mkb.training.grpo import train_grpo
    from mkb.training.splits import is_held_out, training_ids

    with redirect_stdout(sys.stderr):
        named = load_tasks(task_names(tasks, more_tasks) or training_ids(split, suite_named(suite)))
        held_out = [task.id for task in named if is_held_out(task, split)]
        if len(held_out) == len(named):
            raise MkbError("no_data", f"all these tasks are on the test side of --split {split}; name others")
        if held_out:
            print(plain(f"Left out, as they are on the test side: {', '.join(held_out)}"))
        evaluator = evaluator_for(options)
        chosen = [task for task in named if task.id not in held_out]
        result = train_grpo(chosen, evaluator, prompts, _recipe("grpo", context), TrainingFolder(out))
    _show(result, json)


def _recipe(method: str, context: typer.Context) -> "Recipe":
    from mkb.training.folder import Recipe

    given = {name: value for name, value in context.params.items() if name in Recipe.model_fields and name != "data"}
    return Recipe.model_validate(given | {"method": method})


def _show(result: "TrainingResult", json: bool) -> None:
    if json:
        print_json(result.model_dump(mode="json"))
        return
    resumed = f", resumed at step {result.resumed_from}" if result.resumed_from else ""
    measure, unit = ("reward", "task") if "reward" in result.log[0] else ("loss", "example")
    print(f"Trained for {count(result.steps, 'step')} on {count(result.examples, unit)} ({result.device}{resumed}).")
    if result.too_long:
        print(f"Left out, as too long: {count(result.too_long, unit)}.")
    first, last = result.log[0][measure], result.log[-1][measure]
    print(f"The {measure} was {first:.3f} in the first step, and {last:.3f} in the last.")
    if measure == "reward" and not any(
        entry.get("reward_std") and entry["frac_reward_zero_std"] < 1 for entry in result.log
    ):
        print("The rewards within a group never differed, so nothing was learnt. See rewards.jsonl for the replies.")
        print("Start from a model whose kernels sometimes compile, such as the result of `mkb train lora`.")
    print(
        plain(f"The model is {result.model}" + (f", and the adapter alone {result.adapter}" if result.adapter else ""))
    )
