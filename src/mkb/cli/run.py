"""The `mkb run` command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli.options import Json, SuiteOption, takes
from mkb.cli.output import plain, print_json, stdout_to_stderr
from mkb.errors import MkbError
from mkb.runs.settings import Settings
from mkb.solvers.registry import SOLVER_USAGE
from mkb.system.files import write_file

if TYPE_CHECKING:
    from mkb.runs.records import TaskRecord

# An option takes one value, so the rest of `--tasks A B C` arrive as arguments.
MoreTasks = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")]


def task_names(tasks: list[str] | None, more_tasks: list[str] | None) -> list[str]:
    if more_tasks and not tasks:
        raise MkbError("usage", f"unexpected argument '{more_tasks[0]}'; name tasks after --tasks")
    return [*(tasks or []), *(more_tasks or [])]


@takes(Settings)
def run(
    solver: Annotated[str, typer.Option(help=f"{SOLVER_USAGE}.")],
    out: Annotated[Path, typer.Option(help="The run's folder. The same command resumes a run.")],
    tasks: Annotated[
        list[str] | None,
        typer.Option(metavar="TASK...", help="Ids, categories, operators, task files or folders. [default: the suite]"),
    ] = None,
    more_tasks: MoreTasks = None,
    *,
    suite: SuiteOption = "operators",
    options: Settings,
    json: Json = False,
) -> None:
    """Run a solver over tasks, and report on it. Exits 2 if the run is incomplete."""
    from mkb.cli.location import runner_for, usual_jobs
    from mkb.cli.report import print_reports
    from mkb.graphs.lookup import load_tasks
    from mkb.reports.html import render_html
    from mkb.runs.folder import RunFolder
    from mkb.runs.metrics import report_on
    from mkb.runs.records import Manifest
    from mkb.solvers.folder import form_of_folders, sample_folders
    from mkb.solvers.replay import as_recorded, recording_of
    from mkb.tasks import catalog
    from mkb.tasks.precision import check_precision

    named, listed = task_names(tasks, more_tasks), catalog.listings(catalog.suite_named(suite))
    typed, settings = options.model_fields_set, options
    if "jobs" not in typed:
        settings = settings.changed(jobs=usual_jobs(settings))
    if "form" not in typed:
        settings = settings.changed(form=form_of_folders(sample_folders(settings)))
    settings = as_recorded(settings, typed)
    recording = recording_of(settings.coder_model or settings.model)
    folder = RunFolder(out)
    with stdout_to_stderr():
        every_task = [task.id for task in recording.manifest().tasks] if recording else listed
        chosen = load_tasks(named or every_task)
        for task in chosen:
            check_precision(task, settings.precision)
        runner = runner_for(folder, settings)
        with folder.start(Manifest.of(settings, runner.conditions, chosen)), _progress(len(chosen)) as advance:
            runner.solve_all(chosen, advance)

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
    """Yields a callback that prints a line for each finished task and, on a terminal, advances a bar."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    from mkb.reports.text import speedup
    from mkb.runs.metrics import task_result

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Solving", total=total)

        def advance(record: "TaskRecord") -> None:
            progress.advance(bar)
            result = task_result(record)
            ratio = speedup(result.speedup, estimated=bool(result.kernel_cycles))
            outcome = f"{result.status}, {ratio}" if result.speedup else result.status
            cause = f": {result.message}" if record.fault or result.status == "no_kernel" else ""
            console.print(plain(f"[{progress.tasks[0].completed:.0f}/{total}] {result.id}: {outcome}{cause}"))

        yield advance
