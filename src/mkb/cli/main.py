"""Puts the commands together, and turns every failure into a message and exit status 2."""

import atexit
import gc
import os
import signal
import sys
import traceback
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
    optimize,
    report,
    run,
    serve,
    tasks,
    toolchain,
    train,
)
from mkb.cli.output import plain, print_json
from mkb.errors import MkbError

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
    for number in (signal.SIGTERM, signal.SIGHUP):  # As an exception, so that processes and scratch folders go too.
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    # Nothing here multiplies matrices in numpy, whose idle threads would spin beside a timing.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Most of a short command's objects come from imports and never die, so looking for garbage among them is wasted.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="mkb", standalone_mode=False))
    except MkbError as error:
        _fail(error.code, error.message)
    except typer.TyperException as error:
        problem = error.format_message()
        _fail("usage", f"{problem}{'' if problem.endswith(('.', '?', '?)')) else '.'} See --help.")
    except OSError as error:
        _fail("system_error", f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        traceback.print_exc()
        _fail("internal_error", f"mkb failed, through no fault of the kernel: {error!r}")


def _fail(code: str, message: str) -> NoReturn:
    if "--json" in sys.argv:
        print_json({"error": {"code": code, "message": message}})
    else:
        print(f"error: {plain(message)}", file=sys.stderr)
    sys.exit(2)
