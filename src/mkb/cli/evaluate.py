"""mkb eval"""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli import options
from mkb.cli.output import plain, print_json

if TYPE_CHECKING:
    from mkb.farm.evaluator import FarmEvaluator
    from mkb.pipeline import LocalEvaluator
    from mkb.tasks.task import Task


def evaluate(
    task: options.TaskName,
    kernel: Annotated[Path, typer.Argument(metavar="KERNEL", help="A C++ source file, or a folder of them.")],
    target: options.Target = "host",
    form: options.ShownForm = None,
    isa: options.Isa = "engine",
    threads: options.Threads = 1,
    timeout: options.Timeout = 10,
    seed: Annotated[int | None, typer.Option(help="Repeat the inputs of an earlier evaluation.")] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Also find a crash's line, or the loops that are not vectorised.")
    ] = False,
    allow_unsandboxed: options.AllowUnsandboxed = False,
    json: options.Json = False,
) -> None:
    """Judge one kernel on one task. Exits 0 if it is correct, 1 if not, and 2 if it could not be judged."""
    from mkb.cli.verdict import describe
    from mkb.kernel import Kernel
    from mkb.pipeline import LocalEvaluator, evaluate_while_loading
    from mkb.tasks.catalog import find_listing

    @cache
    def load() -> "Task":
        from mkb.tasks.lookup import load_task

        return load_task(task)

    if not find_listing(task):  # Any other may be refused, and that must not wait for the compiler.
        load()
    sources = Kernel.load(kernel)
    evaluator = choose_evaluator(target, form, isa, threads, timeout, allow_unsandboxed=allow_unsandboxed)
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


def choose_evaluator(
    target: str, form: str | None, isa: str, threads: int, timeout: float, *, allow_unsandboxed: bool
) -> "FarmEvaluator | LocalEvaluator":
    if os.environ.get("MKB_SERVER"):
        from mkb.farm.client import Client

        return Client().evaluator(target=target, form=form, isa=isa, threads=threads, timeout=timeout)
    from mkb.pipeline import LocalEvaluator

    return LocalEvaluator(
        target=target, form=form, isa=isa, threads=threads, timeout=timeout, allow_unsandboxed=allow_unsandboxed
    )
