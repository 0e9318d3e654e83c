"""Judges kernels that are to be shipped, and makes the files for an app."""

from collections.abc import Sequence
from dataclasses import replace

from mkb.compiler.device import Device
from mkb.engines.engine import Judged
from mkb.engines.registry import host_of
from mkb.judge.evaluation import Evaluation
from mkb.kernels.kernel import Kernel
from mkb.pipeline.building import BuildStage
from mkb.pipeline.evaluator import FullEvaluator
from mkb.pipeline.options import Measuring, Options
from mkb.pipeline.running import DeviceStage, plan_for
from mkb.tasks.task import Task


def on_other_threads(evaluator: FullEvaluator) -> FullEvaluator:
    """Returns an evaluator that checks kernels on another number of threads, as an app chooses its own."""
    # An odd number also leaves ranges of unequal length.
    return evaluator.without_estimates().on_threads(2 if evaluator.conditions.threads == 3 else 3)


def on_both_counts(evaluator: FullEvaluator, task: Task, kernel: Kernel) -> Evaluation:
    """Judges a kernel on two numbers of threads, and returns one evaluation.

    The evaluation is for the first number, unless the kernel fails only on the second. It is correct, or general, only
    if the kernel is so on both numbers.
    """
    result = evaluator.evaluate(task, kernel)
    if not result.correct:
        return result
    again = on_other_threads(evaluator).evaluate(task, kernel)
    where = f"on {again.conditions.threads} threads"
    if not again.correct:
        return again.model_copy(update={"message": f"{where}, {again.message}"})
    if result.general and not again.general:
        return result.model_copy(update={"general": False, "general_problem": f"{where} and {again.general_problem}"})
    return result


def files_for_app(kernels: Sequence[Judged], device: Device, options: Options) -> dict[str, bytes]:
    """Returns an export's files, by their paths. They are made on this machine, wherever the kernels were judged."""
    builder, host = BuildStage(options.guards), DeviceStage("host", options.guards)
    in_engine = Measuring(engine=options.engine, form="mnn", timeout=60)

    def printed_by(task: Task, kernel: Kernel) -> str:
        built = builder.build(task, kernel, host.device, in_engine)
        if not built.build.binary:
            return built.build.problem
        seen = host.observe(replace(plan_for(task, built, seed=0), budget_ns=0), built)
        return "\n".join(case.kernel.printed for case in seen.cases)

    return host_of(options.engine).export_tasks(kernels, device, builder.sandbox, printed_by)
