"""mkb optimize"""

import os
import sys
from contextlib import suppress
from json import loads
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli import options
from mkb.cli.output import plain, print_json, print_table
from mkb.cli.saving import check_folder, save_all
from mkb.errors import MkbError

if TYPE_CHECKING:
    from mkb.optimize.outcome import ModelOutcome
    from mkb.optimize.track import Track

_TASK_BUDGET = typer.Option(min=0, help="MoKA's budget for each hot spot.")


def optimize(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="MODEL", help="An .onnx file, or an .mnn file to profile.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the model, its kernels and the report.")],
    shape: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=1x3x224x224", help="An input's shape, or a symbolic dimension's size. Repeatable."),
    ] = None,
    inputs: Annotated[
        Path | None, typer.Option(metavar="FILE.npz", help="Real inputs, by name. Outputs are checked on them.")
    ] = None,
    spots: Annotated[int, typer.Option(min=0, max=100, help="How many of the hottest spots to try kernels on.")] = 12,
    kernels: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="Your own kernels, such as DIR/Softmax.cpp."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="Also run MoKA, with this model (openai/gpt-6.2-sol).")] = None,
    api_base: Annotated[
        str | None, typer.Option(metavar="URL", help="The model's server, if not its provider's.")
    ] = None,
    iterations: Annotated[int, typer.Option(min=1, max=1000, help="MoKA's evaluations for each hot spot.")] = 10,
    task_tokens: Annotated[int | None, _TASK_BUDGET] = None,
    task_usd: Annotated[float | None, _TASK_BUDGET] = None,
    task_seconds: Annotated[float | None, _TASK_BUDGET] = None,
    target: options.Target = "host",
    form: Annotated[str, typer.Option(help="Only portable: no other form can be a custom node.")] = "portable",
    isa: options.Isa = "native",
    threads: options.Threads = 1,
    timeout: options.Timeout = 10,
    allow_unsandboxed: options.AllowUnsandboxed = False,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier result in the folder.")] = False,
    json: options.Json = False,
) -> None:
    """Profile a whole model in MNN, and put in the kernels that make it faster."""
    from mkb.optimize.flow import Optimizer
    from mkb.optimize.model import load_model
    from mkb.optimize.report import DATA, PAGE, report_files
    from mkb.optimize.tuned import EXPORT, MODEL, Workshop
    from mkb.optimize.tuning import Agent, Tuner
    from mkb.pipeline import check_options
    from mkb.runs.records import Settings
    from mkb.tasks.importing.feeds import Given, parse_shapes, read_samples

    if form != "portable":
        raise MkbError("bad_option", "only portable kernels can be a model's custom nodes; leave --form out")
    check_options(form, threads, timeout)
    _check_room(out, [DATA, PAGE, MODEL, EXPORT], file, force=force)
    loaded = load_model(file, Given(parse_shapes(shape or []), read_samples(inputs) if inputs else {}))
    given = {name: value for name, value in context.params.items() if name in Settings.model_fields}
    agent = Agent(Settings(solver="moka", **given), out / "runs") if model else None
    track = _track(target, isa, threads, timeout, allow_unsandboxed)
    optimizer = Optimizer(
        track,
        Workshop(allow_unsandboxed=allow_unsandboxed),
        Tuner(track.evaluator, kernels, agent),
        spots,
        say=lambda line: print(plain(line), file=sys.stderr, flush=True),
    )
    optimized = optimizer.optimize(loaded)

    outcome = optimized.outcome.model_copy(update={"files": tuple(optimized.files)})
    files = {out / name: data for name, data in {**optimized.files, **report_files(outcome)}.items()}
    stale = set(_earlier_files(out / DATA)) - files.keys()
    save_all(files, force=force)
    for path in stale:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # Also the folders that this leaves empty.
            os.removedirs(path.parent)
    if json:
        print_json(outcome.model_dump(mode="json"))
    else:
        _print(outcome)
        written = f"The tuned model is {out / MODEL}, and {out / EXPORT} says how to ship it. " if outcome.files else ""
        print(plain(f"\n{written}The report is {out / PAGE}"))


def _track(target: str, isa: str, threads: int, timeout: float, allow_unsandboxed: bool) -> "Track":
    if os.environ.get("MKB_SERVER"):
        from mkb.farm.track import FarmTrack

        return FarmTrack(target=target, isa=isa, threads=threads, timeout=timeout)
    from mkb.optimize.track import LocalTrack

    return LocalTrack(target=target, isa=isa, threads=threads, timeout=timeout, allow_unsandboxed=allow_unsandboxed)


def _check_room(out: Path, names: list[str], source: Path, *, force: bool) -> None:
    """Before the slow work."""
    check_folder(out)
    for path in (out / name for name in names if os.path.lexists(out / name)):
        if path.exists() and source.exists() and path.samefile(source):
            raise MkbError("file_exists", f"the result would replace {source} itself; choose another --out")
        if not force:
            raise MkbError("file_exists", f"{path} exists; choose another --out, or pass --force to replace it")


def _earlier_files(report: Path) -> list[Path]:
    """What an earlier result wrote, which would pass for a part of this one."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = (report.parent / name for name in loads(report.read_bytes())["files"])
        return [path for path in listed if path.is_file() and path.resolve().is_relative_to(report.parent.resolve())]
    return []


def _print(outcome: "ModelOutcome") -> None:
    from mkb.optimize.report import notes, tables

    print(plain(f"\n{outcome.model}: {outcome.conditions}"))
    for title, table in tables(outcome).items():
        print(f"\n{title}\n")
        print_table(table.header, table.rows, right=table.numeric)
    print()
    for note in notes(outcome):
        print(plain(note))
