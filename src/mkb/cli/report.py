"""The `mkb report` command."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli.options import Json
from mkb.cli.output import plain, print_json, print_table
from mkb.system.files import write_file

if TYPE_CHECKING:
    from mkb.runs.metrics import Report


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Run folders.")],
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the metrics as CSV.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one page with charts.")] = None,
    per_task: Annotated[bool, typer.Option("--per-task", help="Also print each task's result.")] = False,
    json: Json = False,
) -> None:
    """Show the metrics of runs, overall and by category. Runs under the same conditions stand side by side."""
    from mkb.reports.csv import render_csv
    from mkb.reports.html import render_html
    from mkb.runs.folder import RunFolder
    from mkb.runs.metrics import report_on

    reports = [report_on(RunFolder(path)) for path in runs]
    for path, render in ((csv, render_csv), (html, render_html)):
        if path:
            write_file(path.resolve() if path.is_file() else path, render(reports))  # A link keeps its target.
    if json:
        dumps = [each.model_dump(mode="json") for each in reports]
        print_json(dumps if len(dumps) > 1 else dumps[0])
    else:
        print_reports(reports, per_task=per_task)


def print_reports(reports: Sequence["Report"], *, per_task: bool) -> None:
    from mkb.reports.tables import comparable_groups
    from mkb.reports.trajectory import iteration_table

    for group in comparable_groups(reports):
        print(plain(f"\n{group.conditions}"))
        tables = [iteration_table(each) for each in group.reports] + [group.task_table()] if per_task else []
        for table in filter(None, [*tables, group.metrics_table(), group.approach_table()]):
            print()
            print_table(table.header, table.rows, right=table.numeric)
        for note in group.notes():
            print(plain(f"\n{note}"))
