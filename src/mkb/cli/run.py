"""mkb run"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mkb.cli import options
from mkb.cli.output import plain, print_json
from mkb.errors import MkbError
from mkb.files import write_file

if TYPE_CHECKING:
    from mkb.runs.records import TaskRecord

_RoleModel = Annotated[str | None, typer.Option(help="For this role of MoKA, in place of --model.")]
_TASK_BUDGET = typer.Option(min=0, help="A budget for each task.")
_RUN_BUDGET = typer.Option(min=0, help="A budget for the whole run.")
# An option takes one value, so the rest of `--tasks A B C` arrive as arguments.
MoreTasks = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")]


def task_names(tasks: list[str] | None, more_tasks: list[str] | None) -> list[str]:
    if more_tasks and not tasks:
        raise MkbError("usage", f"unexpected argument '{more_tasks[0]}'; name tasks after --tasks")
    return [*(tasks or []), *(more_tasks or [])]


def run(
    context: typer.Context,
    solver: Annotated[str, typer.Option(help="library, oneshot, moka, folder:DIR or module:Class.")],
    out: Annotated[Path, typer.Option(help="The run's folder. The same command resumes a run.")],
    tasks: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TASK...", help="Ids, categories, operators, task files or folders. [default: the catalog]"
        ),
    ] = None,
    more_tasks: MoreTasks = None,
    model: Annotated[str | None, typer.Option(help="As litellm names it (openai/gpt-6.2-sol), or replay:RUN.")] = None,
    api_base: Annotated[
        str | None, typer.Option(metavar="URL", help="The model's server, if not its provider's.")
    ] = None,
    samples: Annotated[int, typer.Option(min=1, max=1000, help="Independent tries at each task.")] = 1,
    iterations: Annotated[
        int, typer.Option(min=1, max=1000, help="Evaluations in a try, for solvers that iterate.")
    ] = 10,
    temperature: Annotated[float | None, typer.Option(min=0, max=2)] = None,
    reasoning_effort: Annotated[str | None, typer.Option(help="Such as low, medium or high.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="The longest reply.")] = None,
    context_tokens: Annotated[
        int | None, typer.Option(min=1, help="The model's context, if litellm does not know it.")
    ] = None,
    prompts: Annotated[str | None, typer.Option(metavar="DIR", help="Templates to use in place of ours.")] = None,
    strategy: Annotated[
        Literal["best", "paper"], typer.Option(help="MoKA builds on its best kernel, or its last.")
    ] = "best",
    coder_model: _RoleModel = None,
    debugger_model: _RoleModel = None,
    accelerator_model: _RoleModel = None,
    task_tokens: Annotated[int | None, _TASK_BUDGET] = None,
    task_usd: Annotated[float | None, _TASK_BUDGET] = None,
    task_seconds: Annotated[float | None, _TASK_BUDGET] = None,
    run_tokens: Annotated[int | None, _RUN_BUDGET] = None,
    run_usd: Annotated[float | None, _RUN_BUDGET] = None,
    run_seconds: Annotated[float | None, _RUN_BUDGET] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, max=64, help="Tasks in progress at once. [default: 1, or 4 for oneshot and moka]"),
    ] = None,
    target: options.Target = "host",
    form: options.ShownForm = None,
    isa: options.Isa = "engine",
    threads: options.Threads = 1,
    timeout: options.Timeout = 10,
    allow_unsandboxed: options.AllowUnsandboxed = False,
    json: options.Json = False,
) -> None:
    """Run a solver over tasks, and report on it. Exits 2 if the run is incomplete."""
    from mkb.cli.report import print_reports
    from mkb.pipeline import LocalEvaluator
    from mkb.reports.html import render_html
    from mkb.reports.metrics import report_on
    from mkb.runs.folder import RunFolder
    from mkb.runs.records import Manifest, Settings
    from mkb.solvers.choose import choose_solver
    from mkb.solvers.folder import form_of_folders, sample_folders
    from mkb.solvers.replay import as_recorded, recording_of
    from mkb.solvers.run import Run
    from mkb.tasks import catalog
    from mkb.tasks.lookup import load_tasks

    named = task_names(tasks, more_tasks)
    given = {name: value for name, value in context.params.items() if name in Settings.model_fields}
    settings = Settings(
        **given | {"jobs": jobs or (4 if solver in ("oneshot", "moka") else 1), "form": form or "portable"}
    )
    if form is None:
        settings = settings.model_copy(update={"form": form_of_folders(sample_folders(settings))})
    typed = [name for name in given if (source := context.get_parameter_source(name)) and source.name != "DEFAULT"]
    settings = as_recorded(settings, typed)
    recording = recording_of(coder_model or model)
    folder = RunFolder(out)
    with _stdout_to_stderr():
        every_task = [task.id for task in recording.manifest().tasks] if recording else catalog.listings()
        chosen = load_tasks(named or every_task)
        if os.environ.get("MKB_SERVER"):
            from mkb.cli.farm_run import FarmRun

            on_farm = FarmRun(folder, settings)
            with folder.start(Manifest.of(settings, on_farm.conditions, chosen)), _progress(len(chosen)) as advance:
                on_farm.solve_all(chosen, advance)
        else:
            make_solver = choose_solver(settings)
            evaluator = LocalEvaluator(
                target=target,
                form=settings.form,
                isa=settings.isa,
                threads=threads,
                timeout=timeout,
                allow_unsandboxed=allow_unsandboxed,
            )
            with folder.start(Manifest.of(settings, evaluator.conditions, chosen)), _progress(len(chosen)) as advance:
                Run(folder, settings, make_solver, evaluator).solve_all(chosen, advance)

    report = report_on(folder)
    write_file(folder.report_path, render_html([report]))
    if json:
        print_json(report.model_dump(mode="json"))
    else:
        print_reports([report], per_task=True)
        print(plain(f"\nThe report, with charts, is {folder.report_path}"))
    raise typer.Exit(0 if report.complete else 2)


@contextmanager
def _progress(total: int) -> Iterator[Callable[["TaskRecord"], None]]:
    """A line for each finished task and, on a terminal, a bar."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    from mkb.reports.metrics import task_result

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Solving", total=total)

        def advance(record: "TaskRecord") -> None:
            progress.advance(bar)
            result = task_result(record)
            outcome = f"{result.status}, {result.speedup:.2f}x" if result.speedup else result.status
            cause = f": {result.message}" if record.fault or result.status == "no_kernel" else ""
            console.print(plain(f"[{progress.tasks[0].completed:.0f}/{total}] {result.id}: {outcome}{cause}"))

        yield advance


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Keeps whatever a solver or its libraries print out of our results."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
