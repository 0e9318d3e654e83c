"""Works out what an app needs to run one task's kernel, and to do without it."""

from pathlib import Path
from string import Template

from mkb.compiler.runtime import NATIVE
from mkb.errors import Fault, MkbError
from mkb.export.folder import Shipped, Verified, kernel_name
from mkb.judge.evaluation import Evaluation
from mkb.kernel import Kernel
from mkb.mnn.custom import as_custom_node
from mkb.pipeline import BuildStage, DeviceStage, Evaluator
from mkb.targets.device import Device
from mkb.targets.plan import Plan
from mkb.tasks.task import Task

_DESCRIBER = Path(__file__).with_name("templates") / "describer.cpp.in"


def on_both_counts(evaluator: Evaluator, other: Evaluator, task: Task, kernel: Kernel) -> Evaluation:
    """The first's evaluation, correct and general only if the kernel is so on the other's number of threads too."""
    result = evaluator.evaluate(task, kernel)
    if not result.correct:
        return result
    again, where = other.evaluate(task, kernel), f"on {other.conditions.threads} threads"
    if not again.correct:
        return again.model_copy(update={"message": f"{where}, {again.message}"})
    if result.general and not again.general:
        return result.model_copy(update={"general": False, "general_problem": f"{where} and {again.general_problem}"})
    return result


def ship(
    task: Task, kernel: Kernel, evaluation: Evaluation, device: Device, *, allow_unsandboxed: bool
) -> tuple[Shipped, bytes]:
    """With the task as a model in which the kernel takes hold."""
    stage = BuildStage(allow_unsandboxed=allow_unsandboxed)
    placement, stock, name = stage.place(task), stage.convert(task).model, kernel_name(task.id)
    if stock and kernel.form == "mnn" and not placement.custom:
        covered = task if evaluation.general else task.model_copy(update={"other_cases": ()})
        verified = _operators_met(covered, placement.replaces, stage, allow_unsandboxed)
        return Shipped(name, kernel, evaluation, device, placement.replaces, verified=verified), stock

    # An app must not fall back on an operator that is wrong.
    fallback = None if evaluation.baseline_problem else stock
    conversion = stage.convert_custom(as_custom_node(task.case, placement.onnx_operator, kernel=name, stock=fallback))
    if not conversion.model:
        raise MkbError("bad_task", f"{task.id} cannot be made a custom node. {conversion.problem}")
    return Shipped(name, kernel, evaluation, device, onnx_operator=placement.onnx_operator), conversion.model


def _operators_met(task: Task, replaces: str, stage: BuildStage, allow_unsandboxed: bool) -> tuple[Verified, ...]:
    """Only a session knows the tensors that reach an operator, so a kernel of ours runs in one and prints them."""
    describer = Kernel(
        files={
            "describer.cpp": Template(_DESCRIBER.read_text()).substitute(type=replaces),
            "signature.hpp": (NATIVE / "app/signature.hpp").read_text(),
        }
    )
    host = DeviceStage("host", allow_unsandboxed=allow_unsandboxed)
    built = stage.build(task, describer, host.device, "mnn")
    seen = host.observe(Plan(task, seed=0, threads=1, timeout_s=60, budget_ns=0), built)
    lines = [line for case in (seen.cases if seen else ()) for line in case.kernel.printed.splitlines()]
    verified = tuple(Verified(*line.split("|")[1:4]) for line in lines if line.startswith("|") and line.endswith("|"))
    if not verified:
        raise Fault(
            "export_failed", f"the operators of {task.id} could not be described: {built.build.diagnostics or lines}"
        )
    return tuple(dict.fromkeys(verified))
