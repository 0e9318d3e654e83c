"""Works out what an app needs to run one task's kernel, and to do without it."""

from dataclasses import replace
from pathlib import Path
from string import Template

from mkb.compiler.device import Device
from mkb.compiler.runtime import NATIVE
from mkb.engines.engine import Judged, Printer
from mkb.engines.mnn.convert import convert, convert_model
from mkb.engines.mnn.custom import as_custom_node
from mkb.engines.mnn.export.folder import Shipped, Verified
from mkb.engines.mnn.placement import place
from mkb.engines.regions.exporting import kernel_name
from mkb.errors import Fault, MkbError
from mkb.kernels.kernel import Kernel
from mkb.system.sandbox import Sandbox
from mkb.tasks.task import Task

_DESCRIBER = Path(__file__).with_name("templates") / "describer.cpp.in"


def ship(judged: Judged, device: Device, sandbox: Sandbox, printed_by: Printer) -> tuple[Shipped, bytes]:
    """Returns the kernel as it is shipped, and its task as a model that runs the kernel."""
    task, kernel, evaluation = judged.task, judged.kernel, judged.evaluation
    placement, converted, name = place(task, sandbox), convert(task, sandbox), kernel_name(task.id)
    stock = None if converted.packed else converted.model  # An app's fallback takes row-major tensors.
    shipped = Shipped(name, kernel, evaluation, device, any_size=bool(evaluation.general and task.other_cases))
    if stock and kernel.form == "mnn" and not placement.custom:
        covered = task if evaluation.general else task.model_copy(update={"other_cases": ()})
        verified = _operators_met(covered, placement.replaces, printed_by)
        return replace(shipped, replaces=placement.replaces, verified=verified), stock

    # An app must not fall back on an operator that is wrong.
    fallback = None if evaluation.baseline_problem else stock
    node = as_custom_node(task.case, placement.onnx_operator, kernel=name, stock=fallback)
    conversion = convert_model(node, sandbox, custom_nodes=True)
    if not conversion.model:
        raise MkbError("bad_task", f"{task.id} cannot be made a custom node. {conversion.problem}")
    return replace(shipped, onnx_operator=placement.onnx_operator), conversion.model


def _operators_met(task: Task, replaces: str, printed_by: Printer) -> tuple[Verified, ...]:
    """Returns the operators that a kernel meets in a task.

    Only a session knows their tensors, so this runs a kernel of ours that prints the tensors that reach it.
    """
    describer = Kernel(
        files={
            "describer.cpp": Template(_DESCRIBER.read_text()).substitute(type=replaces),
            "signature.hpp": (NATIVE / "mnn/app/signature.hpp").read_text(),
        }
    )
    lines = printed_by(task, describer).splitlines()
    verified = [Verified(*line.split("|")[1:4]) for line in lines if line.startswith("|") and line.endswith("|")]
    if not verified:
        raise Fault("export_failed", f"the operators of {task.id} could not be described: {lines}")
    return tuple(dict.fromkeys(verified))
