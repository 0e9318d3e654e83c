"""The `mkb optimize` command."""

import os
import sys
from contextlib import suppress
from json import loads
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli.options import Json, takes
from mkb.cli.output import plain, print_json, print_table
from mkb.cli.saving import check_folder, save_all
from mkb.errors import MkbError
from mkb.pipeline.options import Options
from mkb.runs.settings import Settings

if TYPE_CHECKING:
    from mkb.optimize.outcome import ModelOutcome


_OF_MOKA = ("model", "api_base", "iterations", "task_tokens", "task_usd", "task_seconds")


@takes(Settings, [*Options.model_fields, *_OF_MOKA], solver="moka", isa="native", jobs=1)
def optimize(
    file: Annotated[Path, typer.Argument(metavar="MODEL", help="An .onnx file, or an .mnn file to profile.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the model, its kernels and the report.")],
    shape: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=1x3x224x224", help="An input's shape, or a symbolic dimension's size. Repeatable."),
    ] = None,
    inputs: Annotated[
        Path | None, typer.Option(metavar="FILE.npz", help="Real inputs, by name. Outputs are checked on them.")
    ] = None,
    spots: Annotated[
        int,
        typer.Option(
            min=0, max=100, help="How many of the hottest spots can get kernels of their own. 0 only profiles."
        ),
    ] = 12,
    kernels: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="Your own kernels, such as DIR/Softmax.cpp."),
    ] = None,
    tune_seconds: Annotated[
        int, typer.Option(min=0, help="How long to search the library's constants for this device. 0 keeps them.")
    ] = 80,
    *,
    options: Settings,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier result in the folder.")] = False,
    json: Json = False,
) -> None:
    """Profile a whole model, and put in the kernels that make it faster. With --model, MoKA writes kernels too."""
    from mkb.cli.location import evaluator_for
    from mkb.compiler.runtime import host_sandbox
    from mkb.engines.registry import host_of
    from mkb.graphs.feeds import Given, parse_shapes, read_samples
    from mkb.optimize.flow import EXPORT, Optimizer, model_files
    from mkb.optimize.report import DATA, PAGE, report_files
    from mkb.optimize.resuming import remembering
    from mkb.optimize.tuning import Agent, Tuner
    from mkb.pipeline.user_model import load_model

    if options.form != "portable":
        raise MkbError("bad_option", "only portable kernels can be a model's custom nodes; leave --form out")
    host = host_of(options.engine, options.precision)
    _check_room(out, [DATA, PAGE, *model_files(host), EXPORT], file, force=force)
    loaded = load_model(file, Given(parse_shapes(shape or []), read_samples(inputs) if inputs else {}), host)
    agent = Agent(options, out / "runs") if options.model else None
    evaluator = evaluator_for(options)
    with remembering(out) as memory:
        tuner = Tuner(evaluator, memory, kernels, agent)
        optimizer = Optimizer(evaluator, host, host_sandbox(options.guards), memory, tuner, spots, tune_seconds, _say)
        optimized = optimizer.optimize(loaded)
        outcome = optimized.outcome.model_copy(update={"files": tuple(optimized.files)})
        _write(out, {**optimized.files, **report_files(outcome)}, _earlier_files(out / DATA), force=force)
    if json:
        print_json(outcome.model_dump(mode="json"))
    else:
        _print(outcome)
        written = f"The tuned model is {out / model_files(host)[0]}, and {out / EXPORT} says how to ship it. "
        print(plain(f"\n{written if outcome.files else ''}The report is {out / PAGE}"))


def _say(line: str) -> None:
    print(plain(line), file=sys.stderr, flush=True)


def _write(out: Path, files: dict[str, bytes], earlier: list[Path], *, force: bool) -> None:
    by_path = {out / name: data for name, data in files.items()}
    save_all(by_path, force=force)
    for path in set(earlier) - by_path.keys():
        path.unlink(missing_ok=True)
        with suppress(OSError):  # Folders that are left empty are removed too.
            os.removedirs(path.parent)


def _check_room(out: Path, names: list[str], source: Path, *, force: bool) -> None:
    """Checks, before the slow work, that the result can be written and replaces no file by accident."""
    check_folder(out)
    for path in (out / name for name in names if os.path.lexists(out / name)):
        if path.exists() and source.exists() and path.samefile(source):
            raise MkbError("file_exists", f"the result would replace {source} itself; choose another --out")
        if not force:
            raise MkbError("file_exists", f"{path} exists; choose another --out, or pass --force to replace it")


def _earlier_files(report: Path) -> list[Path]:
    """Returns the files that an earlier result wrote, which would otherwise pass for a part of the new result."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = (report.parent / name for name in loads(report.read_bytes())["files"])
        return [path for path in listed if path.is_file() and path.resolve().is_relative_to(report.parent.resolve())]
    return []


def _print(outcome: "ModelOutcome") -> None:
    from mkb.optimize.report import notes
    from mkb.optimize.tables import tables

    print(plain(f"\n{outcome.model}: {outcome.conditions}"))
    for title, table in tables(outcome).items():
        print(f"\n{title}\n")
        print_table(table.header, table.rows, right=table.numeric)
    print()
    for note in notes(outcome):
        print(plain(note))
