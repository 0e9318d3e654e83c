"""The `mkb tasks audit` command."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli.options import Json, SuiteOption, takes
from mkb.cli.output import plain, print_json, print_table
from mkb.pipeline.options import Options

if TYPE_CHECKING:
    from mkb.audit.task import Audit

_MARKS = {"pass": "ok", "fail": "FAIL", "n/a": "n/a"}


@takes(Options, ["target", "precision", "allow_unsandboxed"])
def audit(
    tasks: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TASK]...", help="Ids, categories, operators, files or folders. Default: the suite."),
    ] = None,
    *,
    suite: SuiteOption = "operators",
    options: Options,
    json: Json = False,
) -> None:
    """Check that nonsense fails each task, that an exact answer passes, and whether MNN gives a baseline.

    Exits with 0 if every task passes, and with 1 if not.
    """
    from rich.console import Console
    from rich.progress import track

    from mkb.audit.baseline import BaselineCheck
    from mkb.audit.task import audit
    from mkb.graphs.lookup import load_tasks
    from mkb.tasks import catalog

    every_task = catalog.listings(catalog.suite_named(suite))
    loaded = load_tasks(tasks or every_task)
    baselines = BaselineCheck(options)
    console = Console(stderr=True)
    queue = track(loaded, "Auditing", console=console, transient=True, disable=not console.is_terminal)
    audits = [audit(task, baselines) for task in queue]
    if json:
        print_json([each.model_dump(mode="json") for each in audits])
    else:
        _print(audits)
    raise typer.Exit(0 if all(each.passed for each in audits) else 1)


def _baseline_title(audits: Sequence["Audit"]) -> str:
    if any(each.baseline_cycles for each in audits):
        return "MNN cycles (estimated)"
    return "MNN us" if any(each.baseline_us for each in audits) else "MNN"


def _baseline(audit: "Audit") -> str:
    cost = audit.baseline_us or audit.baseline_cycles
    return f"{cost:,.0f}" if cost else "none" if audit.baseline_problem else "ok"


def _print(audits: Sequence["Audit"]) -> None:
    names = list(dict.fromkeys(name for each in audits for name in each.probes))  # Graphs have more probes.
    header = ["task", *names, _baseline_title(audits)]
    rows = (
        [
            each.task,
            *(_MARKS[each.probes[name].outcome if name in each.probes else "n/a"] for name in names),
            _baseline(each),
        ]
        for each in audits
    )
    print_table(header, rows, right=[len(header) - 1])

    notes = [
        (f"{each.task}, {name}: {probe.note}", name, probe.outcome == "fail")
        for each in audits
        for name, probe in each.probes.items()
        if probe.note
    ]
    sections = {
        "No baseline": [f"{each.task}: {each.baseline_problem}" for each in audits if each.baseline_problem],
        # Why the other probes do not apply is plain from the task's types and shapes.
        "Checked in part": [line for line, name, failed in notes if not failed and name in ("reference", "exact")],
        "Failed": [line for line, _, failed in notes if failed],
    }
    for title, lines in sections.items():
        if lines:
            print(plain("\n  ".join([f"\n{title}:", *lines])))
    passed, baselines = sum(each.passed for each in audits), sum(not each.baseline_problem for each in audits)
    print(f"\nPassed: {passed} of {len(audits)}. With an MNN baseline: {baselines}.")
