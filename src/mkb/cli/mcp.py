"""The `mkb mcp` command."""

import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli.options import takes
from mkb.cli.output import stdout_to_stderr
from mkb.cli.run import MoreTasks, task_names
from mkb.errors import MkbError
from mkb.pipeline.options import Options
from mkb.runs.settings import MCP_SOLVER, Settings
from mkb.system.files import write_file

if TYPE_CHECKING:
    from mkb.mcp.tasks import Tasks
    from mkb.tasks.precision import Precision


@takes(Options)
def mcp(
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Record the evaluations as a run. The same command resumes it.")
    ] = None,
    tasks: Annotated[
        list[str] | None,
        typer.Option(metavar="TASK...", help="Offer only these ids, categories, operators, task files or folders."),
    ] = None,
    more_tasks: MoreTasks = None,
    suite: Annotated[
        str | None,
        typer.Option(help="Offer only operators, blocks or quantized. [default: all; with --out, operators]"),
    ] = None,
    model: Annotated[str | None, typer.Option(help="The agent's name or model, for the run's report.")] = None,
    *,
    options: Options,
) -> None:
    """Serve the tasks and the judge to a coding agent, over the Model Context Protocol on standard input and output."""
    if model and not out:
        raise MkbError("bad_option", "--model only names the agent in a run's report; add --out, or leave it out")
    with ExitStack() as run:
        with stdout_to_stderr():
            offer = _offer(task_names(tasks, more_tasks), suite, options.precision, for_run=bool(out))

            from mkb.cli.location import evaluator_for
            from mkb.mcp.history import History
            from mkb.mcp.server import Server
            from mkb.mcp.tools import Tools
            from mkb.reports.html import render_html
            from mkb.runs.folder import RunFolder
            from mkb.runs.metrics import report_on
            from mkb.runs.records import Manifest

            if out:  # A run has one form, as it has one set of conditions.
                options = options.changed(form=options.form or "portable")
            evaluator, folder = evaluator_for(options), RunFolder(out) if out else None
            if folder:
                settings = Settings.of(**dict(options), solver=MCP_SOLVER, model=model)
                run.enter_context(folder.start(Manifest.of(settings, evaluator.conditions, [*offer.offered.values()])))
            history = History(evaluator, folder)
            for task in list(history.unended()):
                history.end(offer.named(task))
            server = Server(Tools(offer, evaluator, history))
        if os.isatty(0):
            print("Waiting for a client. Add this command to your agent as an MCP server.", file=sys.stderr)
        server.serve()
        if folder:
            write_file(folder.report_path, render_html([report_on(folder)]))
        if server.is_busy:  # The client has left, so compilers and kernels end as they would on a closed terminal.
            signal.raise_signal(signal.SIGHUP)


def _offer(names: list[str], suite: str | None, precision: "Precision", *, for_run: bool) -> "Tasks":
    from mkb.mcp.tasks import Tasks, of_names, of_suites
    from mkb.tasks import catalog

    usable = [each for each in catalog.SUITES.values() if precision == "fp32" or each != catalog.QUANTIZED]
    chosen = catalog.suite_named(suite) if suite else catalog.OPERATORS
    if names:
        return Tasks(of_names(names, precision), precision)
    if chosen not in usable:
        raise MkbError("bad_option", f"a quantized task's graph fixes its types; leave out --precision {precision}")
    if suite or for_run:
        return Tasks(of_suites([chosen]), precision)
    return Tasks(of_suites(usable), precision, Path.cwd())
