"""mkb export"""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli import options
from mkb.cli.output import plain, print_json
from mkb.errors import MkbError

if TYPE_CHECKING:
    from mkb.export.judging import Judge


def export(
    pairs: Annotated[
        list[str], typer.Argument(metavar="TASK KERNEL...", help="One or more tasks, each with its kernel.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist with other content.")] = False,
    target: options.Target = "host",
    isa: options.Isa = "native",
    threads: options.Threads = 1,
    timeout: options.Timeout = 10,
    allow_unsandboxed: options.AllowUnsandboxed = False,
    json: options.Json = False,
) -> None:
    """Judge kernels inside MNN, and write them as a folder for an app's CMake build. Exits 1 if one is not correct."""
    from mkb.cli.saving import check_folder, save_all
    from mkb.export.folder import export_files
    from mkb.export.judging import on_both_counts
    from mkb.export.shipping import Shipper
    from mkb.kernel import Kernel
    from mkb.tasks.lookup import load_task

    if len(pairs) % 2:
        raise MkbError("usage", f"'{pairs[-1]}' has no kernel after it; give TASK KERNEL, once for each kernel")
    check_folder(out)
    work = [(load_task(task), Kernel.load(kernel)) for task, kernel in zip(pairs[::2], pairs[1::2], strict=True)]
    judge = _judge(target, isa, threads, timeout, allow_unsandboxed)
    results = [on_both_counts(judge, task, kernel) for task, kernel in work]

    correct = all(result.correct for result in results)
    if correct:
        shipper = Shipper(allow_unsandboxed=allow_unsandboxed)
        shipped = [shipper.ship(*pair, result, judge.device) for pair, result in zip(work, results, strict=True)]
        files = export_files([each for each, _ in shipped], {f"{each.name}.mnn": model for each, model in shipped})
        save_all({out / name: content for name, content in files.items()}, force=force)
    if json:
        print_json(
            {"out": str(out) if correct else None, "evaluations": [each.model_dump(mode="json") for each in results]}
        )
    else:
        for result in results:
            slower = result.speedup_interval and result.speedup_interval[0] <= 1
            print(plain(f"{result.task}: {result.message}" + ("; that is no clear gain" if slower else "")))
        print(plain(f"Wrote {out}; its README.md says how to use it." if correct else "Nothing was written."))
    raise typer.Exit(0 if correct else 1)


def _judge(target: str, isa: str, threads: int, timeout: float, allow_unsandboxed: bool) -> "Judge":
    from mkb.export.judging import FarmJudge, LocalJudge, other_threads

    if os.environ.get("MKB_SERVER"):
        from mkb.farm.client import Client

        evaluator = partial(Client().evaluator, target=target, form="mnn", isa=isa, timeout=timeout)
        return FarmJudge(evaluator(threads=threads), evaluator(threads=other_threads(threads)))
    return LocalJudge(target=target, isa=isa, threads=threads, timeout=timeout, allow_unsandboxed=allow_unsandboxed)
