"""Puts the commands together, and turns every failure into a message and exit status 2."""

import atexit
import gc
import os
import sys
import traceback
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from mkb.cli import (
    admin,
    audit,
    dataset,
    devices,
    doctor,
    evaluate,
    export,
    jobs,
    mcp,
    optimize,
    report,
    run,
    serve,
    tasks,
    toolchain,
    train,
)
from mkb.cli.interrupts import interruptible
from mkb.cli.output import OutputFailed, discard, guard_stdout, plain, print_json
from mkb.errors import MkbError
from mkb.system.files import NO_ROOM

app = typer.Typer(
    help="Compile C++ operator kernels, verify them against ONNX Runtime, and time them against MNN.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("eval")(evaluate.evaluate)
app.command("run")(run.run)
app.command("report")(report.report)
app.command("optimize")(optimize.optimize)
app.command("export")(export.export)
app.command("mcp")(mcp.mcp)
tasks.app.command("audit")(audit.audit)
app.add_typer(tasks.app, name="tasks")
app.command("dataset")(dataset.dataset)
app.add_typer(train.app, name="train")
app.command("serve")(serve.serve)
app.command("worker")(serve.worker)
app.add_typer(jobs.app, name="jobs")
app.add_typer(admin.app, name="admin")
app.command("doctor")(doctor.doctor)
app.command("devices")(devices.devices)
app.command("toolchain")(toolchain.toolchain)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mkb {version('mobilekernelbench')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    pass


def main() -> NoReturn:
    # Nothing here multiplies matrices in numpy, whose idle threads would spin beside a timing.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Most of a short command's objects come from imports and never die, so frequent garbage collection is wasted.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    guard_stdout()
    with interruptible():
        sys.exit(_run())


def _run() -> int:
    """Runs the command, and returns its exit status."""
    try:
        return app(sys.argv[1:] or ["--help"], prog_name="mkb", standalone_mode=False) or 0
    except OutputFailed as failure:
        return 2 if failure.reader_left else _complain(_explain(failure.error))  # A closed pipe needs no message.
    except MkbError as error:
        return _fail(error.code, error.message)
    except typer.TyperException as error:
        problem = error.format_message()
        return _fail("usage", f"{problem}{'' if problem.endswith(('.', '?', '?)')) else '.'} See --help.")
    except OSError as error:
        return _fail("system_error", _explain(error))
    except Exception as error:
        with suppress(OSError):
            traceback.print_exc()
        return _fail("internal_error", f"mkb failed, through no fault of the kernel: {error!r}")


def _explain(error: OSError) -> str:
    cure = "; free some room there, or write to another place" if error.errno in NO_ROOM else ""
    return (f"{error.filename}: {error.strerror}" if error.filename else str(error)) + cure


def _fail(code: str, message: str) -> int:
    if "--json" not in sys.argv:
        return _complain(message)
    try:
        print_json({"error": {"code": code, "message": message}})
    except OutputFailed as failure:
        _complain(message)
        _complain(_explain(failure.error))
    return 2


def _complain(message: str) -> int:
    try:
        print(f"error: {plain(message)}", file=sys.stderr, flush=True)
    except OSError:
        discard(2)
    return 2
