"""The `mkb export` command."""

from pathlib import Path
from typing import Annotated

import typer

from mkb.cli.options import Json, takes
from mkb.cli.output import plain, print_json
from mkb.errors import MkbError
from mkb.pipeline.options import Options


@takes(Options, set(Options.model_fields) - {"form"}, form="mnn", isa="native")
def export(
    pairs: Annotated[
        list[str], typer.Argument(metavar="TASK KERNEL...", help="One or more tasks, each with its kernel.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist with other content.")] = False,
    *,
    options: Options,
    json: Json = False,
) -> None:
    """Judge kernels, and write them as a folder for an app's CMake build. Exits 1 if any is not correct."""
    from mkb.cli.location import evaluator_for
    from mkb.cli.saving import check_folder, save_all
    from mkb.engines.engine import Judged
    from mkb.engines.registry import engine_named, form_inside, host_of
    from mkb.graphs.lookup import load_task
    from mkb.kernels.kernel import Kernel
    from mkb.pipeline.shipping import files_for_app, on_both_counts
    from mkb.reports.text import errors

    if len(pairs) % 2:
        raise MkbError("usage", f"'{pairs[-1]}' has no kernel after it; give TASK KERNEL, once for each kernel")
    check_folder(out)
    work = [(load_task(task), Kernel.load(kernel)) for task, kernel in zip(pairs[::2], pairs[1::2], strict=True)]
    host_of(options.engine, options.precision)
    options, engine = options.changed(form=form_inside(options.engine)), engine_named(options.engine).title
    evaluator = evaluator_for(options)
    judged = [Judged(task, kernel, on_both_counts(evaluator, task, kernel)) for task, kernel in work]

    results = [each.evaluation for each in judged]
    correct = all(result.correct for result in results)
    if correct:
        files = files_for_app(judged, evaluator.device, options)
        save_all({out / name: content for name, content in files.items()}, force=force)
    if json:
        print_json(
            {"out": str(out) if correct else None, "evaluations": [each.model_dump(mode="json") for each in results]}
        )
    else:
        for result in results:
            slower = result.speedup_bounds and result.speedup_bounds[0] <= 1
            print(plain(f"{result.task}: {result.message}" + ("; that is no clear gain" if slower else "")))
            if result.general is False:
                print(plain(f"  warning: it is not general, and an app checks only shapes: {result.general_problem}"))
            if result.correct:
                print(f"  tolerance used ({engine}): {errors(result.error_share, result.baseline_error_share)}")
        print(plain(f"Wrote {out}; its README.md says how to use it." if correct else "Nothing was written."))
    raise typer.Exit(0 if correct else 1)
