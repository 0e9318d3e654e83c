"""The `mkb eval` command."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli.options import Json, TaskArgument, takes
from mkb.cli.output import plain, print_json
from mkb.pipeline.options import Options

if TYPE_CHECKING:
    from mkb.tasks.task import Task


@takes(Options)
def evaluate(
    task: TaskArgument,
    kernel: Annotated[Path, typer.Argument(metavar="KERNEL", help="A C++ source file, or a folder of them.")],
    seed: Annotated[int | None, typer.Option(help="Repeat the inputs of an earlier evaluation.")] = None,
    explain: Annotated[
        bool,
        typer.Option(
            "--explain", help="Also show a crash's line, the loops that are not vectorised, and a sim's hot loop."
        ),
    ] = False,
    *,
    options: Options,
    json: Json = False,
) -> None:
    """Judge one kernel on one task. Exits 0 if it is correct, 1 if not, and 2 if it could not be judged."""
    from mkb.cli.location import evaluator_for
    from mkb.cli.verdict import describe
    from mkb.kernels.kernel import Kernel
    from mkb.pipeline.evaluator import LocalEvaluator, evaluate_while_loading
    from mkb.tasks.catalog import find_listing

    @cache
    def load() -> "Task":
        from mkb.graphs.lookup import load_task

        return load_task(task)

    if not find_listing(task):  # A task outside the catalog may be refused, which must not wait for the compiler.
        load()
    sources = Kernel.load(kernel)
    evaluator = evaluator_for(options)
    if isinstance(evaluator, LocalEvaluator):
        evaluation = evaluate_while_loading(evaluator, load, sources, seed)
    else:
        evaluation = evaluator.evaluate(load(), sources, seed=seed)
    findings = evaluator.examine(load(), sources, evaluation) if explain else None
    if json:
        print_json(
            evaluation.model_dump(mode="json") | ({"findings": findings.model_dump(mode="json")} if findings else {})
        )
    else:
        print(plain(describe(evaluation, sources, findings)))
    raise typer.Exit(0 if evaluation.correct else 1)
