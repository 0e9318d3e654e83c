"""The `mkb eval` command."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli.options import Json, TaskArgument, takes
from mkb.cli.output import plain, print_json
from mkb.errors import MkbError
from mkb.pipeline.options import Options

if TYPE_CHECKING:
    from mkb.tasks.task import Task

_CANDIDATES, _SECONDS = 30, 120


@takes(Options)
def evaluate(
    task: TaskArgument,
    kernel: Annotated[Path, typer.Argument(metavar="KERNEL", help="A C++ source file, or a folder of them.")],
    seed: Annotated[int | None, typer.Option(help="Repeat the inputs of an earlier evaluation.")] = None,
    parent: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also time the kernel in turns with this earlier one.")
    ] = None,
    explain: Annotated[
        bool,
        typer.Option("--explain", help="Also show a crash's line, or where the time goes and the hot loop."),
    ] = False,
    tune: Annotated[
        bool, typer.Option("--tune", help="Search the constants that the kernel marks with `// tune:`.")
    ] = False,
    tune_candidates: Annotated[
        int | None, typer.Option(min=1, show_default=str(_CANDIDATES), help="The most candidates that --tune tries.")
    ] = None,
    tune_seconds: Annotated[
        int | None, typer.Option(min=1, show_default=str(_SECONDS), help="How long --tune may search.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Where --tune saves the kernel: a .cpp file, or a folder.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Let --out replace files, even the kernel's own.")] = False,
    *,
    options: Options,
    json: Json = False,
) -> None:
    """Judge one kernel on one task. Exits 0 if it is correct, 1 if not, and 2 if it could not be judged."""
    from mkb.cli.location import evaluator_for
    from mkb.kernels.kernel import Kernel
    from mkb.pipeline.evaluator import LocalEvaluator, evaluate_while_loading
    from mkb.reports.verdict import describe
    from mkb.tasks.catalog import find_listing

    @cache
    def load() -> "Task":
        from mkb.graphs.lookup import load_task

        return load_task(task)

    if not tune and (tune_candidates or tune_seconds or out or force):
        raise MkbError("bad_option", "--tune-candidates, --tune-seconds, --out and --force need --tune; add it")
    if tune and parent:
        raise MkbError("bad_option", "--tune compares its candidates with the kernel itself; leave out --parent")
    if not find_listing(task):  # A task outside the catalog may be refused, which must not wait for the compiler.
        load()
    sources, earlier = Kernel.load(kernel), Kernel.load(parent) if parent else None
    evaluator = evaluator_for(options)
    tuning = None
    if tune:
        from mkb.cli.tuning import Tuning
        from mkb.tuning.record import SearchBudget

        budget = SearchBudget(tune_candidates or _CANDIDATES, tune_seconds or _SECONDS)
        tuning = Tuning(kernel, sources, budget, out, force)
        tuning.check(evaluator.conditions)
    if isinstance(evaluator, LocalEvaluator):
        evaluation = evaluate_while_loading(evaluator, load, sources, seed, earlier)
    else:
        evaluation = evaluator.evaluate(load(), sources, parent=earlier, seed=seed)
    tuned = tuning.run(load(), evaluation, evaluator) if tuning else None
    if tuned:
        sources, evaluation = tuned.kernel, tuned.evaluation
    findings = evaluator.examine(load(), sources, evaluation) if explain else None
    if json:
        extras = {
            "findings": findings and findings.model_dump(mode="json"),
            "tuning": tuned and tuned.model_dump(mode="json", exclude={"kernel", "evaluation"}),
        }
        print_json(evaluation.model_dump(mode="json") | {name: each for name, each in extras.items() if each})
    else:
        print(plain(describe(evaluation, sources, findings)))
        if tuning and tuned:
            tuning.show(tuned)
    raise typer.Exit(0 if evaluation.correct else 1)
